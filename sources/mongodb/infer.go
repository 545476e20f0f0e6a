package mongodb

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
)

const (
	rootName = "default"
	// largestOutline keeps documents of unusual width from filling the cache.
	largestOutline = 16 << 10
)

// inferrer gives documents of the same outline the same schema, so that
// converters, which cache by pointer, do their work once.
type inferrer struct {
	outline []byte
	schemas connector.Cache[string, *connector.Schema]
}

func (i *inferrer) infer(document mongodb.Value) *connector.Schema {
	i.outline = appendOutline(i.outline[:0], document)
	schema, ok := i.schemas.Get(connector.Text(i.outline).Text())
	if !ok {
		var root shape
		root.add(document)
		schema = root.schema(rootName)
		if schema.Optional = false; len(i.outline) <= largestOutline {
			i.schemas.Put(string(i.outline), schema)
		}
	}
	return schema
}

// appendOutline appends all that v's schema depends on.
func appendOutline(dst []byte, v mongodb.Value) []byte {
	dst = append(dst, byte(v.Type))
	switch v.Type {
	case bsoncore.TypeEmbeddedDocument:
		for name, member := range mongodb.Elements(v.Data) {
			dst = append(append(appendOutline(dst, member), name...), 0)
		}
		return append(dst, 0)
	case bsoncore.TypeArray:
		previous := len(dst)
		for _, item := range mongodb.Elements(v.Data) {
			start := len(dst)
			if dst = appendOutline(dst, item); bytes.Equal(dst[previous:start], dst[start:]) {
				dst = dst[:start] // an array's length does not matter
			} else {
				previous = start
			}
		}
		return append(dst, 0)
	case bsoncore.TypeDecimal128:
		kind, scale := kindOf(v)
		return binary.AppendVarint(append(dst, byte(kind)), int64(scale))
	default:
		return dst
	}
}

// kindOf returns the kind that v is inferred as, and a decimal's scale.
func kindOf(v mongodb.Value) (connector.Kind, int32) {
	switch v.Type {
	case bsoncore.TypeNull:
		return connector.KindNull, 0
	case bsoncore.TypeBoolean:
		return connector.KindBool, 0
	case bsoncore.TypeInt32:
		return connector.KindInt32, 0
	case bsoncore.TypeInt64:
		return connector.KindInt64, 0
	case bsoncore.TypeDouble:
		return connector.KindFloat64, 0
	case bsoncore.TypeDateTime, bsoncore.TypeTimestamp:
		return connector.KindTimestamp, 0
	case bsoncore.TypeBinary:
		return connector.KindBytes, 0
	case bsoncore.TypeEmbeddedDocument:
		return connector.KindStruct, 0
	case bsoncore.TypeArray:
		return connector.KindArray, 0
	case bsoncore.TypeDecimal128:
		if _, exponent, err := bson.NewDecimal128(v.Decimal128()).BigInt(); err == nil {
			return connector.KindDecimal, int32(-exponent)
		}
	}
	return connector.KindString, 0
}

// shape is what the values seen in one place have in common. Values that
// disagree are strings, and so is a place where only nulls were seen.
type shape struct {
	kind    connector.Kind
	scale   int32
	members map[string]*shape
	items   *shape
}

func (s *shape) add(v mongodb.Value) {
	kind, scale := kindOf(v)
	switch {
	case kind == connector.KindNull:
		return
	case s.kind == connector.KindNull:
		s.kind, s.scale = kind, scale
		switch kind {
		case connector.KindStruct:
			s.members = map[string]*shape{}
		case connector.KindArray:
			s.items = &shape{}
		}
	case s.kind != kind || s.scale != scale:
		*s = shape{kind: connector.KindString}
	}
	if s.members == nil && s.items == nil {
		return
	}
	for name, inner := range mongodb.Elements(v.Data) {
		place := s.items
		if place == nil {
			if place = s.members[name]; place == nil {
				place = &shape{}
				s.members[strings.Clone(name)] = place
			}
		}
		place.add(inner)
	}
}

// schema names structs and arrays by their path, and puts _id before the other
// members, which are sorted.
func (s *shape) schema(path string) *connector.Schema {
	switch s.kind {
	case connector.KindNull:
		return connector.NewSchema(connector.KindString, true)
	case connector.KindDecimal:
		return connector.DecimalSchema(s.scale, true)
	case connector.KindArray:
		return &connector.Schema{Kind: s.kind, Optional: true, Name: path, Elem: s.items.schema(path)}
	case connector.KindStruct:
		schema := &connector.Schema{Kind: s.kind, Optional: true, Name: path}
		if id, ok := s.members[mongodb.ID]; ok {
			schema.Fields = append(schema.Fields, connector.SchemaField{Name: mongodb.ID, Schema: id.schema(mongodb.ID)})
		}
		for _, name := range slices.Sorted(maps.Keys(s.members)) {
			inner := name
			if path != rootName {
				inner = path + "_" + name
			}
			if name != mongodb.ID {
				schema.Fields = append(schema.Fields, connector.SchemaField{Name: name, Schema: s.members[name].schema(inner)})
			}
		}
		return schema
	default:
		return connector.NewSchema(s.kind, true)
	}
}
