package wire

import (
	"database/sql/driver"
	"math"
	"time"
)

// Type is the type of a column or of a value.
type Type uint8

// The types. Their values in Go are string, bool, int64, float64, time.Time and []byte.
const (
	String     Type = 0
	Bool       Type = 1
	Byte       Type = 2
	Short      Type = 3
	Integer    Type = 4
	Long       Type = 5
	Float      Type = 6
	Double     Type = 7
	Timestamp  Type = 8
	Blob       Type = 10
	Timestamp6 Type = 11
	Timestamp9 Type = 12
	// Any is a column whose values each state their type; as a value's type it means NULL.
	Any Type = 255
)

// String returns the type's name in SQL, and "" for Any and for types that SQL cannot read.
func (t Type) String() string {
	if t > Timestamp9 {
		return ""
	}
	return [...]string{
		"STRING", "BOOL", "BYTE", "SHORT", "INTEGER", "LONG", "FLOAT", "DOUBLE", "TIMESTAMP", "",
		"BLOB", "TIMESTAMP(6)", "TIMESTAMP(9)",
	}[t]
}

// width is the room that a column takes in the fixed part of a row.
func (t Type) width() int {
	if t == Any {
		return 9
	}
	return [...]int{0, 1, 1, 2, 4, 8, 4, 8, 8, 0, 0, 8, 9}[t]
}

// TypeOf returns the type that a value is sent as. A time gets the coarsest one that holds it,
// since servers before 5.3 know only milliseconds.
func TypeOf(value driver.Value) Type {
	switch value := value.(type) {
	case string:
		return String
	case bool:
		return Bool
	case int64:
		return Long
	case float64:
		return Double
	case []byte:
		return Blob
	case time.Time:
		switch nanos := value.Nanosecond(); {
		case nanos%1e6 == 0:
			return Timestamp
		case nanos%1e3 == 0:
			return Timestamp6
		}
		return Timestamp9
	default:
		return Any
	}
}

// A TIMESTAMP(9) is a count of ticks, and one byte of nanoseconds more.
const (
	tickNanos      = 250
	ticksPerSecond = 1e9 / tickNanos
)

// writeValue appends a value of a column of type t to the two parts of its row.
func writeValue(fixed, variable *Writer, t Type, value driver.Value) {
	end := len(fixed.Bytes) + t.width()
	if t == Any {
		t = TypeOf(value)
		fixed.Byte(byte(t))
		if t == Timestamp9 { // too wide for its slot
			writeValue(variable, nil, t, value)
			value = nil
		}
	}
	switch value := value.(type) {
	case nil:
		if t == String || t == Blob {
			variable.varSize(0)
		}
	case string:
		variable.varSize(len(value))
		variable.Bytes = append(variable.Bytes, value...)
	case []byte:
		variable.varSize(len(value))
		variable.Raw(value)
	case bool:
		fixed.Bool(value)
	case int64:
		fixed.Int64(value)
	case float64:
		if t == Float {
			fixed.Int32(int32(math.Float32bits(float32(value))))
		} else {
			fixed.Int64(int64(math.Float64bits(value)))
		}
	case time.Time:
		writeTime(fixed, t, value)
	}
	// Pad, or cut an integer down to its column's width.
	var padding [9]byte
	fixed.Bytes = append(fixed.Bytes, padding[:]...)[:end]
}

func writeTime(w *Writer, t Type, at time.Time) {
	switch t {
	case Timestamp:
		w.Int64(at.UnixMilli())
	case Timestamp6:
		w.Int64(at.UnixMicro())
	default:
		w.Int64(at.Unix()*ticksPerSecond + int64(at.Nanosecond()/tickNanos))
		w.Byte(byte(at.Nanosecond() % tickNanos))
	}
}

func readValue(fixed, variable *Reader, t Type) driver.Value {
	switch t {
	case String:
		return string(variable.Raw(variable.varSize()))
	case Blob:
		return variable.Raw(variable.varSize())
	case Bool:
		return fixed.Bool()
	case Byte:
		return int64(int8(fixed.Byte()))
	case Short:
		return int64(fixed.Int16())
	case Integer:
		return int64(fixed.Int32())
	case Long:
		return fixed.Int64()
	case Float:
		return float64(math.Float32frombits(uint32(fixed.Int32())))
	case Double:
		return math.Float64frombits(uint64(fixed.Int64()))
	case Timestamp:
		return time.UnixMilli(fixed.Int64()).UTC()
	case Timestamp6:
		return time.UnixMicro(fixed.Int64()).UTC()
	case Timestamp9:
		ticks := fixed.Int64()
		return time.Unix(ticks/ticksPerSecond, ticks%ticksPerSecond*tickNanos+int64(fixed.Byte())).UTC()
	case Any:
		switch actual, slot := Type(fixed.Byte()), NewReader(fixed.Raw(8)); actual {
		case Any:
			return nil
		case Timestamp9:
			return readValue(variable, nil, actual)
		default:
			return readValue(slot, variable, actual)
		}
	default:
		variable.fail()
		return nil
	}
}
