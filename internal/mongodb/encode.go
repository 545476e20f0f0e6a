package mongodb

import (
	"errors"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

// The server's limits on a stored document.
const (
	MaxDocumentBytes = 16 << 20
	MaxDepth         = 180
)

var (
	errTooDeep = fmt.Errorf("it nests deeper than MongoDB's limit of %d levels", MaxDepth)
	errNUL     = errors.New("a field name holds a NUL character, which BSON cannot store")
)

// AppendData appends a record's key or value as a document. It may be a struct,
// a map, a string of JSON or bytes of BSON.
func (p *Parser) AppendData(dst []byte, data connector.Data) ([]byte, error) {
	switch data.Kind() {
	case connector.KindStruct, connector.KindMap:
		return appendMembers(dst, data.Fields(), data.Schema, 1)
	case connector.KindString:
		return p.AppendDocument(dst, data.Text())
	case connector.KindBytes:
		return append(dst, data.Bytes()...), Validate(data.Bytes())
	default:
		return dst, fmt.Errorf("its type is %s, but a document needs a struct, a map, a string of JSON or bytes of BSON; the HoistField transform wraps it in one", data.Kind())
	}
}

func appendMembers(dst []byte, fields []connector.Field, schema *connector.Schema, depth int) ([]byte, error) {
	if depth > MaxDepth {
		return dst, errTooDeep
	}
	dst, start := Begin(dst)
	for i := range fields {
		field := &fields[i]
		if strings.IndexByte(field.Name, 0) >= 0 {
			return dst, errNUL
		}
		value, member := field.Value, memberSchema(schema, i)
		if member != nil && value.IsNull() && schema.Kind == connector.KindStruct {
			value = member.Default
		}
		var err error
		if dst, err = appendValue(AppendName(dst, 0, field.Name), len(dst), value, member, depth); err != nil {
			return dst, err
		}
	}
	return End(dst, start), nil
}

func memberSchema(schema *connector.Schema, i int) *connector.Schema {
	switch {
	case schema == nil:
		return nil
	case i < len(schema.Fields):
		return schema.Fields[i].Schema
	default:
		return schema.Elem
	}
}

// appendValue appends v's data and writes its type at dst[typeAt].
func appendValue(dst []byte, typeAt int, v connector.Value, schema *connector.Schema, depth int) (_ []byte, err error) {
	var kind bsoncore.Type
	switch v.Kind() {
	case connector.KindNull:
		kind = bsoncore.TypeNull
	case connector.KindBool:
		kind, dst = bsoncore.TypeBoolean, bsoncore.AppendBoolean(dst, v.Bool())
	case connector.KindInt8, connector.KindInt16, connector.KindInt32:
		kind, dst = bsoncore.TypeInt32, bsoncore.AppendInt32(dst, int32(v.Int()))
	case connector.KindInt64:
		kind, dst = bsoncore.TypeInt64, bsoncore.AppendInt64(dst, v.Int())
	case connector.KindFloat32, connector.KindFloat64:
		kind, dst = bsoncore.TypeDouble, bsoncore.AppendDouble(dst, v.Float())
	case connector.KindString:
		kind, dst = bsoncore.TypeString, AppendString(dst, v.Text())
	case connector.KindBytes:
		kind, dst = bsoncore.TypeBinary, bsoncore.AppendBinary(dst, bson.TypeBinaryGeneric, v.Bytes())
	case connector.KindDate, connector.KindTime, connector.KindTimestamp:
		kind, dst = bsoncore.TypeDateTime, bsoncore.AppendDateTime(dst, java.Millis(v))
	case connector.KindDecimal:
		decimal, ok := bson.ParseDecimal128FromBigInt(v.Unscaled(), -int(v.Scale()))
		if !ok {
			return dst, errors.New("a decimal has more than the 34 digits that MongoDB stores; cast it to a string")
		}
		kind, dst = bsoncore.TypeDecimal128, appendDecimal(dst, decimal)
	case connector.KindArray:
		kind = bsoncore.TypeArray
		dst, err = appendItems(dst, v.Items(), schema, depth+1)
	case connector.KindMap, connector.KindStruct:
		kind = bsoncore.TypeEmbeddedDocument
		dst, err = appendMembers(dst, v.Fields(), schema, depth+1)
	case connector.KindPairs:
		if len(v.Pairs()) > 0 {
			return dst, errors.New("a map has keys that are not strings, which cannot be field names")
		}
		kind, dst = bsoncore.TypeEmbeddedDocument, Fields{}.Append(dst)
	}
	dst[typeAt] = byte(kind)
	return dst, err
}

func appendItems(dst []byte, items []connector.Value, schema *connector.Schema, depth int) ([]byte, error) {
	if depth > MaxDepth {
		return dst, errTooDeep
	}
	dst, start := Begin(dst)
	for i, item := range items {
		var err error
		if dst, err = appendValue(AppendIndex(dst, 0, i), len(dst), item, memberSchema(schema, i), depth); err != nil {
			return dst, err
		}
	}
	return End(dst, start), nil
}

func appendDecimal(dst []byte, decimal bson.Decimal128) []byte {
	high, low := decimal.GetBytes()
	return bsoncore.AppendDecimal128(dst, high, low)
}
