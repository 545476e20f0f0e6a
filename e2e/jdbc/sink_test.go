package jdbc_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/e2e/stack"
	sink "github.com/millrace/millrace/sinks/jdbc"
)

func TestKeepsTheSinkContract(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		for _, mode := range []string{"insert", "upsert"} {
			connectortest.Sink(t, sink.Plugin(), func(*testing.T) connectortest.Destination {
				key := map[string]string{"upsert": "PRIMARY KEY"}[mode]
				d.exec("DROP TABLE IF EXISTS numbers", "CREATE TABLE numbers (k BIGINT "+key+", n VARCHAR(9) CHECK (n != 'bad'))")
				return connectortest.Destination{
					Config: d.config("insert.mode="+mode, "pk.mode=record_key", "pk.fields=k"),
					Value: func(arena *connector.Arena, n int) connector.Data {
						text := connector.Text(arena.Keep(strconv.AppendInt(arena.Buffer(), int64(n), 10)))
						return connector.Data{Value: connector.Map([]connector.Field{{Name: "n", Value: text}})}
					},
					Holds: func() (numbers []int) {
						for _, row := range d.rows("SELECT n FROM numbers") {
							n, _ := strconv.Atoi(row)
							numbers = append(numbers, n)
						}
						return numbers
					},
					Bad: &documents(`{"n":"bad"}`)[0].Value, Idempotent: mode == "upsert",
				}
			})
		}
	})
}

func TestATaskThatMayHaveASuccessorCommitsNothing(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		to := d.sink("insert.mode=upsert", "pk.mode=record_key", "pk.fields=k", "auto.create=true")
		d.write(to, documents(`"a" => {"n":2}`))
		late := batchOf(documents(`"a" => {"n":1}`)...)
		late.Owned = func(context.Context) bool { return false }
		if err := to.Write(t.Context(), late); !connector.IsTransient(err) {
			t.Errorf("got %v, want a transient error", err)
		}
		d.write(to, documents(`"b" => {"n":3}`))
		d.expect("SELECT n FROM t ORDER BY n", "2", "3")
	})
}

func TestEachKeyEndsWithItsLastValue(t *testing.T) {
	onEach(t, func(_ *testing.T, d *database) {
		to := d.sink("insert.mode=upsert", "pk.mode=record_key", "pk.fields=k", "delete.enabled=true", "auto.create=true")
		random, last := rand.New(rand.NewPCG(1, 2)), map[string]int{}
		keys := []string{"a", "A", "a ", "é", "e", `it's`, `back\slash`, ""}
		for range 3 {
			texts := []string{`"never written" => null`}
			for n := range 100 {
				key := keys[random.IntN(len(keys))]
				text := fmt.Sprintf(`%q => {"n":%d}`, key, n)
				if last[key] = n; random.IntN(8) == 0 {
					text = fmt.Sprintf(`%q => null`, key)
					delete(last, key)
				}
				texts = append(texts, text)
			}
			d.write(to, documents(texts...))
			var want []string
			for key, n := range last {
				want = append(want, fmt.Sprintf("%s|%d", key, n))
			}
			if got := d.rows("SELECT k, n FROM t"); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				d.t.Fatalf("the table holds %q, want %q", got, want)
			}
		}
	})
}

