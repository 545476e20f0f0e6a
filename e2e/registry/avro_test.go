//go:build e2e

package registry

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/internal/avro"
	"github.com/millrace/millrace/internal/fit/fittest"
)

// peer returns the columns of each line that testdata/AvroPeer.java prints.
func peer(t *testing.T, lines []string) (rows [][]string) {
	input := stack.WriteFile(t, "input", strings.Join(lines, "\n")+"\n")
	java := stack.Java(t, []string{stack.Maven(t, "org.apache.avro:avro:1.12.2")}, "testdata/AvroPeer.java", input)
	for line := range strings.Lines(stack.Output(t, java)) {
		rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	if len(rows) != len(lines) {
		t.Fatalf("Java answered %d of %d lines", len(rows), len(lines))
	}
	return rows
}

func decode(t *testing.T, schema *avro.Schema, text string) connector.Data {
	input, err := hex.DecodeString(text)
	stack.Check(t, err)
	d, err := schema.Decode(&connector.Arena{}, input)
	stack.Check(t, err)
	return d
}

func encode(t *testing.T, schema *avro.Schema, d connector.Data) string {
	written, err := schema.Append(nil, d)
	stack.Check(t, err)
	return hex.EncodeToString(written)
}

// sorted undoes the order of Java's hash maps.
func sorted(v connector.Value) connector.Value {
	for _, item := range v.Items() {
		sorted(item)
	}
	for _, pair := range v.Pairs() {
		sorted(pair.Value)
	}
	for _, f := range v.Fields() {
		sorted(f.Value)
	}
	if v.Kind() == connector.KindMap {
		slices.SortFunc(v.Fields(), func(a, b connector.Field) int { return strings.Compare(a.Name, b.Name) })
	}
	return v
}

func TestJavaReadsOurAvro(t *testing.T) {
	var lines, texts []string
	var schemas []*avro.Schema
	for seed := range uint64(300) {
		d := fittest.Record(seed, false)
		text, _, err := avro.Describe(d.Schema, avro.Options{})
		stack.Check(t, err)
		schema, err := avro.Parse(text, avro.Options{})
		stack.Check(t, err)
		lines, texts, schemas = append(lines, text+"\t"+encode(t, schema, d)), append(texts, text), append(schemas, schema)
	}
	for seed, row := range peer(t, lines) {
		if row[0] != texts[seed] {
			t.Fatalf("we spell a schema as\n%s\nand Java as\n%s", texts[seed], row[0])
		}
		want := fittest.Record(uint64(seed), false).Value
		for _, rewritten := range row[1:] {
			if got := sorted(decode(t, schemas[seed], rewritten).Value); !got.Equal(want) {
				t.Fatalf("%v came back from Java as %v", want, got)
			}
		}
	}
}

func TestJavasAvroKeepsItsBytesThroughConnectData(t *testing.T) {
	const text = `{"type":"record","name":"a.All","fields":[` +
		`{"name":"n","type":"null"},{"name":"f","type":"float"},{"name":"d","type":["double","null"]},` +
		`{"name":"price","type":{"type":"fixed","name":"Price","size":9,"logicalType":"decimal","precision":20,"scale":4}},` +
		`{"name":"micros","type":{"type":"long","logicalType":"timestamp-micros"}},` +
		`{"name":"u","type":{"type":"array","items":["int","null","long","string","bytes","boolean","Price",` +
		`{"type":"enum","name":"Suit","symbols":["S","H"]},{"type":"map","values":"long"},` +
		`{"type":"record","name":"P","fields":[{"name":"x","type":"int"}]},{"type":"record","name":"Q","fields":[{"name":"x","type":"int"}]}]}}]}`
	schema, err := avro.Parse(text, avro.Options{})
	stack.Check(t, err)
	var lines []string
	for seed := range 300 {
		lines = append(lines, fmt.Sprintf("%s\t#%d", text, seed))
	}
	for _, row := range peer(t, lines) {
		for _, written := range row[1:] {
			if got := encode(t, schema, decode(t, schema, written)); got != row[1] {
				t.Fatalf("Java wrote %s, and we %s", row[1], got)
			}
		}
	}
}
