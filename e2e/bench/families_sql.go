package main

import (
	"bytes"
	"strings"

	"github.com/millrace/millrace/e2e/shape"
	"github.com/millrace/millrace/e2e/stack"
)

// columnsOf returns the names of a shape's columns, and their definitions.
func columnsOf(s shape.Shape) (names, definitions string) {
	names, definitions = "id", "id BIGINT NOT NULL"
	for _, f := range s.Fields {
		names += ", " + f.Name
		definitions += ", " + f.Name + " " + map[string]string{"int64": "BIGINT", "double": "DOUBLE PRECISION", "string": "TEXT"}[f.Type]
	}
	return names, definitions
}

// tableOn creates the table payments, as the pipelines name it, with a shape's columns after a key.
func tableOn(t stack.T, server *stack.SQLServer, s shape.Shape, key string) *stack.SQLDatabase {
	_, columns := columnsOf(s)
	if server.Scheme == "mysql" {
		text := "MEDIUMTEXT"
		if len(s.Fields) > 100 { // InnoDB counts 40 bytes of a row's 8 KB for each text column
			text = "VARCHAR(16) CHARACTER SET ascii"
		}
		columns = strings.ReplaceAll(columns, "TEXT", text)
	}
	return newTableOf(t, server, key+", "+columns)
}

func sqlSinkOn(server func(*bench) *stack.SQLServer) func(input) (pipeline, bool) {
	return func(in input) (pipeline, bool) {
		p := named("postgresql-insert")
		p.record, p.merges = in.keyed(in.shape.Enveloped()), true
		// The server numbers the rows, which makes them cheap to count.
		key, progress := "arrival SERIAL PRIMARY KEY", "SELECT COALESCE(MAX(arrival), 0) FROM payments"
		p.pinned = stack.Props{"pk.mode": "none", "pk.fields": "", "primary.key.mode": "none", "primary.key.fields": ""}
		if in.hotKey {
			key, progress = "k VARCHAR(9) PRIMARY KEY", "SELECT COALESCE(MAX(id), 0) FROM payments"
			p.pinned = stack.Props{
				// Debezium takes only a key that is a struct.
				"transforms": "k", "transforms.k.type": "org.apache.kafka.connect.transforms.HoistField$Key", "transforms.k.field": "k",
				"insert.mode": "upsert", "pk.mode": "record_key", "pk.fields": "k",
				"primary.key.mode": "record_key", "primary.key.fields": "k", "use.reduction.buffer": "true",
			}
		}
		p.into = func(t stack.T, b *bench) destination {
			db := tableOn(t, server(b), in.shape, key)
			names, _ := columnsOf(in.shape)
			to := tableDestination(t, b, server(b), db, names, progress)
			if count := to.count; in.hotKey {
				return overwritten(to, func() int64 { return int64(count()) })
			}
			to.ceiling = func() float64 {
				return shapeCeiling(t, server(b), tableOn(t, server(b), in.shape, key), in, to.count())
			}
			return to
		}
		return p, in.shape.Flat()
	}
}

// shapeCeiling inserts n rows over as many connections as the sink has tasks.
func shapeCeiling(t stack.T, server *stack.SQLServer, db *stack.SQLDatabase, in input, n int) float64 {
	separator := map[string]string{"postgresql": "\t", "mysql": ","}[server.Scheme]
	rows := make([][]byte, n)
	for i := range rows {
		var values [][]byte // No text of a shape holds a comma, a colon or an escape.
		for member := range bytes.SplitSeq(bytes.Trim(in.shape.JSON(i), "{}"), []byte(",")) {
			_, value, _ := bytes.Cut(member, []byte(":"))
			if server.Scheme == "postgresql" {
				value = bytes.Trim(value, `"`)
			}
			values = append(values, value)
		}
		rows[i] = bytes.Join(values, []byte(separator))
	}
	names, _ := columnsOf(in.shape)
	senders := min(sinkTasks, in.width())
	if server.Scheme == "postgresql" {
		return copyRows(t, db, rows, senders, "COPY payments ("+names+") FROM STDIN")
	}
	return sendRows(t, rows, senders, "),(", func(rows []byte) error {
		_, err := db.Exec("INSERT INTO payments (" + names + ") VALUES (" + string(rows) + ")")
		return err
	})
}

func sqlSourceOn(in input) (pipeline, bool) {
	p := named("postgresql-source")
	p.overhead = 200
	p.fill = func(t stack.T, b *bench, n int) stack.Props {
		db, chunk := tableOn(t, b.postgres(), in.shape, "PRIMARY KEY (id)"), 1+10<<20/len(in.shape.JSON(0))
		for from := 0; from < n; from += chunk {
			var rows [][]byte
			for i := from; i < min(from+chunk, n); i++ {
				rows = append(rows, in.shape.JSON(i))
			}
			_, err := db.Exec("INSERT INTO payments SELECT * FROM json_populate_recordset(NULL::payments, $1)",
				"["+string(bytes.Join(rows, []byte(",")))+"]")
			stack.Check(t, err)
		}
		return db.Config
	}
	return p, in.suitsSource() && in.shape.Flat()
}
