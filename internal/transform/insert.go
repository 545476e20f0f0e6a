package transform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/connector"
)

type insertField struct {
	insertions []insertion
	defaults   bool
	schemas    derived
}

type insertion struct {
	connector.SchemaField
	value func(*connector.Record) connector.Value // null if the record has none
	// unavailable is the error for a record that has none, if that is an error.
	unavailable error
}

func newInsertField(s *connector.Settings) editor {
	var insertions []insertion
	declare := func(key, what string, kind connector.Kind, value func(*connector.Record) connector.Value) bool {
		name := s.String(key, "", "The field that gets "+what+". A trailing ! makes it required.")
		if name == "" {
			return false
		}
		name, required := strings.CutSuffix(name, "!")
		next := insertion{value: value}
		if required {
			next.unavailable = fmt.Errorf("the record lacks %s; remove the ! from %s", what, s.Key(key))
		} else {
			name = strings.TrimSuffix(name, "?")
		}
		next.SchemaField = connector.SchemaField{Name: name, Schema: connector.NewSchema(kind, !required)}
		insertions = append(insertions, next)
		return true
	}
	declare("topic.field", "the topic", connector.KindString, func(r *connector.Record) connector.Value {
		return connector.String(r.Topic)
	})
	declare("partition.field", "the partition", connector.KindInt32, func(r *connector.Record) connector.Value {
		return valueIf(r.Partition != connector.AnyPartition, connector.Int32(r.Partition))
	})
	if declare("offset.field", "the offset, in a sink", connector.KindInt64, func(r *connector.Record) connector.Value {
		return valueIf(r.Origin.Topic != "", connector.Int64(r.Origin.Offset))
	}) {
		insertions[len(insertions)-1].unavailable = connector.Permanent(fmt.Errorf("a source's records have no offset yet; remove %s", s.Key("offset.field")))
	}
	declare("timestamp.field", "the timestamp", connector.KindTimestamp, func(r *connector.Record) connector.Value {
		return valueIf(r.Timestamp != connector.NoTimestamp, connector.Int(connector.KindTimestamp, r.Timestamp))
	})
	var static connector.Value
	if declare("static.field", "static.value", connector.KindString, func(*connector.Record) connector.Value { return static }) && !s.Has("static.value") {
		s.Fail("static.value", "is required with static.field")
	}
	static = connector.String(s.String("static.value", "", "The text of static.field."))
	if len(insertions) == 0 {
		s.Fail("static.field", "nothing is inserted; set it, or topic.field, partition.field, offset.field or timestamp.field")
	}
	return inserting(insertions, readDefaults(s))
}

func valueIf(present bool, v connector.Value) connector.Value {
	if present {
		return v
	}
	return connector.Value{}
}

func inserting(insertions []insertion, defaults bool) *insertField {
	return &insertField{insertions, defaults, derived{derive: func(schema *connector.Schema) (*connector.Schema, error) {
		fields := slices.Clone(schema.Fields)
		for _, next := range insertions {
			fields = append(fields, next.SchemaField)
		}
		return structLike(schema, fields)
	}}}
}

func (t *insertField) edit(arena *connector.Arena, record *connector.Record, data *connector.Data) error {
	if data.IsNull() {
		return nil
	}
	schema, err := t.schemas.ofFields(data)
	if err != nil {
		return err
	}
	fields := copyFields(arena, *data, len(t.insertions), t.defaults)
	for i := range t.insertions {
		next := &t.insertions[i]
		v := next.value(record)
		switch {
		case v.IsNull() && next.unavailable != nil && (schema != nil || connector.IsPermanent(next.unavailable)):
			return next.unavailable
		case schema != nil:
			fields = add(fields, next.Name, v)
		case v.Kind() == connector.KindTimestamp:
			fields = put(fields, next.Name, connector.Int64(v.Int()))
		case !v.IsNull():
			fields = put(fields, next.Name, v)
		}
	}
	*data = withSchema(fields, schema)
	return nil
}

func put(fields []connector.Field, name string, v connector.Value) []connector.Field {
	if i := indexOf(fields, name); i >= 0 {
		fields[i].Value = v
		return fields
	}
	return add(fields, name, v)
}
