package avro

import (
	"fmt"
	"maps"
	"slices"

	"golang.org/x/text/encoding/charmap"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
)

// Value reads a value that a schema spells out in JSON, such as a default, from
// the Go types that [Type.Props] holds. It returns null with an error.
func (t *Type) Value(literal any) (connector.Value, error) {
	v, err := t.literal(literal)
	if err != nil {
		return connector.Value{}, err
	}
	return v, nil
}

func (t *Type) literal(literal any) (connector.Value, error) {
	v := scalarOf(literal)
	list, isList := literal.([]any)
	object, isObject := literal.(map[string]any)
	switch {
	case t.Form == Nullable || t.Form == Union:
		return t.branchLiteral(literal)
	case t.Form == Null && literal == nil:
		return v, nil
	case t.Form == Int && !v.IsNull():
		n, err := fit.Int(v, t.Kind)
		return connector.Int(t.Kind, n), err
	case (t.Form == Float || t.Form == Double) && !v.IsNull():
		return fit.Float(v, t.Kind)
	case t.Form == Enum && slices.Contains(t.Symbols, v.Text()),
		(t.Form == String || t.Form == Boolean) && v.Kind() == t.Kind:
		return v, nil
	case (t.Form == Bytes || t.Form == Fixed) && (v.Kind() == connector.KindBytes || v.Kind() == connector.KindString):
		return t.bytesLiteral(v)
	case t.Form == Array && isList:
		items, err := literals(list, func(int) *Type { return t.Elem })
		return connector.Array(items), err
	case t.Form == Entries && isList:
		return t.entriesLiteral(list)
	case (t.Form == Map || t.Form == Record) && isObject:
		return t.objectLiteral(object)
	}
	return v, fmt.Errorf("%.60s is not a value of the type %s", fmt.Sprint(literal), t.Name)
}

func scalarOf(literal any) connector.Value {
	switch x := literal.(type) {
	case bool:
		return connector.Bool(x)
	case int32:
		return connector.Int32(x)
	case int64:
		return connector.Int64(x)
	case float32:
		return connector.Float32(x)
	case float64:
		return connector.Float64(x)
	case string:
		return connector.String(x)
	case []byte:
		return connector.Bytes(x)
	}
	return connector.Value{}
}

func literals(list []any, typeAt func(int) *Type) ([]connector.Value, error) {
	values := make([]connector.Value, len(list))
	for i, literal := range list {
		var err error
		if values[i], err = typeAt(i).literal(literal); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (t *Type) branchLiteral(literal any) (connector.Value, error) {
	for i, branch := range t.Branches {
		v, err := branch.literal(literal)
		switch {
		case err != nil:
			continue
		case t.Form == Union && branch.Form != Null:
			return connector.Struct(t.Member(&connector.Arena{}, i, v)), nil
		}
		return v, nil
	}
	return connector.Value{}, fmt.Errorf("%.60s fits no branch of the union", fmt.Sprint(literal))
}

// bytesLiteral reads bytes, which JSON spells with one character for each.
func (t *Type) bytesLiteral(v connector.Value) (connector.Value, error) {
	raw := v.Bytes()
	if v.Kind() == connector.KindString {
		var err error
		if raw, err = charmap.ISO8859_1.NewEncoder().Bytes(raw); err != nil {
			return v, fmt.Errorf("bytes are written with the characters \\u0000 to \\u00ff: %w", err)
		}
	}
	if t.Form == Fixed && t.Kind != connector.KindDecimal && len(raw) != t.Size {
		return v, fmt.Errorf("%s has %d bytes, not %d", t.Name, t.Size, len(raw))
	}
	return t.Binary(raw), nil
}

// Binary returns the value of a Bytes or Fixed type that has the given bytes.
func (t *Type) Binary(raw []byte) connector.Value {
	if t.Kind == connector.KindDecimal {
		return connector.Decimal(raw, t.Scale)
	}
	return connector.Bytes(raw)
}

func (t *Type) entriesLiteral(list []any) (connector.Value, error) {
	var flat []any
	for _, entry := range list {
		record, _ := entry.(map[string]any)
		flat = append(flat, record["key"], record["value"])
	}
	values, err := literals(flat, func(i int) *Type { return t.Elem.Fields[i%2].Type })
	return fit.Pairs(&connector.Arena{}, values), err
}

func (t *Type) objectLiteral(object map[string]any) (connector.Value, error) {
	members := t.Fields
	if t.Form == Map {
		for _, name := range slices.Sorted(maps.Keys(object)) {
			members = append(members, Field{Name: name, Type: t.Elem})
		}
	}
	fields := make([]connector.Field, len(members))
	for i, f := range members {
		fields[i] = connector.Field{Name: f.Name, Value: f.fallback}
		if literal, ok := object[f.Name]; ok || !f.node.HasDefault {
			var err error
			if fields[i].Value, err = f.Type.literal(literal); err != nil {
				return connector.Value{}, fit.In(f.Name, err)
			}
		}
	}
	return fit.Record(fields, t.Form == Map), nil
}
