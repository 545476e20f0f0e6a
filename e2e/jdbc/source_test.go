package jdbc_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/e2e/stack"
	source "github.com/millrace/millrace/sources/jdbc"
)

// Rows share timestamps across the ends of batches, so resuming from each position
// shows that a crash among them loses none.
func TestKeepsTheSourceContract(t *testing.T) {
	for _, mode := range []string{"incrementing", "timestamp", "timestamp+incrementing"} {
		t.Run(mode, func(t *testing.T) {
			onEach(t, func(t *testing.T, d *database) {
				connectortest.Source(t, source.Plugin(), func(_ *testing.T, records int) connectortest.Origin {
					var rows []string
					for n := range records {
						rows = append(rows, fmt.Sprintf("(%d, '2020-01-01 00:00:%02d.125')", n-5, n/7))
					}
					table := strings.ReplaceAll(stack.Unique("t"), "-", "")
					d.exec("CREATE TABLE "+table+" (id BIGINT PRIMARY KEY, ts $STAMP NOT NULL)", "INSERT INTO "+table+" VALUES "+strings.Join(rows, ","))
					return connectortest.Origin{
						Config: d.config("mode="+mode, "table.whitelist="+table, "incrementing.column.name=ID", "timestamp.column.name=ts", "batch.max.rows=17",
							"query.suffix="+map[string]string{"timestamp": ", id"}[mode]),
						Number: func(r *connector.Record) int { return int(r.Value.Fields()[0].Value.Int()) + 5 },
					}
				})
			})
		})
	}
}

func TestOffsetsAreJavas(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE orders (id $SERIAL PRIMARY KEY, changed $STAMP NULL, made $STAMP NOT NULL)",
			"INSERT INTO orders VALUES (1, NULL, '2012-07-18 12:54:45.126'), (2, '2012-07-18 12:54:45.126', '2001-01-01 00:00:00')")
		offset := map[string]any{"timestamp": int64(1342616085126), "timestamp_nanos": int64(126000000), "incrementing": int64(1)}
		older := connectortest.Offsets{}.With(connector.Position{Partition: map[string]any{"table": "orders"}, Offset: offset})
		from := d.source(older, "mode=timestamp+incrementing", "topic.prefix=shop-", "table.include.list=.*ord.*", "timestamp.columns.mapping=.*:[changed|made]")
		from.expect(`{"id":2,"changed":1342616085126,"made":978307200000}`)

		record := from.records[0]
		if schema := record.Value.Schema; record.Topic != "shop-orders" || schema.Name != "orders" || !schema.Fields[1].Schema.Optional || schema.Fields[2].Schema.Optional {
			t.Errorf("the topic is %s and the schema %+v", record.Topic, schema)
		}
		offset["incrementing"] = int64(2)
		if got := from.offsets.Offset(map[string]any{"protocol": "1", "table": d.qualifier(d.SQLDatabase) + "orders"}); !reflect.DeepEqual(got, offset) {
			t.Errorf("the offsets are %v", from.offsets)
		}
	})
}

func TestAQueryMayHaveItsOwnWhere(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id INT, v VARCHAR(9))", "INSERT INTO t VALUES (1, 'a'), (2, '?'), (3, 'c')")
		from := d.source(nil, "mode=incrementing", "incrementing.column.name=t.id", "topic.prefix=q", "query=SELECT id, id + 1 AS n FROM t WHERE v != '?' -- why")
		from.expect(`{"id":1,"n":2}`, `{"id":3,"n":4}`)
		d.exec("INSERT INTO t VALUES (4, 'd')")
		from.expect(`{"id":1,"n":2}`, `{"id":3,"n":4}`, `{"id":4,"n":5}`)
		if got := from.offsets.Offset(map[string]any{"query": "query"}); got["incrementing"] != int64(4) {
			t.Errorf("the offsets are %v", from.offsets)
		}
		d.source(nil, "mode=incrementing", "incrementing.column.name=id").expectFailure("validate.non.null")
		d.source(nil, "mode=incrementing").expectFailure("incrementing.column.name")
		d.source(nil, "mode=incrementing", "incrementing.column.name=v").expectFailure("a whole number")
	})
}

func TestAQueryWithRowsThatNoOffsetReachesIsRefused(t *testing.T) {
	onEach(t, func(_ *testing.T, d *database) {
		d.exec("CREATE TABLE t (id INT, ts $STAMP NULL)", "INSERT INTO t VALUES (1, NULL), (NULL, '2020-01-01 00:00:00')")
		settings := []string{"topic.prefix=q", "query=SELECT * FROM t", "incrementing.column.name=id", "timestamp.column.name=ts"}
		d.source(nil, append(settings, "mode=incrementing")...).expectFailure("validate.non.null")
		d.source(nil, append(settings, "mode=timestamp")...).expectFailure("validate.non.null")
		d.source(nil, append(settings, "mode=incrementing", "validate.non.null=false")...).expect(`{"id":1,"ts":null}`)
	})
}

