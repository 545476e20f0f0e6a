package mongodb

import (
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
)

// copyEvent returns the event of one reply, and its document's _id.
func (s *source) copyEvent(arena *connector.Arena, reply mongodb.Value) (event, id mongodb.Value) {
	dst, start := mongodb.Begin(arena.Buffer())
	ns := mongodb.Embed(s.copier.ns)
	if id = mongodb.Get(reply, mongodb.ID); len(s.watch.pipeline) == 0 {
		dst = appendCopyID(mongodb.AppendName(dst, bsoncore.TypeEmbeddedDocument, mongodb.ID), id)
		dst = bsoncore.AppendStringElement(dst, "operationType", "insert")
		dst = idFields(id).Append(mongodb.AppendName(dst, bsoncore.TypeEmbeddedDocument, "documentKey"))
		dst = mongodb.AppendField(dst, "fullDocument", reply)
	} else { // the server built the event, for the pipeline to work on
		id, ns = mongodb.Get(id, mongodb.ID), mongodb.Get(reply, "ns")
		for name, value := range mongodb.Elements(reply.Data) {
			if name != "ns" {
				dst = mongodb.AppendField(dst, name, value)
			}
		}
	}
	if ns.Type != 0 { // Java's copy has it last
		dst = mongodb.AppendField(dst, "ns", ns)
	}
	return mongodb.Embed(arena.Keep(mongodb.End(dst, start))), id
}

// idFields returns {_id: id}, or nothing for a view's document that has none.
func idFields(id mongodb.Value) mongodb.Fields {
	fields := mongodb.Fields{{Name: mongodb.ID, Value: id}}
	if id.Type == 0 {
		return fields[:0]
	}
	return fields
}

// appendCopyID appends what a copied event has in place of a resume token.
func appendCopyID(dst []byte, id mongodb.Value) []byte {
	dst, start := mongodb.Begin(dst)
	if id.Type != 0 {
		dst = mongodb.AppendField(dst, mongodb.ID, id)
	}
	return mongodb.End(bsoncore.AppendBooleanElement(dst, "copyingData", true), start)
}
