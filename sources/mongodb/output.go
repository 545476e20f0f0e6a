package mongodb

import (
	"fmt"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
)

// The output formats.
const (
	formatJSON   = "json"
	formatBSON   = "bson"
	formatSchema = "schema"
)

type outputConfig struct {
	key, value side
	formatter  mongodb.Format

	documentOnly, tombstones, documentKey bool
}

// side says how a record's key or value is written.
type side struct {
	format string
	schema *connector.Schema // nil if it is inferred
}

func readOutput(s *connector.Settings) outputConfig {
	formats := []string{formatJSON, formatBSON, formatSchema}
	o := outputConfig{
		key: side{
			s.OneOf("output.format.key", formatJSON, "The key is a string of JSON, bytes of BSON, or a struct.", formats),
			connector.Parse(s, "output.schema.key", defaultKeySchema, "The Avro schema of a key that is a struct. It is cut from the whole event.", parseSchema),
		},
		value: side{
			s.OneOf("output.format.value", formatJSON, "The value is a string of JSON, bytes of BSON, or a struct.", formats),
			connector.Parse(s, "output.schema.value", defaultValueSchema, "The Avro schema of a value that is a struct.", parseSchema),
		},
		documentOnly: s.Bool("publish.full.document.only", false, "Publish the document in place of its event, and skip events that have none."),
		tombstones:   s.Bool("publish.full.document.only.tombstone.on.delete", false, "With publish.full.document.only, publish a tombstone for an event that has no document."),
		documentKey:  s.Bool("change.stream.document.key.as.key", true, "The key is the event's documentKey. If false it is the resume token."),
	}
	if s.Bool("output.schema.infer.value", false, "Infer each value's schema, in place of output.schema.value.") {
		o.value.schema = nil
	}
	o.formatter = map[string]mongodb.Format{"DefaultJson": mongodb.Strict, "ExtendedJson": mongodb.Canonical, "SimplifiedJson": mongodb.Simplified}[mongodb.Class(
		s, "output.json.formatter", "DefaultJson", "How BSON types are written in JSON.", "source.json.formatter", []string{"DefaultJson", "ExtendedJson", "SimplifiedJson"})]
	return o
}

// writer turns one task's events into keys and values.
type writer struct {
	outputConfig
	topics   topicNames
	inferrer inferrer
	fitter   fitter
	scratch  []byte

	text, bytes, heartbeat *connector.Schema
}

func newWriter(c *config) *writer {
	return &writer{
		outputConfig: c.output, topics: topicNames{topicConfig: &c.topics}, fitter: fitter{format: c.output.formatter},
		text: connector.NewSchema(connector.KindString, false), bytes: connector.NewSchema(connector.KindBytes, false),
		heartbeat: connector.NewSchema(connector.KindBytes, true),
	}
}

// eventParts are the documents that an event's record is made from.
type eventParts struct {
	namespace  mongodb.Value
	identity   mongodb.Value // the documentKey, or else the token
	key, value mongodb.Value
	tombstone  bool
	published  bool
}

// split picks an event's parts. They last until the next call.
func (w *writer) split(event mongodb.Value) eventParts {
	var token, document mongodb.Value
	parts := eventParts{key: event, value: event, published: true}
	for name, value := range mongodb.Elements(event.Data) {
		switch name {
		case mongodb.ID:
			token = value
		case "ns":
			parts.namespace = value
		case "documentKey":
			parts.identity = value
		case "fullDocument":
			document = value
		}
	}
	keyed := mongodb.IsDocument(parts.identity)
	if !keyed {
		parts.identity = token
	}
	switch {
	case w.key.format == formatSchema:
	case keyed && w.documentKey:
		parts.key = parts.identity
	default:
		w.scratch = idFields(token).Append(w.scratch[:0])
		parts.key = mongodb.Embed(w.scratch)
	}
	if w.documentOnly {
		parts.value, parts.tombstone = document, w.tombstones && document.Type == 0
		parts.published = parts.tombstone || mongodb.IsDocument(document)
	}
	if parts.tombstone {
		parts.value = mongodb.Embed(nil)
	}
	return parts
}

func (w *writer) write(arena *connector.Arena, parts *eventParts) (key, value connector.Data, err error) {
	if key, err = w.data(arena, w.key, parts.key); err != nil {
		return key, value, fmt.Errorf("output.schema.key: %w", err)
	}
	if parts.tombstone {
		return key, value, nil
	}
	if value, err = w.data(arena, w.value, parts.value); err != nil {
		return key, value, fmt.Errorf("output.schema.value: %w", err)
	}
	return key, value, nil
}

func (w *writer) data(arena *connector.Arena, as side, document mongodb.Value) (connector.Data, error) {
	switch as.format {
	case formatJSON:
		return w.asJSON(arena, w.formatter, document), nil
	case formatBSON:
		return connector.Data{Value: connector.Bytes(arena.Keep(append(arena.Buffer(), document.Data...))), Schema: w.bytes}, nil
	}
	if as.schema == nil {
		as.schema = w.inferrer.infer(document)
	}
	value, err := w.fitter.fit(arena, as.schema, document)
	return connector.Data{Value: value, Schema: as.schema}, err
}

func (w *writer) asJSON(arena *connector.Arena, format mongodb.Format, document mongodb.Value) connector.Data {
	return connector.Data{Value: connector.Text(arena.Keep(format.Append(arena.Buffer(), document))), Schema: w.text}
}
