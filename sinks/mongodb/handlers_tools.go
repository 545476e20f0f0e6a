package mongodb

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/mongodb"
)

// debeziumOperation returns c, u or d, or "" for an event that changes no data.
func debeziumOperation(m *message) (string, error) {
	switch op := mongodb.Text(m.value.Get("op")); {
	case op == "c", op == "r":
		return "c", nil
	case op == "u", op == "d":
		return op, nil
	case op == "" && m.value.Get("ddl").Type != 0:
		return "", nil
	default:
		return "", errors.New("its op is none of c, r, u and d")
	}
}

// debeziumMongoDBEvent reads events whose documents are strings of JSON. An
// update's is in the given field.
func debeziumMongoDBEvent(updateField string) handler {
	return func(m *message) (c change, err error) {
		op, err := debeziumOperation(m)
		if op == "" {
			return c, err
		}
		field := "after"
		if c.verb = replace; op == "u" {
			field = updateField
		}
		if op == "d" {
			c.verb = remove
		} else if c.document, err = embeddedJSON(m, field); err != nil {
			return c, err
		}
		c.document.Take("$v") // the version of the oplog's format
		if id := c.document.Get(mongodb.ID); id.Type != 0 {
			c.key = idKeyFields(id)
			return c, nil
		}
		if field == "patch" {
			c.verb = amend
			if len(c.document) > 0 && !isOperator(c.document[0]) {
				return c, errors.New("its patch has neither an _id nor update operators")
			}
		}
		key, err := m.side(true)
		if err != nil {
			return c, err
		}
		id, err := mongodb.ParseValue(mongodb.Text(key.Get("id")))
		if err != nil {
			return c, fmt.Errorf("the key's id is not a string of JSON: %w", err)
		}
		c.key = idKeyFields(id)
		return c, nil
	}
}

func embeddedJSON(m *message, name string) (mongodb.Fields, error) {
	document, err := m.parser.AppendDocument(m.scratch.Buffer(), mongodb.Text(m.value.Get(name)))
	if err != nil {
		return nil, fmt.Errorf("%s is not a string that holds a document: %w", name, err)
	}
	return mongodb.Fields{}.Open(m.scratch.Keep(document)), nil
}

// rowKey finds a row's document: by the record's key as its _id, or in a table
// with no primary key by the whole of its former content, or, if the row is
// new, by a new id.
func rowKey(m *message, isNew bool, before mongodb.Fields) (mongodb.Fields, error) {
	key, err := m.side(true)
	switch {
	case err != nil:
		return nil, err
	case len(*key) > 0:
		return idKeyFields(m.seal(*key)), nil
	case isNew:
		m.madeID, err = newObjectID(m)
		m.novelty = generated
		return idKeyFields(m.madeID), err
	default:
		return before, nil
	}
}

// withID returns a row's columns after the _id that finds it, if one does.
func withID(key, columns mongodb.Fields) mongodb.Fields {
	if id := key.Get(mongodb.ID); id.Type != 0 && columns.Get(mongodb.ID).Type == 0 {
		return append(idKeyFields(id), columns...)
	}
	return columns
}

func debeziumRowEvent(m *message) (c change, err error) {
	op, err := debeziumOperation(m)
	if op == "" {
		return c, err
	}
	before, _ := member(m.value, "before") // only a table with no primary key needs it
	c.verb = remove
	if c.key, err = rowKey(m, op == "c", before); err != nil || op == "d" {
		return c, err
	}
	after, err := member(m.value, "after")
	if len(after) == 0 {
		return c, cmp.Or(err, errors.New("after is empty"))
	}
	after = slices.DeleteFunc(after, func(column mongodb.Field) bool { return m.key.Get(column.Name).Type != 0 })
	c.verb, c.document = replace, withID(c.key, after)
	return c, nil
}

// inside returns the named document, or fields itself if it is missing or
// null: Qlik can flatten each level of its events.
func inside(fields mongodb.Fields, name string) mongodb.Fields {
	if inner, err := member(fields, name); err == nil {
		return inner
	}
	return fields
}

func qlikRowEvent(m *message) (c change, err error) {
	event := inside(m.value, "message")
	headers, data := inside(event, "headers"), inside(event, "data")
	before, missing := member(event, "beforeData")
	switch strings.ToLower(cmp.Or(mongodb.Text(headers.Get("operation")), mongodb.Text(headers.Get("headers_operation")))) {
	case "insert", "refresh", "read":
		c.key, err = rowKey(m, true, nil)
		c.verb, c.document = replace, withID(c.key, data)
	case "update":
		c.key, err = rowKey(m, false, before)
		c.verb, c.document = set, slices.DeleteFunc(slices.Clone(data), func(column mongodb.Field) bool {
			return missing == nil && column.Value.Equal(before.Get(column.Name))
		})
	case "delete":
		c.verb = remove
		c.key, err = rowKey(m, false, inside(data, "beforeData"))
	default:
		err = errors.New("its operation is none of INSERT, REFRESH, READ, UPDATE and DELETE")
	}
	return c, err
}
