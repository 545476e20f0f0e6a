package jsonvalue_test

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/jsonvalue"
)

func TestAppendWritesAsJacksonDoes(t *testing.T) {
	v := connector.Array([]connector.Value{
		connector.String("\"\\/\b\v\n\x7fé😀"), connector.Float64(math.NaN()), connector.Float32(1e7), connector.Bytes([]byte{255}),
		connector.Decimal([]byte{4, 210}, 2), connector.Pairs([]connector.Pair{{Key: connector.Int32(1)}}), connector.Map(nil),
	})
	const want = `["\"\\/\b\u000B\n` + "\x7f" + `é\uD83D\uDE00","NaN",1.0E7,"/w==",12.34,[[1,null]],{}]`
	if got := string(jsonvalue.Append(nil, v)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAStringOfAnyLengthHasItsEscapes(t *testing.T) {
	for _, padding := range []string{"", strings.Repeat("x", 20), strings.Repeat("x", 5000)} {
		for text, want := range map[string]string{
			"": "", `"`: `\"`, `\`: `\\`, "\n": `\n`, "\U0010FFFF": `\uDBFF\uDFFF`, "\xff\xf0\x9f😀": "\uFFFD\uFFFD\uFFFD" + `\uD83D\uDE00`,
		} {
			if got := string(jsonvalue.AppendString(nil, padding+text)); got != `"`+padding+want+`"` {
				t.Errorf("after %d bytes, %q became %q", len(padding), text, strings.TrimLeft(got, `"x`))
			}
		}
	}
}

func TestALongStringReadsBackWhereverItsOtherCharactersAre(t *testing.T) {
	piece := rapid.Custom(func(t *rapid.T) string {
		plain := rapid.OneOf(rapid.IntRange(0, 2000), rapid.IntRange(250, 260), rapid.IntRange(760, 775), rapid.Just(100_000))
		return strings.Repeat("x", plain.Draw(t, "plain")) + rapid.SampledFrom([]string{"", `"`, `\`, "\n", "\x7f", "é"}).Draw(t, "other")
	})
	rapid.Check(t, func(t *rapid.T) {
		want := strings.Join(rapid.SliceOfN(piece, 1, 3).Draw(t, "pieces"), "")
		written := jsonvalue.AppendString(nil, want)
		var standard string
		if err := json.Unmarshal(written, &standard); err != nil || standard != want {
			t.Fatalf("encoding/json reads what was written as %d bytes, not %d: %v", len(standard), len(want), err)
		}
		got, err := new(jsonvalue.Reader).Read(&connector.Arena{}, slices.Concat([]byte("["), written, []byte(`,"x"]`)))
		if err != nil || got.Items()[0].Text() != want {
			t.Fatalf("it does not read back: %v", err)
		}
		if _, err := new(jsonvalue.Reader).Read(&connector.Arena{}, append(written[:len(written)-1], "\n\""...)); err == nil {
			t.Fatal("a raw line break at its end was accepted")
		}
	})
}

func tree(depth int) *rapid.Generator[connector.Value] {
	choices := []*rapid.Generator[connector.Value]{
		rapid.Just(connector.Value{}),
		rapid.Map(rapid.Bool(), connector.Bool),
		rapid.Map(rapid.Int64(), connector.Int64),
		rapid.Map(rapid.String(), connector.String),
		rapid.Map(rapid.Float64().Filter(func(f float64) bool { return f != 0 }), connector.Float64),
		rapid.Map(rapid.Int64Range(-1e15, 1e15), func(n int64) connector.Value { return connector.Float64(float64(n) / 1e9) }),
	}
	if depth > 0 {
		inner := tree(depth - 1)
		field := rapid.Custom(func(t *rapid.T) connector.Field {
			return connector.Field{Name: rapid.String().Draw(t, "name"), Value: inner.Draw(t, "value")}
		})
		choices = append(choices,
			rapid.Map(rapid.SliceOf(inner), connector.Array),
			rapid.Map(rapid.SliceOfDistinct(field, func(f connector.Field) string { return f.Name }), connector.Map))
	}
	return rapid.OneOf(choices...)
}

func TestWhatIsWrittenReadsBackTheSame(t *testing.T) {
	trees := rapid.Map(rapid.SliceOf(tree(3)), connector.Array)
	rapid.Check(t, func(t *rapid.T) {
		v := trees.Draw(t, "tree")
		text := jsonvalue.Append(nil, v)
		ours, err := read(string(text))
		theirs, oracleErr := new(oracle).Read(&connector.Arena{}, text)
		if !ours.Equal(v) || !theirs.Equal(v) {
			t.Fatalf("%s read as %v, %v, and by jsontext as %v, %v", text, ours, err, theirs, oracleErr)
		}
	})
}
