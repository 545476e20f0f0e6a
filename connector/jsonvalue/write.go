package jsonvalue

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

// Append appends v as JSON, byte for byte as JsonConverter writes a payload:
// bytes in base64, dates in days, times and timestamps in milliseconds, NaN and
// the infinities as strings, and maps with other keys than strings as
// [[key,value],...]. Decimals are numbers.
func Append(dst []byte, v connector.Value) []byte { return Format{}.Append(dst, v, nil) }

// Format is a way to write JSON. Its zero value is that of [Append].
type Format struct {
	Base64Decimals bool // a decimal with a schema is its unscaled bytes
	Defaults       bool // a null is replaced by its schema's default
}

// Append appends v, whose schema may be nil, as JSON.
func (f Format) Append(dst []byte, v connector.Value, schema *connector.Schema) []byte {
	switch v.Kind() {
	case connector.KindString:
		return AppendString(dst, v.Text())
	case connector.KindNull:
		if f.Defaults && schema != nil && !schema.Default.IsNull() {
			return f.Append(dst, schema.Default, schema)
		}
		return append(dst, "null"...)
	case connector.KindBool:
		return strconv.AppendBool(dst, v.Bool())
	case connector.KindFloat32, connector.KindFloat64:
		if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			return append(java.AppendFloat(append(dst, '"'), v), '"')
		}
		return java.AppendFloat(dst, v)
	case connector.KindBytes, connector.KindDecimal:
		if v.Kind() == connector.KindDecimal && (schema == nil || !f.Base64Decimals) {
			return java.AppendDecimal(dst, v)
		}
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.Bytes()), '"')
	case connector.KindArray:
		dst = append(dst, '[')
		for _, item := range v.Items() {
			dst = append(f.Append(dst, item, element(schema)), ',')
		}
		return closeWith(dst, ']')
	case connector.KindMap, connector.KindStruct:
		return f.appendObject(dst, v.Fields(), schema)
	case connector.KindPairs:
		return f.appendPairs(dst, v.Pairs(), schema)
	default:
		return strconv.AppendInt(dst, v.Int(), 10)
	}
}

func element(schema *connector.Schema) *connector.Schema {
	if schema == nil {
		return nil
	}
	return schema.Elem
}

// closeWith puts a closing bracket in place of the last comma, if there is one.
func closeWith(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}

func (f Format) appendObject(dst []byte, fields []connector.Field, schema *connector.Schema) []byte {
	dst = append(dst, '{')
	member := element(schema)
	for i := range fields {
		if schema != nil && i < len(schema.Fields) {
			member = schema.Fields[i].Schema
		}
		dst = append(AppendString(dst, fields[i].Name), ':')
		dst = append(f.Append(dst, fields[i].Value, member), ',')
	}
	return closeWith(dst, '}')
}

func (f Format) appendPairs(dst []byte, pairs []connector.Pair, schema *connector.Schema) []byte {
	var key *connector.Schema
	if schema != nil {
		key = schema.Key
	}
	dst = append(dst, '[')
	for _, pair := range pairs {
		dst = f.Append(append(dst, '['), pair.Key, key)
		dst = append(f.Append(append(dst, ','), pair.Value, element(schema)), "],"...)
	}
	return closeWith(dst, ']')
}

// AppendString appends text as a JSON string, with Jackson's escapes. Bytes
// that are not UTF-8 become U+FFFD.
func AppendString(dst []byte, text string) []byte {
	// Most names and many strings are so short that one pass beats a scan and a copy.
	if end := len(dst) + len(text) + 2; len(text) <= 16 && end <= cap(dst) {
		out, special := dst[len(dst):end], false
		for i := range len(text) {
			out[i+1] = text[i]
			special = special || !isPlain[text[i]]
		}
		if !special {
			out[0], out[len(out)-1] = '"', '"'
			return dst[:end]
		}
	}
	dst = append(dst, '"')
	end := plainValue(text, 0)
	if dst = append(dst, text[:end]...); end < len(text) {
		dst = appendEscaped(dst, text[end:])
	}
	return append(dst, '"')
}

// appendEscaped copies eight bytes at a time, and takes them back from the first that needs
// an escape. A character beyond U+FFFF, which has four bytes, becomes two escapes.
func appendEscaped(dst []byte, text string) []byte {
	if !isUTF8(text) {
		text = string([]rune(text))
	}
	for data := bytesOf(text); len(data) > 0; {
		if len(data) >= 8 {
			w := binary.LittleEndian.Uint64(data)
			// Only the first byte of a character of four starts with four ones.
			flags := needEscapes(w) | w&(w<<1)&(w<<2)&(w<<3)&highs
			if dst = binary.LittleEndian.AppendUint64(dst, w); flags == 0 {
				data = data[8:]
				continue
			}
			kept := bits.TrailingZeros64(flags) / 8
			dst, data = dst[:len(dst)-8+kept], data[kept:]
		}
		switch c := data[0]; {
		case c >= 0xF0:
			high, low := utf16.EncodeRune(rune(c&7)<<18 | rune(data[1]&63)<<12 | rune(data[2]&63)<<6 | rune(data[3]&63))
			dst, data = appendCodeUnit(appendCodeUnit(dst, uint16(high)), uint16(low)), data[4:]
		case c >= utf8.RuneSelf || isPlain[c]:
			dst, data = append(dst, c), data[1:]
		default:
			dst, data = appendEscape(dst, c), data[1:]
		}
	}
	return dst
}

func appendEscape(dst []byte, char byte) []byte {
	switch {
	case char >= ' ':
		return append(dst, '\\', char)
	case char >= '\b' && char <= '\r' && char != '\v':
		return append(dst, '\\', "btn fr"[char-'\b'])
	default:
		return appendCodeUnit(dst, uint16(char))
	}
}

func appendCodeUnit(dst []byte, unit uint16) []byte {
	const hex = "0123456789ABCDEF"
	return append(dst, '\\', 'u', hex[unit>>12], hex[unit>>8&15], hex[unit>>4&15], hex[unit&15])
}
