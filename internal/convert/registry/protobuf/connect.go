package protobuf

import (
	"strconv"
	"strings"
	"unicode"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
)

// The names that mark Protobuf's types within Connect's.
const (
	namespace     = "io.confluent.connect.protobuf"
	unionPrefix   = namespace + ".Union."
	enumMarker    = namespace + ".Enum"
	tagMarker     = namespace + ".Tag"
	typeMarker    = namespace + ".Type"
	wrapperMarker = namespace + ".Wrapper"
)

// mapper derives a Connect schema from a message.
type mapper struct {
	Options
	fit.Expansion
}

func connectSchema(r *root, options Options) *connector.Schema {
	if r.unwrap {
		return r.fields[0].scalarSchema()
	}
	m := mapper{Options: options}
	if schema := m.message(r.message); !m.Endless {
		return schema
	}
	return nil
}

func (m *mapper) name(d protoreflect.Descriptor) string {
	if m.FullNames {
		return string(d.FullName())
	}
	return string(d.Name())
}

func (m *mapper) message(plan *message) *connector.Schema {
	s := &connector.Schema{Kind: connector.KindStruct, Name: m.name(plan.descriptor)}
	for _, slot := range plan.slots {
		member := connector.SchemaField{Name: slot.name}
		if slot.field != nil {
			member.Schema = m.field(slot.field)
		} else {
			member.Schema = &connector.Schema{Kind: connector.KindStruct, Name: unionPrefix + m.name(slot.oneof), Optional: true}
			for _, f := range slot.members {
				member.Schema.Fields = append(member.Schema.Fields, connector.SchemaField{Name: f.name, Schema: m.field(f)})
			}
		}
		s.Fields = append(s.Fields, member)
	}
	return s
}

func (m *mapper) field(f *field) *connector.Schema {
	if !m.Enter(f) {
		return &connector.Schema{}
	}
	defer m.Leave(f)
	s := m.value(f)
	s.Optional = f.message != nil || f.symbols != nil || f.repeated || f.absent.IsNull() || !m.Optionals && !m.Wrappers
	if f.repeated && !f.isMap {
		s = &connector.Schema{Kind: connector.KindArray, Optional: true, Elem: s}
	}
	if f.wrapped && f.inOneof {
		fit.SetParameter(s, wrapperMarker, "true")
	}
	fit.SetParameter(s, tagMarker, strconv.Itoa(int(f.number)))
	return s
}

func (m *mapper) value(f *field) *connector.Schema {
	s := connector.NewSchema(f.kind, false)
	switch {
	case f.kind == connector.KindDecimal:
		// With no stated scale each value has its own, which no schema can say.
		m.Endless = m.Endless || !f.scaled
		s = connector.DecimalSchema(f.scale, false)
		if precision := parameters(f.descriptor)["precision"]; precision != "" {
			fit.SetParameter(s, fit.Precision, precision)
		}
	case f.wrapped:
		s = f.message.fields[0].scalarSchema()
	case f.isMap:
		s.Kind, s.Name = connector.KindMap, snakeCase(strings.TrimSuffix(string(f.message.descriptor.Name()), "Entry"))
		s.Key, s.Elem = m.field(f.message.fields[0]), m.field(f.message.fields[1])
	case f.kind == connector.KindStruct:
		return m.message(f.message)
	case f.symbols != nil:
		enum := f.descriptor.Enum()
		s.Name = m.name(enum)
		fit.SetParameter(s, enumMarker, string(enum.Name()))
		for i := range enum.Values().Len() {
			value := enum.Values().Get(i)
			s.Parameters = append(s.Parameters, connector.Parameter{Name: enumMarker + "." + string(value.Name()), Value: strconv.Itoa(int(value.Number()))})
		}
	case f.kind.IsInt() && f.encoding.String() != scalarNames[f.kind]:
		fit.SetParameter(s, typeMarker, f.encoding.String())
	}
	return s
}

// scalarSchema returns the schema of the value in a wrapper.
func (f *field) scalarSchema() *connector.Schema {
	if f.kind == connector.KindDecimal {
		return connector.DecimalSchema(0, false)
	}
	return connector.NewSchema(f.kind, false)
}

func snakeCase(camel string) string {
	var snake strings.Builder
	for i, r := range camel {
		if i > 0 && unicode.IsUpper(r) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
	}
	return snake.String()
}
