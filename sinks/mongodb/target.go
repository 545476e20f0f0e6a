package mongodb

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
)

// target chooses a record's collection.
type target struct {
	fallback             mongodb.Namespace // with no collection, the topic's name is used
	database, collection nameField
	strict               bool
}

// nameField is where in a record a name is found, if path is not blank.
type nameField struct {
	path  string
	inKey bool
}

func readTarget(s *connector.Settings, needsDatabase bool) target {
	var options []connector.Option
	if needsDatabase {
		options = append(options, connector.Required())
	}
	t := target{
		fallback: mongodb.Namespace{
			Database:   connector.Parse(s, "database", "", "The database to write to.", checkDatabase, options...),
			Collection: connector.Parse(s, "collection", "", "The collection to write to; by default the topic's name.", checkCollection),
		},
	}
	mapper := mongodb.Class(s, "namespace.mapper", "DefaultNamespaceMapper", "How a record's collection is chosen.",
		"sink.namespace.mapping", []string{"DefaultNamespaceMapper", "FieldPathNamespaceMapper"})
	database, collection := readNameField(s, "database"), readNameField(s, "collection")
	t.strict = s.Bool("namespace.mapper.error.if.invalid", false, "Refuse a record whose field is missing or no string, in place of using database and collection.")
	if mapper == "FieldPathNamespaceMapper" {
		t.database, t.collection = database, collection
		if database.path == "" && collection.path == "" {
			s.Fail("namespace.mapper", "FieldPathNamespaceMapper needs a field, such as namespace.mapper.value.collection.field")
		}
	}
	return t
}

func readNameField(s *connector.Settings, what string) nameField {
	const key, doc = "namespace.mapper.%s.%s.field", "For FieldPathNamespaceMapper: the dotted path of the %s's field that names the %s."
	inKey := s.String(fmt.Sprintf(key, "key", what), "", fmt.Sprintf(doc, "key", what))
	inValue := s.String(fmt.Sprintf(key, "value", what), "", fmt.Sprintf(doc, "value", what))
	if inKey != "" && inValue != "" {
		s.Fail(fmt.Sprintf(key, "key", what), "cannot be set together with "+key, "value", what)
	}
	return nameField{cmp.Or(inKey, inValue), inKey != ""}
}

func checkDatabase(name string) (string, error) {
	if name == "" || len(name) > 63 || strings.ContainsAny(name, "/\\. \"$\x00") {
		return "", errors.New(`a database's name has 1 to 63 bytes, and no space or any of / \ . " $`)
	}
	return name, nil
}

func checkCollection(name string) (string, error) {
	if name == "" || name[0] == '.' || strings.HasPrefix(name, "system.") || strings.ContainsAny(name, "$\x00") {
		return "", errors.New("a collection's name is not empty, has no $, and starts with neither a dot nor system.")
	}
	return name, nil
}

// known returns the parts of the namespace that no record can change.
func (t *target) known() mongodb.Namespace {
	known := t.fallback
	if t.database.path != "" {
		known.Database = ""
	}
	if t.collection.path != "" {
		known.Collection = ""
	}
	return known
}

func (t *target) of(m *message) (mongodb.Namespace, error) {
	chosen := mongodb.Namespace{Database: t.fallback.Database, Collection: cmp.Or(t.fallback.Collection, m.record.Topic)}
	if t.database.path == "" && t.collection.path == "" {
		return chosen, nil
	}
	if err := t.rename(&chosen.Database, t.database, m, checkDatabase); err != nil {
		return chosen, err
	}
	if err := t.rename(&chosen.Collection, t.collection, m, checkCollection); err != nil {
		return chosen, err
	}
	if len(chosen.Database)+len(chosen.Collection) >= 255 {
		return chosen, errors.New("the names of the database and collection are longer than MongoDB's 255 bytes")
	}
	return chosen, nil
}

func (t *target) rename(name *string, field nameField, m *message, check func(string) (string, error)) error {
	if field.path == "" {
		return nil
	}
	fields, err := m.side(field.inKey)
	if err != nil {
		return err
	}
	found := mongodb.Lookup(m.seal(*fields), field.path)
	if found.Type != bsoncore.TypeString {
		if t.strict {
			return fmt.Errorf("the record has no string at %s, and namespace.mapper.error.if.invalid is true", field.path)
		}
		return nil
	}
	if *name, err = check(mongodb.Text(found)); err != nil {
		return fmt.Errorf("the field %s cannot choose the namespace: %w", field.path, err)
	}
	return nil
}
