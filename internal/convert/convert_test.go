package convert_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/convert"
)

// converter is a converter with the arguments that these tests do not vary.
type converter struct {
	connector.Converter
	arena connector.Arena
}

// build reads a line such as "Json schemas.enable=false".
func build(role connector.Role, line string) *converter {
	words, prefix, values := strings.Fields(line), role.String()+".converter.", map[string]string{}
	for _, setting := range words[1:] {
		key, value, _ := strings.Cut(setting, "=")
		values[prefix+key] = value
	}
	plugins := convert.Plugins()
	plugin := plugins[slices.IndexFunc(plugins, func(p connector.Plugin) bool { return strings.HasSuffix(p.Class, "."+words[0]+"Converter") })]
	s := connector.NewSettings(values, connector.Files{}).Within(prefix)
	if plugin.Converter == nil {
		return &converter{Converter: plugin.HeaderConverter(s)}
	}
	return &converter{Converter: plugin.Converter(s, role)}
}

func (c *converter) decode(raw []byte) (connector.Data, error) {
	return c.Decode(context.Background(), &c.arena, "orders", raw)
}

func (c *converter) encode(data connector.Data) ([]byte, error) {
	return c.Encode(context.Background(), &c.arena, "orders", data)
}

func envelope(schema, payload string) string {
	return `{"schema":` + schema + `,"payload":` + payload + "}"
}

const (
	cents = `{"type":"bytes","optional":false,"name":"org.apache.kafka.connect.data.Decimal","version":1,"parameters":{"scale":"2"}}`
	user  = `{"type":"struct","fields":[{"type":"int8","optional":false,"field":"id"},` +
		`{"type":"string","optional":true,"default":"Oslo","field":"city"}],"optional":false,"name":"User"}`
	scores = `{"type":"map","keys":{"type":"int32","optional":false},"values":{"type":"array","items":{"type":"float","optional":true},"optional":false},"optional":false}`
)

var examples = []struct{ converter, raw, value, written string }{
	{"Json", envelope(user, `{"id":1,"city":"Rome"}`), `struct [{id int8(1)} {city "Rome"}]`, ""},
	{"Json", `{"payload":{"x":0,"id":1.0}, "schema":` + user + "}", `struct [{id int8(1)} {city "Oslo"}]`, envelope(user, `{"id":1,"city":"Oslo"}`)},
	{"Json replace.null.with.default=false", envelope(user, `{"id":1,"city":null}`), `struct [{id int8(1)} {city null}]`, ""},
	{"Json", envelope(cents, "12.340"), "decimal(1234e-2)", envelope(cents, `"BNI="`)},
	{"Json decimal.format=numeric", envelope(cents, `"BNI="`), "decimal(1234e-2)", envelope(cents, "12.34")},
	{"Json", envelope(scores, `[[1,[0.1,null,"Infinity"]]]`), "map [{int32(1) [float32(0.10000000149011612) null float32(+Inf)]}]", ""},
	{"Json", envelope("null", "[1.5]"), "[float64(1.5)]", ""},
	{"Json schema.content=" + cents, "5", "decimal(500e-2)", envelope(cents, `"AfQ="`)},
	{"Json schemas.enable=false", `{"b":1e10,"a":"😀"}`, `map [{b float64(1e+10)} {a "😀"}]`, `{"b":1.0E10,"a":"\uD83D\uDE00"}`},
	{"String", "", `""`, ""},
	{"String converter.encoding=ISO-8859-1", "caf\xe9", `"café"`, ""},
	{"ByteArray", "", "bytes()", ""},
	{"Boolean", "\x01", "true", ""},
	{"Short", "\xff\xfe", "int16(-2)", ""},
	{"Float", "\x3f\xc0\x00\x00", "float32(1.5)", ""},
	{"SimpleHeader", "300", "int16(300)", ""},
}

func TestConvertersReadAndWrite(t *testing.T) {
	for _, e := range examples {
		c := build(connector.RoleValue, e.converter)
		data, err := c.decode([]byte(e.raw))
		if err != nil || data.Value.String() != e.value {
			t.Errorf("%s read %s as %v, %v; want %s", e.converter, e.raw, data.Value, err, e.value)
		}
		want := e.written
		if want == "" {
			want = e.raw
		}
		if raw, err := c.encode(data); err != nil || raw == nil || string(raw) != want {
			t.Errorf("%s wrote %q, %v; want %s", e.converter, raw, err, want)
		}
	}
}

func TestTombstonesStayTombstones(t *testing.T) {
	for _, e := range examples {
		c := build(connector.RoleValue, e.converter)
		data, readErr := c.decode(nil)
		if raw, err := c.encode(data); raw != nil || readErr != nil || err != nil {
			t.Errorf("%s: got %q, %v, %v", e.converter, raw, readErr, err)
		}
	}
}

