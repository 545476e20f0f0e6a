package mongodb

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"
)

func parsed(t *testing.T, text string) Value {
	t.Helper()
	v, err := ParseValue(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func TestLooseJSONReadsAsInJava(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff {a: 1, 'b': 'it\\'s' c: [1 2,],}\r\n":                                      `{"a": 1, "b": "it's", "c": [1, 2]}`,
		`{"a": 1, "b": 2, "a": 3}`:                                                         `{"a": 3, "b": 2}`,
		`[2147483647, 2147483648, 1.0, 1e2, -Infinity]`:                                    `[2147483647, {"$numberLong": "2147483648"}, 1.0, 100.0, -Infinity]`,
		`"\ud83d\ude00 \ud83d \u0041"`:                                                     "\"\\ud83d\\ude00 \ufffd A\"",
		`[ISODate("1970-01-01T01:00:01+01:00"), new Date(5), {$date: {$numberLong: "6"}}]`: `[{"$date": 1000}, {"$date": 5}, {"$date": 6}]`,
		`[{"$type": "80", "$binary": "AQ=="}, BinData(128, "AQ==")]`:                       `[{"$binary": "AQ==", "$type": "80"}, {"$binary": "AQ==", "$type": "80"}]`,
		`[/a\/b/mi, {$regex: "a"}, {$type: "string"}, {$match: {}}]`:                       `[{"$regex": "a\\/b", "$options": "im"}, {"$regex": "a"}, {"$type": "string"}, {"$match": {}}]`,
	} {
		if got := string(Strict.Append(nil, parsed(t, text))); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestBadJSONNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		``:                                    "expected a value",
		`User_1`:                              "expected a value",
		`[1]`:                                 "not a document",
		`{"a": 1} {"b": 2}`:                   "more text follows",
		`{"a" 1}`:                             "expected a colon",
		`{"a": "b`:                            "no closing quote",
		`{"a": "\x"}`:                         "invalid escape",
		`{"a\u0000": 1}`:                      "NUL",
		`{"a": 9223372036854775808}`:          "beyond 64 bits",
		`{"a": {"$oid": "1"}}`:                "$oid",
		`{"a": {"$date": 1, "b": 2}}`:         "$date",
		`{"a": {"$numberInt": "4000000000"}}`: "$numberInt",
		strings.Repeat(`{"a":`, 100_000):      "nests deeper",
	} {
		if _, err := ParseDocument(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %q", text, err, want)
		}
	}
}

func TestEachFormatWritesJavasText(t *testing.T) {
	document := parsed(t, `{i: 1, l: NumberLong(2), f: 1e10, n: NaN, d: {$date: 1500}, o: ObjectId("59b99db4cfa9a34dcd7885b6"), b: BinData(0, "AQ=="), s: "é\u0301ー\u007f"}`)
	const oid, text = `"59b99db4cfa9a34dcd7885b6"`, `, "s": "é\u0301\u30fc\u007f"}`
	for format, want := range map[Format]string{
		Strict: `{"i": 1, "l": {"$numberLong": "2"}, "f": 1.0E10, "n": NaN, "d": {"$date": 1500}, "o": {"$oid": ` + oid + `}, "b": {"$binary": "AQ==", "$type": "00"}`,
		Canonical: `{"i": {"$numberInt": "1"}, "l": {"$numberLong": "2"}, "f": {"$numberDouble": "1.0E10"}, "n": {"$numberDouble": "NaN"}, ` +
			`"d": {"$date": {"$numberLong": "1500"}}, "o": {"$oid": ` + oid + `}, "b": {"$binary": {"base64": "AQ==", "subType": "00"}}`,
		Relaxed: `{"i": 1, "l": 2, "f": 1.0E10, "n": {"$numberDouble": "NaN"}, "d": {"$date": "1970-01-01T00:00:01.5Z"}, "o": {"$oid": ` + oid +
			`}, "b": {"$binary": {"base64": "AQ==", "subType": "00"}}`,
		Simplified: `{"i": 1, "l": 2, "f": 1.0E10, "n": {"$numberDouble": "NaN"}, "d": "1970-01-01T00:00:01.5Z", "o": ` + oid + `, "b": "AQ=="`,
	} {
		if got := string(format.Append(nil, document)); got != want+text {
			t.Errorf(" got %s\nwant %s", got, want+text)
		}
	}
}

func drawDocument(t *rapid.T, depth int) bson.D {
	document := bson.D{}
	for _, name := range rapid.SliceOfNDistinct(rapid.StringMatching(`([^$\x00][^\x00]{0,12})?`), 0, 5, rapid.ID).Draw(t, "names") {
		document = append(document, bson.E{Key: name, Value: drawValue(t, depth)})
	}
	return document
}

func drawValue(t *rapid.T, depth int) any {
	n, text := rapid.Int64().Draw(t, "number"), rapid.String().Draw(t, "text")
	choices := []any{
		nil, n > 0, int32(n), n, rapid.Float64().Draw(t, "float"), math.Inf(int(n)), text, bson.DateTime(n), bson.ObjectID{byte(n)},
		bson.Binary{Subtype: byte(n) | 0x80, Data: []byte(text)}, bson.Timestamp{T: uint32(n), I: uint32(n >> 32)}, bson.NewDecimal128(0x3040<<48, uint64(n)),
		bson.Regex{Pattern: strings.ReplaceAll(text, "\x00", ""), Options: "im"}, bson.MinKey{}, bson.MaxKey{}, bson.Undefined{}, bson.Symbol(text), bson.JavaScript(text),
	}
	switch choice := rapid.IntRange(0, len(choices)+2*depth-1).Draw(t, "type"); {
	case choice < len(choices):
		return choices[choice]
	case choice%2 == 0:
		return drawDocument(t, depth-1)
	default:
		return bson.A{drawValue(t, depth-1), drawValue(t, depth-1)}
	}
}

func TestLosslessFormatsAgreeWithTheDriverBothWays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, err := bson.Marshal(drawDocument(t, 3))
		if err != nil || Validate(want) != nil {
			t.Fatal(err, Validate(want))
		}
		ours := Canonical.Append(nil, Embed(want))
		var readByDriver bson.Raw
		if err := bson.UnmarshalExtJSON(ours, true, &readByDriver); err != nil || !bytes.Equal(readByDriver, want) {
			t.Fatalf("the driver read %s as %s: %v", ours, readByDriver, err)
		}
		drivers, err := bson.MarshalExtJSON(bson.Raw(want), true, false)
		if err != nil {
			t.Fatal(err)
		}
		for _, text := range [][]byte{ours, drivers, Strict.Append(nil, Embed(want))} {
			if got, err := ParseDocument(string(text)); err != nil || !bytes.Equal(got.Data, want) {
				t.Fatalf("%s read as %s: %v", text, got, err)
			}
		}
	})
}

