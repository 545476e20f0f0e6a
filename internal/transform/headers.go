package transform

import (
	"slices"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/literal"
)

// growHeaders gives the record its own headers, with room to append more.
func growHeaders(arena *connector.Arena, record *connector.Record, room int) {
	record.Headers = append(arena.Headers(len(record.Headers) + room)[:0], record.Headers...)
}

func headerIndex(record *connector.Record, name string) int {
	for i := range record.Headers {
		if record.Headers[i].Name == name {
			return i
		}
	}
	return -1
}

type insertHeader struct{ header connector.Header }

func newInsertHeader(s *connector.Settings) connector.Transform {
	name := s.String("header", "", "The header's name.", connector.Required())
	text := requireText(s, "value.literal", "The header's value. Its type is guessed, as SimpleHeaderConverter does.")
	var parser literal.Parser
	return &insertHeader{connector.Header{Name: name, Data: parser.Parse(&connector.Arena{}, []byte(text))}}
}

func (t *insertHeader) Apply(arena *connector.Arena, record *connector.Record) (bool, error) {
	growHeaders(arena, record, 1)
	record.Headers = append(record.Headers, t.header)
	return true, nil
}

type dropHeaders struct{ names []string }

func newDropHeaders(s *connector.Settings) connector.Transform {
	return &dropHeaders{readNames(s, "headers", "The names of the headers to remove.")}
}

func (t *dropHeaders) Apply(arena *connector.Arena, record *connector.Record) (bool, error) {
	kept := arena.Headers(len(record.Headers))[:0]
	for i := range record.Headers {
		if !slices.Contains(t.names, record.Headers[i].Name) {
			kept = append(kept, record.Headers[i])
		}
	}
	record.Headers = kept
	return true, nil
}

type headerFrom struct {
	fields, headers []string
	defaults        bool
	remove          *replaceField // nil if the fields are copied
}

func newHeaderFrom(s *connector.Settings) editor {
	t := &headerFrom{
		fields:  s.List("fields", "", "The fields to move or copy.", connector.Required()),
		headers: s.List("headers", "", "The name of each field's header, in the same order.", connector.Required()),
	}
	if len(t.fields) != len(t.headers) {
		s.Fail("headers", "must have as many entries as %s", s.Key("fields"))
	}
	operation := s.OneOf("operation", "", "Whether the fields are removed or stay.", []string{"move", "copy"}, connector.Required())
	if t.defaults = readDefaults(s); operation == "move" {
		t.remove = dropping(t.fields, t.defaults)
	}
	return t
}

func (t *headerFrom) edit(arena *connector.Arena, record *connector.Record, data *connector.Data) error {
	if err := requireFields(data); err != nil {
		return err
	}
	growHeaders(arena, record, len(t.fields))
	for i, name := range t.fields {
		field, err := fieldOf(data, name, t.defaults)
		if err != nil {
			return err
		}
		record.Headers = append(record.Headers, connector.Header{Name: t.headers[i], Data: field})
	}
	if t.remove == nil {
		return nil
	}
	return t.remove.edit(arena, record, data)
}
