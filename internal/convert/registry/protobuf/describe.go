package protobuf

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
)

var scalarNames = map[connector.Kind]string{
	connector.KindBool: "bool", connector.KindInt8: "int32", connector.KindInt16: "int32", connector.KindInt32: "int32",
	connector.KindInt64: "int64", connector.KindFloat32: "float", connector.KindFloat64: "double",
	connector.KindString: "string", connector.KindBytes: "bytes",
}

// Describe returns the .proto file for values of a Connect schema, and the full
// name of their message.
func Describe(s *connector.Schema, options Options) (text, name string, err error) {
	const syntax = "syntax = \"proto3\";\n"
	var file strings.Builder
	if scalar, ok := scalarNames[s.Kind.Physical()]; ok && s.Kind != connector.KindDecimal {
		file.WriteString(syntax + "package google.protobuf;\n")
		for _, w := range wrappers {
			fmt.Fprintf(&file, "\nmessage %s {\n  %s value = 1;\n}\n", w.name, w.scalar)
		}
		return file.String(), wrapperOf(scalar), nil
	}
	if s.Kind != connector.KindStruct {
		return "", "", fmt.Errorf("a Protobuf record cannot be a bare %s; put it in a struct with the HoistField transform", s.Kind)
	}
	d := describer{Options: options, imports: map[string]bool{}}
	name = d.checked(fit.FullName(d.nameOf(s), d.Scrub))
	pkg, short := fit.SplitName(name)
	body := d.message(short, s.Fields, "")
	file.WriteString(syntax)
	if pkg != "" {
		fmt.Fprintf(&file, "package %s;\n", pkg)
	}
	for _, path := range slices.Sorted(maps.Keys(d.imports)) {
		fmt.Fprintf(&file, "import %q;\n", path)
	}
	return file.String() + "\n" + body, name, d.err
}

type describer struct {
	Options
	imports map[string]bool
	unnamed int
	err     error
}

// scope is a message that is being written. Its fields and nested types share
// one set of names.
type scope struct {
	indent  string
	taken   map[string]*connector.Schema // nil for a field's name
	tags    map[string]bool
	lastTag int
	nested  strings.Builder
}

func (d *describer) checked(name string, err error) string {
	d.err = cmp.Or(d.err, err)
	return name
}

func (d *describer) identifier(name string) string {
	return d.checked(fit.Identifier(name, d.Scrub))
}

func (d *describer) nameOf(s *connector.Schema) string {
	if s.Name != "" {
		return s.Name
	}
	d.unnamed++
	return "ConnectDefault" + strconv.Itoa(d.unnamed)
}

func (d *describer) shortName(s *connector.Schema) string {
	_, name := fit.SplitName(d.nameOf(s))
	return d.identifier(name)
}

func isUnion(s *connector.Schema) bool {
	return s.Kind == connector.KindStruct && strings.HasPrefix(s.Name, unionPrefix)
}

func (d *describer) message(name string, fields []connector.SchemaField, indent string) string {
	in := &scope{indent: indent + "  ", taken: map[string]*connector.Schema{}, tags: map[string]bool{}}
	for _, f := range fields {
		members := []connector.SchemaField{f}
		if isUnion(f.Schema) {
			members = f.Schema.Fields
		}
		for _, member := range members {
			in.taken[d.identifier(member.Name)], in.tags[fit.Parameter(member.Schema, tagMarker)] = nil, true
		}
	}
	var plain, oneofs strings.Builder
	for _, f := range fields {
		if !isUnion(f.Schema) {
			plain.WriteString(d.field(in, f, false))
			continue
		}
		fmt.Fprintf(&oneofs, "%soneof %s {\n", in.indent, d.shortName(f.Schema))
		for _, member := range f.Schema.Fields {
			oneofs.WriteString("  " + d.field(in, member, true))
		}
		oneofs.WriteString(in.indent + "}\n")
	}
	return fmt.Sprintf("%smessage %s {\n%s%s%s%[1]s}\n", indent, name, &plain, &oneofs, &in.nested)
}

