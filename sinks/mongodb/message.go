package mongodb

import (
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
	"github.com/millrace/millrace/internal/mongodb"
)

// message is one record on its way to becoming an operation. A writer has one,
// and loads each record into it in turn.
type message struct {
	record *connector.Record
	now    time.Time

	// value is empty for a tombstone. The key is read on first use, so that it
	// may be anything, such as a plain string, when nothing uses it.
	value   mongodb.Fields
	key     mongodb.Fields
	keyRead bool
	keyErr  error

	// madeID is the id that the id strategy gave, with what is known about it.
	madeID  mongodb.Value
	novelty novelty

	scratch connector.Arena // reclaimed for each record
	kept    connector.Arena // holds the batch's operations
	parser  mongodb.Parser
}

func (m *message) load(record *connector.Record, hashOrder bool) error {
	m.scratch.Reset()
	m.record, m.value, m.key = record, m.value[:0], m.key[:0]
	m.keyRead, m.keyErr, m.madeID = false, nil, mongodb.Value{}
	value := record.Value
	if value.IsNull() {
		return nil
	}
	// An _id that is a document equals another only in the same field order,
	// so to find what Java wrote it needs the order of Java's maps.
	if id, _ := value.Field(mongodb.ID); value.Kind() == connector.KindMap && (hashOrder || id.Kind() == connector.KindMap) {
		value.Value = java.InHashOrder(&m.scratch, value.Value)
	}
	document, err := m.parser.AppendData(m.scratch.Buffer(), value)
	if err != nil {
		return fmt.Errorf("the value cannot be a document: %w", err)
	}
	m.value = m.value.Open(m.scratch.Keep(document))
	return nil
}

func (m *message) isTombstone() bool { return m.record.Value.IsNull() }

// side returns the key's fields or the value's. A null one has none.
func (m *message) side(key bool) (*mongodb.Fields, error) {
	if !key {
		return &m.value, nil
	}
	if !m.keyRead && !m.record.Key.IsNull() {
		document, err := m.parser.AppendData(m.scratch.Buffer(), m.record.Key)
		if err == nil {
			m.key = m.key.Open(m.scratch.Keep(document))
		} else {
			m.keyErr = fmt.Errorf("the connector's settings use the key, which cannot be a document: %w", err)
		}
	}
	m.keyRead = true
	return &m.key, m.keyErr
}

// seal encodes fields as a document that lasts until the next record.
func (m *message) seal(fields mongodb.Fields) mongodb.Value {
	return mongodb.Embed(m.scratch.Keep(fields.Append(m.scratch.Buffer())))
}

// wrap returns the document {name: value}.
func (m *message) wrap(name string, value mongodb.Value) mongodb.Value {
	return m.seal(mongodb.Fields{{Name: name, Value: value}})
}

func (m *message) text(characters []byte) mongodb.Value {
	data := bsoncore.AppendInt32(m.scratch.Buffer(), int32(len(characters)+1))
	return mongodb.Value{Type: bsoncore.TypeString, Data: m.scratch.Keep(append(append(data, characters...), 0))}
}

// number returns an int64 or a date.
func (m *message) number(kind bsoncore.Type, n int64) mongodb.Value {
	return mongodb.Value{Type: kind, Data: m.scratch.Keep(bsoncore.AppendInt64(m.scratch.Buffer(), n))}
}

func open(document mongodb.Value) mongodb.Fields { return mongodb.Fields{}.Open(document.Data) }
