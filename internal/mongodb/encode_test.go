package mongodb

import (
	"encoding/binary"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/connector"
)

func holding(name string, v connector.Value) connector.Value {
	return connector.Map([]connector.Field{{Name: name, Value: v}})
}

func TestValuesBecomeTheirBSONTypes(t *testing.T) {
	value := holding("a", connector.Array([]connector.Value{
		connector.Int(connector.KindInt8, 1), connector.Int64(2), connector.Float32(0.5), connector.Bytes([]byte{1}), {},
		connector.Int(connector.KindDate, 1), connector.BigDecimal(big.NewInt(-1234), 2), connector.Pairs(nil),
	}))
	const want = `{"a": [1, {"$numberLong": "2"}, 0.5, {"$binary": "AQ==", "$type": "00"}, null, {"$date": 86400000}, {"$numberDecimal": "-12.34"}, {}]}`
	document, err := new(Parser).AppendData(nil, connector.Data{Value: value})
	if got := string(Strict.Append(nil, Embed(document))); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestWhatBSONCannotHoldIsRefused(t *testing.T) {
	var deep connector.Value
	for range MaxDepth + 1 {
		deep = holding("a", deep)
	}
	tooPrecise, _ := new(big.Int).SetString(strings.Repeat("1", 35), 10)
	for want, value := range map[string]connector.Value{
		"HoistField":      connector.Int32(1),
		"NUL":             holding("a", holding("b\x00c", connector.Value{})),
		"nests deeper":    deep,
		"34 digits":       holding("a", connector.BigDecimal(tooPrecise, 0)),
		"are not strings": holding("a", connector.Pairs([]connector.Pair{{Key: connector.Int32(1)}})),
		"not a BSON":      connector.Bytes([]byte("\x0d\x00\x00\x00\x03a\x00\x05\x00\x00\x00\x01\x00")),
	} {
		if _, err := new(Parser).AppendData(nil, connector.Data{Value: value}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDamagedLengthsNeverPanic(t *testing.T) {
	sound := parsed(t, `{a: ["x", /r/i, BinData(2, "AQ==")], b: {$code: "f", $scope: {c: 1}}, d: {$dbPointer: {$ref: "c", $id: ObjectId("59b99db4cfa9a34dcd7885b6")}}}`).Data
	refused := 0
	for at := range len(sound) - 3 {
		for _, length := range []uint32{0, 1, 3, 4, 5, 1<<31 - 1, 1<<31 - 5, 1 << 31, 1<<32 - 1} {
			damaged := slices.Clone(sound)
			binary.LittleEndian.PutUint32(damaged[at:], length)
			if Validate(damaged) != nil {
				refused++
			} else {
				Canonical.Append(nil, Embed(damaged))
			}
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
}