func TestBadRecordsNameTheCure(t *testing.T) {
	manyFields := make([]string, 2000)
	for i := range manyFields {
		manyFields[i] = fmt.Sprintf(`{"type":"int8","optional":true,"field":"%d"}`, i)
	}
	wide := `{"type":"array","items":{"type":"struct","fields":[` + strings.Join(manyFields, ",") + "]}}"
	long, nulls := strings.Repeat("x", 100_000), "["+strings.Repeat("null,", 200)+"null]"
	longDefault := `{"type":"array","items":{"type":"string","default":"` + long + `"}}`
	longName := `{"type":"array","items":{"type":"struct","fields":[{"type":"int8","optional":true,"field":"` + long + `"}]}}`
	nestedDefaults := `{"type":"int8","default":1}`
	for range 5 {
		nestedDefaults = `{"type":"array","items":` + nestedDefaults + `,"default":` + nulls + "}"
	}
	for _, e := range [][3]string{
		{"Json", `{"id":1}`, "set value.converter.schemas.enable=false (a connector's own setting counts only if it also sets value.converter="},
		{"Json", `"text"`, "schemas.enable=false"},
		{"Json", "hello", "such as StringConverter"},
		{"Json", "\x00\x00\x00\x00\x01\x02", "Schema Registry"},
		{"Json", envelope(user, `{"id":"12"}`), `field "id": the schema says int8, but the JSON has a value of type string`},
		{"Json", envelope(user, `{"id":300}`), "out of the range of type int8"},
		{"Json", envelope(user, `{}`), `mark it "optional":true`},
		{"Json", envelope(cents, "1.005"), "more than the 2 decimal places"},
		{"Json", envelope(cents, "1e999999999"), "more than 1000 digits"},
		{"Json", envelope(`{"type":"float64"}`, "1"), "float, double"},
		{"Json", envelope(wide, "["+strings.Repeat("{},", 100_000)+"{}]"), "leave out more than"},
		{"Json", envelope(longDefault, nulls), "stand for more than 16 MiB"},
		{"Json replace.null.with.default=false", envelope(strings.Replace(longDefault, `"default"`, `"optional":true,"default"`, 1), nulls), "stand for more than 16 MiB"},
		{"Json", envelope(longName, strings.ReplaceAll(nulls, "null", "{}")), "stand for more than 16 MiB"},
		{"Json", envelope(nestedDefaults, "[]"), "stand for more than 16 MiB"},
		{"String", "caf\xe9", "value.converter.converter.encoding"},
		{"Long", "12", "set value.converter to the converter that wrote them"},
	} {
		if _, err := build(connector.RoleValue, e[0]).decode([]byte(e[1])); err == nil || !strings.Contains(err.Error(), e[2]) {
			t.Errorf("%s on %.60q: got %v; want %s", e[0], e[1], err, e[2])
		}
	}
}

func TestKeysKeepTheirIdentity(t *testing.T) {
	for _, e := range [][3]string{
		{"Json schemas.enable=false", `{"b":1,"a":{"id":1,"name":2}}`, "map [{a map [{name int64(2)} {id int64(1)}]} {b int64(1)}]"},
		{"String", "\xff", "bytes(ff)"},
	} {
		if data, err := build(connector.RoleKey, e[0]).decode([]byte(e[1])); err != nil || data.Value.String() != e[2] {
			t.Errorf("%s: got %v, %v; want %s", e[0], data.Value, err, e[2])
		}
	}
}

func TestASchemaIsParsedOnceAndOutlivesItsBatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, seen := build(connector.RoleValue, "Json"), map[string]*connector.Schema{}
		records := []string{envelope(user, `{"id":1,"city":"Oslo"}`), envelope(cents, `"BNI="`), envelope(scores, "[]"), envelope("null", "1")}
		for _, record := range rapid.SliceOf(rapid.SampledFrom(records)).Draw(t, "records") {
			raw := []byte(record)
			data, err := c.decode(raw)
			if first, ok := seen[record]; err != nil || ok && first != data.Schema {
				t.Fatalf("%s got a new schema, or %v", record, err)
			}
			if written, _ := build(connector.RoleValue, "Json").encode(data); string(written) != record {
				t.Fatalf("%s came back as %s", record, written)
			}
			seen[record] = data.Schema
			clear(raw)
			c.arena.Reset()
		}
	})
}

func TestAKnownEnvelopeAllocatesNothing(t *testing.T) {
	c, raw := build(connector.RoleKey, "Json"), []byte(envelope(user, `{"city":"Rome","id":1}`))
	if n := testing.AllocsPerRun(100, func() {
		c.arena.Reset()
		data, _ := c.decode(raw)
		if _, err := c.encode(data); err != nil || data.IsNull() {
			t.Fatal(data, err)
		}
	}); n != 0 {
		t.Errorf("%v allocations for each record", n)
	}
}

// Whatever is read can be written, and reads back the same.
func FuzzEnvelope(f *testing.F) {
	for _, e := range examples {
		f.Add([]byte(e.raw))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		c := build(connector.RoleValue, "Json")
		data, err := c.decode(raw)
		if err != nil {
			return
		}
		first, err := c.encode(data)
		if err != nil {
			t.Fatal(err)
		}
		if data, err = c.decode(first); err != nil {
			t.Fatalf("%s: %v", first, err)
		}
		if second, _ := c.encode(data); !bytes.Equal(first, second) {
			t.Fatalf("%s became %s", first, second)
		}
	})
}