func (d *describer) field(in *scope, f connector.SchemaField, inOneof bool) string {
	s, label := f.Schema, ""
	switch {
	case s.Kind == connector.KindArray:
		if s, label = s.Elem, "repeated "; s.Kind == connector.KindArray || s.Kind == connector.KindMap {
			d.checked("", fit.In(f.Name, errors.New("Protobuf has no arrays of arrays or of maps")))
			return ""
		}
	case s.Kind == connector.KindMap:
		label = "repeated "
	case s.Optional && d.Optionals && !inOneof:
		label = "optional "
	}
	tag := fit.Parameter(f.Schema, tagMarker)
	if tag == "" {
		in.lastTag++
		for in.tags[strconv.Itoa(in.lastTag)] {
			in.lastTag++
		}
		tag = strconv.Itoa(in.lastTag)
	}
	return fmt.Sprintf("%s%s%s %s = %d%s;\n", in.indent, label, d.typeName(in, s, inOneof), d.identifier(f.Name), d.number(tag), d.meta(s))
}

// number keeps a parameter that should be a number from being anything else in
// the file's text.
func (d *describer) number(text string) int {
	n, err := strconv.Atoi(text)
	d.err = cmp.Or(d.err, err)
	return n
}

func (d *describer) typeName(in *scope, s *connector.Schema, inOneof bool) string {
	if logical, ok := logicalTypes[s.Kind]; ok {
		d.imports[logical.file] = true
		return logical.name
	}
	switch {
	case s.Kind == connector.KindStruct:
		return in.define(d.shortName(s), s, func(name string) string { return d.message(name, s.Fields, in.indent) })
	case s.Kind == connector.KindMap:
		entry := []connector.SchemaField{{Name: "key", Schema: s.Key}, {Name: "value", Schema: s.Elem}}
		return in.define(camelCase(d.shortName(s))+"Entry", s, func(name string) string { return d.message(name, entry, in.indent) })
	case fit.Parameter(s, enumMarker) != "":
		return in.define(d.identifier(fit.Parameter(s, enumMarker)), s, func(name string) string { return d.enum(name, s, in.indent) })
	}
	scalar := d.identifier(cmp.Or(fit.Parameter(s, typeMarker), scalarNames[s.Kind]))
	if d.Wrappers && s.Optional && (!inOneof || fit.Parameter(s, wrapperMarker) != "") {
		d.imports[wrappersFile] = true
		return wrapperOf(scalar)
	}
	return scalar
}

// define adds a nested type unless it is there already, and returns its name,
// which differs from the wanted one if a field or another type has that.
func (in *scope) define(name string, s *connector.Schema, write func(name string) string) string {
	shape := &connector.Schema{Kind: s.Kind, Name: s.Name, Fields: s.Fields, Key: s.Key, Elem: s.Elem, Parameters: fit.Symbols(s, enumMarker)}
	for {
		other, taken := in.taken[name]
		switch {
		case !taken:
			in.taken[name] = shape
			in.nested.WriteString(write(name))
			return name
		case shape.Equal(other):
			return name
		case s.Kind == connector.KindMap:
			name += "Entry"
		default:
			name += "Message"
		}
	}
}

func (d *describer) enum(name string, s *connector.Schema, indent string) string {
	var body strings.Builder
	seen := map[string]bool{}
	option := ""
	for _, symbol := range fit.Symbols(s, enumMarker) {
		if seen[symbol.Value] {
			option = indent + "  option allow_alias = true;\n"
		}
		seen[symbol.Value] = true
		fmt.Fprintf(&body, "%s  %s = %d;\n", indent, d.checked(fit.Identifier(symbol.Name, false)), d.number(symbol.Value))
	}
	return fmt.Sprintf("%senum %s {\n%s%s%[1]s}\n", indent, name, option, &body)
}

// meta returns the option that carries what Protobuf's own types cannot say.
func (d *describer) meta(s *connector.Schema) string {
	var params []string
	add := func(key, value string) { params = append(params, fmt.Sprintf("{key: %q, value: %q}", key, value)) }
	switch s.Kind {
	case connector.KindInt8, connector.KindInt16:
		add("connect.type", s.Kind.String())
	case connector.KindDecimal:
		if precision := fit.Parameter(s, fit.Precision); precision != "" {
			add("precision", precision)
		}
		add("scale", fit.Parameter(s, "scale"))
	default:
		return ""
	}
	d.imports[metaFile] = true
	return " [(confluent.field_meta) = {params: [" + strings.Join(params, ", ") + "]}]"
}

// camelCase leaves a name with no underscore as it is, as Java does.
func camelCase(snake string) string {
	if !strings.Contains(snake, "_") {
		return snake
	}
	var camel strings.Builder
	for word := range strings.SplitSeq(snake, "_") {
		if word != "" {
			camel.WriteString(strings.ToUpper(word[:1]) + strings.ToLower(word[1:]))
		}
	}
	return camel.String()
}
