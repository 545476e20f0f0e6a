package connector

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Equal reports whether two trees have the same kinds, contents and order.
// Floats are compared bit by bit, so NaN equals itself.
func (v Value) Equal(other Value) bool {
	if v.kind != other.kind {
		return false
	}
	switch v.kind {
	case KindString, KindBytes:
		return bytes.Equal(v.Bytes(), other.Bytes())
	case KindDecimal:
		return v.scale == other.scale && v.Unscaled().Cmp(other.Unscaled()) == 0
	case KindArray:
		return slices.EqualFunc(v.Items(), other.Items(), Value.Equal)
	case KindMap, KindStruct:
		return slices.EqualFunc(v.Fields(), other.Fields(), func(a, b Field) bool {
			return a.Name == b.Name && a.Value.Equal(b.Value)
		})
	case KindPairs:
		return slices.EqualFunc(v.Pairs(), other.Pairs(), func(a, b Pair) bool {
			return a.Key.Equal(b.Key) && a.Value.Equal(b.Value)
		})
	default:
		return v.bits == other.bits
	}
}

// Clone returns a copy that shares no memory with v and so outlives its batch.
func (v Value) Clone() Value {
	switch v.kind {
	case KindString, KindBytes, KindDecimal:
		clone := sequence(v.kind, bytes.Clone(v.Bytes()))
		clone.scale = v.scale
		return clone
	case KindArray:
		return Array(mapped(v.Items(), Value.Clone))
	case KindMap, KindStruct:
		return sequence(v.kind, mapped(v.Fields(), func(f Field) Field {
			return Field{strings.Clone(f.Name), f.Value.Clone()}
		}))
	case KindPairs:
		return Pairs(mapped(v.Pairs(), func(p Pair) Pair { return Pair{p.Key.Clone(), p.Value.Clone()} }))
	default:
		return v
	}
}

// String describes the tree for logs and test failures. It is no wire format;
// a string's own characters come from [Value.Text].
func (v Value) String() string {
	switch v.kind {
	case KindNull:
		return "null"
	case KindBool:
		return strconv.FormatBool(v.Bool())
	case KindFloat32, KindFloat64:
		return fmt.Sprintf("%s(%v)", v.kind, v.Float())
	case KindString:
		return strconv.Quote(v.Text())
	case KindBytes:
		return fmt.Sprintf("bytes(%x)", v.Bytes())
	case KindDecimal:
		return fmt.Sprintf("decimal(%se%d)", v.Unscaled(), -v.scale)
	case KindArray:
		return fmt.Sprint(v.Items())
	case KindMap, KindStruct:
		return fmt.Sprint(v.kind, v.Fields())
	case KindPairs:
		return fmt.Sprint(v.kind, v.Pairs())
	default:
		return fmt.Sprintf("%s(%d)", v.kind, v.Int())
	}
}

func mapped[T any](in []T, change func(T) T) []T {
	out := make([]T, len(in))
	for i, element := range in {
		out[i] = change(element)
	}
	return out
}
