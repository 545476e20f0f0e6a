package jdbc_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/jsonvalue"
	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/internal/java"
)

const awkward = "a'b\"c`d\\e\\\\ ?$1 @ -- /* ; \t\n\\N \\. ü😀"

func everyType(t *testing.T) []member {
	decimal, err := java.ParseDecimal("-12345678901234567890.0123456789")
	stack.Check(t, err)
	strings := &connector.Schema{Kind: connector.KindArray, Optional: true, Elem: connector.NewSchema(connector.KindString, true)}
	counts := &connector.Schema{Kind: connector.KindMap, Optional: true, Key: strings.Elem, Elem: connector.NewSchema(connector.KindInt64, false)}
	nested := structOf("", member{name: "s", value: connector.String(`it's "x"`)}).Value
	nested.Schema.Optional = true
	return []member{
		{name: "flag", value: connector.Bool(true)},
		{name: "i8", value: connector.Int(connector.KindInt8, math.MinInt8)},
		{name: "i16", value: connector.Int(connector.KindInt16, math.MaxInt16)},
		{name: "i32", value: connector.Int32(math.MinInt32)},
		{name: "i64", value: connector.Int64(math.MaxInt64)},
		{name: "f32", value: connector.Float32(1.2345678e-20)},
		{name: "f64", value: connector.Float64(0.1 + 1e-17*3)},
		{name: "text", value: connector.String(awkward)},
		{name: "blank", value: connector.String("")},
		{name: "bytes", value: connector.Bytes([]byte{0, '\\', '\'', 0xff})},
		{name: "nobytes", value: connector.Bytes(nil)},
		{"money", connector.DecimalSchema(10, true), decimal},
		{name: "day", value: connector.Int(connector.KindDate, -1)},
		{name: "clock", value: connector.Int(connector.KindTime, 86_399_999)},
		{name: "stamp", value: connector.Int(connector.KindTimestamp, -1_234)},
		{"list", strings, connector.Array([]connector.Value{connector.String(`a,"b"\{`), {}, connector.String("NULL")})},
		{"counts", counts, connector.Map([]connector.Field{{Name: "k", Value: connector.Int64(1)}})},
		{"nested", nested.Schema, nested.Value},
	}
}

// same allows for what a database has no type for: integers come back wider,
// booleans as numbers, decimals at another scale and nested values as JSON.
func same(sent, got connector.Value) bool {
	switch kind := sent.Kind(); {
	case kind == connector.KindBool && got.Kind().IsInt():
		return sent.Bool() == (got.Int() == 1)
	case kind.IsInt():
		return got.Kind().IsInt() && sent.Int() == got.Int()
	case kind.IsFloat():
		return sent.Float() == got.Float()
	case kind == connector.KindDecimal:
		rescaled, exact := java.Rescale(got, sent.Scale())
		return exact && rescaled.Equal(sent)
	case (kind == connector.KindArray || kind.HasFields()) && got.Kind() == connector.KindString:
		parsed, err := new(jsonvalue.Reader).Read(new(connector.Arena), got.Bytes())
		return err == nil && slices.Equal(jsonvalue.Append(nil, parsed), jsonvalue.Append(nil, sent))
	}
	return sent.Equal(got)
}

