package transform

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

const aiven = "io.aiven.kafka.connect.transforms."

// AivenPlugins returns the transforms of Aiven's library.
func AivenPlugins() []connector.Plugin {
	editors := slices.Concat(
		keyAndValue("CaseTransform", "Puts fields in lower or upper case", newCaseTransform, java.CopyCapacity),
		keyAndValue("ConcatFields", "Joins fields into a new one", newConcatFields, java.CopyCapacity),
		keyAndValue("ExtractTimestamp", "Takes the record's timestamp from a field", newExtractTimestamp, nil),
		keyAndValue("ExtractTopic", "Takes the record's topic from a field, or from the whole", newExtractTopic, nil),
		keyAndValue("Hash", "Replaces a string field, or the whole, by its digest", newHash, nil),
	)
	for i := range editors {
		editors[i].Class = aiven + strings.TrimPrefix(editors[i].Class, apache)
	}
	return append(editors, []connector.Plugin{
		{Class: aiven + "ExtractTopicFromSchemaName$Value", Summary: "Takes the record's topic from the name of the value's schema.", Transform: newTopicFromSchema},
		{Class: aiven + "FilterByFieldValue$Key", Summary: "Keeps or drops records by a field of the key.", Transform: filterBy(connector.RoleKey)},
		{Class: aiven + "FilterByFieldValue$Value", Summary: "Keeps or drops records by a field of the value.", Transform: filterBy(connector.RoleValue)},
		{Class: aiven + "KeyToValue", Summary: "Copies the key, or fields of it, into the value.", Transform: newKeyToValue},
		{Class: aiven + "MakeTombstone", Summary: "Makes the value null.", Transform: newMakeTombstone},
		{Class: aiven + "TombstoneHandler", Summary: "Drops or refuses records whose value is null.", Transform: newTombstoneHandler},
	}...)
}

// memberOf returns the named member of a struct or of any map, with its default
// in place of null. One that is missing is null. With no name it returns data.
func memberOf(data *connector.Data, name string) (connector.Value, error) {
	switch {
	case name == "":
		return data.Value, nil
	case !data.Kind().HasFields():
		return connector.Value{}, requireFields(data)
	}
	i := indexOf(data.Fields(), name)
	switch {
	case i < 0:
		return connector.Value{}, nil
	case data.Kind() == connector.KindMap:
		return data.Fields()[i].Value, nil
	default:
		return fieldAt(data, i, true).Value, nil
	}
}

// optionalField is field.name and skip.missing.or.null.
type optionalField struct {
	name    string
	missing error // nil if such records pass unchanged
}

func readOptionalField(s *connector.Settings, doc string) optionalField {
	f := optionalField{name: s.String("field.name", "", doc+" With none, the whole is used.")}
	if !s.Bool("skip.missing.or.null", false, "Whether a record that has nothing there passes unchanged.") {
		f.missing = f.blame(fmt.Errorf("there is nothing to use; set %s=true to let such records pass", s.Key("skip.missing.or.null")))
	}
	return f
}

func (f optionalField) blame(err error) error {
	if f.name == "" {
		return err
	}
	return inField(f.name, err)
}

type makeTombstone struct{}

func newMakeTombstone(*connector.Settings) connector.Transform { return makeTombstone{} }

func (makeTombstone) Apply(_ *connector.Arena, record *connector.Record) (bool, error) {
	record.Value = connector.Data{}
	return true, nil
}

type tombstoneHandler struct {
	behavior string
	log      *slog.Logger
}

func newTombstoneHandler(s *connector.Settings) connector.Transform {
	return &tombstoneHandler{
		behavior: s.OneOf("behavior", "", "What to do with a tombstone.", []string{"drop_silent", "drop_warn", "fail"}, connector.Required()),
		log:      slog.New(slog.DiscardHandler),
	}
}

// LogTo is called by the task, before its first record.
func (t *tombstoneHandler) LogTo(log *slog.Logger) { t.log = log }

func (t *tombstoneHandler) Apply(_ *connector.Arena, record *connector.Record) (bool, error) {
	switch {
	case !record.Value.IsNull():
		return true, nil
	case t.behavior == "fail":
		return true, errors.New("the record is a tombstone, and the transform's behavior is fail")
	case t.behavior == "drop_warn":
		t.log.Warn("TombstoneHandler dropped a tombstone", "topic", record.Topic)
	}
	return false, nil
}
