package offsets

import (
	"math"
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

type flat = map[string]any

func flatMaps() *rapid.Generator[flat] {
	return rapid.MapOfN(rapid.String(), rapid.OneOf(
		rapid.String().AsAny(), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.Just[any](nil),
		rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64).AsAny(),
	), 0, 20)
}

func TestMapsComeBackExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := flatMaps().Draw(t, "map")
		if got, err := ParseMap(AppendMap(nil, m)); err != nil || !reflect.DeepEqual(got, m) {
			t.Fatalf("got %#v, %v", got, err)
		}
	})
}

func TestKeysAreWrittenAsJavaWritesThem(t *testing.T) {
	for want, partition := range map[string]flat{
		`["c",null]`:                           nil,
		`["c",{}]`:                             {},
		`["c",{"filename":"/a/<é>"}]`:          {"filename": "/a/<é>"},
		`["c",{"protocol":"1","table":"t"}]`:   {"table": "t", "protocol": "1"},
		`["c",{"p":9007199254740993,"a":1.0}]`: {"a": 1.0, "p": int64(9007199254740993)}, // "p" hashes to bucket 0
	} {
		if got := recordKey("c", Key(partition)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzRecordKey(f *testing.F) {
	f.Add([]byte(`["c",{"b":1,"a":"x","c":1.5e3}]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		name, partition, err := parseRecordKey(text)
		if err != nil {
			return
		}
		key := recordKey(name, Key(partition))
		if name, partition, err = parseRecordKey([]byte(key)); err != nil || recordKey(name, Key(partition)) != key {
			t.Errorf("%s does not come back: %v", key, err)
		}
	})
}
