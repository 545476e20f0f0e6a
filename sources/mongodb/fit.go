package mongodb

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
	"github.com/millrace/millrace/internal/mongodb"
)

// fitter turns BSON into values of a given schema. They point into the BSON.
type fitter struct {
	format mongodb.Format
	open   mongodb.Fields // a stack of the members of the documents being fitted
}

func (f *fitter) fit(arena *connector.Arena, schema *connector.Schema, v mongodb.Value) (connector.Value, error) {
	if v.Type == bsoncore.TypeNull && schema.Optional {
		return connector.Value{}, nil
	}
	switch kind := schema.Kind; {
	case kind == connector.KindString:
		return f.text(arena, v), nil
	case kind == connector.KindStruct && mongodb.IsDocument(v):
		return f.members(arena, schema, v)
	case kind == connector.KindMap && mongodb.IsDocument(v), kind == connector.KindArray && v.Type == bsoncore.TypeArray:
		return f.elements(arena, schema, v)
	case kind == connector.KindBool && v.Type == bsoncore.TypeBoolean:
		return connector.Bool(v.Boolean()), nil
	case kind == connector.KindBytes && v.Type == bsoncore.TypeBinary:
		_, data := v.Binary()
		return connector.Bytes(data), nil
	case kind == connector.KindBytes && v.Type == bsoncore.TypeString:
		return connector.Bytes(v.Data[4 : len(v.Data)-1]), nil
	case kind == connector.KindBytes && mongodb.IsDocument(v):
		return connector.Bytes(v.Data), nil
	case kind == connector.KindDecimal && v.Type == bsoncore.TypeDecimal128:
		unscaled, exponent, err := bson.NewDecimal128(v.Decimal128()).BigInt()
		if err != nil {
			return connector.Value{}, err
		}
		return connector.BigDecimal(unscaled, int32(-exponent)), nil
	case kind.Physical().IsInt(), kind.IsFloat():
		return number(kind, v)
	default:
		return connector.Value{}, mismatch(kind, v)
	}
}

func mismatch(kind connector.Kind, v mongodb.Value) error {
	return fmt.Errorf("the schema has %s where the event has %s", kind, v.Type)
}

// text returns a string as it is and anything else as JSON, without the quotes
// of what the formatter writes as a string.
func (f *fitter) text(arena *connector.Arena, v mongodb.Value) connector.Value {
	if v.Type == bsoncore.TypeString {
		text := mongodb.Text(v)
		if !utf8.ValidString(text) { // the server stores whatever a driver sends
			text = strings.ToValidUTF8(text, "\ufffd")
		}
		return connector.String(text)
	}
	text := arena.Keep(f.format.Append(arena.Buffer(), v))
	if text[0] == '"' {
		text = text[1 : len(text)-1]
	}
	return connector.Text(text)
}

// wideDocument is the number of members from which they are found by a map.
const wideDocument = 64

func (f *fitter) members(arena *connector.Arena, schema *connector.Schema, document mongodb.Value) (connector.Value, error) {
	base := len(f.open)
	f.open = f.open.Open(document.Data)
	members := f.open[base:]
	defer func() { f.open = f.open[:base] }()
	var byName map[string]mongodb.Value
	if len(members) >= wideDocument {
		byName = make(map[string]mongodb.Value, len(members))
		for _, member := range members {
			byName[member.Name] = member.Value
		}
	}
	fields := arena.Fields(len(schema.Fields))
	for i, field := range schema.Fields {
		var member mongodb.Value
		if byName != nil {
			member = byName[field.Name]
		} else {
			member = members.Get(field.Name)
		}
		if member.Type == 0 && strings.Contains(field.Name, ".") {
			member = mongodb.Lookup(document, field.Name)
		}
		value, err := field.Schema.Default, error(nil)
		if member.Type != 0 {
			value, err = f.fit(arena, field.Schema, member)
		} else if value.IsNull() && !field.Schema.Optional {
			err = errors.New("the event lacks it, and it is not optional")
		}
		if err != nil {
			return connector.Value{}, fmt.Errorf("field %s: %w", field.Name, err)
		}
		fields[i] = connector.Field{Name: field.Name, Value: value}
	}
	return connector.Struct(fields), nil
}

// elements returns an array or a map.
func (f *fitter) elements(arena *connector.Arena, schema *connector.Schema, v mongodb.Value) (connector.Value, error) {
	n := 0
	for range mongodb.Elements(v.Data) {
		n++
	}
	var items []connector.Value
	var entries []connector.Field
	if schema.Kind == connector.KindArray {
		items = arena.Values(n)[:0]
	} else {
		entries = arena.Fields(n)[:0]
	}
	for name, element := range mongodb.Elements(v.Data) {
		value, err := f.fit(arena, schema.Elem, element)
		if err != nil {
			return connector.Value{}, err
		}
		if schema.Kind == connector.KindArray {
			items = append(items, value)
		} else {
			entries = append(entries, connector.Field{Name: name, Value: value})
		}
	}
	if schema.Kind == connector.KindArray {
		return connector.Array(items), nil
	}
	return connector.Map(entries), nil
}

// number converts a number or a time. Where Java would wrap an integer or cut
// off a fraction, it is an error.
func number(kind connector.Kind, v mongodb.Value) (connector.Value, error) {
	var whole int64
	var fraction float64
	exact := true
	switch v.Type {
	case bsoncore.TypeInt32, bsoncore.TypeInt64:
		whole = v.AsInt64()
	case bsoncore.TypeDateTime:
		whole = v.DateTime()
	case bsoncore.TypeTimestamp:
		seconds, _ := v.Timestamp()
		whole = int64(seconds) * 1000
	case bsoncore.TypeDouble:
		fraction = v.Double()
		whole, exact = int64(fraction), fraction == math.Trunc(fraction) && math.Abs(fraction) < 1<<63
	case bsoncore.TypeDecimal128:
		text := bson.NewDecimal128(v.Decimal128()).String()
		var err error
		if fraction, err = strconv.ParseFloat(text, 64); err != nil {
			return connector.Value{}, fmt.Errorf("a decimal does not fit %s", kind)
		}
		whole, err = strconv.ParseInt(text, 10, 64)
		exact = err == nil
	default:
		return connector.Value{}, mismatch(kind, v)
	}
	if v.Type != bsoncore.TypeDouble && v.Type != bsoncore.TypeDecimal128 {
		fraction = float64(whole)
	}
	switch {
	case kind == connector.KindFloat32:
		return connector.Float32(float32(fraction)), nil
	case kind == connector.KindFloat64:
		return connector.Float64(fraction), nil
	case !exact || !java.Fits(kind, whole):
		return connector.Value{}, fmt.Errorf("a value of type %s has a fraction or is too large for %s", v.Type, kind)
	default:
		return connector.Int(kind, whole), nil
	}
}
