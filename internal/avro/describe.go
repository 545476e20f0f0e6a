package avro

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/jsonvalue"
	"github.com/millrace/millrace/internal/fit"
)

// Describe returns the Avro schema for values of a Connect schema, which is nil
// for schemaless ones, and the full name of its outermost type. It follows
// Confluent's converter, so that a registry finds the versions that Java made.
func Describe(s *connector.Schema, options Options) (text, name string, err error) {
	if s == nil {
		return anythingSchema(), anythingName, nil
	}
	d := describer{Options: options, defined: map[string][]definition{}}
	text = string(jsonvalue.Append(nil, d.nullable(s, "")))
	return text, cmp.Or(d.first, avroWord(s.Kind)), d.err
}

func anythingSchema() string {
	var fields []string
	add := func(name, of string) {
		fields = append(fields, `{"name":"`+name+`","type":["null",`+of+`],"default":null}`)
	}
	for _, name := range []string{"boolean", "bytes", "double", "float", "int", "long", "string"} {
		add(name, `"`+name+`"`)
	}
	add("array", `{"type":"array","items":"Anything"}`)
	add("map", `{"type":"array","items":{"type":"record","name":"MapEntry","fields":[{"name":"key","type":"Anything"},{"name":"value","type":"Anything"}]}}`)
	return `{"type":"record","name":"Anything","namespace":"` + namespace + `","fields":[` + strings.Join(fields, ",") + `]}`
}

type describer struct {
	Options
	defined map[string][]definition // by the name that they asked for
	first   string
	err     error
}

type definition struct {
	name   string
	schema *connector.Schema
}

func avroWord(kind connector.Kind) string {
	return map[connector.Kind]string{
		connector.KindBool: "boolean", connector.KindInt8: "int", connector.KindInt16: "int", connector.KindInt32: "int",
		connector.KindInt64: "long", connector.KindFloat32: "float", connector.KindFloat64: "double",
		connector.KindString: "string", connector.KindBytes: "bytes", connector.KindArray: "array", connector.KindMap: "map",
	}[kind.Physical()]
}

func (d *describer) checked(name string, err error) string {
	d.err = cmp.Or(d.err, err)
	return name
}

// nullable describes s with its null, if it is optional. Scope is the enclosing
// namespace.
func (d *describer) nullable(s *connector.Schema, scope string) connector.Value {
	null := connector.String("null")
	switch {
	case isUnion(s):
		var branches []connector.Value
		if s.Optional {
			branches = append(branches, null)
		}
		hasString := false // an enum that is written as a string shares its branch
		for _, f := range s.Fields {
			isString := f.Schema.Kind == connector.KindString && !d.isEnum(f.Schema)
			if !isString || !hasString {
				branches = append(branches, d.required(f.Schema, scope))
			}
			hasString = hasString || isString
		}
		return connector.Array(branches)
	case !s.Optional:
		return d.required(s, scope)
	case d.defaultOf(s).IsNull():
		return connector.Array([]connector.Value{null, d.required(s, scope)})
	}
	return connector.Array([]connector.Value{d.required(s, scope), null}) // a default is of the first branch
}

func (d *describer) isEnum(s *connector.Schema) bool {
	_, ok := s.Parameter(enumMarker)
	return ok && d.Enhanced && s.Kind == connector.KindString
}

func (d *describer) hasStringKeys(s *connector.Schema) bool {
	return s.Key.Kind == connector.KindString && (!s.Key.Optional || d.OptionalKeys)
}

