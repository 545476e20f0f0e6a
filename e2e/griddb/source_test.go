//go:build e2e

package griddb_test

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/internal/griddb/griddbtest"
	jdbcsource "github.com/millrace/millrace/sources/jdbc"
)

func (t table) sourceConfig(more stack.Props) stack.Props {
	return stack.Merge(t.login(), stack.Props{"table.whitelist": t.name, "batch.max.rows": "16"}, more, stack.Props{"query": t.text(more["query"])})
}

func TestSourceKeepsTheRuntimesPromises(t *testing.T) {
	url := griddbtest.URL(t)
	for name, config := range map[string]stack.Props{
		"id":   {"mode": "incrementing", "incrementing.column.name": "n"},
		"time": {"mode": "timestamp", "timestamp.column.name": "at"},
		"both, in a query": {
			"mode": "timestamp+incrementing", "incrementing.column.name": "n", "timestamp.column.name": "changed,at",
			"query": "SELECT * FROM $T WHERE n >= 0", "table.whitelist": "", "topic.prefix": "topic",
		},
	} {
		t.Run(name, func(t *testing.T) {
			connectortest.Source(t, jdbcsource.Plugin(), func(t *testing.T, records int) connectortest.Origin {
				tb := newTable(t, url)
				tb.exec("CREATE TABLE $T (n LONG PRIMARY KEY, at TIMESTAMP(6) NOT NULL, changed TIMESTAMP(6))")
				var args []any
				for n := range records {
					micros := n
					if name != "time" { // rows that share a time have no order of their own
						micros /= 7
					}
					args = append(args, n, time.UnixMicro(1e15+int64(micros)))
				}
				tb.exec("INSERT INTO $T VALUES "+strings.Repeat(",(?,?,NULL)", records)[1:], args...)
				return connectortest.Origin{Config: tb.sourceConfig(config), Number: func(r *connector.Record) int {
					n, _ := r.Value.Field("n")
					return int(n.Int())
				}}
			})
		})
	}
}

func TestEveryConnectTypeRoundTrips(t *testing.T) {
	tb := newTable(t, griddbtest.URL(t))
	tb.writeEveryType()

	config := connectortest.Configure(t, jdbcsource.Plugin().Source, tb.sourceConfig(stack.Props{"mode": "incrementing", "incrementing.column.name": "id"}))
	shares, err := config.(connector.Splitter).Split(t.Context(), 1)
	stack.Check(t, err)
	task := connectortest.Task(t)
	task.Share = shares[0]
	source, err := config.Open(t.Context(), task, connectortest.Offsets{})
	stack.Check(t, err)
	defer source.Close()
	var records []connector.Record
	for deadline := time.Now().Add(stack.Patience); len(records) < 2; {
		batch := connector.SourceBatch{Arena: new(connector.Arena)}
		if err := source.Read(t.Context(), &batch); err != nil || len(batch.Unfit) > 0 || time.Now().After(deadline) {
			t.Fatalf("after %d records: %v %v", len(records), err, batch.Unfit)
		}
		records = append(records, batch.Records...)
	}
	for _, field := range everyType() {
		want := field.back
		if want.IsNull() {
			want = field.value
		}
		if got, _ := records[0].Value.Field(field.name); !got.Equal(want) {
			t.Errorf("%s came back as the %s %v %v %q", field.name, got.Kind(), got.Int(), got.Float(), got.Bytes())
		}
		if got, ok := records[1].Value.Field(field.name); !ok || !got.IsNull() {
			t.Errorf("a null %s came back as a %s", field.name, got.Kind())
		}
	}
}
