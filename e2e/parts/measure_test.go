package parts

import (
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/e2e/shape"
	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/internal/convert"
)

const batchBytes = 1 << 20

func anyShape(shape.Shape) bool { return true }

// smallRow reports whether a record is flat, and small enough for TDengine and GridDB.
func smallRow(s shape.Shape) bool { return s.Flat() && len(s.JSON(0)) < 16<<10 }

func tableOf(s shape.Shape) string { return "t_" + strings.ReplaceAll(s.Name, "-", "_") }

func batchSize(s shape.Shape) int { return min(5000, batchBytes/len(s.JSON(0))) }

// recordsOf returns a batch of records whose values have a schema.
func recordsOf(b *testing.B, s shape.Shape) []connector.Record {
	json := connectortest.Configure(b, func(settings *connector.Settings) connector.Converter {
		return convert.Plugins()[0].Converter(settings, connector.RoleValue)
	}, nil)
	records, enveloped, arena := make([]connector.Record, batchSize(s)), s.Enveloped(), new(connector.Arena)
	for i := range records {
		value, err := json.Decode(b.Context(), arena, "", enveloped(i))
		stack.Check(b, err)
		records[i] = connector.Record{
			Topic: tableOf(s), Timestamp: 1700000000000 + int64(i), Key: connector.Data{Value: connector.String("key")}, Value: value,
		}
	}
	return records
}

func quietTask() connector.Task {
	return connector.Task{Connector: "bench", Count: 1, Log: slog.New(slog.DiscardHandler)}
}

// A cost is what some records took.
type cost struct {
	records      int
	cpu, elapsed time.Duration
}

// add times work, which returns how many records it has dealt with.
func (c *cost) add(b *testing.B, work func() int) {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		stack.Check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	before, start := cpu(), time.Now()
	c.records += work()
	c.elapsed += time.Since(start)
	c.cpu += cpu() - before
}

// measure times step over and over. The first two calls fill the caches and size the
// arena, and do not count.
func measure(b *testing.B, step func(*connector.Arena) int) (c cost) {
	arena := new(connector.Arena)
	for range 2 {
		step(arena)
		arena.Reset()
	}
	c.add(b, func() (records int) {
		for b.Loop() {
			arena.Reset()
			records += step(arena)
		}
		return records
	})
	return c
}
