// Package avro maps Avro schemas to Connect schemas and back, as Confluent's
// converter does, and reads and writes Avro's binary encoding.
package avro

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	parser "github.com/twmb/avro"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
)

// The names that mark Connect's types within Avro's, and Avro's within Connect's.
const (
	namespace    = "io.confluent.connect.avro"
	unionName    = namespace + ".Union"
	enumMarker   = namespace + ".Enum"
	defaultName  = namespace + ".ConnectDefault"
	entryName    = namespace + ".MapEntry"
	anythingName = namespace + ".Anything"
	recordDoc    = namespace + ".record.doc"
	fieldDoc     = namespace + ".field.doc."
	enumDoc      = namespace + ".enum.doc."
	enumDefault  = namespace + ".enum.default."
	defaultFlag  = namespace + ".field.default"
	fixedSize    = "connect.fixed.size"

	defaultPrecision = 64
)

// Options are the converter's settings that bear on the mapping.
type Options struct {
	Enhanced   bool // enums stay enums, and union members go by their full names
	NoMetadata bool // docs and connect.* properties are left out
	Scrub      bool // names that Avro does not allow are rewritten
	KeepNulls  bool // a null is written as null though its schema has a default
	// OptionalKeys makes an Avro map of a map with optional string keys.
	OptionalKeys bool
}

// Form is how a type is laid out in Avro.
type Form uint8

// The forms.
const (
	Null Form = iota
	Boolean
	Int // int and long are encoded alike
	Float
	Double
	String
	Bytes
	Fixed
	Enum
	Array
	Map
	Entries // an array of key and value records, which stands for a map
	Record
	Nullable // a union of one type, with or without null
	Union    // any other union; its value is a struct with one member set
)

// Type is one node of a parsed schema. Named types are shared and may contain
// themselves.
type Type struct {
	Form     Form
	Kind     connector.Kind
	Name     string         // the full name of a named type, else Avro's word for it
	Props    map[string]any // attributes that Avro does not define
	Scale    int32          // of a decimal
	Size     int            // of a Fixed
	Symbols  []string       // of an Enum
	Elem     *Type          // an Array's item, a Map's value, an Entries' record or a Nullable's type
	Fields   []Field        // of a Record; of a Union, its branches other than null
	Branches []*Type        // of a Nullable or a Union

	node     *parser.SchemaNode
	layout   fit.Layout // the fields of a Record, or the symbols of an Enum
	null     int        // the place of null among the branches, or -1
	perMilli int64      // how many of a time's units make a millisecond
	anything bool       // it is the record that carries schemaless data
}

// Field is a field of a record, or a member of a union.
type Field struct {
	Name string
	Type *Type

	node     *parser.SchemaField
	fallback connector.Value // the default, if node has one
}

// Schema is a parsed Avro schema. It is for one goroutine at a time.
type Schema struct {
	Root *Type
	// Connect is nil if the type is recursive. Its records then read as maps.
	Connect *connector.Schema

	matcher fit.Matcher
}

// Parse reads a schema. References are the texts of the schemas whose types it
// names, each after those that it needs itself.
func Parse(text string, options Options, references ...string) (*Schema, error) {
	parsed, err := parseAll(append(slices.Clip(references), text))
	if err != nil {
		return nil, err
	}
	b := builder{options: options, named: map[string]*Type{}}
	schema := &Schema{Root: b.build(parsed.Root(), "")}
	schema.matcher = fit.Matcher{KeepNulls: options.KeepNulls, Scrub: options.Scrub}
	if b.err != nil {
		return nil, b.err
	}
	for _, link := range b.links {
		link()
	}
	schema.Connect = connectSchema(schema.Root, options)
	return schema, nil
}

type builder struct {
	options Options
	named   map[string]*Type
	links   []func() // work that needs every type to be whole
	err     error
}

var simpleTypes = map[string]struct {
	form Form
	kind connector.Kind
}{
	"null": {Null, connector.KindNull}, "boolean": {Boolean, connector.KindBool},
	"int": {Int, connector.KindInt32}, "long": {Int, connector.KindInt64},
	"float": {Float, connector.KindFloat32}, "double": {Double, connector.KindFloat64},
	"string": {String, connector.KindString}, "enum": {Enum, connector.KindString},
	"bytes": {Bytes, connector.KindBytes}, "fixed": {Fixed, connector.KindBytes},
	"array": {Array, connector.KindArray}, "map": {Map, connector.KindMap},
	"record": {Record, connector.KindStruct}, "error": {Record, connector.KindStruct},
}

