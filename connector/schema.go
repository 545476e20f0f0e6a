package connector

import (
	"slices"
	"strconv"
)

// Schema is a Kafka Connect schema.
//
// A schema never changes once a record carries it, and holds no memory of a
// batch. Whoever makes schemas hands out the same pointer for the same schema
// while it can, so that later stages may cache their work by pointer.
type Schema struct {
	Kind       Kind
	Optional   bool
	Name       string // Kind.LogicalName() for a logical kind
	Version    int    // 0 if it has none
	Doc        string
	Parameters []Parameter
	Default    Value // null if it has none

	Fields []SchemaField // of a struct
	Key    *Schema       // of a map's keys
	Elem   *Schema       // of an array's items or a map's values

	// PrintsAsJSON makes StringConverter write the value as JSON, as it does for
	// the Java connectors whose structs have a toString of their own.
	PrintsAsJSON bool
}

// SchemaField is a member of a struct's schema.
type SchemaField struct {
	Name   string
	Schema *Schema
}

// Parameter is a named property of a schema. Their order shows on the wire.
type Parameter struct{ Name, Value string }

// NewSchema returns a schema of the given kind, with the name and version that
// Kafka Connect gives to a logical kind.
func NewSchema(kind Kind, optional bool) *Schema {
	schema := &Schema{Kind: kind, Optional: optional, Name: kind.LogicalName()}
	if schema.Name != "" {
		schema.Version = 1
	}
	return schema
}

// DecimalSchema returns the schema of decimals with the given scale.
func DecimalSchema(scale int32, optional bool) *Schema {
	schema := NewSchema(KindDecimal, optional)
	schema.Parameters = []Parameter{{"scale", strconv.Itoa(int(scale))}}
	return schema
}

// FieldIndex returns the place of a struct's member, or -1.
func (s *Schema) FieldIndex(name string) int {
	return slices.IndexFunc(s.Fields, func(f SchemaField) bool { return f.Name == name })
}

// Parameter returns the named property, and whether the schema has it.
func (s *Schema) Parameter(name string) (string, bool) {
	for _, p := range s.Parameters {
		if p.Name == name {
			return p.Value, true
		}
	}
	return "", false
}

// Scale returns a decimal schema's scale, and whether it states a valid one.
func (s *Schema) Scale() (int32, bool) {
	text, _ := s.Parameter("scale")
	scale, err := strconv.ParseInt(text, 10, 32)
	return int32(scale), err == nil
}

// Equal reports whether two schemas, either of which may be nil, are the same.
func (s *Schema) Equal(other *Schema) bool {
	if s == other || s == nil || other == nil {
		return s == other
	}
	return s.Kind == other.Kind && s.Optional == other.Optional && s.Name == other.Name &&
		s.PrintsAsJSON == other.PrintsAsJSON && s.Version == other.Version && s.Doc == other.Doc && slices.Equal(s.Parameters, other.Parameters) &&
		s.Default.Equal(other.Default) && s.Key.Equal(other.Key) && s.Elem.Equal(other.Elem) &&
		slices.EqualFunc(s.Fields, other.Fields, func(a, b SchemaField) bool {
			return a.Name == b.Name && a.Schema.Equal(b.Schema)
		})
}