func (d *describer) required(s *connector.Schema, scope string) connector.Value {
	var o fit.Object
	var reference connector.Value
	size, isFixed := s.Parameter(fixedSize)
	switch {
	case s.Kind == connector.KindStruct:
		if reference, scope = d.define(&o, "record", cmp.Or(s.Name, defaultName), s, scope); reference.IsNull() {
			o.SetText("doc", fit.Parameter(s, recordDoc))
			o.Set("fields", d.fields(s, s.Fields, scope))
		}
	case d.isEnum(s):
		reference = d.enum(&o, s, scope)
	case isFixed && s.Name != "" && s.Kind.Physical() == connector.KindBytes:
		reference, _ = d.define(&o, "fixed", s.Name, s, scope)
		o.Set("size", number(size))
	case s.Kind == connector.KindArray:
		o.SetText("type", "array")
		o.Set("items", d.nullable(s.Elem, scope))
	case s.Kind == connector.KindMap && d.hasStringKeys(s):
		o.SetText("type", "map")
		o.Set("values", d.nullable(s.Elem, scope))
	case s.Kind == connector.KindMap:
		o.SetText("type", "array")
		o.Set("items", d.entry(s, scope))
	default:
		o.SetText("type", avroWord(s.Kind))
	}
	if !reference.IsNull() {
		return reference
	}
	if d.properties(&o, s); len(o) == 1 {
		return o[0].Value
	}
	return connector.Map(o)
}

// define starts a named type in o and returns its namespace, or returns the name
// to use instead if it is already defined. Different types that ask for one name
// are numbered, since Avro allows it only once.
func (d *describer) define(o *fit.Object, form, wanted string, s *connector.Schema, scope string) (reference connector.Value, space string) {
	wanted = d.checked(fit.FullName(wanted, d.Scrub))
	shape := *s
	shape.Optional = false
	if fit.Parameter(s, defaultFlag) != "" {
		shape.Default, shape.Parameters = connector.Value{}, slices.DeleteFunc(slices.Clone(s.Parameters), isDefaultFlag)
	}
	rivals := d.defined[wanted]
	if at := slices.IndexFunc(rivals, func(r definition) bool { return r.schema.Equal(&shape) }); at >= 0 {
		if space, name := fit.SplitName(rivals[at].name); space == scope {
			return connector.String(name), scope
		}
		return connector.String(rivals[at].name), scope
	}
	full := wanted
	for n := max(2, len(rivals)+1); d.defined[full] != nil; n++ {
		full = wanted + strconv.Itoa(n)
	}
	d.defined[wanted] = append(rivals, definition{full, &shape})
	d.first = cmp.Or(d.first, full)
	if full != wanted {
		d.defined[full] = []definition{{full, &shape}}
	}
	space, name := fit.SplitName(full)
	o.SetText("type", form)
	o.SetText("name", name)
	if space != scope {
		o.Set("namespace", connector.String(space))
	}
	return connector.Value{}, space
}

func (d *describer) enum(o *fit.Object, s *connector.Schema, scope string) (reference connector.Value) {
	full := fit.Parameter(s, enumMarker)
	reference, _ = d.define(o, "enum", full, s, scope)
	var symbols []connector.Value
	for _, symbol := range fit.Symbols(s, enumMarker) {
		symbols = append(symbols, connector.String(symbol.Name))
	}
	_, name := fit.SplitName(full)
	o.SetText("doc", fit.Parameter(s, enumDoc+name))
	o.Set("symbols", connector.Array(symbols))
	o.SetText("default", fit.Parameter(s, enumDefault+name))
	return reference
}

// entry describes the record that holds one key and value of a map.
func (d *describer) entry(s *connector.Schema, scope string) connector.Value {
	var o fit.Object
	reference, scope := d.define(&o, "record", cmp.Or(s.Name, entryName), s, scope)
	if !reference.IsNull() {
		return reference
	}
	o.Set("fields", d.fields(s, []connector.SchemaField{{Name: "key", Schema: s.Key}, {Name: "value", Schema: s.Elem}}, scope))
	if qualified(scope, o[1].Value.Text()) != entryName {
		o.SetText("connect.internal.type", "MapEntry")
	}
	return connector.Map(o)
}

