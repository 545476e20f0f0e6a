package transform

import (
	"cmp"
	"errors"
	"math"
	"strconv"

	"github.com/millrace/millrace/connector"
)

type setSchemaMetadata struct {
	defaults bool
	schemas  derived
}

func newSetSchemaMetadata(s *connector.Settings) editor {
	name := s.String("schema.name", "", "The schema's new name.")
	version := connector.Parse(s, "schema.version", "", "The schema's new version.", func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 || n > math.MaxInt32 {
			return 0, errors.New("use a whole number from 1")
		}
		return n, nil
	}, connector.As(connector.TypeInt))
	if name == "" && !s.Has("schema.version") {
		s.Fail("schema.name", "set it, schema.version or both")
	}
	return &setSchemaMetadata{readDefaults(s), derived{derive: func(schema *connector.Schema) (*connector.Schema, error) {
		renamed := *schema
		renamed.Name, renamed.Version = cmp.Or(name, schema.Name), cmp.Or(version, schema.Version)
		if schema.Kind.Physical().Named(renamed.Name) != schema.Kind {
			return nil, errors.New("the name of a logical type cannot be given or taken away; use TimestampConverter or Cast")
		}
		return &renamed, nil
	}}}
}

func (t *setSchemaMetadata) edit(arena *connector.Arena, _ *connector.Record, data *connector.Data) (err error) {
	if data.Schema == nil && !data.IsNull() {
		return errors.New("it needs a schema, but found none; use a converter that carries schemas")
	}
	if t.defaults && data.Kind() == connector.KindStruct {
		data.Value = connector.Struct(copyFields(arena, *data, 0, true))
	}
	data.Schema, err = t.schemas.of(data.Schema)
	return err
}
