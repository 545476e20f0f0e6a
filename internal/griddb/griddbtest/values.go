package griddbtest

import (
	"database/sql/driver"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/griddb"
	"github.com/millrace/millrace/internal/griddb/wire"
)

// convert applies GridDB's implicit conversions: between numbers, and between times.
func convert(value driver.Value, c wire.Column) (driver.Value, error) {
	isInteger, isFloat := c.Type >= wire.Byte && c.Type <= wire.Long, c.Type == wire.Float || c.Type == wire.Double
	switch v := value.(type) {
	case nil:
		if c.NotNull {
			return nil, refuse(griddb.CodeWrongType, "%s is NOT NULL", c.Label)
		}
		return nil, nil
	case int64:
		if isFloat {
			return convert(float64(v), c)
		}
		if isInteger {
			if unused := 64 - 8<<(c.Type-wire.Byte); v<<unused>>unused != v {
				return nil, refuse(griddb.CodeOverflow, "%d overflows %s", v, c.Type)
			}
			return v, nil
		}
	case float64:
		if isInteger {
			return convert(int64(v), c)
		}
		if c.Type == wire.Float {
			return float64(float32(v)), nil
		}
	case time.Time:
		units := map[wire.Type]time.Duration{wire.Timestamp: time.Millisecond, wire.Timestamp6: time.Microsecond, wire.Timestamp9: 1}
		if unit, ok := units[c.Type]; ok {
			return v.Truncate(unit), nil
		}
	}
	if wire.TypeOf(value) != c.Type {
		return nil, refuse(griddb.CodeWrongType, "cannot convert %s to %s", wire.TypeOf(value), c.Type)
	}
	return value, nil
}

// checkLimits finds what GridDB notices only as it stores a row.
func checkLimits(value driver.Value) error {
	const longestString = 31744
	if text, ok := value.(string); ok && len(text) > longestString {
		return refuse(griddb.CodeBadValue, "string size exceeds the limit")
	}
	if at, ok := value.(time.Time); ok && (at.Year() < 1970 || at.Year() > 9999) {
		return refuse(griddb.CodeBadValue, "timestamp is out of range")
	}
	return nil
}

func literal(word string) (driver.Value, error) {
	if n, err := strconv.ParseInt(word, 10, 64); err == nil {
		return n, nil
	}
	if strings.HasPrefix(word, "'") {
		return unquote(word), nil
	}
	if strings.EqualFold(word, "NULL") {
		return nil, nil
	}
	return nil, refuse(griddb.CodeSyntax, "the fake has no literal like %s", word)
}

// SQLite has neither times nor NaN, so they are kept as marked text, which for times sorts rightly.
const (
	storedTime = "\x01 2006-01-02 15:04:05.000000000"
	storedNaN  = "\x01NaN"
)

func toSQLite(values []driver.Value) []any {
	stored := make([]any, len(values))
	for i, value := range values {
		stored[i] = value
		if at, ok := value.(time.Time); ok {
			stored[i] = at.Format(storedTime)
		} else if f, ok := value.(float64); ok && math.IsNaN(f) {
			stored[i] = storedNaN
		}
	}
	return stored
}

func fromSQLite(stored any, t wire.Type) driver.Value {
	switch v := stored.(type) {
	case int64:
		if t == wire.Bool {
			return v != 0
		}
	case string:
		if v == storedNaN {
			return math.NaN()
		}
		if at, err := time.Parse(storedTime, v); err == nil {
			return at
		}
	}
	return stored
}
