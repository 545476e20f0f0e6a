package transform

import (
	"errors"
	"fmt"

	"github.com/millrace/millrace/connector"
)

type keyToValue struct {
	copies  []keyCopy
	schemas connector.Cache[keyAndValueSchemas, *connector.Schema]
}

// keyCopy names a field of the key, or none for the whole, and one of the value.
type keyCopy struct{ from, to string }

type keyAndValueSchemas struct {
	key, value *connector.Schema
	keyKind    connector.Kind // stands in for a schema that the key lacks
}

func newKeyToValue(s *connector.Settings) connector.Transform {
	from := s.List("key.fields", "", "The fields of the key to copy; * is the whole key.", connector.Required())
	to := s.List("value.fields", "", "Their names in the value. By default they keep their own, and the whole key is _key.")
	t := &keyToValue{}
	for i, name := range from {
		next := keyCopy{name, name}
		if i < len(to) {
			next.to = to[i]
		}
		if next.from == "*" {
			next.from = ""
		}
		if next.to == "*" {
			next.to = "_key"
		}
		t.copies = append(t.copies, next)
	}
	if name, ok := repeated(t.copies, func(c keyCopy) string { return c.to }); ok {
		s.Fail("value.fields", "two fields would be copied to %q", name)
	}
	return t
}

func (t *keyToValue) Apply(arena *connector.Arena, record *connector.Record) (_ bool, err error) {
	key, value := &record.Key, &record.Value
	if err := requireFields(value); err != nil {
		return true, err
	}
	var schema *connector.Schema
	if value.Schema != nil {
		if schema, err = t.schemas.Derive(keyAndValueSchemas{key.Schema, value.Schema, key.Kind()}, t.merge); err != nil {
			return true, err
		}
	}
	fields := copyFields(arena, *value, len(t.copies), true)
	for _, next := range t.copies {
		v, err := memberOf(key, next.from)
		if err == nil && v.IsNull() && next.from != "" {
			_, err = fieldOf(key, next.from, false)
		}
		if err != nil {
			return true, fmt.Errorf("the key: %w", err)
		}
		fields = put(fields, next.to, v)
	}
	*value = withSchema(fields, schema)
	return true, nil
}

func (t *keyToValue) merge(from keyAndValueSchemas) (*connector.Schema, error) {
	key := from.key
	if key == nil {
		if from.keyKind == connector.KindNull || from.keyKind > connector.KindBytes {
			return nil, errors.New("the value has a schema, so the key needs one too, unless it is a string, a number or a boolean")
		}
		key = connector.NewSchema(from.keyKind, false)
	}
	merged := basics(from.value)
	merged.Optional = from.value.Optional
	for _, next := range t.copies {
		field := connector.SchemaField{Name: next.to, Schema: key}
		if next.from != "" {
			i := key.FieldIndex(next.from)
			if i < 0 {
				return nil, fmt.Errorf("the key: %w", noSuchField(next.from))
			}
			field.Schema = key.Fields[i].Schema
		}
		if i := merged.FieldIndex(next.to); i >= 0 {
			merged.Fields[i] = field
		} else {
			merged.Fields = append(merged.Fields, field)
		}
	}
	return merged, nil
}
