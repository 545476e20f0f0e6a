package maxcompute

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aliyun/aliyun-odps-go-sdk/odps/datatype"
	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/jsonvalue"
	"github.com/millrace/millrace/internal/java"
	"github.com/millrace/millrace/internal/zone"
)

// largestField holds unless the session names another limit.
const largestField = 8 << 20

type column struct {
	name     string
	number   protowire.Number
	kind     datatype.DataType
	required bool
	// put checks and writes a value that is not null. It is nil for a type that
	// cannot be written. The tunnel's format has no types, so this is the only check.
	put func(*rows, *column, connector.Value) error
}

func writerOf(kind datatype.TypeID) func(*rows, *column, connector.Value) error {
	switch kind {
	case datatype.STRING, datatype.BINARY, datatype.VARCHAR, datatype.CHAR, datatype.JSON:
		return (*rows).text
	case datatype.TINYINT:
		return integer(8)
	case datatype.SMALLINT:
		return integer(16)
	case datatype.INT:
		return integer(32)
	case datatype.BIGINT:
		return integer(64)
	case datatype.FLOAT, datatype.DOUBLE:
		return (*rows).float
	case datatype.BOOLEAN:
		return (*rows).boolean
	case datatype.DECIMAL:
		return (*rows).decimal
	case datatype.DATE, datatype.DATETIME, datatype.TIMESTAMP, datatype.TIMESTAMP_NTZ:
		return (*rows).moment
	default:
		return nil
	}
}

// textOf returns strings and bytes as they are, and the JSON of all else. The
// result lasts until the next call.
func (r *rows) textOf(v connector.Value) []byte {
	switch kind := v.Kind(); {
	case kind == connector.KindString, kind == connector.KindBytes:
		return v.Bytes()
	case kind.IsFloat():
		r.scratch = java.AppendFloat(r.scratch[:0], v) // JSON would quote NaN
	default:
		r.scratch = jsonvalue.Append(r.scratch[:0], v)
	}
	return r.scratch
}

func (r *rows) word(v connector.Value) string {
	return connector.Text(bytes.TrimSpace(r.textOf(v))).Text()
}

func (r *rows) text(c *column, v connector.Value) error {
	text, characters := r.textOf(v), 0
	switch kind := c.kind.(type) {
	case datatype.VarcharType:
		characters = kind.Length
	case datatype.CharType:
		characters = kind.Length
	}
	switch {
	case len(text) > r.largest:
		return fmt.Errorf("the value has %d bytes, and the limit is %d", len(text), r.largest)
	case characters > 0 && utf8.RuneCount(text) > characters:
		return errors.New("the value is too long")
	case c.kind.ID() == datatype.JSON && !jsontext.Value(text).IsValid():
		return errors.New("the value is not JSON")
	}
	r.putText(c.number, text)
	return nil
}

func integer(bits int) func(*rows, *column, connector.Value) error {
	return func(r *rows, c *column, v connector.Value) (err error) {
		n := v.Int()
		if !v.Kind().IsInt() {
			n, err = strconv.ParseInt(strings.TrimSuffix(r.word(v), ".0"), 10, 64)
		}
		if err != nil || n<<(64-bits)>>(64-bits) != n {
			return errors.New("the value is no whole number in the type's range")
		}
		r.putInt(c.number, n)
		return nil
	}
}

func (r *rows) float(c *column, v connector.Value) (err error) {
	f := v.Float()
	if !v.Kind().IsFloat() {
		f, err = strconv.ParseFloat(r.word(v), 64)
	}
	switch narrow := c.kind.ID() == datatype.FLOAT; {
	case err != nil, narrow && math.IsInf(float64(float32(f)), 0) != math.IsInf(f, 0):
		return errors.New("the value is no number in the type's range")
	case narrow:
		r.putFloat(c.number, math.Float32bits(float32(f)))
	default:
		r.putDouble(c.number, math.Float64bits(f))
	}
	return nil
}

func (r *rows) boolean(c *column, v connector.Value) error {
	word := r.word(v)
	truth := strings.EqualFold(word, "true")
	if !truth && !strings.EqualFold(word, "false") {
		return errors.New("the value is neither true nor false")
	}
	r.putBool(c.number, truth)
	return nil
}

func (r *rows) decimal(c *column, v connector.Value) error {
	const longest = 200 // digits or exponent: more would only cost time
	kind, _ := c.kind.(datatype.DecimalType)
	word := r.word(v)
	d, err := java.ParseDecimal(word[:min(len(word), longest)])
	if err != nil || len(word) > longest || d.Scale() > longest || d.Scale() < -longest {
		return errors.New("the value is no number in the type's range")
	}
	d, exact := java.Rescale(d, kind.Scale)
	unscaled := d.Unscaled()
	if !exact || len(new(big.Int).Abs(unscaled).String()) > int(kind.Precision) {
		return errors.New("the value has more digits than the type")
	}
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(kind.Scale)), nil)
	r.putText(c.number, []byte(new(big.Rat).SetFrac(unscaled, unit).FloatString(int(kind.Scale))))
	return nil
}

// moment writes a date or a time, and refuses to drop any part of it.
func (r *rows) moment(c *column, v connector.Value) error {
	kind, location := c.kind.ID(), r.zone
	if kind == datatype.DATE || kind == datatype.TIMESTAMP_NTZ {
		location = time.UTC
	}
	t, ok := r.timeOf(v, location)
	const day = 24 * 60 * 60
	switch {
	case !ok || t.Year() < 1 || t.Year() > 9999:
		return errors.New("the value is not a time such as 2026-01-31 23:59:59, nor milliseconds since 1970")
	case kind == datatype.DATE && (t.Unix()%day != 0 || t.Nanosecond() != 0), kind == datatype.DATETIME && t.Nanosecond()%1e6 != 0:
		return errors.New("the value is finer than the type")
	case kind == datatype.DATE:
		r.putInt(c.number, t.Unix()/day)
	case kind == datatype.DATETIME:
		r.putInt(c.number, t.UnixMilli())
	default:
		r.putTimestamp(c.number, t.Unix(), t.Nanosecond())
	}
	return nil
}

func (r *rows) timeOf(v connector.Value, location *time.Location) (time.Time, bool) {
	if v.Kind() == connector.KindDate || v.Kind() == connector.KindTimestamp {
		return time.UnixMilli(java.Millis(v)), true
	}
	word := r.word(v)
	// Other lengths are more likely seconds, or a date such as 20260131235959.
	if millis, err := strconv.ParseInt(word, 10, 64); err == nil {
		return time.UnixMilli(millis), len(word) == 12 || len(word) == 13
	}
	for _, layout := range []string{time.DateTime, time.DateOnly, "2006-01-02T15:04:05"} {
		if t, err := zone.ParseWall(layout, word, location); err == nil {
			return t, true
		}
	}
	t, err := time.Parse(time.RFC3339, word)
	return t, err == nil
}
