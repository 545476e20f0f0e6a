package mongodb

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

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
	errNotBSON = errors.New("the bytes are not a BSON document; if they are JSON, use StringConverter or JsonConverter")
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

// Validate checks that document is exactly one well-formed document, to its
// full depth. The driver's own check stops at the first level.
func Validate(document []byte) error { return validate(document, 1) }

func validate(document []byte, depth int) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	length, rest, ok := bsoncore.ReadLength(document)
	if !ok || length < 5 || int(length) != len(document) || document[length-1] != 0 {
		return errNotBSON
	}
	for rest = rest[:len(rest)-1]; len(rest) > 0; {
		kind, name, data, ok := bsoncore.ReadHeader(rest)
		if !ok || !utf8.ValidString(name) {
			return errNotBSON
		}
		var value Value
		if value, rest, ok = bsoncore.ReadValue(data, kind); !ok {
			return errNotBSON
		}
		if err := validateValue(value, depth); err != nil {
			return err
		}
	}
	return nil
}

func validateValue(v Value, depth int) error {
	sound := true
	switch v.Type {
	case bsoncore.TypeEmbeddedDocument, bsoncore.TypeArray:
		return validate(v.Data, depth+1)
	case bsoncore.TypeString, bsoncore.TypeJavaScript, bsoncore.TypeSymbol:
		sound = isString(v.Data)
	case bsoncore.TypeBoolean:
		sound = v.Data[0] <= 1
	case bsoncore.TypeBinary:
		_, _, sound = v.BinaryOK()
	case bsoncore.TypeDBPointer:
		sound = len(v.Data) > 12 && isString(v.Data[:len(v.Data)-12])
	case bsoncore.TypeCodeWithScope:
		if len(v.Data) < 4 {
			return errNotBSON
		}
		code, scope, ok := bsoncore.ReadValue(v.Data[4:], bsoncore.TypeString)
		if !ok || !isString(code.Data) {
			return errNotBSON
		}
		return validate(scope, depth+1)
	}
	if !sound {
		return errNotBSON
	}
	return nil
}

func isString(data []byte) bool {
	return len(data) >= 5 && data[len(data)-1] == 0 && utf8.Valid(data[4:])
}
