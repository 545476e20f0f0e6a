package transform

import (
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

type extractTimestamp struct {
	name   string
	factor int64 // from an integer to milliseconds
}

func newExtractTimestamp(s *connector.Settings) editor {
	t := &extractTimestamp{s.String("field.name", "", "The field that holds the time.", connector.Required()), 1}
	if s.OneOf("timestamp.resolution", "milliseconds", "The unit of a time that is an integer.", []string{"milliseconds", "seconds"}) == "seconds" {
		t.factor = 1000
	}
	return t
}

func (t *extractTimestamp) edit(_ *connector.Arena, record *connector.Record, data *connector.Data) error {
	v, err := memberOf(data, t.name)
	if err != nil {
		return err
	}
	switch v.Kind() {
	case connector.KindDate, connector.KindTime, connector.KindTimestamp:
		record.Timestamp = java.Millis(v)
	case connector.KindInt64:
		if v.Int()*t.factor/t.factor != v.Int() {
			return inField(t.name, errors.New("the time is too large to be in seconds; check timestamp.resolution"))
		}
		record.Timestamp = v.Int() * t.factor
	default:
		return inField(t.name, fmt.Errorf("it needs an int64 or a timestamp, but found %s; convert it with TimestampConverter or Cast", v.Kind()))
	}
	return nil
}

type extractTopic struct{ optionalField }

func newExtractTopic(s *connector.Settings) editor {
	return &extractTopic{readOptionalField(s, "The field that holds the topic.")}
}

func (t *extractTopic) edit(arena *connector.Arena, record *connector.Record, data *connector.Data) error {
	v, err := memberOf(data, t.name)
	switch kind := v.Kind().Physical(); {
	case err != nil:
		return err
	case kind == connector.KindNull, kind == connector.KindString && strings.TrimSpace(v.Text()) == "":
		return t.missing
	case kind > connector.KindString:
		return t.blame(fmt.Errorf("a topic must be a string, a number or a boolean, not %s", v.Kind()))
	}
	record.Topic = textOf(arena, v)
	return nil
}

// textOf returns what Java's toString makes of a value.
func textOf(arena *connector.Arena, v connector.Value) string {
	if v.Kind() == connector.KindString {
		return v.Text()
	}
	return connector.Text(arena.Keep(java.AppendText(arena.Buffer(), java.InHashOrder(arena, v)))).Text()
}

type topicFromSchema struct {
	topics map[string]string
	regex  *java.Regex
	cache  connector.Cache[string, string] // by the schema's name
}

func newTopicFromSchema(s *connector.Settings) connector.Transform {
	const mapKey = "schema.name.topic-map"
	t := &topicFromSchema{topics: map[string]string{}}
	for _, entry := range s.List(mapKey, "", "The topics of some schemas, as name:topic. Any other name is itself the topic.", connector.As(connector.TypeString)) {
		name, topic, _ := strings.Cut(entry, ":")
		name, topic = strings.TrimSpace(name), strings.TrimSpace(topic)
		if topic == "" || t.topics[name] != "" {
			s.Fail(mapKey, "invalid entry %q: give each schema once, as name:topic", entry)
		}
		t.topics[name] = topic
	}
	t.regex = connector.Parse(s, "schema.name.regex", "", "A Java regular expression whose only group finds the topic in the schema's name.", java.CompileRegex)
	if t.regex != nil && len(t.topics) > 0 {
		s.Fail(mapKey, "set either it or schema.name.regex")
	}
	return t
}

func (t *topicFromSchema) Apply(_ *connector.Arena, record *connector.Record) (_ bool, err error) {
	schema := record.Value.Schema
	if schema == nil || schema.Name == "" {
		return true, errors.New("it needs a schema with a name; give the value one with SetSchemaMetadata, or use a converter that has schemas")
	}
	record.Topic, err = t.cache.Derive(schema.Name, t.topicOf)
	return true, err
}

func (t *topicFromSchema) topicOf(name string) (string, error) {
	if topic, ok := t.topics[name]; ok {
		return topic, nil
	}
	if t.regex == nil {
		return name, nil
	}
	groups, err := t.regex.Groups(name)
	if len(groups) != 1 || groups[0] == "" {
		return name, err
	}
	return groups[0], nil
}
