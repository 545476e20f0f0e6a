package connector

import (
	"math"
	"unsafe"
)

// MaxDepth is how deeply a value or schema may nest. Readers refuse deeper
// input as a bad record, so code that walks a value may recurse freely.
const MaxDepth = 1000

// Value is one node of a record's key or value. The zero Value is null.
//
// A Value refers to the memory it was made from and never copies it. Treat
// that memory as read-only: to change a tree, build new nodes on the path to
// the change. An accessor called on a value of another kind returns zero.
type Value struct {
	// The compiler keeps a struct in registers only if it has at most four
	// fields. A fifth makes every reader and writer much slower.
	reference
	bits  uint64 // a scalar, or the number of elements at data
	scale int32
	kind  Kind
}

type reference struct {
	_    [0]func()      // == would compare addresses; use Equal
	data unsafe.Pointer // the first byte, item, field or pair
}

// Field is a member of a struct, or an entry of a map with string keys.
type Field struct {
	Name  string
	Value Value
}

// Pair is an entry of a map whose keys are not strings.
type Pair struct{ Key, Value Value }

// Bool returns a boolean.
func Bool(b bool) Value {
	if b {
		return Value{kind: KindBool, bits: 1}
	}
	return Value{kind: KindBool}
}

// Int returns n as an integer, date, time or timestamp of the given kind. The
// caller sees to it that n fits.
func Int(kind Kind, n int64) Value { return Value{kind: kind, bits: uint64(n)} }

// Int32 returns a 32-bit integer.
func Int32(n int32) Value { return Int(KindInt32, int64(n)) }

// Int64 returns a 64-bit integer.
func Int64(n int64) Value { return Int(KindInt64, n) }

// Float32 returns a 32-bit float.
func Float32(f float32) Value { return Value{kind: KindFloat32, bits: math.Float64bits(float64(f))} }

// Float64 returns a 64-bit float.
func Float64(f float64) Value { return Value{kind: KindFloat64, bits: math.Float64bits(f)} }

// String returns a string. It must be valid UTF-8.
func String(s string) Value {
	return Value{kind: KindString, reference: reference{data: unsafe.Pointer(unsafe.StringData(s))}, bits: uint64(len(s))}
}

// Text returns a string that shares its memory with b, which must be valid
// UTF-8 and must not change while the value is in use.
func Text(b []byte) Value { return sequence(KindString, b) }

// Bytes returns a byte string.
func Bytes(b []byte) Value { return sequence(KindBytes, b) }

// Array returns a list.
func Array(items []Value) Value { return sequence(KindArray, items) }

// Map returns a map with string keys, which must be distinct.
func Map(fields []Field) Value { return sequence(KindMap, fields) }

// Pairs returns a map whose keys are not strings.
func Pairs(pairs []Pair) Value { return sequence(KindPairs, pairs) }

// Struct returns a struct. It has every field of its schema, in that order.
func Struct(fields []Field) Value { return sequence(KindStruct, fields) }

func sequence[T any](kind Kind, elements []T) Value {
	return Value{kind: kind, reference: reference{data: unsafe.Pointer(unsafe.SliceData(elements))}, bits: uint64(len(elements))}
}

func elements[T any](v Value, rightKind bool) []T {
	if !rightKind {
		return nil
	}
	return unsafe.Slice((*T)(v.data), v.bits)
}

// Kind returns the value's type.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether the value is null.
func (v Value) IsNull() bool { return v.kind == KindNull }

// Bool returns a boolean's value.
func (v Value) Bool() bool { return v.kind == KindBool && v.bits != 0 }

// Int returns the number in an integer, date, time or timestamp.
func (v Value) Int() int64 {
	if !v.kind.IsInt() && v.kind < KindDate {
		return 0
	}
	return int64(v.bits)
}

// Float returns the number in a float of either width.
func (v Value) Float() float64 {
	if !v.kind.IsFloat() {
		return 0
	}
	return math.Float64frombits(v.bits)
}

// Text returns a string's characters. Clone them to keep them past the batch,
// as the key of a cache for instance.
func (v Value) Text() string {
	if v.kind != KindString {
		return ""
	}
	return unsafe.String((*byte)(v.data), v.bits)
}

// Bytes returns the bytes of a byte string or a string, or a decimal's
// unscaled value in big-endian two's complement.
func (v Value) Bytes() []byte {
	return elements[byte](v, v.kind == KindBytes || v.kind == KindString || v.kind == KindDecimal)
}

// Items returns an array's elements.
func (v Value) Items() []Value { return elements[Value](v, v.kind == KindArray) }

// Fields returns the members of a struct or of a map with string keys.
func (v Value) Fields() []Field { return elements[Field](v, v.kind.HasFields()) }

// Pairs returns the entries of a map whose keys are not strings.
func (v Value) Pairs() []Pair { return elements[Pair](v, v.kind == KindPairs) }

// Field returns the member called name, and whether there is one.
func (v Value) Field(name string) (Value, bool) {
	fields := v.Fields()
	for i := range fields {
		if fields[i].Name == name {
			return fields[i].Value, true
		}
	}
	return Value{}, false
}
