package literal_test

import (
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
	"github.com/millrace/millrace/internal/literal"
)

var guesses = map[string]string{
	"": `""`, "true": "true", "True": `"True"`, "null": "null", "\xff": "bytes(ff)",
	"-128": "int8(-128)", "128": "int16(128)", "9223372036854775808": "decimal(9223372036854775808e0)",
	"1.5": "float32(1.5)", "0.1234567891": "float64(0.1234567891)", "1.10": "decimal(110e-2)",
	"007": `"007"`, "1e3": `"1e3"`, "12:30": `"12:30"`, "2012-13-01": `"2012-13-01"`,
	"1969-12-31": "date(-1)", "00:00:01.500Z": "time(1500)", "2012-07-18T12:54:45.126Z": "timestamp(1342616085126)",
	`["a",1]`: `["a" int64(1)]`, `{"a": 1}`: `"{\"a\": 1}"`,
}

func TestTypesAreGuessed(t *testing.T) {
	for text, want := range guesses {
		if got := new(literal.Parser).Parse(&connector.Arena{}, []byte(text)); got.Value.String() != want {
			t.Errorf("%q read as %v; want %s", text, got.Value, want)
		}
	}
}

func FuzzGuessesLoseNothing(f *testing.F) {
	for text := range guesses {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		data := new(literal.Parser).Parse(&connector.Arena{}, []byte(text))
		written := string(literal.Append(nil, data))
		switch data.Kind() {
		case connector.KindBytes:
			written = string(data.Bytes())
		case connector.KindDate, connector.KindTimestamp: // Java may print these in a shorter layout
			if again := new(literal.Parser).Parse(&connector.Arena{}, []byte(written)); java.Millis(again.Value) == java.Millis(data.Value) {
				return
			}
		default:
		}
		if written != text {
			t.Fatalf("%q read as %v, and was written as %q", text, data.Value, written)
		}
	})
}
