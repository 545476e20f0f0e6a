package java

import (
	"slices"
	"unicode/utf16"

	"github.com/millrace/millrace/connector"
)

// DefaultCapacity is the capacity of a HashMap that was given none.
const DefaultCapacity = 16

// CopyCapacity is the capacity of a HashMap made as a copy of n entries.
func CopyCapacity(n int) int {
	if n == 0 {
		return DefaultCapacity
	}
	return n*4/3 + 1
}

// SortAsHashMap puts fields into the order in which Java 17 iterates over a
// HashMap of the given initial capacity that they were put into one by one.
// That order is part of a key's identity: its bytes pick the partition.
//
// Java reorders a bucket of more than eight names, which only names made to
// collide produce; this does not.
func SortAsHashMap(fields []connector.Field, capacity int) {
	buckets := 1
	for buckets < capacity || len(fields) > buckets*3/4 {
		buckets *= 2
	}
	var orderRoom [16]uint64
	order := orderRoom[:0]
	for i := range fields {
		hash := hashCode(fields[i].Name)
		order = append(order, uint64((hash^hash>>16)&uint32(buckets-1))<<32|uint64(i))
	}
	slices.Sort(order)
	var fieldRoom [16]connector.Field
	inserted := append(fieldRoom[:0], fields...)
	for i, entry := range order {
		fields[i] = inserted[uint32(entry)]
	}
}

// InHashOrder returns a copy of v in which every map with string keys is in
// the order that Java's JsonConverter would have read it in.
func InHashOrder(arena *connector.Arena, v connector.Value) connector.Value {
	switch v.Kind() {
	case connector.KindArray:
		items := arena.Values(len(v.Items()))
		for i, item := range v.Items() {
			items[i] = InHashOrder(arena, item)
		}
		return connector.Array(items)
	case connector.KindMap, connector.KindStruct:
		fields := arena.Fields(len(v.Fields()))
		for i := range copy(fields, v.Fields()) {
			fields[i].Value = InHashOrder(arena, fields[i].Value)
		}
		if v.Kind() == connector.KindStruct {
			return connector.Struct(fields)
		}
		SortAsHashMap(fields, DefaultCapacity)
		return connector.Map(fields)
	case connector.KindPairs:
		pairs := slices.Clone(v.Pairs())
		for i := range pairs {
			pairs[i].Value = InHashOrder(arena, pairs[i].Value)
		}
		return connector.Pairs(pairs)
	default:
		return v
	}
}

func hashCode(s string) uint32 {
	var hash uint32
	for _, r := range s {
		if r > 0xFFFF {
			var high rune
			high, r = utf16.EncodeRune(r)
			hash = 31*hash + uint32(high)
		}
		hash = 31*hash + uint32(r)
	}
	return hash
}
