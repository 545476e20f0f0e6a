package mongodb

import (
	"errors"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

var errNotBSON = errors.New("the bytes are not a BSON document; if they are JSON, use StringConverter or JsonConverter")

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
