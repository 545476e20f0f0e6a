package mongodb

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
)

// verb is what an operation does with its body.
type verb uint8

const (
	nothing    verb = iota
	insert          // store it as a new document
	replace         // put it in the place of the match, or insert it
	set             // set its fields in the match, or insert them
	setStamped      // the same, but _insertedTS is set only on insert
	amend           // apply it, a replacement or operators, if there is a match
	remove          // it has no body
)

// operation is one write.
type operation struct {
	record *connector.Record
	filter []byte // nil if the body starts with the _id to match
	body   []byte
	verb   verb

	// prelude is update operators to apply to the match first, or nil.
	prelude []byte
	// partial marks the write that a prelude became: more follows for its record.
	partial bool

	novelty novelty
	// insertable says that, if nothing has the _id, inserting the body leaves
	// the same document as the upsert; asInsert, that it is sent that way.
	insertable, asInsert bool
	// compared says that an insert's body is known to differ from what is stored.
	compared bool
	// rekeys says that it changes its document's shard key, which the server takes
	// only as a retryable write in a command of its own.
	rekeys bool
}

func (op *operation) isSettled() bool {
	outcome, _ := op.record.Outcome()
	return outcome != connector.Pending
}

// byID returns an operation on the document with the given id. The fields are
// the rest of its body.
func (m *message) byID(does verb, id mongodb.Value, fields mongodb.Fields) (operation, error) {
	if id.Type == 0 {
		return operation{}, errNoID
	}
	idField := mongodb.Field{Name: mongodb.ID, Value: id}
	if does == remove {
		return m.matching(remove, mongodb.Fields{idField}, nil)
	}
	op := operation{verb: does, insertable: does == replace}
	if does == set || does == setStamped {
		op.insertable = sortAsServer(fields)
	}
	if id.Type == m.madeID.Type && bytes.Equal(id.Data, m.madeID.Data) {
		op.novelty = m.novelty
	}
	body, start := mongodb.Begin(m.kept.Buffer())
	body = mongodb.AppendField(body, mongodb.ID, id)
	for i := range fields {
		body = mongodb.AppendField(body, fields[i].Name, fields[i].Value)
	}
	op.body = m.kept.Keep(mongodb.End(body, start))
	return op, op.check(fields)
}

// matching returns an operation on the first document whose fields equal key's.
func (m *message) matching(does verb, key, fields mongodb.Fields) (operation, error) {
	if len(key) == 0 {
		return operation{}, errors.New("the record has none of the fields that find its document, so it would change an arbitrary one")
	}
	if slices.ContainsFunc(key, isOperator) {
		return operation{}, errors.New("a field that finds the record's document starts with $, which would make it a query operator")
	}
	filter, start := mongodb.Begin(m.kept.Buffer())
	for _, field := range key {
		filter = appendEquality(filter, field.Name, field.Value)
	}
	op := operation{verb: does, filter: m.kept.Keep(mongodb.End(filter, start))}
	op.body = m.kept.Keep(fields.Append(m.kept.Buffer()))
	return op, op.check(fields)
}

func isOperator(field mongodb.Field) bool { return strings.HasPrefix(field.Name, "$") }

func (op *operation) check(fields mongodb.Fields) error {
	if size := len(op.filter) + len(op.body); size > mongodb.MaxDocumentBytes {
		return fmt.Errorf("the document takes %d bytes, and MongoDB's limit is %d", size, mongodb.MaxDocumentBytes)
	}
	if op.verb == replace && slices.ContainsFunc(fields, isOperator) {
		return errors.New("a top-level field starts with $, which a replacement cannot hold; rename it or use InsertOneDefaultStrategy")
	}
	return nil
}

// sortAsServer puts fields in the order in which $set adds them, and reports
// whether an insert would then store the same. It would not for a dotted name,
// which $set nests, for numeric names, which it orders by value, or for a zero
// timestamp, which an insert fills in.
func sortAsServer(fields mongodb.Fields) bool {
	for i := range fields {
		name, value := fields[i].Name, fields[i].Value
		if name == "" || name[0] == '$' || '0' <= name[0] && name[0] <= '9' || strings.IndexByte(name, '.') >= 0 ||
			value.Type == bsoncore.TypeTimestamp {
			return false
		}
	}
	slices.SortFunc(fields, func(a, b mongodb.Field) int { return strings.Compare(a.Name, b.Name) })
	return true
}