func (b *builder) build(node *parser.SchemaNode, scope string) *Type {
	simple, ok := simpleTypes[node.Type]
	t := &Type{Form: simple.form, Kind: simple.kind, Name: node.Type, Props: node.Props, node: node, perMilli: 1}
	switch {
	case node.Type == "union" && node.Branches != nil:
		b.union(t, scope)
		return t
	case !ok:
		named := cmp.Or(b.named[qualified(scope, node.Type)], b.named[strings.TrimPrefix(node.Type, ".")])
		if named == nil {
			b.err = fmt.Errorf("the type %s is used before it is defined", node.Type)
		}
		return cmp.Or(named, t)
	case t.isNamed():
		t.Name = qualified(node.Namespace, node.Name)
		b.named[t.Name] = t
		scope, _ = fit.SplitName(t.Name)
	}
	t.annotate()
	switch t.Form {
	case Fixed:
		t.Size = node.Size
	case Enum:
		t.Symbols = node.Symbols
		for _, symbol := range t.Symbols {
			t.layout.Add(symbol)
		}
	case Array:
		if t.Elem = b.build(node.Items, scope); isEntry(t.Elem) {
			t.Form, t.Kind = Entries, connector.KindMap
		}
	case Map:
		t.Elem = b.build(node.Values, scope)
	case Record:
		b.record(t, scope)
	}
	return t
}

func (b *builder) record(t *Type, scope string) {
	t.Fields = make([]Field, len(t.node.Fields))
	for i := range t.Fields {
		f, node := &t.Fields[i], &t.node.Fields[i]
		*f = Field{Name: node.Name, Type: b.build(&node.Type, scope), node: node}
		t.layout.Add(f.Name)
		if node.HasDefault {
			// The parser has checked the default against the Avro type. One that
			// its Connect type cannot hold, such as 300 for an int8, is dropped.
			b.links = append(b.links, func() { f.fallback, _ = f.Type.Value(node.Default) })
		}
	}
	t.anything = t.Name == anythingName
}

func (b *builder) union(t *Type, scope string) {
	t.Form, t.Kind, t.null = Union, connector.KindStruct, -1
	short := map[string]int{}
	for i := range t.node.Branches {
		branch := b.build(&t.node.Branches[i], scope)
		t.Branches = append(t.Branches, branch)
		if branch.Form == Null {
			t.null = i
			continue
		}
		t.Fields = append(t.Fields, Field{Name: branch.Name, Type: branch})
		_, name := fit.SplitName(branch.Name)
		short[name]++
	}
	if len(t.Fields) == 1 {
		t.Form, t.Elem, t.Kind, t.Fields = Nullable, t.Fields[0].Type, t.Fields[0].Type.Kind, nil
	}
	for i, member := range t.Fields {
		if _, name := fit.SplitName(member.Name); !b.options.Enhanced && short[name] == 1 {
			t.Fields[i].Name = name
		}
	}
}

// annotate applies logicalType and the connect.* properties to the kind.
func (t *Type) annotate() {
	switch logical := t.node.LogicalType; {
	case t.Kind == connector.KindBytes && logical == "decimal":
		t.Kind, t.Scale = connector.KindDecimal, int32(t.node.Scale)
	case t.Kind == connector.KindInt32 && logical == "date":
		t.Kind = connector.KindDate
	case t.Kind == connector.KindInt32 && logical == "time-millis":
		t.Kind = connector.KindTime
	case t.Kind == connector.KindInt64 && logical == "timestamp-millis":
		t.Kind = connector.KindTimestamp
	case t.Kind == connector.KindInt64 && strings.HasSuffix(logical, "-micros"):
		t.perMilli = 1e3
	case t.Kind == connector.KindInt64 && strings.HasSuffix(logical, "-nanos"):
		t.perMilli = 1e6
	case t.Kind == connector.KindInt32 && t.text("connect.type") == "int8":
		t.Kind = connector.KindInt8
	case t.Kind == connector.KindInt32 && t.text("connect.type") == "int16":
		t.Kind = connector.KindInt16
	default:
		t.Kind = t.Kind.Named(t.text("connect.name"))
	}
	if parameters, ok := t.Props["connect.parameters"].(map[string]any); ok && t.Kind == connector.KindDecimal {
		// A scale that Avro's decimal cannot have, a negative one, is only here.
		stated := connector.Schema{Parameters: []connector.Parameter{{Name: "scale", Value: fmt.Sprint(parameters["scale"])}}}
		if scale, ok := stated.Scale(); ok && t.Scale == 0 {
			t.Scale = scale
		}
	}
}

func (t *Type) isNamed() bool { return t.Form == Record || t.Form == Enum || t.Form == Fixed }

func (t *Type) text(property string) string {
	text, _ := t.Props[property].(string)
	return text
}

// isEntry looks at the node, since the record's own fields may be unfinished.
func isEntry(t *Type) bool {
	fields := t.node.Fields
	return t.Form == Record && (t.Name == entryName || t.text("connect.internal.type") == "MapEntry") &&
		len(fields) == 2 && fields[0].Name == "key" && fields[1].Name == "value"
}

func qualified(scope, name string) string {
	if scope == "" || strings.Contains(name, ".") {
		return name
	}
	return scope + "." + name
}

// Member returns the fields of the struct that stands for a Union whose given
// branch, which is not null, holds v.
func (t *Type) Member(arena *connector.Arena, branch int, v connector.Value) []connector.Field {
	members := arena.Fields(len(t.Fields))
	for i := range members {
		members[i].Name = t.Fields[i].Name
	}
	if t.null >= 0 && t.null < branch {
		branch--
	}
	members[branch].Value = v
	return members
}
