package avro

import (
	"bytes"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit/fittest"
)

func parse(t testing.TB, text string, options Options) *Schema {
	t.Helper()
	s, err := Parse(text, options)
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return s
}

func described(t testing.TB, s *connector.Schema, options Options) string {
	t.Helper()
	text, _, err := Describe(s, options)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func roundTrip(s *Schema, d connector.Data) (connector.Data, error) {
	written, err := s.Append(nil, d)
	if err != nil {
		return connector.Data{}, err
	}
	return s.Decode(&connector.Arena{}, written)
}

func record(fields string) string { return `{"type":"record","name":"r","fields":[` + fields + `]}` }

var linkedList = record(`{"name":"next","type":["null","r"]}`)

func TestConnectSchemasSurviveAvro(t *testing.T) {
	for seed := range uint64(500) {
		want := fittest.Record(seed, false).Schema
		if text := described(t, want, Options{}); !parse(t, text, Options{}).Connect.Equal(want) {
			t.Fatalf("seed %d: the schema changed on its way through %s", seed, text)
		}
	}
}

func TestDescriptionsHaveConfluentsForm(t *testing.T) {
	small := connector.NewSchema(connector.KindInt8, true)
	small.Default = connector.Int(connector.KindInt8, 7)
	inner := &connector.Schema{Kind: connector.KindStruct, Name: "shop.Line", Optional: true}
	got := described(t, &connector.Schema{Kind: connector.KindStruct, Fields: []connector.SchemaField{
		{Name: "small", Schema: small},
		{Name: "price", Schema: connector.DecimalSchema(2, false)},
		{Name: "before", Schema: inner},
		{Name: "after", Schema: inner},
	}}, Options{})
	want := `{"type":"record","name":"ConnectDefault","namespace":"io.confluent.connect.avro","fields":[` +
		`{"name":"small","type":[{"type":"int","connect.default":7,"connect.type":"int8"},"null"],"default":7},` +
		`{"name":"price","type":{"type":"bytes","scale":2,"precision":64,"connect.version":1,"connect.parameters":{"scale":"2"},` +
		`"connect.name":"org.apache.kafka.connect.data.Decimal","logicalType":"decimal"}},` +
		`{"name":"before","type":["null",{"type":"record","name":"Line","namespace":"shop","fields":[],"connect.name":"shop.Line"}],"default":null},` +
		`{"name":"after","type":["null","shop.Line"],"default":null}]}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestUnionsEnumsAndFixedKeepTheirBytesThroughConnect(t *testing.T) {
	text := record(`{"name":"u","type":["string","null",{"type":"enum","name":"a.Suit","symbols":["S","H"]},{"type":"fixed","name":"F","size":2},` +
		`{"type":"record","name":"a.P","fields":[{"name":"x","type":"int","default":3}]},{"type":"record","name":"b.P","fields":[{"name":"x","type":"int"}]}]}`)
	options := Options{Enhanced: true}
	first := parse(t, text, options)
	second := parse(t, described(t, first.Connect, options), options)
	for _, input := range [][]byte{{0, 2, 'S'}, {2}, {4, 2}, {6, 1, 2}, {8, 2}, {10, 2}} {
		read, err := first.Decode(&connector.Arena{}, input)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := first.Append(nil, read); err != nil || !bytes.Equal(again, input) {
			t.Errorf("%x came back as %x, %v", input, again, err)
		}
		if copied, err := roundTrip(second, read); err != nil || !copied.Equal(read.Value) {
			t.Errorf("%v came back as %v, %v", read.Value, copied.Value, err)
		}
	}
}

func TestInvalidNamesAreRefusedOrScrubbed(t *testing.T) {
	schema := &connector.Schema{Kind: connector.KindStruct, Name: "my-db.t", Fields: []connector.SchemaField{{Name: "1 é", Schema: connector.NewSchema(connector.KindInt32, false)}}}
	_, _, err := Describe(schema, Options{})
	fittest.Want(t, "!scrub.invalid.names", connector.Data{}, err)
	options := Options{Scrub: true}
	got, err := roundTrip(parse(t, described(t, schema, options), options), connector.Data{Value: connector.Struct([]connector.Field{{Name: "1 é", Value: connector.Int32(1)}}), Schema: schema})
	fittest.Want(t, `{"x1__C3_A9":1}`, got, err)
}

func TestValuesAreFittedToARegisteredSchema(t *testing.T) {
	person := record(`{"name":"id","type":"int"},{"name":"tag","type":"string","default":"none"},{"name":"note","type":["null","string"]}`)
	for _, c := range []struct{ schema, value, want string }{
		{person, `{"note":"n","id":1,"other":null}`, `{"id":1,"tag":"none","note":"n"}`},
		{person, `{"id":1,"other":2}`, `!field other: the registered schema has no such field`},
		{person, `{}`, `!field id: the value lacks it`},
		{person, `{"id":4294967296}`, `!field id: the number is out of range`},
		{person, `{"id":"1"}`, `!wants int32, but the value is string`},
		{`["double","long","string"]`, `3`, `{"double":null,"long":3,"string":null}`},
		{`["long","string"]`, `true`, `!no branch`},
		{`{"type":"enum","name":"e","symbols":["A"]}`, `"B"`, `!not a symbol`},
		{`{"type":"fixed","name":"f","size":4,"logicalType":"decimal","precision":9,"scale":2}`, `-3`, `-3.00`},
		{linkedList, `{"next":{"next":null}}`, `{"next":{"next":null}}`},
		{anythingSchema(), `{"a":[1,2.5,null,{"b":"c"}],"t":true,"e":{}}`, `{"a":[1,2.5,null,{"b":"c"}],"t":true,"e":{}}`},
	} {
		got, err := roundTrip(parse(t, c.schema, Options{}), fittest.Read(t, c.value))
		fittest.Want(t, c.want, got, err)
	}
}

func TestANumberTakesTheBranchOfAUnionThatKeepsItsDigits(t *testing.T) {
	for union, want := range map[string]string{`["float","double","int"]`: "int", `["float","double"]`: "double"} {
		got, err := roundTrip(parse(t, union, Options{}), connector.Data{Value: connector.Int64(1<<24 + 1)})
		if member, _ := got.Field(want); err != nil || member.IsNull() {
			t.Errorf("%s: got %v, %v; want it as %s", union, got.Value, err, want)
		}
	}
}

func TestSchemasThatOldRegistriesAcceptedAreRead(t *testing.T) {
	s := parse(t, `{"type":"record","name":"my-team.r","fields":[{"name":"a-b","type":"string","default":null}]}`, Options{})
	got, err := s.Decode(&connector.Arena{}, []byte{2, 'x'})
	fittest.Want(t, `{"a-b":"x"}`, got, err)
}

func TestTimestampsAreScaledToTheSchemasUnit(t *testing.T) {
	got, err := roundTrip(parse(t, `{"type":"long","logicalType":"timestamp-micros"}`, Options{}), connector.Data{Value: connector.Int(connector.KindTimestamp, 5)})
	fittest.Want(t, "5000", got, err)
}

func TestNullsTakeTheirDefaultUnlessKept(t *testing.T) {
	field := connector.NewSchema(connector.KindString, true)
	field.Default = connector.String("d")
	d := connector.Data{Value: connector.Struct([]connector.Field{{Name: "f"}}), Schema: &connector.Schema{Kind: connector.KindStruct, Fields: []connector.SchemaField{{Name: "f", Schema: field}}}}
	for want, options := range map[string]Options{`{"f":"d"}`: {}, `{"f":null}`: {KeepNulls: true}} {
		got, err := roundTrip(parse(t, described(t, d.Schema, options), options), d)
		fittest.Want(t, want, got, err)
	}
}

func TestDecodingIsStrictAndBounded(t *testing.T) {
	for _, c := range []struct{ schema, input, want string }{
		{`{"type":"array","items":"int"}`, "03040204" + "0206" + "00", `[1,2,3]`},
		{`{"type":"map","values":"int"}`, "04026102026104" + "00", `{"a":2}`},
		{`"bytes"`, "ff00", `"/wA="`},
		{`"string"`, "feffffff0f", "!larger than the record"},
		{`"string"`, "02ff", "!UTF-8"},
		{`"long"`, "0202", "!left over"},
		{`"long"`, "80", "!end too soon"},
		{`"boolean"`, "02", "!choice"},
		{`["null","int"]`, "01", "!choice"},
		{`{"type":"int","connect.type":"int8"}`, "d804", "!out of range"},
		{`{"type":"array","items":"null"}`, "feffffffffffffff7f", "!larger than the record"},
		{`{"type":"array","items":"null"}`, strings.Repeat("8010", 2000) + "00", "!more fields and items than the limit"},
		{linkedList, strings.Repeat("02", 5000) + "00", "!nests deeper"},
	} {
		input, _ := hex.DecodeString(c.input)
		got, err := parse(t, c.schema, Options{}).Decode(&connector.Arena{}, input)
		fittest.Want(t, c.want, got, err)
	}
}

func TestTypesWithNoFiniteTreeHaveNoConnectSchema(t *testing.T) {
	doubling := `{"type":"record","name":"r","fields":[]}`
	for name := "r"; len(name) < 40; name += "r" {
		doubling = `{"type":"record","name":"r` + name + `","fields":[{"name":"a","type":` + doubling + `},{"name":"b","type":"` + name + `"}]}`
	}
	for _, text := range []string{linkedList, doubling} {
		if parse(t, text, Options{}).Connect != nil {
			t.Errorf("%.60s has a Connect schema", text)
		}
	}
}

func FuzzWhatDecodesEncodesToTheSame(f *testing.F) {
	for seed := range uint64(20) {
		d := fittest.Record(seed, false)
		input, _ := parse(f, described(f, d.Schema, Options{}), Options{}).Append(nil, d)
		f.Add(uint8(seed), input)
	}
	schemas := []*Schema{parse(f, anythingSchema(), Options{}), parse(f, linkedList, Options{})}
	for seed := range uint64(20) {
		schemas = append(schemas, parse(f, described(f, fittest.Record(seed, false).Schema, Options{}), Options{}))
	}
	f.Fuzz(func(t *testing.T, which uint8, input []byte) {
		s := schemas[(int(which)+2)%len(schemas)]
		if read, err := s.Decode(&connector.Arena{}, input); err == nil {
			if again, err := roundTrip(s, read); err != nil || !again.Equal(read.Value) {
				t.Errorf("%v came back as %v, %v", read.Value, again.Value, err)
			}
		}
	})
}