func TestEachModeAndKey(t *testing.T) {
	const pair = "CREATE TABLE t (a INT, b INT, v VARCHAR(9), w INT DEFAULT 7, PRIMARY KEY (a, b))"
	cases := []struct {
		name, table       string
		settings, records []string
		bad               []int
		query             string
		want              []string
	}{
		{
			name: "Kafka's coordinates", settings: []string{"pk.mode=kafka", "auto.create=true", "insert.mode=upsert"},
			records: []string{`{"v":"x"}`, `{"v":"y"}`}, query: "SELECT * FROM t ORDER BY 3", want: []string{"t|0|0|x", "t|0|1|y"},
		},
		{
			name: "an update makes no row", table: pair + ";INSERT INTO t VALUES (1, 2, 'old', 0), (1, 3, 'old', 0)",
			settings: []string{"insert.mode=UPDATE", "pk.mode=record_value", "pk.fields=b,a"},
			records:  []string{`{"a":1,"b":2,"v":"first"}`, `{"a":1,"b":2,"v":"last"}`, `{"a":9,"b":9,"v":"none"}`, `{"a":1,"b":3}`, `{"a":1}`},
			bad:      []int{4}, query: "SELECT * FROM t ORDER BY b", want: []string{"1|2|last|0", "1|3|old|0"},
		},
		{
			name: "a key with fields", table: pair,
			settings: []string{"insert.mode=upsert", "pk.mode=record_key", "delete.enabled=true", "fields.whitelist=v"},
			records: []string{
				`{"a":1,"b":1} => {"v":"x","other":1}`, `{"a":1,"b":2} => {"v":"y"}`, `{"a":1,"b":1} => null`,
				`{"a":1,"b":2} => {}`, `{"a":null,"b":2} => {}`, `{"v":"no key"}`, `5 => {}`,
			},
			bad: []int{4, 5, 6}, query: "SELECT * FROM t", want: []string{"1|2|y|7"},
		},
		{
			name: "a key that is there", table: pair, settings: []string{"pk.mode=record_value", "pk.fields=a,b"},
			records: []string{`{"a":1,"b":1,"v":"x"}`, `{"a":1,"b":1,"v":"y"}`, `{"A":2,"b":1}`, `{"b":2,"a":1,"W":null}`, `null`, `[1]`},
			bad:     []int{1, 2, 4, 5}, query: "SELECT * FROM t ORDER BY b", want: []string{"1|1|x|7", "1|2|null|null"},
		},
		{
			name: "plain strings", settings: []string{"auto.create=true", "table.name.format=in ${topic}!", "table.name.normalize=true"},
			records: []string{`"line"`}, query: "SELECT record_value FROM in_t_", want: []string{"line"},
		},
		{
			name: "types from the table", table: "CREATE TABLE m (i INT, d DECIMAL(9,2), s VARCHAR(30), b $BYTES)", settings: []string{"topics.to.tables.mapping=t:m"},
			records: []string{`{"i":"12","d":1.25,"s":{"x":[1]},"b":"aGk=","gone":null}`, `{"i":1.5}`, `{"i":"x"}`, `{"b":"?"}`, `{"new":1}`, `{"i":2.0,"s":true}`, `{"i":1,"I":2}`},
			bad:     []int{1, 2, 3, 4, 6}, query: "SELECT * FROM m ORDER BY i", want: []string{"2|null|true|null", `12|1.25|{"x":[1]}|hi`},
		},
		{
			name: "types from the whole batch", settings: []string{"auto.create=true"},
			records: []string{`{"price":10,"note":null}`, `{"":1}`, `{"price":10.5,"note":"n"}`},
			bad:     []int{1}, query: "SELECT * FROM t ORDER BY 1", want: []string{"10|null", "10.5|n"},
		},
	}
	onEach(t, func(t *testing.T, shared *database) {
		for _, c := range cases {
			t.Run(c.name, func(t *testing.T) {
				d := &database{shared.SQLDatabase, shared.system, t}
				d.exec("DROP TABLE IF EXISTS t")
				d.exec(strings.FieldsFunc(c.table, func(r rune) bool { return r == ';' })...)
				d.write(d.sink(c.settings...), documents(c.records...), c.bad...)
				d.expect(c.query, c.want...)
			})
		}
	})
}

func TestATableGrowsWithItsRecords(t *testing.T) {
	onEach(t, func(_ *testing.T, d *database) {
		one, other := d.sink("auto.create=true", "auto.evolve=true"), d.sink("auto.evolve=true")
		d.write(one, documents(`{"a":1}`))
		d.write(other, documents(`{"a":2}`, `{"a":3,"b":"x"}`))
		required := connector.NewSchema(connector.KindInt32, false)
		defaulted := &connector.Schema{Kind: connector.KindInt32, Optional: true, Default: connector.Int32(5)}
		d.write(one, append(documents(`{"a":4,"b":"y"}`),
			structOf("t", member{"a", required, connector.Int32(5)}, member{"c", required, connector.Int32(6)}, member{name: "d", schema: defaulted})))
		d.expect("SELECT * FROM t ORDER BY a", "1|null|null|5", "2|null|null|5", "3|x|null|5", "4|y|null|5", "5|null|6|5")

		d.exec("DROP TABLE t")
		d.write(one, documents(`{"a":6}`))
		d.expect("SELECT * FROM t", "6")
	})
}

func TestAMissingTableBlamesNoRecord(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		to, batch := d.sink(), batchOf(documents(`{"a":1}`)...)
		expectError(t, to.Write(t.Context(), batch), "auto.create")
		if outcome, _ := batch.Records[0].Outcome(); outcome != connector.Pending {
			t.Fatalf("the record's outcome is %v", outcome)
		}
		d.exec("CREATE TABLE t (a INT)")
		stack.Check(t, to.Write(t.Context(), batch))
		d.expect("SELECT * FROM t", "1")
	})
}

func TestRowsOfSeveralTablesSatisfyAForeignKeyInTheirOrder(t *testing.T) {
	onEach(t, func(_ *testing.T, d *database) {
		d.exec("CREATE TABLE parent (a INT PRIMARY KEY)", "CREATE TABLE t (a INT, FOREIGN KEY (a) REFERENCES parent (a))", "INSERT INTO parent VALUES (1)")
		records := documents(`{"a":1}`, `{"a":2}`, `{"a":2}`, `{"a":3}`)
		records[1].Topic = "parent"
		d.write(d.sink("connection.foreign_keys=true"), records, 3)
		d.expect("SELECT * FROM t ORDER BY a", "1", "2")
	})
}
