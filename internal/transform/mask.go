package transform

import (
	"fmt"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

type maskField struct {
	names          []string
	replacement    string
	replacementKey string
	defaults       bool
	masks          connector.Cache[maskType, connector.Value]
}

type maskType struct {
	kind  connector.Kind
	scale int32
}

func newMaskField(s *connector.Settings) editor {
	return &maskField{
		names:          inHashOrder(readNames(s, "fields", "The fields to mask."), java.DefaultCapacity),
		replacement:    s.String("replacement", "", "What strings and numbers become, in place of their type's zero."),
		replacementKey: s.Key("replacement"),
		defaults:       readDefaults(s),
	}
}

func (t *maskField) edit(arena *connector.Arena, _ *connector.Record, data *connector.Data) error {
	if err := requireFields(data); err != nil {
		return err
	}
	return rewrite(arena, data, data.Schema, t.names, t.defaults, func(_ int, v connector.Value) (connector.Value, error) {
		switch {
		case v.Kind() == connector.KindString:
			return connector.String(t.replacement), nil
		case t.replacement == "":
			return zeroLike(v)
		default:
			return t.masks.Derive(maskType{v.Kind(), v.Scale()}, t.replacementFor)
		}
	})
}

func zeroLike(v connector.Value) (connector.Value, error) {
	switch kind := v.Kind(); kind {
	case connector.KindArray:
		return connector.Array(nil), nil
	case connector.KindMap:
		return connector.Map(nil), nil
	case connector.KindPairs:
		return connector.Pairs(nil), nil
	case connector.KindDecimal:
		return connector.Decimal(connector.String("\x00").Bytes(), v.Scale()), nil
	case connector.KindBytes, connector.KindStruct:
		return v, fmt.Errorf("type %s cannot be masked; drop the field with ReplaceField", kind)
	default:
		return castInt(0, kind)
	}
}

func (t *maskField) replacementFor(wanted maskType) (connector.Value, error) {
	number, err := java.ParseDecimal(t.replacement)
	switch {
	case err == nil && wanted.kind == connector.KindDecimal:
		number, _ = java.Rescale(number, wanted.scale)
		return number, nil
	case err == nil && (wanted.kind.IsInt() || wanted.kind.IsFloat()):
		return castDecimal(number, wanted.kind)
	default:
		return number, fmt.Errorf("%s is no value of type %s; mask this field in a transform with no replacement", t.replacementKey, wanted.kind)
	}
}
