package sqldb

import (
	"bytes"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

// Cell is a value on its way to or from a column.
type Cell struct {
	connector.Value
	// Nanos is what a time or timestamp has beyond its milliseconds.
	Nanos int32
	// Skipped is set in a timestamp whose text named a time that the zone's clocks jumped over: it is
	// the seconds of that jump. A column without a zone can hold such a time, and must get it back as it was.
	Skipped int32
}

// Instant returns t as a timestamp.
func Instant(t time.Time) Cell {
	return Cell{Value: connector.Int(connector.KindTimestamp, t.UnixMilli()), Nanos: int32(t.Nanosecond() % 1e6)}
}

func (c Cell) same(other Cell) bool {
	return c.Equal(other.Value) && c.Nanos == other.Nanos && c.Skipped == other.Skipped
}

// Time returns a date, time or timestamp, in UTC.
func (c Cell) Time() time.Time {
	return time.Unix(java.Millis(c.Value)/1e3, java.Millis(c.Value)%1e3*1e6+int64(c.Nanos)).UTC()
}

// in returns a timestamp as the zone's clocks show it, or would have but for their jump.
func (c Cell) in(zone *time.Location) time.Time {
	t := c.Time().In(zone)
	if c.Skipped == 0 {
		return t
	}
	_, offset := t.Zone()
	return t.In(time.FixedZone("", offset-int(c.Skipped)))
}

// Date returns the day on which a timestamp falls in a zone.
func (c Cell) Date(zone *time.Location) Cell { return dateOf(c.in(zone)) }

// Native returns the value as one of database/sql's types. A decimal is text.
func (c Cell) Native(zone *time.Location) any {
	switch kind := c.Kind(); {
	case kind == connector.KindNull:
		return nil
	case kind == connector.KindBool:
		return c.Bool()
	case kind.IsInt():
		return c.Int()
	case kind.IsFloat():
		return c.Float()
	case kind == connector.KindString:
		return c.Text()
	case kind == connector.KindBytes && len(c.Bytes()) == 0:
		return []byte{} // nil would be NULL
	case kind == connector.KindBytes:
		return c.Bytes()
	case kind == connector.KindDecimal:
		return string(appendDecimal(nil, c.Value))
	case kind == connector.KindTimestamp:
		return c.in(zone)
	}
	return c.Time()
}

// appendScalar appends a boolean, number, date, time or timestamp as all the
// databases read it. The result needs no escapes.
func appendScalar(dst []byte, c Cell, zone *time.Location) []byte {
	switch c.Kind() {
	case connector.KindBool:
		if c.Bool() {
			return append(dst, '1')
		}
		return append(dst, '0')
	case connector.KindFloat32, connector.KindFloat64:
		return java.AppendFloat(dst, c.Value)
	case connector.KindDecimal:
		return appendDecimal(dst, c.Value)
	case connector.KindDate:
		return c.Time().AppendFormat(dst, time.DateOnly)
	case connector.KindTime:
		if c.Int() == java.MillisPerDay {
			return append(dst, endOfDay...)
		}
		return c.Time().AppendFormat(dst, time.TimeOnly+".999999999")
	case connector.KindTimestamp:
		start := len(dst)
		dst = c.in(zone).AppendFormat(dst, time.RFC3339Nano) // the one layout that Go writes quickly
		dst[start+bytes.IndexByte(dst[start:], 'T')] = ' '
		return dst[:start+bytes.LastIndexAny(dst[start:], "Z+-")]
	}
	return strconv.AppendInt(dst, c.Int(), 10)
}

// appendDecimal writes no exponent, with which MySQL would read a double.
func appendDecimal(dst []byte, v connector.Value) []byte {
	text := java.AppendDecimal(dst, v)
	if bytes.IndexByte(text[len(dst):], 'E') < 0 {
		return text
	}
	number, _ := new(big.Rat).SetString(string(text[len(dst):]))
	return append(dst, number.FloatString(max(0, int(v.Scale())))...)
}

// appendQuoted appends a string literal of standard SQL.
func appendQuoted(dst []byte, text string) []byte {
	return append(append(append(dst, '\''), strings.ReplaceAll(text, "'", "''")...), '\'')
}
