// Package java reproduces the habits of Java's standard library that show in
// Kafka Connect's records and configs: how values and numbers print, the order
// of a HashMap, regular expressions and date patterns.
package java

import (
	"encoding/base64"
	"strconv"
	"time"

	"github.com/millrace/millrace/connector"
)

// AppendText appends what Java's toString makes of a value, such as
// Struct{a=1,b=x} or {a=1, b=[1, 2]}. Times are in UTC. Bytes are in base64,
// where Java prints the address of the array.
func AppendText(dst []byte, v connector.Value) []byte {
	switch v.Kind() {
	case connector.KindNull:
		return append(dst, "null"...)
	case connector.KindString:
		return append(dst, v.Text()...)
	case connector.KindBool:
		return strconv.AppendBool(dst, v.Bool())
	case connector.KindFloat32, connector.KindFloat64:
		return AppendFloat(dst, v)
	case connector.KindDecimal:
		return AppendDecimal(dst, v)
	case connector.KindBytes:
		return base64.StdEncoding.AppendEncode(dst, v.Bytes())
	case connector.KindDate, connector.KindTime, connector.KindTimestamp:
		return time.UnixMilli(Millis(v)).UTC().AppendFormat(dst, "Mon Jan 02 15:04:05 MST 2006")
	case connector.KindStruct:
		return appendStruct(dst, v.Fields())
	case connector.KindArray:
		dst = append(dst, '[')
		for i, item := range v.Items() {
			dst = AppendText(separate(dst, i), item)
		}
		return append(dst, ']')
	case connector.KindMap, connector.KindPairs:
		return appendMap(dst, v)
	default:
		return strconv.AppendInt(dst, v.Int(), 10)
	}
}

// MillisPerDay is the length of a day in a date or timestamp.
const MillisPerDay = 24 * 60 * 60 * 1000

// Millis returns a date, time or timestamp as Java holds all three: in
// milliseconds since the Unix epoch.
func Millis(v connector.Value) int64 {
	if v.Kind() == connector.KindDate {
		return v.Int() * MillisPerDay
	}
	return v.Int()
}

func appendStruct(dst []byte, fields []connector.Field) []byte {
	dst = append(dst, "Struct{"...)
	start := len(dst)
	for _, field := range fields {
		if field.Value.IsNull() {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = AppendText(append(append(dst, field.Name...), '='), field.Value)
	}
	return append(dst, '}')
}

func appendMap(dst []byte, v connector.Value) []byte {
	dst = append(dst, '{')
	for i, field := range v.Fields() {
		dst = append(separate(dst, i), field.Name...)
		dst = AppendText(append(dst, '='), field.Value)
	}
	for i, pair := range v.Pairs() {
		dst = AppendText(separate(dst, i), pair.Key)
		dst = AppendText(append(dst, '='), pair.Value)
	}
	return append(dst, '}')
}

func separate(dst []byte, index int) []byte {
	if index == 0 {
		return dst
	}
	return append(dst, ", "...)
}
