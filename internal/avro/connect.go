package avro

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
)

// mapper derives a Connect schema from an Avro type.
type mapper struct {
	Options
	fit.Expansion
}

func connectSchema(t *Type, options Options) *connector.Schema {
	m := mapper{Options: options}
	if schema := m.schema(t); !m.Endless {
		return schema
	}
	return nil
}

// schema returns a new schema each time, which the caller may still change.
func (m *mapper) schema(t *Type) *connector.Schema {
	if !m.Enter(t) {
		return &connector.Schema{}
	}
	defer m.Leave(t)
	s := connector.NewSchema(t.Kind, t.Form == Null)
	if t.Kind == connector.KindDecimal {
		s = connector.DecimalSchema(t.Scale, false)
		if precision := t.node.Precision; precision != 0 && precision != defaultPrecision {
			fit.SetParameter(s, fit.Precision, strconv.Itoa(precision))
		}
	}
	switch t.Form {
	case Null:
		s.Kind = connector.KindString // Connect has no null type
	case Nullable:
		s = m.schema(t.Elem)
		s.Optional = t.null >= 0
		return s
	case Union:
		s.Name, s.Optional = unionName, t.null >= 0
		for _, f := range t.Fields {
			member := m.schema(f.Type)
			member.Optional = true
			s.Fields = append(s.Fields, connector.SchemaField{Name: f.Name, Schema: member})
		}
	case Fixed:
		fit.SetParameter(s, fixedSize, strconv.Itoa(t.Size))
	case Enum:
		_, name := fit.SplitName(t.Name)
		m.note(s, enumDoc+name, t.node.Doc)
		m.note(s, enumDefault+name, t.node.EnumDefault)
		fit.SetParameter(s, enumMarker, t.Name)
		for _, symbol := range t.Symbols {
			s.Parameters = append(s.Parameters, connector.Parameter{Name: enumMarker + "." + symbol, Value: symbol})
		}
	case Array:
		s.Elem = m.schema(t.Elem)
	case Map:
		s.Key, s.Elem = connector.NewSchema(connector.KindString, false), m.schema(t.Elem)
	case Entries:
		s.Key, s.Elem = m.schema(t.Elem.Fields[0].Type), m.schema(t.Elem.Fields[1].Type)
	case Record:
		m.note(s, recordDoc, t.node.Doc)
		for _, f := range t.Fields {
			m.note(s, fieldDoc+f.Name, f.node.Doc)
			s.Fields = append(s.Fields, connector.SchemaField{Name: f.Name, Schema: m.field(f)})
		}
	}
	m.properties(s, t)
	return s
}

func (m *mapper) field(f Field) *connector.Schema {
	s := m.schema(f.Type)
	// As in Java, the default of a nullable field counts only if the type has
	// connect.default too. Else readers would take each of its nulls for it.
	if f.Type.Form != Nullable && !f.fallback.IsNull() {
		if s.Default.IsNull() {
			m.note(s, defaultFlag, "true")
		}
		s.Default = f.fallback
	}
	m.parameters(s, f.node.Props)
	return s
}

func (m *mapper) properties(s *connector.Schema, t *Type) {
	if name := t.text("connect.name"); s.Name == "" {
		if name == "" && t.isNamed() {
			name = t.Name
		}
		if !strings.HasPrefix(name, defaultName) {
			s.Name = name
		}
	}
	if !m.NoMetadata {
		s.Doc = t.text("connect.doc")
	}
	if version, ok := t.Props["connect.version"].(int64); ok {
		s.Version = int(version)
	}
	m.parameters(s, t.Props)
	for _, name := range slices.Sorted(maps.Keys(t.Props)) {
		if strings.HasPrefix(name, "avro") {
			fit.SetParameter(s, name, fmt.Sprint(t.Props[name]))
		}
	}
	if fallback, ok := t.Props["connect.default"]; ok {
		s.Default, _ = t.Value(fallback) // one that does not fit is dropped, as in Java
	}
}

func (m *mapper) parameters(s *connector.Schema, props map[string]any) {
	if m.NoMetadata {
		return
	}
	parameters, _ := props["connect.parameters"].(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		fit.SetParameter(s, name, fmt.Sprint(parameters[name]))
	}
}

func (m *mapper) note(s *connector.Schema, name, value string) {
	if value != "" && !m.NoMetadata {
		fit.SetParameter(s, name, value)
	}
}
