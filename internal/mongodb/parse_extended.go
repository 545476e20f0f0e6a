package mongodb

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// javaNaN has the bits of Java's Double.NaN, which math.NaN does not.
const javaNaN = 0x7ff8 << 48

// keyword appends a bare word such as true, or a call such as ObjectId("…").
func (p *Parser) keyword(depth int) (bsoncore.Type, error) {
	word := p.word()
	if word == "new" {
		p.peek()
		word = p.word()
	}
	switch word {
	case "true", "false":
		p.out = bsoncore.AppendBoolean(p.out, word == "true")
		return bsoncore.TypeBoolean, nil
	case "null":
		return bsoncore.TypeNull, nil
	case "undefined":
		return bsoncore.TypeUndefined, nil
	case "NaN", "Infinity":
		p.out = append(p.out, double(word).Data...)
		return bsoncore.TypeDouble, nil
	}
	start := len(p.out)
	if p.peek() == '(' {
		if err := p.items(')', depth+1); err != nil {
			return 0, err
		}
	}
	arguments := Embed(p.out[start:])
	value := construct(word, Get(arguments, "0"), Get(arguments, "1"))
	if value.Type == 0 {
		return 0, errors.New("expected a value")
	}
	p.out = append(p.out[:start], value.Data...)
	return value.Type, nil
}

// construct returns what one of the shell's constructors makes. Like the
// functions below it, it returns new memory, or the zero Value for wrong arguments.
func construct(name string, first, second Value) Value {
	switch name {
	case "MinKey":
		return Value{Type: bsoncore.TypeMinKey}
	case "MaxKey":
		return Value{Type: bsoncore.TypeMaxKey}
	case "ObjectId":
		return objectID(first)
	case "ISODate", "Date":
		return date(first)
	case "NumberInt":
		return integer(first, bsoncore.TypeInt32)
	case "NumberLong":
		return integer(first, bsoncore.TypeInt64)
	case "NumberDecimal":
		return decimal(first)
	case "UUID":
		return UUID(Text(first))
	case "BinData":
		return binaryData(second, first)
	case "Timestamp":
		return timestamp(first, second)
	case "RegExp":
		return regex(Text(first), Text(second))
	default:
		return Value{}
	}
}

// unwrap replaces the document at start, if it is a wrapper such as
// {"$oid": "…"}, by the value that it stands for.
func (p *Parser) unwrap(start int) (bsoncore.Type, error) {
	var room [2]Field
	fields := Fields(room[:0]).Open(p.out[start:])
	name, argument, size := fields[0].Name, fields[0].Value, 1
	var value Value
	switch name {
	case "$oid":
		value = objectID(argument)
	case "$date":
		value = date(argument)
	case "$numberInt":
		value = integer(argument, bsoncore.TypeInt32)
	case "$numberLong":
		value = integer(argument, bsoncore.TypeInt64)
	case "$numberDouble":
		value = double(Text(argument))
	case "$numberDecimal":
		value = decimal(argument)
	case "$uuid":
		value = UUID(Text(argument))
	case "$timestamp":
		value = timestamp(Get(argument, "t"), Get(argument, "i"))
	case "$minKey":
		value.Type = bsoncore.TypeMinKey
	case "$maxKey":
		value.Type = bsoncore.TypeMaxKey
	case "$undefined":
		value.Type = bsoncore.TypeUndefined
	case "$symbol":
		value = retyped(argument, bsoncore.TypeSymbol)
	case "$regularExpression":
		value = regex(Text(Get(argument, "pattern")), Text(Get(argument, "options")))
	case "$dbPointer":
		if id, ok := Get(argument, "$id").ObjectIDOK(); ok {
			value = Value{Type: bsoncore.TypeDBPointer, Data: bsoncore.AppendDBPointer(nil, Text(Get(argument, "$ref")), id)}
		}
	case "$code":
		value = retyped(argument, bsoncore.TypeJavaScript)
		if scope := fields.Get("$scope"); IsDocument(scope) && value.Type != 0 {
			value, size = Value{Type: bsoncore.TypeCodeWithScope, Data: bsoncore.AppendCodeWithScope(nil, Text(argument), scope.Data)}, 2
		}
	case "$binary", "$type", "$regex", "$options":
		if name == "$binary" && IsDocument(argument) {
			value = binaryData(Get(argument, "base64"), Get(argument, "subType"))
		} else if value, size = legacy(fields), 2; value.Type == 0 {
			return bsoncore.TypeEmbeddedDocument, nil // a query operator of the same name
		}
	default:
		return bsoncore.TypeEmbeddedDocument, nil
	}
	if value.Type == 0 || len(fields) != size {
		return 0, fmt.Errorf("the content of a %s is not valid Extended JSON", name)
	}
	p.out = append(p.out[:start], value.Data...)
	return value.Type, nil
}