func TestADayIsReadOnlyWhenItIsOver(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		// It is about noon in this zone, so no day ends during the test.
		hours := 12 - time.Now().UTC().Hour()
		today := time.Now().In(time.FixedZone("", hours*3600))
		d.exec("CREATE TABLE t (id INT, d DATE NOT NULL)",
			fmt.Sprintf("INSERT INTO t VALUES (1, '%s'), (2, '%s')", today.AddDate(0, 0, -1).Format(time.DateOnly), today.Format(time.DateOnly)))
		from := d.source(nil, "mode=timestamp", "timestamp.column.name=d", fmt.Sprintf("db.timezone=GMT%+d", hours),
			"connection.url="+d.withSessionVariable(fmt.Sprintf("time_zone='%+03d:00'", hours)))
		if got := from.await(1); len(got) != 1 {
			t.Errorf("read %s", got)
		}
	})
}

func TestAnOffsetOutOfRangeIsRefused(t *testing.T) {
	onEach(t, func(_ *testing.T, d *database) {
		d.exec("CREATE TABLE t (ts $STAMP NOT NULL)")
		for member, value := range map[string]int64{"timestamp_nanos": 1e9, "millrace.skipped": -1} {
			offsets := connectortest.Offsets{}.With(connector.Position{Partition: map[string]any{"table": "t"}, Offset: map[string]any{"timestamp": int64(0), member: value}})
			d.source(offsets, "mode=timestamp", "timestamp.column.name=ts").expectFailure(member + " is from 0 to")
		}
	})
}

// A column of whole seconds gives a later row the timestamp of one that came before.
func TestRowsOfTheSameSecondAllArrive(t *testing.T) {
	onEach(t, func(_ *testing.T, d *database) {
		d.exec("CREATE TABLE t (n INT, ts TIMESTAMP(0) NOT NULL DEFAULT $NOW)", "INSERT INTO t VALUES (-1, '2020-01-01 00:00:00')")
		from := d.source(nil, "mode=timestamp", "timestamp.column.name=ts", "poll.interval.ms=5", "topic.prefix=q", "query=SELECT * FROM t")
		from.await(1)
		for n := range 20 {
			d.exec(fmt.Sprintf("INSERT INTO t (n) VALUES (%d)", n))
		}
		from.await(21)
	})
}

func TestEachTableHasOneTaskAlsoIfItComesLater(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		create := func(tables ...string) {
			for _, table := range tables {
				d.exec("CREATE TABLE "+table+" (id $SERIAL PRIMARY KEY)", "INSERT INTO "+table+" VALUES (1)")
			}
		}
		create("a", "b", "c", "d")
		shares, err := connectortest.Configure(t, source.Plugin().Source, d.config("mode=incrementing")).(connector.Splitter).Split(t.Context(), 2)
		stack.Check(t, err)
		var tasks []*reader
		for id, share := range shares {
			task := connectortest.Task(t)
			task.ID, task.Count, task.Share = id, len(shares), share
			tasks = append(tasks, d.sourceTask(task, nil, "mode=incrementing"))
			tasks[id].expect(`{"id":1}`, `{"id":1}`)
		}
		create("e", "f")
		stack.Eventually(t, func() error {
			var topics []string
			for _, task := range tasks {
				stack.Check(t, task.once())
				for _, record := range task.records {
					topics = append(topics, record.Topic)
				}
			}
			if slices.Sort(topics); strings.Join(topics, "") != "abcdef" {
				return fmt.Errorf("the topics are %v", topics)
			}
			return nil
		})
	})
}

func TestNumericMappingChoosesKinds(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (a DECIMAL(2,0), b DECIMAL(9,0), c DECIMAL(10,2), d DECIMAL(30,2))", "INSERT INTO t VALUES (1, 2, 3.5, 4.25)")
		for mapping, want := range map[string]string{
			"none": "decimal decimal decimal decimal ", "precision_only": "int8 int32 decimal decimal ",
			"best_fit": "int8 int32 float64 decimal ", "best_fit_eager_double": "int8 int32 float64 float64 ",
		} {
			from := d.source(nil, "mode=bulk", "numeric.mapping="+mapping, "millrace.numeric.mapping.decimal=true")
			values, kinds := from.await(2), "" // bulk mode reads the row again and again
			for _, field := range from.records[1].Value.Fields() {
				kinds += field.Value.Kind().String() + " "
			}
			if kinds != want || !strings.HasSuffix(values[1], `"d":4.25}`) {
				t.Errorf("%s gives %s as %s", mapping, values[1], kinds)
			}
		}
	})
}
