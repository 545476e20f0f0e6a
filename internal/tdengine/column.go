package tdengine

import (
	"math/big"

	"github.com/millrace/millrace/connector"
)

// Type is the type of a column, by its number on the wire.
type Type uint8

// The types that can be read.
const (
	Bool Type = iota + 1
	TinyInt
	SmallInt
	Int
	BigInt
	Float
	Double
	VarChar
	Timestamp
	NChar
	UnsignedTinyInt
	UnsignedSmallInt
	UnsignedInt
	UnsignedBigInt
	JSON
	VarBinary
	Geometry Type = 20
)

// Traits describe a [Type]. They are zero for one that cannot be read.
type Traits struct {
	Name   string         // in SQL
	Kind   connector.Kind // of its values; an unsigned type takes the next wider one
	Width  int            // in a block, or 0 if it varies
	Suffix string         // of a number in line protocol
}

var traits = [256]Traits{
	Bool:             {"BOOL", connector.KindBool, 1, ""},
	TinyInt:          {"TINYINT", connector.KindInt8, 1, "i8"},
	SmallInt:         {"SMALLINT", connector.KindInt16, 2, "i16"},
	Int:              {"INT", connector.KindInt32, 4, "i32"},
	BigInt:           {"BIGINT", connector.KindInt64, 8, "i64"},
	Float:            {"FLOAT", connector.KindFloat32, 4, "f32"},
	Double:           {"DOUBLE", connector.KindFloat64, 8, "f64"},
	VarChar:          {"VARCHAR", connector.KindString, 0, ""},
	Timestamp:        {"TIMESTAMP", connector.KindInt64, 8, "i64"},
	NChar:            {"NCHAR", connector.KindString, 0, ""},
	UnsignedTinyInt:  {"TINYINT UNSIGNED", connector.KindInt16, 1, "u8"},
	UnsignedSmallInt: {"SMALLINT UNSIGNED", connector.KindInt32, 2, "u16"},
	UnsignedInt:      {"INT UNSIGNED", connector.KindInt64, 4, "u32"},
	UnsignedBigInt:   {"BIGINT UNSIGNED", connector.KindDecimal, 8, "u64"},
	JSON:             {"JSON", connector.KindString, 0, ""},
	VarBinary:        {"VARBINARY", connector.KindBytes, 0, ""},
	Geometry:         {"GEOMETRY", connector.KindBytes, 0, ""},
}

// Traits returns what is known of the type.
func (t Type) Traits() Traits { return traits[t] }

// TypeWhere returns the first type whose traits match, or 0.
func TypeWhere(match func(Traits) bool) Type {
	for t := Bool; t <= Geometry; t++ {
		if match(traits[t]) {
			return t
		}
	}
	return 0
}

// Column is a column or a tag.
type Column struct {
	Name string
	Type Type
}

// Rows are the result of a query or a block of a subscription. Timestamps count
// in the database's precision.
type Rows struct {
	Columns []Column
	Values  [][]connector.Value
}

func unsigned(n uint64) connector.Value { return connector.BigDecimal(new(big.Int).SetUint64(n), 0) }
