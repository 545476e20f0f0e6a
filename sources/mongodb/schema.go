package mongodb

import (
	"errors"
	"fmt"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/avro"
)

const defaultKeySchema = `{"type":"record","name":"keySchema","fields":[{"name":"_id","type":"string"}]}`

const (
	maybeText       = `"type":["string","null"]`
	namespaceFields = `"fields":[{"name":"db","type":"string"},{"name":"coll",` + maybeText + `}]`

	defaultValueSchema = `{"type":"record","name":"ChangeStream","fields":[` +
		`{"name":"_id","type":"string"},` +
		`{"name":"operationType",` + maybeText + `},` +
		`{"name":"fullDocumentBeforeChange",` + maybeText + `},` +
		`{"name":"fullDocument",` + maybeText + `},` +
		`{"name":"ns","type":[{"type":"record","name":"ns",` + namespaceFields + `},"null"]},` +
		`{"name":"to","type":[{"type":"record","name":"to",` + namespaceFields + `},"null"]},` +
		`{"name":"documentKey",` + maybeText + `},` +
		`{"name":"updateDescription","type":[{"type":"record","name":"updateDescription","fields":[` +
		`{"name":"updatedFields",` + maybeText + `},` +
		`{"name":"removedFields","type":[{"type":"array","items":"string"},"null"]},` +
		`{"name":"truncatedArrays","type":[{"type":"array","items":{"type":"record","name":"truncatedArray","fields":[` +
		`{"name":"field","type":"string"},{"name":"newSize","type":"int"}]}},"null"]},` +
		`{"name":"disambiguatedPaths",` + maybeText + `}]},"null"]},` +
		`{"name":"clusterTime",` + maybeText + `},` +
		`{"name":"txnNumber","type":["long","null"]},` +
		`{"name":"lsid","type":[{"type":"record","name":"lsid","fields":[{"name":"id","type":"string"},{"name":"uid","type":"string"}]},"null"]}]}`
)

// parseSchema reads an output schema.
func parseSchema(text string) (*connector.Schema, error) {
	parsed, err := avro.Parse(text, avro.Options{NoMetadata: true})
	switch {
	case err != nil:
		return nil, err
	case parsed.Connect == nil:
		return nil, errors.New("a record cannot hold itself; declare the inner one as a string, which takes a document as JSON")
	case parsed.Connect.Kind != connector.KindStruct:
		return nil, errors.New("use an Avro schema of type record")
	}
	return plain(parsed.Connect)
}

// plain returns the schema as the Java connector reads Avro: with no logical
// types, no names but those of records, and no default for an optional field.
func plain(from *connector.Schema) (to *connector.Schema, err error) {
	if from == nil {
		return nil, nil
	}
	to = &connector.Schema{Kind: from.Kind.Physical(), Optional: from.Optional}
	if !from.Optional && from.Kind == to.Kind {
		to.Default = from.Default
	}
	if from.Kind == connector.KindStruct {
		if to.Name = from.Name; to.Name == "io.confluent.connect.avro.Union" {
			return nil, errors.New("a union may hold only null and one other type")
		}
	}
	for _, field := range from.Fields {
		if field.Schema, err = plain(field.Schema); err != nil {
			return nil, fmt.Errorf("%s: %w", field.Name, err)
		}
		to.Fields = append(to.Fields, field)
	}
	to.Key = from.Key
	to.Elem, err = plain(from.Elem)
	return to, err
}
