// Package transform holds Apache Kafka's single message transforms and
// predicates, Aiven's transforms, and Debezium's ExtractNewRecordState.
//
// A transform never changes a node that it was given: it builds new nodes in
// the arena. What depends only on a schema is worked out once per schema.
package transform

import (
	"slices"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

const apache = "org.apache.kafka.connect.transforms."

// Plugins returns the transforms and predicates.
func Plugins() []connector.Plugin {
	sameCapacity := func(n int) int { return n }
	return slices.Concat(
		keyAndValue("Cast", "Casts fields, or the whole, to another type", newCast, java.CopyCapacity),
		keyAndValue("ExtractField", "Replaces the whole by one of its fields", newExtractField, nil),
		keyAndValue("Flatten", "Lifts nested fields to the top, joining their names", newFlatten, nil),
		keyAndValue("HeaderFrom", "Moves or copies fields to headers", newHeaderFrom, java.CopyCapacity),
		keyAndValue("HoistField", "Wraps the whole in a struct or map of one field", newHoistField, nil),
		keyAndValue("InsertField", "Adds the record's topic, partition, offset or timestamp, or a constant, as fields", newInsertField, java.CopyCapacity),
		keyAndValue("MaskField", "Replaces fields by their type's zero, or by a constant", newMaskField, java.CopyCapacity),
		keyAndValue("ReplaceField", "Drops and renames fields", newReplaceField, sameCapacity),
		keyAndValue("SetSchemaMetadata", "Sets the schema's name or version", newSetSchemaMetadata, nil),
		keyAndValue("TimestampConverter", "Converts a time between text, Unix time and the logical types", newTimestampConverter, java.CopyCapacity),
		[]connector.Plugin{
			{Class: ColumnsClass, Summary: "Replaces the value by a row, whose columns are named as in a DataWorks job.", Transform: newColumns},
			{Class: apache + "DropHeaders", Summary: "Removes headers by name.", Transform: newDropHeaders},
			{Class: apache + "Filter", Summary: "Drops every record that its predicate picks.", Transform: newFilter},
			{Class: apache + "InsertHeader", Summary: "Adds a constant header.", Transform: newInsertHeader},
			{Class: apache + "RegexRouter", Summary: "Renames the topics that match a regular expression.", Transform: newRegexRouter},
			{Class: apache + "TimestampRouter", Summary: "Puts the record's timestamp into its topic.", Transform: newTimestampRouter},
			{Class: apache + "ValueToKey", Summary: "Replaces the key by some fields of the value.", Transform: newValueToKey},
			{
				Class:     "io.debezium.transforms.ExtractNewRecordState",
				Summary:   "Replaces a Debezium change event by the row as it is after the change.",
				Transform: newUnwrap,
			},
			{Class: apache + "predicates.HasHeaderKey", Summary: "Picks records that have a header of a given name.", Predicate: newHasHeaderKey},
			{Class: apache + "predicates.RecordIsTombstone", Summary: "Picks records whose value is null.", Predicate: newRecordIsTombstone},
			{Class: apache + "predicates.TopicNameMatches", Summary: "Picks records whose topic matches a regular expression.", Predicate: newTopicNameMatches},
		},
	)
}

// editor is a transform that works alike on a key and on a value.
type editor interface {
	// edit changes data, which is the record's key or its value.
	edit(arena *connector.Arena, record *connector.Record, data *connector.Data) error
}

// keyAndValue returns the $Key and $Value forms of an editor. If Java's class
// builds a new HashMap, capacity gives its size from that of the old one.
func keyAndValue(name, summary string, read func(*connector.Settings) editor, capacity func(int) int) []connector.Plugin {
	return []connector.Plugin{
		{
			Class: apache + name + "$Key", Summary: summary + ", in the key.",
			Transform: func(s *connector.Settings) connector.Transform { return &onKey{read(s), capacity} },
		},
		{
			Class: apache + name + "$Value", Summary: summary + ", in the value.",
			Transform: func(s *connector.Settings) connector.Transform { return &onValue{read(s)} },
		},
	}
}

type onValue struct{ editor }

func (t *onValue) Apply(arena *connector.Arena, record *connector.Record) (bool, error) {
	return true, t.edit(arena, record, &record.Value)
}

// onKey also leaves a schemaless key in the order that Java would, because a
// key's bytes pick its partition and identify its row.
type onKey struct {
	editor
	capacity func(int) int
}

func (t *onKey) Apply(arena *connector.Arena, record *connector.Record) (bool, error) {
	before := len(record.Key.Fields())
	err := t.edit(arena, record, &record.Key)
	if err == nil && t.capacity != nil && record.Key.Kind() == connector.KindMap {
		fields := copyFields(arena, record.Key, 0, false)
		java.SortAsHashMap(fields, t.capacity(before))
		record.Key.Value = connector.Map(fields)
	}
	return true, err
}