func FuzzParsedJSONIsWellFormed(f *testing.F) {
	f.Add(`{a: [1, 2.5, 'x\u00e9', /r/i, ObjectId("59b99db4cfa9a34dcd7885b6")], "b": {"$date": {"$numberLong": "1"}}, a: {$code: "f", $scope: {}}}`)
	f.Add(`{a: {$binary: {base64: "AQ==", subType: "02"}}, b: Timestamp(1, 2), c: NumberDecimal(1.5), d: new MinKey}`)
	f.Fuzz(func(t *testing.T, text string) {
		document, err := ParseDocument(strings.ToValidUTF8(text, "?"))
		if err != nil {
			return
		}
		if err := Validate(document.Data); err != nil && err != errTooDeep { //nolint:errorlint // it is not wrapped
			t.Fatalf("%x: %v", document.Data, err)
		}
	})
}

func FuzzValidBSONCanBeWritten(f *testing.F) {
	seed, _ := ParseDocument(`{a: [1, 2.5, 'x', /r/i, true], b: {$code: "f", $scope: {c: BinData(2, "AQ==")}}, d: {$dbPointer: {$ref: "c", $id: ObjectId("59b99db4cfa9a34dcd7885b6")}}}`)
	f.Add(seed.Data[4 : len(seed.Data)-1])
	for kind := range byte(20) {
		f.Add([]byte{kind, 'a', 0, 1, 0, 0, 0, 0, 0, 0, 0})
	}
	f.Fuzz(func(t *testing.T, fields []byte) {
		document, start := Begin(nil) // or hardly any input would get past the check of its length
		document = End(append(document, fields...), start)
		if Validate(document) != nil {
			return
		}
		if again := (Fields{}).Open(document).Append(nil); !bytes.Equal(again, document) {
			t.Fatalf("%x became %x", document, again)
		}
		Canonical.Append(nil, Embed(document))
	})
}

func TestOnlyJavasClassesOfCharactersGoUnescaped(t *testing.T) {
	for r := rune(utf8.RuneSelf); r <= 0xffff; r++ {
		want := fmt.Sprintf(`\u%04x`, r)
		if utf16.IsSurrogate(r) {
			continue
		} else if unicode.In(r, unicode.Ll, unicode.Lo, unicode.Lu, unicode.Lt, unicode.P, unicode.S, unicode.N, unicode.Zs) {
			want = string(r)
		}
		if got := string(appendQuoted(nil, "é"+string(r)+"a\xff")); got != `"é`+want+"a\uFFFD\"" {
			t.Fatalf("%U is written as %s", r, got)
		}
	}
}
