package connector

// Kind is the type of a [Value] or a [Schema]: Kafka Connect's twelve types
// and its four logical types.
type Kind uint8

// The kinds. A schema never has KindNull or KindPairs.
const (
	KindNull Kind = iota
	KindBool
	KindInt8
	KindInt16
	KindInt32
	KindInt64
	KindFloat32
	KindFloat64
	KindString
	KindBytes
	KindArray
	KindMap   // a map whose keys are strings
	KindPairs // a map whose keys are of any other kind; its schema has KindMap
	KindStruct
	KindDecimal   // also a schemaless integer beyond int64
	KindDate      // days since the Unix epoch
	KindTime      // milliseconds since midnight
	KindTimestamp // milliseconds since the Unix epoch
)

// String returns the kind's name for use in messages.
func (k Kind) String() string {
	return [...]string{
		"null", "boolean", "int8", "int16", "int32", "int64", "float32", "float64", "string", "bytes",
		"array", "map", "map", "struct", "decimal", "date", "time", "timestamp",
	}[k]
}

// IsInt reports whether k is one of the four integer kinds.
func (k Kind) IsInt() bool { return k >= KindInt8 && k <= KindInt64 }

// IsFloat reports whether k is KindFloat32 or KindFloat64.
func (k Kind) IsFloat() bool { return k == KindFloat32 || k == KindFloat64 }

// HasFields reports whether values of kind k are read with [Value.Fields].
func (k Kind) HasFields() bool { return k == KindStruct || k == KindMap }

// Physical returns the kind that carries a logical kind on the wire, and any
// other kind unchanged.
func (k Kind) Physical() Kind {
	switch k {
	case KindDecimal:
		return KindBytes
	case KindDate, KindTime:
		return KindInt32
	case KindTimestamp:
		return KindInt64
	default:
		return k
	}
}

// LogicalName returns the schema name that marks a logical kind on the wire,
// and "" for any other kind.
func (k Kind) LogicalName() string {
	switch k {
	case KindDecimal:
		return "org.apache.kafka.connect.data.Decimal"
	case KindDate:
		return "org.apache.kafka.connect.data.Date"
	case KindTime:
		return "org.apache.kafka.connect.data.Time"
	case KindTimestamp:
		return "org.apache.kafka.connect.data.Timestamp"
	default:
		return ""
	}
}

// Named returns the logical kind that a schema of physical kind k and the
// given name stands for, or k if there is none.
func (k Kind) Named(name string) Kind {
	for logical := KindDecimal; logical <= KindTimestamp; logical++ {
		if logical.Physical() == k && logical.LogicalName() == name {
			return logical
		}
	}
	return k
}
