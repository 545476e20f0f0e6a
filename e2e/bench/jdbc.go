package main

import (
	"bytes"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/e2e/stack"
)

// jdbcPipelines run beside Debezium's sink, which takes only values that have schemas.
func jdbcPipelines() []pipeline {
	sink := func(name, title, mode string, records int, server func(*bench) *stack.SQLServer) pipeline {
		return pipeline{
			name: name, title: title, records: records, record: paymentRecord, into: paymentTable(server, mode),
			config: stack.Props{
				"connector.class": "io.confluent.connect.jdbc.JdbcSinkConnector", "tasks.max": fmt.Sprint(sinkTasks),
				"key.converter": stringConverter, "value.converter": jsonConverter,
				"insert.mode": mode, "table.name.format": "payments", "pk.mode": "record_value", "pk.fields": "id",
			},
			javaPlugin: debeziumSink,
			tunings:    []tuning{{"tuned", stack.Merge(tunedConsumer().config, stack.Props{"batch.size": "5000"})}},
		}
	}
	return []pipeline{
		sink("postgresql-insert", "PostgreSQL sink, inserts", "insert", 300_000, (*bench).postgres),
		sink("postgresql-upsert", "PostgreSQL sink, upserts of new keys", "upsert", 200_000, (*bench).postgres),
		sink("mysql-insert", "MySQL sink, inserts", "insert", 150_000, (*bench).mysql),
	}
}

// jdbcSourcePipelines need Aiven's JDBC connector and PostgreSQL's driver in -plugins.
func jdbcSourcePipelines() []pipeline {
	return []pipeline{{
		name: "postgresql-source", title: "PostgreSQL source", records: 600_000,
		config: stack.Props{
			"connector.class": "io.aiven.connect.jdbc.JdbcSourceConnector",
			"key.converter":   stringConverter, "value.converter": jsonConverter, "value.converter.schemas.enable": "false",
			"query": "SELECT * FROM payments", "mode": "incrementing", "incrementing.column.name": "id",
		},
		tunings: []tuning{{"tuned", stack.Merge(tunedProducer().config, stack.Props{"batch.max.rows": "5000"})}},
		fill: func(t stack.T, b *bench, n int) stack.Props {
			db := newPayments(t, b.postgres())
			copyPayments(t, db, n)
			return db.Config
		},
		into: func(t stack.T, b *bench) destination {
			to := topic(t, b)
			to.config = stack.Props{"topic.prefix": to.config["topic"]}
			return to
		},
	}}
}

func (b *bench) postgres() *stack.SQLServer {
	if b.postgreSQL == nil {
		b.postgreSQL = stack.StartPostgreSQL(b.owner)
	}
	return b.postgreSQL
}

func (b *bench) mysql() *stack.SQLServer {
	if b.mySQL == nil {
		b.mySQL = stack.StartMySQL(b.owner)
	}
	return b.mySQL
}

func debeziumSink(t stack.T) (string, stack.Props) {
	jars := stack.Maven(t, "io.debezium:debezium-connector-jdbc:3.3.1.Final",
		"com.fasterxml.jackson.module:jackson-module-blackbird:2.19.0",
		"com.fasterxml.jackson.module:jackson-module-jakarta-xmlbind-annotations:2.19.0",
		"com.fasterxml.jackson.datatype:jackson-datatype-jdk8:2.19.0")
	plugins := t.TempDir()
	stack.Check(t, os.CopyFS(filepath.Join(plugins, "jdbc"), os.DirFS(jars)))
	return plugins, stack.Props{
		"connector.class": "io.debezium.connector.jdbc.JdbcSinkConnector", "collection.name.format": "payments",
		"primary.key.mode": "record_value", "primary.key.fields": "id",
	}
}

// idsPerPartition gives each partition a range of ids, so that the index tells how far each has come.
const idsPerPartition = 1_000_000_000

// payment formats the i-th row's id, customer, email, amount, quantity, creation and note.
func payment(i int, format string, created func(time.Time) any) []byte {
	random := rand.New(rand.NewPCG(uint64(i), 3))
	customer := random.IntN(1_000_000)
	return fmt.Appendf(nil, format, i%partitions*idsPerPartition+i/partitions+1, fmt.Sprint("c-", customer), fmt.Sprintf("user%d@example.com", customer),
		float64(random.IntN(50_000))/100, 1+random.IntN(20), created(time.UnixMilli(1700000000000+int64(i)*37).UTC()),
		fmt.Sprintf("Paid in %s under the reference %016x%016x", pick(random, "Lisbon", "Zürich", "Osaka"), random.Uint64(), random.Uint64()))
}

func sqlTime(t time.Time) any { return t.Format("2006-01-02 15:04:05.000") }

func paymentRecord(i int) *kgo.Record {
	const envelope = `{"schema":{"type":"struct","name":"payment","fields":[{"field":"id","type":"int64"},{"field":"customer","type":"string"},` +
		`{"field":"email","type":"string"},{"field":"amount","type":"double"},{"field":"quantity","type":"int32"},` +
		`{"field":"created","type":"int64","name":"org.apache.kafka.connect.data.Timestamp","version":1},{"field":"note","type":"string"}]},` +
		`"payload":{"id":%d,"customer":"%s","email":"%s","amount":%.2f,"quantity":%d,"created":%d,"note":"%s"}}`
	return kgo.SliceRecord(payment(i, envelope, func(t time.Time) any { return t.UnixMilli() }))
}