// legacy reads the two-member forms of binary data and regular expressions.
func legacy(fields Fields) Value {
	pattern, flags := fields.Get("$regex"), fields.Get("$options")
	switch {
	case len(fields) != 2:
		return Value{}
	case pattern.Type == bsoncore.TypeString && flags.Type == bsoncore.TypeString:
		return regex(Text(pattern), Text(flags))
	default:
		return binaryData(fields.Get("$binary"), fields.Get("$type"))
	}
}

func made(ok bool, kind bsoncore.Type, data []byte) Value {
	if !ok {
		return Value{}
	}
	return Value{Type: kind, Data: data}
}

func retyped(text Value, kind bsoncore.Type) Value {
	return made(text.Type == bsoncore.TypeString, kind, slices.Clone(text.Data))
}

func objectID(text Value) Value {
	id, err := hex.DecodeString(Text(text))
	return made(err == nil && len(id) == 12, bsoncore.TypeObjectID, id)
}

// UUID returns the binary form of a UUID written with or without its dashes,
// or the zero Value.
func UUID(text string) Value {
	id, err := uuid.Parse(text)
	return made(err == nil && len(text) <= 36, bsoncore.TypeBinary, bsoncore.AppendBinary(nil, bson.TypeBinaryUUID, id[:]))
}

// whole returns an integer, or the one that a string spells.
func whole(v Value) (int64, bool) {
	if v.Type == bsoncore.TypeInt32 || v.Type == bsoncore.TypeInt64 {
		return v.AsInt64OK()
	}
	n, err := strconv.ParseInt(Text(v), 10, 64)
	return n, err == nil
}

func integer(v Value, kind bsoncore.Type) Value {
	n, ok := whole(v)
	if kind == bsoncore.TypeInt32 {
		return made(ok && n == int64(int32(n)), kind, bsoncore.AppendInt32(nil, int32(n)))
	}
	return made(ok, kind, bsoncore.AppendInt64(nil, n))
}

func double(text string) Value {
	f, err := strconv.ParseFloat(text, 64)
	if math.IsNaN(f) {
		f = math.Float64frombits(javaNaN)
	}
	return made(err == nil, bsoncore.TypeDouble, bsoncore.AppendDouble(nil, f))
}

func decimal(v Value) Value {
	text := Text(v)
	if v.IsNumber() {
		text = string(Relaxed.Append(nil, v))
	}
	// The driver's parser takes quadratic time, and no sane decimal is so long.
	if len(text) > 1000 {
		return Value{}
	}
	d, err := bson.ParseDecimal128(text)
	return made(err == nil, bsoncore.TypeDecimal128, appendDecimal(nil, d))
}

func date(v Value) Value {
	if v.Type != bsoncore.TypeString {
		millis, ok := whole(v)
		return made(ok, bsoncore.TypeDateTime, bsoncore.AppendDateTime(nil, millis))
	}
	t, ok := ParseTime(Text(v))
	return made(ok, bsoncore.TypeDateTime, bsoncore.AppendDateTime(nil, t.UnixMilli()))
}

// ParseTime reads an ISO 8601 date with an optional time and offset. With no
// offset it is in UTC.
func ParseTime(text string) (time.Time, bool) {
	for _, layout := range [...]string{
		time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04Z07:00", time.DateOnly,
	} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func binaryData(text, subtype Value) Value {
	data, err := base64.StdEncoding.DecodeString(Text(text))
	n, ok := whole(subtype)
	if subtype.Type == bsoncore.TypeString {
		digits, err := strconv.ParseUint(Text(subtype), 16, 8)
		n, ok = int64(digits), err == nil
	}
	ok = ok && err == nil && text.Type == bsoncore.TypeString && n == int64(byte(n))
	return made(ok, bsoncore.TypeBinary, bsoncore.AppendBinary(nil, byte(n), data))
}

func timestamp(seconds, increment Value) Value {
	t, okT := whole(seconds)
	i, okI := whole(increment)
	return made(okT && okI && (t|i)>>32 == 0, bsoncore.TypeTimestamp, bsoncore.AppendTimestamp(nil, uint32(t), uint32(i)))
}

func regex(pattern, flags string) Value {
	if strings.ContainsRune(pattern+flags, 0) {
		return Value{}
	}
	sorted := []rune(flags)
	slices.Sort(sorted)
	return Value{Type: bsoncore.TypeRegex, Data: bsoncore.AppendRegex(nil, pattern, string(sorted))}
}
