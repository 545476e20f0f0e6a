package java_test

import (
	"math"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

func TestValuesPrintAsInJava(t *testing.T) {
	decimal := func(unscaled int64, scale int32) connector.Value {
		return connector.BigDecimal(big.NewInt(unscaled), scale)
	}
	list := connector.Array([]connector.Value{connector.Int32(1), {}})
	fields := []connector.Field{{Name: "n"}, {Name: "a", Value: connector.String("x")}, {Name: "b", Value: list}}
	for want, v := range map[string]connector.Value{
		"Struct{a=x,b=[1, null]}":      connector.Struct(fields),
		"{n=null, a=x, b=[1, null]}":   connector.Map(fields),
		"Fri Jan 02 00:00:00 UTC 1970": connector.Int(connector.KindDate, 1),

		"5.0": connector.Float64(5), "0.001": connector.Float64(0.001), "9.0E-4": connector.Float64(0.0009), "1.0E7": connector.Float64(1e7),
		"4.9E-324": connector.Float64(math.SmallestNonzeroFloat64), "-Infinity": connector.Float64(math.Inf(-1)), "0.1": connector.Float32(0.1),
		"-12.34": decimal(-1234, 2), "0.000001": decimal(1, 6), "1E-7": decimal(1, 7), "1.2E+3": decimal(12, -2), "0.00": decimal(0, 2),
	} {
		if got := string(java.AppendText(nil, v)); got != want {
			t.Errorf("%v printed as %s; want %s", v, got, want)
		}
	}
}

func TestDecimalsSurviveTheirText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := connector.Decimal(rapid.SliceOfN(rapid.Byte(), 1, 20).Draw(t, "unscaled"), rapid.Int32Range(-60, 60).Draw(t, "scale"))
		text := string(java.AppendDecimal(nil, v))
		if got, err := java.ParseDecimal(text); err != nil || !got.Equal(v) {
			t.Fatalf("%v printed as %s, which read as %v, %v", v, text, got, err)
		}
		wider, _ := java.Rescale(v, v.Scale()+rapid.Int32Range(0, 30).Draw(t, "places"))
		if back, exact := java.Rescale(wider, v.Scale()); !exact || !back.Equal(v) {
			t.Fatalf("%v came back from %v as %v", v, wider, back)
		}
	})
}

func TestFieldsSortAsInAHashMap(t *testing.T) {
	var fields []connector.Field
	for name := range strings.FieldsSeq("BB id name Aa registertime") {
		fields = append(fields, connector.Field{Name: name, Value: connector.Int32(0)})
	}
	java.SortAsHashMap(fields, java.DefaultCapacity)
	const want = "{BB=0, Aa=0, registertime=0, name=0, id=0}"
	if got := string(java.AppendText(nil, connector.Map(fields))); got != want {
		t.Errorf("got %s; want %s", got, want)
	}
}
