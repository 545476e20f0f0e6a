package mongodb

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
)

func TestNumbersFitExactlyOrNotAtAll(t *testing.T) {
	for _, test := range []struct {
		kind       connector.Kind
		text, want string
	}{
		{connector.KindInt32, `2.0`, "int32(2)"},
		{connector.KindInt64, `NumberDecimal("9007199254740993")`, "int64(9007199254740993)"},
		{connector.KindFloat64, `NumberDecimal("1.5")`, "float64(1.5)"},
		{connector.KindInt64, `Timestamp(2, 7)`, "int64(2000)"},
		{connector.KindInt32, `2.5`, "has a fraction"},
		{connector.KindInt32, `3000000000`, "too large"},
		{connector.KindInt64, `NaN`, "too large"},
		{connector.KindInt64, `"1"`, "the schema has int64 where the event has string"},
	} {
		if got := fmt.Sprint(number(test.kind, parsed(t, test.text))); !strings.Contains(got, test.want) {
			t.Errorf("%s as %s: got %s", test.text, test.kind, got)
		}
	}
}

func TestDocumentsOfOneOutlineShareASchema(t *testing.T) {
	var i inferrer
	first := i.infer(parsed(t, `{a: 1, b: [{c: "x"}], d: NumberDecimal("1.5")}`))
	if i.infer(parsed(t, `{a: 2, b: [{c: "y"}, {c: "z"}], d: NumberDecimal("2.5")}`)) != first {
		t.Error("the schema was made again")
	}
}

func drawJSON(t *rapid.T, depth int) string {
	scalars := []string{`null`, `1`, `2.5`, `"s"`, `true`, `{$date: 1}`, `NumberDecimal("1.5")`, `NumberDecimal("1.50")`, `NumberDecimal("NaN")`, `BinData(0, "")`, `MinKey`}
	switch choice := rapid.IntRange(0, min(depth, 2)).Draw(t, "kind"); choice {
	case 0:
		return rapid.SampledFrom(scalars).Draw(t, "scalar")
	default:
		var parts []string
		for range rapid.IntRange(0, 3).Draw(t, "size") {
			part := drawJSON(t, depth-1)
			if choice == 1 {
				part = rapid.SampledFrom([]string{`_id`, `a`, `b`, `""`, `"\u0010"`, `"a.b"`}).Draw(t, "name") + ": " + part
			}
			parts = append(parts, part)
		}
		return fmt.Sprintf([]string{"{%s}", "[%s]"}[choice-1], strings.Join(parts, ", "))
	}
}

func TestEveryDocumentFitsItsInferredSchemaWhateverCameBefore(t *testing.T) {
	var shared inferrer
	rapid.Check(t, func(t *rapid.T) {
		document, err := mongodb.ParseDocument("{v: " + drawJSON(t, 4) + "}")
		if err != nil {
			t.Fatal(err)
		}
		schema := shared.infer(document)
		if !schema.Equal(new(inferrer).infer(document)) {
			t.Fatalf("%s got another document's schema", document)
		}
		if _, err := new(fitter).fit(new(connector.Arena), schema, document); err != nil {
			t.Fatalf("%s: %v", document, err)
		}
	})
}

func BenchmarkEventToRecord(b *testing.B) {
	event := parsed(b, `{_id: {_data: "`+strings.Repeat("82A1", 40)+`"}, operationType: "insert", clusterTime: Timestamp(1, 2), wallTime: {$date: 1700000000000},
		fullDocument: {_id: ObjectId("59b99db4cfa9a34dcd7885b6"), name: "Ada Lovelace", email: "ada@example.com", address: {city: "Zürich"}, items: [{n: 1, price: 2.5}]},
		ns: {db: "db", coll: "c"}, documentKey: {_id: ObjectId("59b99db4cfa9a34dcd7885b6")}}`)
	for name, given := range map[string]keys{"json": nil, "inferred": {"output.format.value": "schema", "output.schema.infer.value": "true"}} {
		b.Run(name, func(b *testing.B) {
			c, _ := read(given)
			s, batch := source{config: c, writer: newWriter(c)}, connector.SourceBatch{Arena: new(connector.Arena)}
			for b.Loop() {
				batch.Records = batch.Records[:0]
				if batch.Arena.Reset(); s.emit(&batch, event) != nil {
					b.Fatal("the event does not fit")
				}
			}
		})
	}
}
