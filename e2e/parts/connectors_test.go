package parts

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/e2e/shape"
	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/internal/griddb/griddbtest"
	"github.com/millrace/millrace/internal/tdengine/tdenginetest"
	"github.com/millrace/millrace/sinks/jdbc"
	"github.com/millrace/millrace/sinks/maxcompute"
	tdenginesink "github.com/millrace/millrace/sinks/tdengine"
	"github.com/millrace/millrace/sources/datagen"
	tdenginesource "github.com/millrace/millrace/sources/tdengine"
)

// writer returns a step that writes the records, each time with later timestamps.
func writer(b *testing.B, plugin connector.Plugin, config stack.Props, records []connector.Record) func(*connector.Arena) int {
	sink, err := connectortest.Configure(b, plugin.Sink, config).Open(b.Context(), quietTask())
	stack.Check(b, err)
	b.Cleanup(func() { stack.Check(b, sink.Close()) })
	copies, pending := slices.Clone(records), make([]*connector.Record, len(records))
	for i := range copies {
		pending[i] = &copies[i]
	}
	return func(arena *connector.Arena) int {
		for i := range records {
			records[i].Timestamp += int64(len(records))
		}
		copy(copies, records)
		stack.Check(b, sink.Write(b.Context(), &connector.Batch{Records: pending, Arena: arena}))
		return len(records)
	}
}

func newTDengine(b *testing.B) stack.Props {
	server := startFakes(b).TDengine
	return server.Config(server.NewDatabase(b, "precision 'ns'"))
}

func tdengineWriter(b *testing.B, database stack.Props, s shape.Shape) func(*connector.Arena) int {
	return writer(b, tdenginesink.Plugin(), stack.Merge(database, stack.Props{"db.schemaless": "line", "point.tags": "id"}), withOneID(recordsOf(b, s)))
}

// withOneID puts all records in one series.
func withOneID(records []connector.Record) []connector.Record {
	for _, record := range records {
		record.Value.Fields()[0].Value = connector.Int64(shape.FirstID)
	}
	return records
}

func whichTDengine() string { return realOrFake(os.Getenv(tdenginetest.URLVariable) != "") }

func sinks(b *testing.B, t *table) {
	t.add(b, part{"TDengine sink, structured", whichTDengine(), smallRow}, func(b *testing.B, s shape.Shape) cost {
		return measure(b, tdengineWriter(b, newTDengine(b), s))
	})
	t.add(b, part{"GridDB sink", realOrFake(os.Getenv(griddbtest.URLVariable) != ""), smallRow}, func(b *testing.B, s shape.Shape) cost {
		config := stack.Props{"connection.url": startFakes(b).GridDB, "connection.user": "admin", "connection.password": "admin", "auto.create": "true"}
		return measure(b, writer(b, jdbc.Plugin(), config, recordsOf(b, s)))
	})
	t.add(b, part{"SQLite sink", "in process", shape.Shape.Flat}, func(b *testing.B, s shape.Shape) cost {
		return measure(b, sqliteWriter(b, filepath.Join(b.TempDir(), "db"), s))
	})
	t.add(b, part{"SQLite's ceiling", "in process", shape.Shape.Flat}, sqliteCeiling)
	t.add(b, part{"MaxCompute sink", "fake", anyShape}, func(b *testing.B, s shape.Shape) cost {
		config := stack.Merge(startFakes(b).MaxCompute, stack.Props{"table": tableOf(s), "format": "ROW", "mode": "VALUE", "millrace.partition": "", "use_streaming": "true"})
		return measure(b, writer(b, maxcompute.Plugin(), config, recordsOf(b, s)))
	})
}

func sqliteWriter(b *testing.B, file string, s shape.Shape) func(*connector.Arena) int {
	return writer(b, jdbc.Plugin(), stack.Props{"connection.url": "jdbc:sqlite:" + file, "auto.create": "true"}, recordsOf(b, s))
}

