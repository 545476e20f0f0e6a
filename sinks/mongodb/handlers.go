package mongodb

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
)

// change is what a change event asks for.
type change struct {
	verb     verb
	key      mongodb.Fields // the fields that find the document
	document mongodb.Fields // a replacement, fields to set, or update operators
	prelude  mongodb.Fields // update operators to apply first
}

// handler reads one tool's change events.
type handler func(*message) (change, error)

// readHandler returns nil if the records are not change events.
func readHandler(s *connector.Settings) strategy {
	choices := map[string]handler{
		"mongodb.ChangeStreamHandler":             changeStreamEvent,
		"debezium.mongodb.MongoDbHandler":         debeziumMongoDBEvent("patch"),
		"debezium.mongodb.ChangeStreamHandler":    debeziumMongoDBEvent("after"),
		"debezium.rdbms.RdbmsHandler":             debeziumRowEvent,
		"debezium.rdbms.mysql.MysqlHandler":       debeziumRowEvent,
		"debezium.rdbms.postgres.PostgresHandler": debeziumRowEvent,
		"qlik.rdbms.RdbmsHandler":                 qlikRowEvent,
	}
	read := choices[mongodb.Class(s, "change.data.capture.handler", "",
		"Apply records as change events, in place of the id strategy, post-processors and write strategy.", "sink.cdc", slices.Sorted(maps.Keys(choices)))]
	dropsNulls := s.Bool("change.data.capture.handler.remove.null.values", false, "Leave an event's null fields out of what is written.")
	if read == nil {
		return nil
	}
	return func(m *message) (operation, error) {
		if len(m.value) == 0 { // the tombstone that follows a delete
			return operation{}, nil
		}
		c, err := read(m)
		if err != nil {
			return operation{}, fmt.Errorf("the record is not an event that change.data.capture.handler reads: %w", err)
		}
		if dropsNulls {
			c.dropNulls(m)
		}
		return c.operation(m)
	}
}

func (c *change) dropNulls(m *message) {
	if c.verb != amend || !slices.ContainsFunc(c.document, isOperator) {
		c.document = withoutNulls(m, c.document)
	} else if assigned := c.document.Get("$set"); mongodb.IsDocument(assigned) {
		c.document.Set("$set", m.seal(withoutNulls(m, open(assigned))))
	}
}

func (c *change) operation(m *message) (operation, error) {
	switch {
	case c.verb == nothing, c.verb != remove && len(c.document) == 0:
		return operation{}, nil
	case c.verb == replace && len(c.key) == 1 && c.key[0].Name == mongodb.ID && c.key[0].Value.Equal(c.document.Get(mongodb.ID)):
		id := c.document.Take(mongodb.ID)
		return m.byID(replace, id, c.document)
	}
	op, err := m.matching(c.verb, c.key, c.document)
	if c.prelude != nil {
		op.prelude = m.kept.Keep(c.prelude.Append(m.kept.Buffer()))
	}
	return op, err
}

func idKeyFields(id mongodb.Value) mongodb.Fields {
	return mongodb.Fields{{Name: mongodb.ID, Value: id}}
}

// member opens a member that must be a document.
func member(fields mongodb.Fields, name string) (mongodb.Fields, error) {
	value := fields.Get(name)
	if !mongodb.IsDocument(value) {
		return nil, fmt.Errorf("%s is missing or is not a document", name)
	}
	return open(value), nil
}

// changeStreamEvent reads what the MongoDB source writes.
func changeStreamEvent(m *message) (c change, err error) {
	kind := strings.ToLower(mongodb.Text(m.value.Get("operationType")))
	switch kind {
	case "":
		return c, errors.New("it has no operationType")
	case "insert", "replace":
		c.verb = replace
	case "update":
		c.verb = amend
	case "delete":
		c.verb = remove
	default:
		return c, nil
	}
	if c.key, err = member(m.value, "documentKey"); err != nil || c.verb == remove {
		return c, err
	}
	if c.verb == amend && isAbsent(m.value.Get("fullDocument")) {
		if c.document, err = updateOperators(m); err == nil {
			c.prelude, err = truncations(m, mongodb.Get(m.value.Get("updateDescription"), "truncatedArrays"))
		}
		return c, err
	}
	if c.document, err = member(m.value, "fullDocument"); c.verb == amend && slices.ContainsFunc(c.document, isOperator) {
		err = errors.New("a top-level field of fullDocument starts with $, which a replacement cannot hold")
	}
	return c, err
}

// updateOperators turns an event's updateDescription into an update.
func updateOperators(m *message) (mongodb.Fields, error) {
	description, err := member(m.value, "updateDescription")
	if err != nil {
		return nil, err
	}
	assigned, removed := description.Take("updatedFields"), description.Take("removedFields")
	description.Take("truncatedArrays")
	description.Take("disambiguatedPaths")
	if len(description) > 0 {
		return nil, fmt.Errorf("updateDescription has the unknown field %.100q", description[0].Name)
	}
	if !mongodb.IsDocument(assigned) || removed.Type != bsoncore.TypeArray {
		return nil, errors.New("updateDescription needs a document updatedFields and an array removedFields")
	}
	operators := mongodb.Fields{{Name: "$set", Value: assigned}}
	var unset mongodb.Fields
	for _, name := range mongodb.Elements(removed.Data) {
		if name.Type != bsoncore.TypeString || strings.ContainsRune(mongodb.Text(name), 0) {
			return nil, errors.New("removedFields holds something other than a field's name")
		}
		unset = append(unset, mongodb.Field{Name: mongodb.Text(name), Value: m.text(nil)})
	}
	if unset != nil {
		operators.Set("$unset", m.seal(unset))
	}
	return operators, nil
}

// truncations returns the update that shortens arrays, or nil. It has to be a
// write of its own, because $set may name items of the same arrays.
func truncations(m *message, truncated mongodb.Value) (mongodb.Fields, error) {
	if truncated.Type != bsoncore.TypeArray {
		return nil, nil
	}
	var cuts mongodb.Fields
	for _, entry := range mongodb.Elements(truncated.Data) {
		path, size := mongodb.Text(mongodb.Get(entry, "field")), mongodb.Get(entry, "newSize")
		if path == "" || strings.ContainsRune(path, 0) || !size.IsNumber() {
			return nil, errors.New("an entry of truncatedArrays needs a field and a newSize")
		}
		nothingMore := mongodb.Value{Type: bsoncore.TypeArray, Data: m.seal(nil).Data}
		cuts.Set(path, m.seal(mongodb.Fields{{Name: "$each", Value: nothingMore}, {Name: "$slice", Value: size}}))
	}
	if cuts == nil {
		return nil, nil
	}
	return mongodb.Fields{{Name: "$push", Value: m.seal(cuts)}}, nil
}