func newPayments(t stack.T, server *stack.SQLServer) *stack.SQLDatabase {
	return newTableOf(t, server, `id BIGINT PRIMARY KEY, customer VARCHAR(20), email VARCHAR(60), amount DOUBLE PRECISION,
		quantity INT, created TIMESTAMP(3) NULL, note VARCHAR(200)`)
}

func newTableOf(t stack.T, server *stack.SQLServer, columns string) *stack.SQLDatabase {
	db := server.NewDatabase(t)
	_, err := db.Exec("CREATE TABLE payments (" + columns + ")")
	stack.Check(t, err)
	t.Cleanup(func() { _, _ = db.Exec("DROP TABLE payments") }) // only to free the disk
	return db
}

func paymentTable(server func(*bench) *stack.SQLServer, mode string) func(stack.T, *bench) destination {
	return func(t stack.T, b *bench) destination {
		db := newPayments(t, server(b))
		var progress []string
		for p := range partitions {
			progress = append(progress, fmt.Sprintf("COALESCE((SELECT MAX(id) FROM payments WHERE id BETWEEN %[1]d AND %[2]d) - %[1]d, 0)",
				p*idsPerPartition, (p+1)*idsPerPartition-1))
		}
		to := tableDestination(t, b, server(b), db, "id, customer, email, amount, quantity, created, note", "SELECT "+strings.Join(progress, " + "))
		to.ceiling = func() float64 { return paymentsCeiling(t, server(b), mode, to.count()) }
		return to
	}
}

// tableDestination compares the given columns, and counts with the query progress.
func tableDestination(t stack.T, b *bench, server *stack.SQLServer, db *stack.SQLDatabase, columns, progress string) destination {
	// Java's best needs its drivers to merge a batch into one statement. Millrace ignores these.
	merging := map[string]string{"postgresql": "?reWriteBatchedInserts=true", "mysql": "?rewriteBatchedStatements=true&sslMode=DISABLED"}
	return destination{
		config: stack.Merge(db.Config, stack.Props{
			"connection.url":      db.Config["connection.url"] + merging[server.Scheme],
			"connection.username": server.User, "connection.password": "",
		}),
		count: func() (n int) {
			stack.Check(t, db.QueryRow(progress).Scan(&n))
			return n
		},
		digest: func() digest { return tableDigest(t, b, db, columns) },
	}
}

func tableDigest(t stack.T, b *bench, db *stack.SQLDatabase, columns string) (d digest) {
	rows, err := db.Query("SELECT " + columns + " FROM payments")
	stack.Check(t, err)
	defer rows.Close()
	cells := make([]any, 1+strings.Count(columns, ","))
	for i := range cells {
		cells[i] = new(sql.RawBytes)
	}
	for rows.Next() {
		stack.Check(t, rows.Scan(cells...))
		var row uint64
		for _, cell := range cells {
			row = b.combine(row, b.hash(*cell.(*sql.RawBytes)))
		}
		d.add(row)
	}
	stack.Check(t, rows.Err())
	return d
}

func paymentsCeiling(t stack.T, server *stack.SQLServer, mode string, n int) float64 {
	db := newPayments(t, server)
	if server.Scheme == "postgresql" && mode == "insert" {
		return copyPayments(t, db, n)
	}
	suffix := map[string]string{"upsert": " ON CONFLICT (id) DO UPDATE SET note = excluded.note"}[mode]
	return sendRows(t, payments(n, "(%d,'%s','%s',%.2f,%d,'%s','%s')"), sinkTasks, ",", func(rows []byte) error {
		_, err := db.Exec("INSERT INTO payments VALUES " + string(rows) + suffix)
		return err
	})
}

func payments(n int, format string) (rows [][]byte) {
	for i := range n {
		rows = append(rows, payment(i, format, sqlTime))
	}
	return rows
}

func copyPayments(t stack.T, db *stack.SQLDatabase, n int) float64 {
	return copyRows(t, db, payments(n, "%d\t%s\t%s\t%.2f\t%d\t%s\t%s"), sinkTasks, "COPY payments FROM STDIN")
}

func copyRows(t stack.T, db *stack.SQLDatabase, rows [][]byte, senders int, statement string) float64 {
	return sendRows(t, rows, senders, "\n", func(rows []byte) error {
		conn, err := db.Conn(t.Context())
		if err != nil {
			return err
		}
		defer conn.Close()
		return conn.Raw(func(raw any) error {
			_, err := raw.(*stdlib.Conn).Conn().PgConn().CopyFrom(t.Context(), bytes.NewReader(rows), statement)
			return err
		})
	})
}

const sinkTasks = 2

// sendRows sends ready-made batches over so many connections, and returns the rate.
func sendRows(t stack.T, rows [][]byte, senders int, separator string, send func(rows []byte) error) float64 {
	n, batchRows := len(rows), min(3000, 1+3<<20/len(rows[0]))
	batches := make(chan []byte, n/batchRows+1)
	for batch := range slices.Chunk(rows, batchRows) {
		batches <- bytes.Join(batch, []byte(separator))
	}
	close(batches)
	start, results := time.Now(), make(chan error, senders)
	for range senders {
		go func() {
			var err error
			for batch := range batches {
				if err = send(batch); err != nil {
					break
				}
			}
			results <- err
		}()
	}
	for range senders {
		stack.Check(t, <-results)
	}
	return float64(n) / time.Since(start).Seconds()
}