// sqliteCeiling gives one prepared INSERT ready-made rows, many at a time, in the table that the sink makes.
func sqliteCeiling(b *testing.B, s shape.Shape) cost {
	file := filepath.Join(b.TempDir(), "db")
	sqliteWriter(b, file, s)(new(connector.Arena))
	db, err := sql.Open("sqlite", file)
	stack.Check(b, err)
	defer db.Close()
	rows := griddbtest.Rows(b, db, "SELECT * FROM "+tableOf(s))
	atOnce := min(len(rows), max(1, 200/len(s.Fields)))
	rows = rows[:len(rows)/atOnce*atOnce]
	tuple, cells := ",(?"+strings.Repeat(",?", len(s.Fields))+")", slices.Concat(rows...)
	return measure(b, func(*connector.Arena) int {
		tx, err := db.BeginTx(b.Context(), nil)
		stack.Check(b, err)
		insert, err := tx.PrepareContext(b.Context(), "INSERT INTO "+tableOf(s)+" VALUES "+strings.Repeat(tuple, atOnce)[1:])
		stack.Check(b, err)
		defer insert.Close()
		for args := range slices.Chunk(cells, atOnce*len(rows[0])) {
			if _, err := insert.ExecContext(b.Context(), args...); err != nil {
				b.Fatal(err)
			}
		}
		stack.Check(b, tx.Commit())
		return len(rows)
	})
}

// reader returns a step that reads at least so many records.
func reader(b *testing.B, plugin connector.Plugin, config stack.Props) func(arena *connector.Arena, want int) int {
	source, err := connectortest.Configure(b, plugin.Source, config).Open(b.Context(), quietTask(), connectortest.Offsets{})
	stack.Check(b, err)
	b.Cleanup(func() { stack.Check(b, source.Close()) })
	var batch connector.SourceBatch
	return func(arena *connector.Arena, want int) (records int) {
		for ; records < want; records += len(batch.Records) {
			arena.Reset()
			batch = connector.SourceBatch{Arena: arena, Records: batch.Records[:0]}
			if stack.Check(b, source.Read(b.Context(), &batch)); len(batch.Unfit) > 0 {
				b.Fatal(batch.Unfit[0])
			}
		}
		return records
	}
}

func sources(b *testing.B, t *table) {
	for _, method := range []string{"query", "subscription"} {
		t.add(b, part{"TDengine source, " + method, whichTDengine(), smallRow}, func(b *testing.B, s shape.Shape) (c cost) {
			const backlog = 10 // batches
			database, arena := newTDengine(b), new(connector.Arena)
			write := tdengineWriter(b, database, s)
			written := write(arena)
			read := reader(b, tdenginesource.Plugin(), stack.Merge(database, stack.Props{
				"topic.prefix": "td", "read.method": method, "subscription.group.id": "g", "subscription.from": "earliest", "data.precision": "ns",
				"poll.interval.ms": "50", // so that the pause after one backlog is over when the next is written
			}))
			read(arena, written)
			for b.Loop() {
				for range backlog {
					write(arena)
				}
				c.add(b, func() int { return read(arena, backlog*written) })
			}
			return c
		})
	}
	t.add(b, part{title: "Datagen", takes: anyShape}, func(b *testing.B, s shape.Shape) cost {
		read := reader(b, datagen.Plugin(), stack.Props{"kafka.topic": "t", "max.interval": "0", "schema.string": avroLike(recordsOf(b, s)[0].Value.Value, 0)})
		return measure(b, func(arena *connector.Arena) int { return read(arena, 1) })
	})
}

// avroLike returns a schema from which Datagen makes values about as large as v.
func avroLike(v connector.Value, depth int) string {
	switch v.Kind() {
	case connector.KindInt64:
		return `"long"`
	case connector.KindFloat64:
		return `"double"`
	case connector.KindString:
		return fmt.Sprintf(`{"type":"string","arg.properties":{"length":%d}}`, len(v.Text()))
	default:
		var fields []string
		for _, field := range v.Fields() {
			fields = append(fields, fmt.Sprintf(`{"name":%q,"type":%s}`, field.Name, avroLike(field.Value, depth+1)))
		}
		return fmt.Sprintf(`{"type":"record","name":"r%d","fields":[%s]}`, depth, strings.Join(fields, ","))
	}
}