// appendEquality appends a condition that name equals value, keeping a value
// such as {"$ne": null} from acting as a query.
func appendEquality(dst []byte, name string, value mongodb.Value) []byte {
	if !isQuery(value) {
		return mongodb.AppendField(dst, name, value)
	}
	dst, start := mongodb.Begin(mongodb.AppendName(dst, bsoncore.TypeEmbeddedDocument, name))
	return mongodb.End(mongodb.AppendField(dst, "$eq", value), start)
}

func isQuery(v mongodb.Value) bool {
	return v.Type == bsoncore.TypeRegex || mongodb.IsDocument(v) && len(v.Data) > 5 && v.Data[5] == '$'
}

// id returns the _id that the operation names, or the zero Value.
func (op *operation) id() mongodb.Value {
	if op.filter != nil {
		return mongodb.Get(mongodb.Embed(op.filter), mongodb.ID)
	}
	return mongodb.Get(mongodb.Embed(op.body), mongodb.ID)
}

// command returns the name of the command that carries the operation, and of
// its list of statements.
func (op *operation) command() (name, list string) {
	switch {
	case op.verb == insert || op.asInsert:
		return "insert", "documents"
	case op.verb == remove:
		return "delete", "deletes"
	default:
		return "update", "updates"
	}
}

// statementSize is the most that the operation's entry in that list takes, with its index.
func (op *operation) statementSize() int {
	const index, wrapping = 8, 96
	switch {
	case op.verb == insert || op.asInsert:
		return index + len(op.body)
	case op.filter == nil: // The id is written twice.
		return index + wrapping + len(op.id().Data) + len(op.body)
	}
	return index + wrapping + len(op.filter) + len(op.body)
}

// appendStatement appends the operation's entry in that list.
func (op *operation) appendStatement(dst []byte) []byte {
	if op.verb == insert || op.asInsert {
		return append(dst, op.body...)
	}
	dst, statement := mongodb.Begin(dst)
	dst = mongodb.AppendName(dst, bsoncore.TypeEmbeddedDocument, "q")
	if op.filter != nil {
		dst = append(dst, op.filter...)
	} else {
		var filter int
		dst, filter = mongodb.Begin(dst)
		dst = mongodb.End(appendEquality(dst, mongodb.ID, op.id()), filter)
	}
	switch op.verb {
	case remove:
		dst = bsoncore.AppendInt32Element(dst, "limit", 1)
	case set, setStamped:
		dst = op.appendOperators(mongodb.AppendName(dst, bsoncore.TypeEmbeddedDocument, "u"))
	default:
		dst = bsoncore.AppendDocumentElement(dst, "u", op.body)
	}
	if op.verb != remove && op.verb != amend {
		dst = bsoncore.AppendBooleanElement(dst, "upsert", true)
	}
	return mongodb.End(dst, statement)
}

func (op *operation) appendOperators(dst []byte) []byte {
	dst, operators := mongodb.Begin(dst)
	dst, fields := mongodb.Begin(mongodb.AppendName(dst, bsoncore.TypeEmbeddedDocument, "$set"))
	var inserted mongodb.Value
	for name, value := range mongodb.Elements(op.body) {
		if name == insertedField && op.verb == setStamped {
			inserted = value
		} else if name != mongodb.ID || op.filter != nil {
			dst = mongodb.AppendField(dst, name, value)
		}
	}
	if dst = mongodb.End(dst, fields); inserted.Type != 0 {
		dst = mongodb.AppendName(dst, bsoncore.TypeEmbeddedDocument, "$setOnInsert")
		dst = mongodb.Fields{{Name: insertedField, Value: inserted}}.Append(dst)
	}
	return mongodb.End(dst, operators)
}
