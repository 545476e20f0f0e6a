package mongodb

import (
	"encoding/base64"
	"encoding/hex"
	"math"
	"strconv"
	"sync"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

// Format is a way to write BSON as JSON. Each gives the Java driver's bytes,
// spaces and escapes included, because a key's bytes pick its Kafka partition.
type Format uint8

// The formats.
const (
	Strict     Format = iota // the legacy Extended JSON of DefaultJson
	Canonical                // ExtendedJson, which keeps every type
	Relaxed                  // offsets, heartbeats and dead letters
	Simplified               // SimplifiedJson: Relaxed with ids, dates, decimals and bytes as strings
)

// Append appends v as JSON.
func (f Format) Append(dst []byte, v Value) []byte {
	switch v.Type {
	case bsoncore.TypeString:
		return appendQuoted(dst, Text(v))
	case bsoncore.TypeEmbeddedDocument, bsoncore.TypeArray:
		return f.appendContainer(dst, v)
	case bsoncore.TypeInt32:
		return appendInteger(dst, int64(v.Int32()), f == Canonical, `{"$numberInt": "`)
	case bsoncore.TypeInt64:
		return appendInteger(dst, v.Int64(), f <= Canonical, `{"$numberLong": "`)
	case bsoncore.TypeDouble:
		n := v.Double()
		if f == Canonical || f != Strict && (math.IsNaN(n) || math.IsInf(n, 0)) {
			return append(java.AppendFloat(append(dst, `{"$numberDouble": "`...), connector.Float64(n)), `"}`...)
		}
		return java.AppendFloat(dst, connector.Float64(n))
	case bsoncore.TypeBoolean:
		return strconv.AppendBool(dst, v.Boolean())
	case bsoncore.TypeNull:
		return append(dst, "null"...)
	case bsoncore.TypeObjectID:
		dst = hex.AppendEncode(append(f.wrap(dst, `{"$oid": `), '"'), v.Data)
		return f.wrap(append(dst, '"'), "}")
	case bsoncore.TypeDateTime:
		return f.appendDate(dst, v.DateTime())
	case bsoncore.TypeTimestamp:
		t, i := v.Timestamp()
		dst = strconv.AppendUint(append(dst, `{"$timestamp": {"t": `...), uint64(t), 10)
		return append(strconv.AppendUint(append(dst, `, "i": `...), uint64(i), 10), "}}"...)
	case bsoncore.TypeDecimal128:
		return f.wrap(appendQuoted(f.wrap(dst, `{"$numberDecimal": `), bson.NewDecimal128(v.Decimal128()).String()), "}")
	case bsoncore.TypeBinary:
		return f.appendBinary(dst, v)
	default:
		return f.appendRare(dst, v)
	}
}

// wrap appends the part of a wrapper that Simplified leaves out.
func (f Format) wrap(dst []byte, part string) []byte {
	if f == Simplified {
		return dst
	}
	return append(dst, part...)
}

func (f Format) appendContainer(dst []byte, v Value) []byte {
	brackets := "[]"
	if IsDocument(v) {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	empty := len(dst)
	for name, member := range Elements(v.Data) {
		if len(dst) > empty {
			dst = append(dst, ", "...)
		}
		if IsDocument(v) {
			dst = append(appendQuoted(dst, name), ": "...)
		}
		dst = f.Append(dst, member)
	}
	return append(dst, brackets[1])
}

func appendInteger(dst []byte, n int64, wrapped bool, wrapper string) []byte {
	if !wrapped {
		return strconv.AppendInt(dst, n, 10)
	}
	return append(strconv.AppendInt(append(dst, wrapper...), n, 10), `"}`...)
}

func (f Format) appendDate(dst []byte, millis int64) []byte {
	const year10000 = 253402300800000
	dst = f.wrap(dst, `{"$date": `)
	if f == Simplified || f == Relaxed && 0 <= millis && millis < year10000 {
		if dst = append(dst, '"'); millis >= year10000 {
			dst = append(dst, '+')
		}
		dst = append(time.UnixMilli(millis).UTC().AppendFormat(dst, time.RFC3339Nano), '"')
	} else {
		dst = appendInteger(dst, millis, f != Strict, `{"$numberLong": "`)
	}
	return f.wrap(dst, "}")
}

func (f Format) appendBinary(dst []byte, v Value) []byte {
	const digits = "0123456789ABCDEF"
	subtype, data := v.Binary()
	before, between, after := `{"$binary": {"base64": "`, `", "subType": "`, `"}}`
	switch f {
	case Simplified:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), data), '"')
	case Strict:
		before, between, after = `{"$binary": "`, `", "$type": "`, `"}`
	}
	dst = append(base64.StdEncoding.AppendEncode(append(dst, before...), data), between...)
	return append(append(dst, digits[subtype>>4], digits[subtype&15]), after...)
}