func (d *describer) fields(parent *connector.Schema, fields []connector.SchemaField, scope string) connector.Value {
	described := make([]connector.Value, len(fields))
	for i, f := range fields {
		var o fit.Object
		o.SetText("name", d.checked(fit.Identifier(f.Name, d.Scrub)))
		o.Set("type", d.nullable(f.Schema, scope))
		o.SetText("doc", fit.Parameter(parent, fieldDoc+f.Name))
		if fallback := d.defaultOf(f.Schema); !fallback.IsNull() || f.Schema.Optional {
			o.Set("default", fallback)
		}
		described[i] = connector.Map(o)
	}
	return connector.Array(described)
}

func (d *describer) properties(o *fit.Object, s *connector.Schema) {
	logical := map[connector.Kind]string{connector.KindDate: "date", connector.KindTime: "time-millis", connector.KindTimestamp: "timestamp-millis"}[s.Kind]
	if s.Kind == connector.KindDecimal {
		scale, precision := number(fit.Parameter(s, "scale")), number(cmp.Or(fit.Parameter(s, fit.Precision), strconv.Itoa(defaultPrecision)))
		o.Set("scale", scale)
		o.Set("precision", precision)
		if scale.Int() >= 0 && scale.Int() <= precision.Int() {
			logical = "decimal"
		}
	}
	if !d.NoMetadata {
		o.SetText("connect.doc", s.Doc)
		o.SetMetadata(s, isDefaultFlag)
		if fallback := d.defaultOf(s); !fallback.IsNull() && fit.Parameter(s, defaultFlag) == "" {
			o.Set("connect.default", fallback)
		}
		o.SetText("connect.name", s.Name)
		if s.Kind == connector.KindInt8 || s.Kind == connector.KindInt16 {
			o.SetText("connect.type", s.Kind.String())
		}
	}
	o.SetText("logicalType", logical)
	for _, p := range s.Parameters {
		if strings.HasPrefix(p.Name, "avro") {
			o.SetText(p.Name, p.Value)
		}
	}
}

// defaultOf returns a schema's default as Avro spells it in JSON, or null if it
// has none that Avro can spell.
func (d *describer) defaultOf(s *connector.Schema) connector.Value {
	if isUnion(s) || math.IsNaN(s.Default.Float()) || math.IsInf(s.Default.Float(), 0) {
		return connector.Value{}
	}
	return d.spell(connector.Data{Value: s.Default, Schema: s})
}

func (d *describer) spell(v connector.Data) connector.Value {
	var items []connector.Value
	var members fit.Object
	switch {
	case v.Kind() == connector.KindStruct && isUnion(v.Schema):
		chosen, _ := fit.Chosen(v)
		return d.spell(chosen)
	case v.Kind().Physical() == connector.KindBytes:
		text, _ := charmap.ISO8859_1.NewDecoder().Bytes(v.Bytes()) // every byte is a character
		return connector.Text(text)
	case v.Kind() == connector.KindArray:
		for i, item := range v.Items() {
			items = append(items, d.spell(fit.Child(v, i, item)))
		}
		return connector.Array(items)
	case !fit.IsMap(v.Value):
		return v.Value
	case v.Schema.Kind == connector.KindMap && !d.hasStringKeys(v.Schema):
		for key, value := range fit.Entries(v) {
			items = append(items, connector.Map(fit.Object{{Name: "key", Value: d.spell(key)}, {Name: "value", Value: d.spell(value)}}))
		}
		return connector.Array(items)
	}
	for key, value := range fit.Entries(v) {
		name := key.Text()
		if v.Kind() == connector.KindStruct && d.Scrub {
			name = fit.Scrub(name)
		}
		members.Set(name, d.spell(value))
	}
	return connector.Map(members)
}

func isDefaultFlag(p connector.Parameter) bool { return p.Name == defaultFlag }

func number(text string) connector.Value {
	n, _ := strconv.ParseInt(text, 10, 32)
	return connector.Int64(n)
}
