package transform

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
	"github.com/millrace/millrace/internal/literal"
)

type cast struct {
	names    []string // none if the whole is cast
	kinds    []connector.Kind
	defaults bool
	schemas  derived
}

func newCast(s *connector.Settings) editor {
	const types = "int8, int16, int32, int64, float32, float64, boolean or string"
	spec := s.List("spec", "", "A list of field:type, or one type for the whole. A type is "+types+".", connector.Required())
	t := &cast{defaults: readDefaults(s)}
	t.schemas.derive = t.derive
	kinds := map[string]connector.Kind{}
	for _, entry := range spec {
		name, typeName, named := strings.Cut(entry, ":")
		if name = strings.TrimSpace(name); !named {
			typeName = entry
		}
		kind := connector.KindString
		for kind > connector.KindNull && !strings.EqualFold(kind.String(), strings.TrimSpace(typeName)) {
			kind--
		}
		switch {
		case kind == connector.KindNull:
			s.Fail("spec", "%q names no type; use %s", entry, types)
		case !named && len(spec) > 1:
			s.Fail("spec", "%q casts the whole, so it must be the only entry", entry)
		case !named:
			t.kinds = append(t.kinds, kind)
		case kinds[name] == connector.KindNull:
			t.names = append(t.names, name)
		}
		kinds[name] = kind
	}
	t.names = inHashOrder(t.names, java.DefaultCapacity)
	for _, name := range t.names {
		t.kinds = append(t.kinds, kinds[name])
	}
	return t
}

func (t *cast) derive(schema *connector.Schema) (*connector.Schema, error) {
	if t.names == nil {
		whole, err := castSchema(schema, t.kinds[0])
		if err == nil && schema.Kind.LogicalName() == "" {
			whole.Name, whole.Version, whole.Doc, whole.Parameters = schema.Name, schema.Version, schema.Doc, schema.Parameters
		}
		return whole, err
	}
	result := basics(schema)
	result.Optional = schema.Optional
	for which, name := range t.names {
		if i := schema.FieldIndex(name); i >= 0 {
			var err error
			if result.Fields[i].Schema, err = castSchema(schema.Fields[i].Schema, t.kinds[which]); err != nil {
				return nil, inField(name, err)
			}
		}
	}
	return result, nil
}

func castSchema(schema *connector.Schema, kind connector.Kind) (result *connector.Schema, err error) {
	result = connector.NewSchema(kind, schema.Optional)
	if !schema.Default.IsNull() {
		if result.Default, err = castValue(&connector.Arena{}, schema.Default, kind); err != nil {
			return nil, fmt.Errorf("its default: %w", err)
		}
	}
	return result, nil
}

func (t *cast) edit(arena *connector.Arena, _ *connector.Record, data *connector.Data) (err error) {
	if data.IsNull() {
		return nil
	}
	if t.names == nil {
		if data.Value, err = castValue(arena, data.Value, t.kinds[0]); err == nil {
			data.Schema, err = t.schemas.of(data.Schema)
		}
		return err
	}
	schema, err := t.schemas.ofFields(data)
	if err != nil {
		return err
	}
	return rewrite(arena, data, schema, t.names, t.defaults, func(which int, v connector.Value) (connector.Value, error) {
		return castValue(arena, v, t.kinds[which])
	})
}

// castValue converts to a boolean, a number or a string. A fraction is cut off,
// but a number that does not fit is an error.
func castValue(arena *connector.Arena, v connector.Value, to connector.Kind) (connector.Value, error) {
	switch from := v.Kind(); {
	case from == to:
		return v, nil
	case from >= connector.KindArray && from <= connector.KindStruct, from == connector.KindBytes && to != connector.KindString:
		return v, fmt.Errorf("type %s cannot be cast to %s", from, to)
	case to == connector.KindString:
		return connector.Text(arena.Keep(literal.Append(arena.Buffer(), connector.Data{Value: v}))), nil
	case from == connector.KindString:
		return parseAs(v.Text(), to)
	case from == connector.KindDecimal:
		return castDecimal(v, to)
	case from.IsFloat():
		return castFloat(v.Float(), to)
	case v.Bool():
		return castInt(1, to)
	default:
		return castInt(v.Int(), to)
	}
}

func outOfRange(kind connector.Kind) error {
	return fmt.Errorf("the number is out of the range of type %s", kind)
}

func castInt(n int64, to connector.Kind) (connector.Value, error) {
	switch {
	case to == connector.KindBool:
		return connector.Bool(n != 0), nil
	case to == connector.KindFloat32:
		return connector.Float32(float32(n)), nil
	case to == connector.KindFloat64:
		return connector.Float64(float64(n)), nil
	case !java.Fits(to, n):
		return connector.Value{}, outOfRange(to)
	default:
		return connector.Int(to, n), nil
	}
}

func castFloat(f float64, to connector.Kind) (connector.Value, error) {
	switch {
	case to.IsFloat() && math.IsInf(java.Float(to, f).Float(), 0) == math.IsInf(f, 0):
		return java.Float(to, f), nil
	case to == connector.KindBool && !math.IsNaN(f):
		return connector.Bool(f != 0), nil
	case to.IsInt() && f >= -(1<<63) && f < 1<<63:
		return castInt(int64(f), to)
	default:
		return connector.Value{}, outOfRange(to)
	}
}

func castDecimal(v connector.Value, to connector.Kind) (connector.Value, error) {
	if to == connector.KindBool {
		return connector.Bool(v.Unscaled().Sign() != 0), nil
	}
	if to.IsFloat() {
		return parseAs(string(java.AppendDecimal(nil, v)), to)
	}
	whole, _ := java.Rescale(v, 0)
	if n := whole.Unscaled(); n.IsInt64() {
		return castInt(n.Int64(), to)
	}
	return v, outOfRange(to)
}

func parseAs(text string, to connector.Kind) (connector.Value, error) {
	switch {
	case to == connector.KindBool:
		if truth := strings.EqualFold(text, "true"); truth || strings.EqualFold(text, "false") {
			return connector.Bool(truth), nil
		}
	case to.IsFloat():
		if f, err := strconv.ParseFloat(strings.TrimSpace(text), java.FloatBits(to)); err == nil {
			return java.Float(to, f), nil
		}
	default:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return castInt(n, to)
		}
	}
	return connector.Value{}, fmt.Errorf("the text does not spell a value of type %s", to)
}