func (f Format) appendRare(dst []byte, v Value) []byte {
	switch v.Type {
	case bsoncore.TypeRegex:
		pattern, flags := v.Regex()
		before, between, after := `{"$regularExpression": {"pattern": `, `, "options": `, "}}"
		if f == Strict {
			before, between, after = `{"$regex": `, `, "$options": `, "}"
		}
		dst = append(appendQuoted(append(dst, before...), pattern), between...)
		return append(appendQuoted(dst, flags), after...)
	case bsoncore.TypeSymbol:
		return f.wrap(appendQuoted(f.wrap(dst, `{"$symbol": `), v.Symbol()), "}")
	case bsoncore.TypeJavaScript:
		return append(appendQuoted(append(dst, `{"$code": `...), v.JavaScript()), '}')
	case bsoncore.TypeCodeWithScope:
		code, scope := v.CodeWithScope()
		dst = append(appendQuoted(append(dst, `{"$code": `...), code), `, "$scope": `...)
		return append(f.Append(dst, Embed(scope)), '}')
	case bsoncore.TypeDBPointer:
		namespace, id := v.DBPointer()
		before, after := `{"$ref": `, "}"
		if f == Canonical {
			before, after = `{"$dbPointer": {"$ref": `, "}}"
		}
		dst = append(appendQuoted(append(dst, before...), namespace), `, "$id": `...)
		return append(f.Append(dst, Value{Type: bsoncore.TypeObjectID, Data: id[:]}), after...)
	case bsoncore.TypeMinKey:
		return append(dst, `{"$minKey": 1}`...)
	case bsoncore.TypeMaxKey:
		return append(dst, `{"$maxKey": 1}`...)
	default:
		return append(dst, `{"$undefined": true}`...)
	}
}

func appendQuoted(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for {
		n := plainPrefix(s)
		if dst = append(dst, s[:n]...); n == len(s) {
			return append(dst, '"')
		}
		s = s[n:]
		if n = barePrefix(s); n > 0 {
			dst = append(dst, s[:n]...)
		} else {
			var r rune
			r, n = utf8.DecodeRuneInString(s)
			dst = appendEscape(dst, r)
		}
		s = s[n:]
	}
}

// plainPrefix returns how many leading bytes are ASCII that needs no escape.
func plainPrefix(s string) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; len(s)-n >= 8; n += 8 {
		b := s[n : n+8]
		w := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
			uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
		// A high bit appears if some byte is above '~', below ' ', a quote or a backslash.
		if (w|(w+ones)|(w-ones*' ')|((w^ones*'"')-ones)|((w^ones*'\\')-ones))&highs != 0 {
			break
		}
	}
	for n < len(s) && ' ' <= s[n] && s[n] <= '~' && s[n] != '"' && s[n] != '\\' {
		n++
	}
	return n
}

// bare has a bit for each character that needs no escape: the letters, numbers,
// punctuation, symbols and spaces of the basic plane. Modifier letters do not count.
var bare = sync.OnceValue(func() *[1 << 13]byte {
	var set [1 << 13]byte
	for _, table := range []*unicode.RangeTable{unicode.Ll, unicode.Lo, unicode.Lu, unicode.Lt, unicode.P, unicode.S, unicode.N, unicode.Zs} {
		for _, span := range table.R16 {
			for r := int(span.Lo); r <= int(span.Hi); r += int(span.Stride) {
				set[r/8] |= 1 << (r % 8)
			}
		}
	}
	return &set
})

// barePrefix returns how many leading bytes are characters beyond ASCII that need no escape.
func barePrefix(s string) int {
	set := bare()
	for at, r := range s {
		if r < utf8.RuneSelf || r >= utf8.RuneError || set[r/8]&(1<<(r%8)) == 0 {
			return at
		}
	}
	return len(s)
}

func appendEscape(dst []byte, r rune) []byte {
	switch {
	case r == '"' || r == '\\':
		return append(dst, '\\', byte(r))
	case '\b' <= r && r <= '\r' && r != '\v':
		return append(dst, '\\', "btn fr"[r-'\b'])
	case r == utf8.RuneError: // also stands for a byte that is not UTF-8
		return utf8.AppendRune(dst, r)
	case r > 0xffff:
		high, low := utf16.EncodeRune(r)
		return appendEscape(appendEscape(dst, high), low)
	default:
		const digits = "0123456789abcdef"
		return append(dst, '\\', 'u', digits[r>>12], digits[r>>8&15], digits[r>>4&15], digits[r&15])
	}
}
