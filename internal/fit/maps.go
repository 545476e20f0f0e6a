package fit

import (
	"iter"
	"slices"

	"github.com/millrace/millrace/connector"
)

// Map returns entries as a map, reusing their memory. Of entries with the same
// name the last one wins.
func Map(entries []connector.Field) connector.Value {
	const fewEntries = 32 // scanning these costs less than an index
	var index map[string]int
	if len(entries) > fewEntries {
		index = make(map[string]int, len(entries))
	}
	kept := entries[:0]
	for _, entry := range entries {
		at := -1
		if index == nil {
			at = slices.IndexFunc(kept, func(f connector.Field) bool { return f.Name == entry.Name })
		} else if seen, ok := index[entry.Name]; ok {
			at = seen
		} else {
			index[entry.Name] = len(kept)
		}
		if at < 0 {
			kept = append(kept, entry)
		} else {
			kept[at] = entry
		}
	}
	return connector.Map(kept)
}

// Pairs returns a map of the given keys and values, which alternate.
func Pairs(arena *connector.Arena, flat []connector.Value) connector.Value {
	named := arena.Fields(len(flat) / 2)
	for i := range named {
		if flat[2*i].Kind() != connector.KindString {
			pairs := make([]connector.Pair, len(named))
			for i := range pairs {
				pairs[i] = connector.Pair{Key: flat[2*i], Value: flat[2*i+1]}
			}
			return connector.Pairs(pairs)
		}
		named[i] = connector.Field{Name: flat[2*i].Text(), Value: flat[2*i+1]}
	}
	return Map(named)
}

// IsMap reports whether v has entries, as a map of either kind and a struct do.
func IsMap(v connector.Value) bool { return v.Kind().HasFields() || v.Kind() == connector.KindPairs }

// Entries yields the keys and values of a map or struct, with their schemas.
func Entries(d connector.Data) iter.Seq2[connector.Data, connector.Data] {
	return func(yield func(key, value connector.Data) bool) {
		var keys *connector.Schema
		if d.Schema != nil {
			keys = d.Schema.Key
		}
		for i, f := range d.Fields() {
			if !yield(connector.Data{Value: connector.String(f.Name), Schema: keys}, Child(d, i, f.Value)) {
				return
			}
		}
		for i, p := range d.Pairs() {
			if !yield(connector.Data{Value: p.Key, Schema: keys}, Child(d, i, p.Value)) {
				return
			}
		}
	}
}

// Child returns v, which is item or member i of d, with its schema.
func Child(d connector.Data, i int, v connector.Value) connector.Data {
	switch {
	case d.Schema == nil:
		return connector.Data{Value: v}
	case i < len(d.Schema.Fields):
		return connector.Data{Value: v, Schema: d.Schema.Fields[i].Schema}
	}
	return connector.Data{Value: v, Schema: d.Schema.Elem}
}
