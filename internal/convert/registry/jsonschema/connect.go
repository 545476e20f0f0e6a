package jsonschema

import (
	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
)

// The names that mark JSON Schema's types within Connect's.
const (
	namespace  = "io.confluent.connect.json"
	unionName  = namespace + ".OneOf"
	enumMarker = namespace + ".Enum"
	nullSymbol = "<NULL>"
)

// mapper derives a Connect schema from a node.
type mapper struct {
	Options
	fit.Expansion
}

func connectSchema(root *node, options Options) *connector.Schema {
	m := mapper{Options: options}
	if schema := m.schema(&property{node: root}); !m.Endless {
		return schema
	}
	return nil
}

func (m *mapper) schema(p *property) *connector.Schema {
	s := &connector.Schema{Kind: connector.KindStruct, Optional: p.nullable, Default: p.fallback}
	m.Endless = m.Endless || p.form == anything || p.form == entries && !p.elem.isEntry()
	if !m.Enter(p) {
		return s
	}
	defer m.Leave(p)
	switch p.form {
	case null:
		s.Kind = connector.KindString // Connect has no null type
	case scalar:
		s.Kind, s.Version = p.typed.Kind, p.typed.Version
		if s.Kind == connector.KindString && p.choices != nil {
			setSymbols(s, p.choices)
		}
	case array:
		s.Kind, s.Elem = connector.KindArray, m.schema(p.elem)
	case dictionary:
		s.Kind, s.Key, s.Elem = connector.KindMap, connector.NewSchema(connector.KindString, false), m.schema(p.elem)
	case entries:
		s.Kind, s.Key, s.Elem = connector.KindMap, m.schema(p.elem.properties[0]), m.schema(p.elem.properties[1])
	default:
		for _, member := range p.properties {
			field := m.schema(member)
			field.Optional = field.Optional || p.form == union || m.Optionals && !member.required
			s.Fields = append(s.Fields, connector.SchemaField{Name: member.name, Schema: field})
		}
	}
	if s.Name, s.Doc = get(p.keywords, "title").Text(), get(p.keywords, "description").Text(); p.form == union {
		s.Name = unionName
	}
	if version, ok := p.keywords.Field("connect.version"); ok {
		s.Version = int(version.Int())
	}
	for _, parameter := range get(p.keywords, "connect.parameters").Fields() {
		fit.SetParameter(s, parameter.Name, parameter.Value.Text())
	}
	return s
}

func setSymbols(s *connector.Schema, choices []connector.Value) {
	fit.SetParameter(s, enumMarker, "")
	for _, choice := range choices {
		symbol := choice.Text()
		if choice.IsNull() {
			symbol = nullSymbol
		}
		s.Parameters = append(s.Parameters, connector.Parameter{Name: enumMarker + "." + symbol, Value: symbol})
	}
}

func (n *node) isEntry() bool {
	return n.form == object && len(n.properties) == 2 && n.properties[0].name == "key" && n.properties[1].name == "value"
}
