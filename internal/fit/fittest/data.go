// Package fittest makes up Connect data for the tests of the registry's formats.
package fittest

import (
	"fmt"
	"math/big"
	"math/rand/v2"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

// Record returns a random struct with its schema. With flat set, arrays and maps
// are never null and hold no null, array or map, which Protobuf cannot carry.
func Record(seed uint64, flat bool) connector.Data {
	g := generator{Rand: rand.New(rand.NewPCG(seed, 0)), flat: flat}
	schema := g.schema(connector.KindStruct, 0)
	return connector.Data{Value: g.value(schema), Schema: schema}
}

type generator struct {
	*rand.Rand
	flat    bool
	structs int
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func isCollection(kind connector.Kind) bool {
	return kind == connector.KindArray || kind == connector.KindMap
}

func (g *generator) member(depth int, item bool) *connector.Schema {
	for {
		kind := connector.Kind(1 + g.IntN(int(connector.KindTimestamp)))
		nests := isCollection(kind) || kind == connector.KindStruct
		if kind == connector.KindPairs || nests && depth > 3 || g.flat && item && isCollection(kind) {
			continue
		}
		s := g.schema(kind, depth)
		s.Optional = g.IntN(3) == 0 && !(g.flat && (item || isCollection(kind)))
		return s
	}
}

func (g *generator) schema(kind connector.Kind, depth int) *connector.Schema {
	s := connector.NewSchema(kind, false)
	switch kind {
	case connector.KindDecimal:
		return connector.DecimalSchema(pick[int32](g, 0, 2, 30, -3), false)
	case connector.KindStruct:
		g.structs++
		s.Name = pick(g, "", fmt.Sprint("a.b.S", g.structs), fmt.Sprint("c.S", g.structs))
		for i := range 1 + g.IntN(7) {
			s.Fields = append(s.Fields, connector.SchemaField{Name: fmt.Sprint("f", i), Schema: g.member(depth+1, false)})
		}
	case connector.KindMap:
		s.Key = connector.NewSchema(pick(g, connector.KindString, connector.KindInt32), false)
		fallthrough
	case connector.KindArray:
		s.Elem = g.member(depth+1, true)
	}
	return s
}

func (g *generator) value(s *connector.Schema) connector.Value {
	if s.Optional && g.IntN(3) == 0 {
		return connector.Value{}
	}
	switch s.Kind {
	case connector.KindBool:
		return connector.Bool(g.IntN(2) == 0)
	case connector.KindFloat32:
		return connector.Float32(pick(g, 0, 1, float32(g.NormFloat64()), 3e38))
	case connector.KindFloat64:
		return connector.Float64(pick(g, 0, 1, g.NormFloat64(), -1e300))
	case connector.KindString:
		return connector.String(pick(g, "", "plain", "\"\\\n\x00é😀", fmt.Sprintf("%300d", 1)))
	case connector.KindBytes:
		return connector.Bytes(pick(g, []byte{}, []byte{0, 0xff, 0x80}))
	case connector.KindDecimal:
		scale, _ := s.Scale()
		return connector.BigDecimal(new(big.Int).Lsh(big.NewInt(g.Int64N(2001)-1000), g.UintN(100)), scale)
	case connector.KindDate:
		return connector.Int(s.Kind, g.Int64N(200_000)-100_000)
	case connector.KindTime:
		return connector.Int(s.Kind, g.Int64N(java.MillisPerDay))
	case connector.KindStruct, connector.KindArray, connector.KindMap:
		return g.container(s)
	}
	for {
		if n := int64(g.Uint64()) >> g.IntN(64); java.Fits(s.Kind, n) {
			return connector.Int(s.Kind, n)
		}
	}
}

func (g *generator) container(s *connector.Schema) connector.Value {
	var fields []connector.Field
	var items []connector.Value
	var pairs []connector.Pair
	if s.Kind == connector.KindStruct {
		for _, f := range s.Fields {
			fields = append(fields, connector.Field{Name: f.Name, Value: g.value(f.Schema)})
		}
		return connector.Struct(fields)
	}
	for i := range g.IntN(4) {
		v := g.value(s.Elem)
		items = append(items, v)
		fields = append(fields, connector.Field{Name: fmt.Sprint("k", i), Value: v})
		pairs = append(pairs, connector.Pair{Key: connector.Int32(int32(i)), Value: v})
	}
	switch {
	case s.Kind == connector.KindArray:
		return connector.Array(items)
	case s.Key.Kind == connector.KindString || pairs == nil:
		return connector.Map(fields)
	}
	return connector.Pairs(pairs)
}