func TestEveryTypeRoundTrips(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		const zone = "db.timezone=America/St_Johns"
		sent, nulls := everyType(t), everyType(t)
		for i := range nulls {
			if nulls[i].schema == nil {
				nulls[i].schema = connector.NewSchema(nulls[i].value.Kind(), true)
			}
			nulls[i].value = connector.Value{}
		}
		record := func(id int64, members []member) []*connector.Record {
			return []*connector.Record{structOf("t", append(members, member{name: "id", value: connector.Int64(id)})...)}
		}
		// Each mode has a way of its own to send values.
		for id, mode := range []string{"insert", "upsert", "update"} {
			settings := []string{"auto.create=true", "pk.mode=record_value", "pk.fields=id", zone}
			if mode == "update" {
				d.write(d.sink(settings...), slices.Concat(record(2, nulls), record(3, nulls)))
			}
			d.write(d.sink(append(settings, "insert.mode="+mode)...), record(int64(id), sent))
		}
		from := d.source(nil, "mode=incrementing", "incrementing.column.name=id", "millrace.late.commits.wait=false", zone)
		from.await(4)
		for id, want := range [][]member{sent, sent, sent, nulls} {
			for _, m := range want {
				if got, ok := from.records[id].Value.Field(m.name); !ok || !same(m.value, got) {
					t.Errorf("row %d: %s went in as %v and came out as %v", id, m.name, m.value, got)
				}
			}
		}
	})
}

func TestNamesAndDefaultsStayText(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		const name = "x'\"`); DROP TABLE kept; -- ?$1 @\\"
		d.exec("CREATE TABLE kept (a INT)")
		members := everyType(t)
		for i, m := range members {
			schema := connector.NewSchema(m.value.Kind(), true)
			if m.schema != nil {
				*schema = *m.schema
			}
			schema.Default = m.value
			members[i].schema = schema
		}
		key := member{name: name, value: connector.Int64(1)}
		to := d.sink("auto.create=true", "auto.evolve=true", "insert.mode=upsert", "pk.mode=record_value", "pk.fields="+name, "quote.sql.identifiers=always")
		d.write(to, []*connector.Record{structOf(name, append(members, key)...)})
		key.value = connector.Int64(2)
		d.write(to, []*connector.Record{structOf(name, key, member{name: name + "2", value: connector.String(name)})})

		from := d.source(nil, "mode=incrementing", "table.blacklist=kept", "millrace.late.commits.wait=false", "incrementing.column.name="+name)
		from.await(2)
		defaulted := from.records[1]
		for _, m := range append(members, member{name: name + "2", value: connector.String(name)}) {
			if got, _ := defaulted.Value.Field(m.name); !same(m.value, got) {
				t.Errorf("the default of %s is %v, want %v", m.name, got, m.value)
			}
		}
		if defaulted.Topic != name {
			t.Errorf("the table is called %q", defaulted.Topic)
		}
		d.expect("SELECT COUNT(*) FROM kept", "0")
	})
}

func TestJSONTextAndNumbersBecomeTimestamps(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (id $SERIAL PRIMARY KEY, a $STAMP NULL, micros $STAMP NULL)")
		d.write(d.sink("db.timezone=GMT+2", "timestamp.fields.list=micros"), documents(
			`{"a":"2020-01-01T00:00:00.5Z"}`, `{"a":"2020-01-01 02:00:00.5"}`, `{"a":1577836800500,"micros":1577836800500000}`,
			`{"a":"2020-13-01"}`, `{"a":1577836800500000000}`), 3, 4)
		got := d.source(nil, "mode=bulk", "db.timezone=GMT+2", "topic.prefix=q", "query=SELECT a, micros FROM t ORDER BY id;", "timestamp.granularity=micros_string").await(3)
		if all := strings.Join(got[:3], ""); strings.Count(all, `"1577836800500000"`) != 4 {
			t.Errorf("read %s", all)
		}
	})
}

func TestALongTextKeepsItsOneSpecialCharacter(t *testing.T) {
	onEach(t, func(_ *testing.T, d *database) {
		d.exec("CREATE TABLE t (n INT, s TEXT)")
		var texts, want []string
		for n, special := range []string{"", `\`, "\t", "\n", "\r", "'"} {
			text := fmt.Sprintf("%0100d%st", n, special)
			texts, want = append(texts, fmt.Sprintf(`{"n":%d,"s":%q}`, n, text)), append(want, text)
		}
		d.write(d.sink(), documents(texts...))
		d.expect("SELECT s FROM t ORDER BY n", want...)
	})
}
