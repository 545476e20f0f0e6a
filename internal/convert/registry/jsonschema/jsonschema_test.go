package jsonschema

import (
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit/fittest"
)

const (
	person = `{"type":"object","required":["id"],"properties":{
		"name":{"type":["string","null"],"minLength":2},"id":{"type":"integer","connect.index":-1},"tag":{"enum":["a","b"],"default":"a"}}}`
	tree = `{"properties":{"n":{"type":"number"},"kids":{"type":"array","items":{"$ref":"#"}}}}`
	pets = `{"oneOf":[{"$ref":"#/$defs/cat"},{"$ref":"#dog"},{"type":"integer"},{"type":"number"}],"$defs":{
		"cat":{"properties":{"kind":{"const":"cat"}}},"dog":{"$id":"#dog","properties":{"kind":{"const":"dog"}}}}}`
	member = `"io.confluent.connect.json.OneOf.field.`
)

func parse(t testing.TB, text string, options Options) *Schema {
	t.Helper()
	s, err := Parse(text, options, map[string]string{"common.json": `{"definitions":{"id":{"$ref":"#/definitions/n"},"n":{"type":"integer"}}}`})
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return s
}

func TestRandomRecordsAreValidAndComeBackWithTheirSchema(t *testing.T) {
	for seed := range uint64(300) {
		d, options := fittest.Record(seed, false), Options{Validate: true, Closed: true, NumericDecimals: seed%2 == 0}
		text, _, _ := Describe(d.Schema, options)
		s := parse(t, text, options)
		written, err := s.Append(nil, d)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if got, err := s.Decode(&connector.Arena{}, written); err != nil || !got.Equal(d.Value) || !got.Schema.Equal(d.Schema) {
			t.Fatalf("seed %d: %v came back as %v, %v through %s", seed, d.Value, got.Value, err, text)
		}
	}
}

func TestReading(t *testing.T) {
	for _, c := range []struct {
		schema, input, want string
		options             Options
		schemaless          bool
	}{
		{schema: person, input: `{"name":null,"id":1.0}`, want: `{"id":1,"name":null,"tag":"a"}`},
		{schema: person, input: `{"id":1,"more":[1e2]}`, want: `{"id":1,"name":null,"tag":"a","more":[100.0]}`, schemaless: true},
		{schema: person, input: `{"id":1,"more":2}`, want: `{"id":1,"name":null,"tag":"a"}`, options: Options{DropUndeclared: true}},
		{schema: person, input: `{"id":"1"}`, want: `!field id: the schema says int64`},
		{schema: person, input: `{"id":null}`, want: `!field id: the value is null`},
		{schema: person, input: `{"id":1,"name":"x"}`, want: `!"/name" breaks the schema's "minLength"`, options: Options{Validate: true}},
		{schema: tree, input: `{"n":1,"kids":[{"n":2.5}]}`, want: `{"n":1.0,"kids":[{"n":2.5,"kids":null}]}`, schemaless: true},
		{schema: pets, input: `{"kind":"dog"}`, want: `{` + member + `0":null,` + member + `1":{"kind":"dog"},` + member + `2":null,` + member + `3":null}`},
		{schema: pets, input: `1.5`, want: `{` + member + `0":null,` + member + `1":null,` + member + `2":null,` + member + `3":1.5}`},
		{schema: pets, input: `{"kind":"owl"}`, want: `!no branch`},
		{schema: `{"allOf":[{"properties":{"a":{"$ref":"common.json#/definitions/id"}}},{"properties":{"b":{"type":"boolean"}}}]}`,
			input: `{"b":true,"a":1}`, want: `{"a":1,"b":true}`, options: Options{Validate: true}},
		{schema: `{"type":"object","additionalProperties":{"type":"number"}}`, input: `{"a":1}`, want: `{"a":1.0}`},
		{schema: `{"type":"array"}`, input: `[18446744073709551617,"x"]`, want: `[18446744073709551617,"x"]`, schemaless: true},
	} {
		got, err := parse(t, c.schema, c.options).Decode(&connector.Arena{}, []byte(c.input))
		if fittest.Want(t, c.want, got, err); err == nil && (got.Schema == nil) != c.schemaless {
			t.Errorf("%s has the schema %v", c.input, got.Schema)
		}
	}
}

func TestWritingToARegisteredSchema(t *testing.T) {
	for _, c := range []struct{ schema, value, want string }{
		{person, `{"tag":null,"id":1,"name":null,"more":[1]}`, `{"id":1,"name":null,"more":[1]}`},
		{person, `{"name":"x"}`, `!field id: the value lacks`},
		{person, `{"id":1.5}`, `!field id: the schema wants int64`},
		{person, `{"id":1,"tag":"c"}`, `!field tag: the string is not in the schema's enum`},
		{`{"type":"object","additionalProperties":false}`, `{"a":1}`, `!field a: the schema does not declare`},
		{pets, `{"kind":"dog"}`, `{"kind":"dog"}`},
	} {
		written, err := parse(t, c.schema, Options{}).Append(nil, fittest.Read(t, c.value))
		fittest.Want(t, c.want, fittest.Read(t, string(written)), err)
	}
}

func TestAUnionIsWrittenAsItsMember(t *testing.T) {
	read, err := parse(t, pets, Options{}).Decode(&connector.Arena{}, []byte(`{"kind":"dog"}`))
	if err != nil {
		t.Fatal(err)
	}
	text, _, _ := Describe(read.Schema, Options{})
	written, err := parse(t, text, Options{Validate: true}).Append(nil, read)
	fittest.Want(t, `{"kind":"dog"}`, fittest.Read(t, string(written)), err)
}

func TestUnusableSchemasNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`{"oneOf":[{"$ref":"#"},{"type":"null"}]}`:  "!defined as itself",
		`{"$ref":"other.json"}`:                     "!nor among its references",
		`{"type":"text"}`:                           "!not a type",
		`{"not":{"$ref":"file:///no/such/a.json"}}`: "!no URLLoader",
	} {
		_, err := Parse(text, Options{Validate: true}, nil)
		fittest.Want(t, want, connector.Data{}, err)
	}
}

func FuzzAnySchemaAndInputReturn(f *testing.F) {
	f.Add(person, `{"id":1,"x":[]}`)
	f.Add(tree, `{"kids":[{"n":1}]}`)
	f.Add(pets, `{"kind":"cat"}`)
	f.Add(`{"type":"array","connect.type":"map","items":{"properties":{"key":{"type":"integer"},"value":{"type":"string","connect.type":"bytes"}}}}`, `[{"key":1,"value":"AA=="}]`)
	f.Fuzz(func(t *testing.T, text, input string) {
		s, err := Parse(text, Options{}, nil)
		if err != nil {
			return
		}
		if read, err := s.Decode(&connector.Arena{}, []byte(input)); err == nil {
			written, _ := s.Append(nil, read)
			fittest.Read(t, string(written))
		}
	})
}
