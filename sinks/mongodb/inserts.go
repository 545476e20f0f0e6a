package mongodb

import (
	"context"
	"slices"
	"unsafe"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/internal/mongodb"
)

const (
	// worthACommand is how many upserts must become inserts to pay for one
	// more round trip and its wait for the write concern.
	worthACommand = 64
	// lookupPause is how many bulks go without a look-up after a useless one.
	lookupPause = 16
	// lookupBytes bounds the ids in a look-up, far below the limit of a command.
	lookupBytes = 4 << 20
)

// idKey is an id as the key of a map.
type idKey struct {
	kind bsoncore.Type
	data string
}

func keyOf(id mongodb.Value) idKey {
	return idKey{id.Type, unsafe.String(unsafe.SliceData(id.Data), len(id.Data))}
}

// chooseInserts marks the upserts whose ids are probably new. A wrong guess
// costs only time: the insert fails on the _id index and is sent as an upsert.
func (b *bulk) chooseInserts(ctx context.Context, ops []operation, known *collection) error {
	unknown := 0
	for i := range ops {
		op := &ops[i]
		op.asInsert = op.insertable && op.novelty != supplied && op.record.Memo == nil
		if op.insertable && op.novelty == supplied {
			unknown++
		}
	}
	looksUp := unknown >= worthACommand
	if looksUp && known.skipLookups > 0 {
		looksUp, known.skipLookups = false, known.skipLookups-1
	}
	if looksUp {
		if err := b.lookUp(ctx, ops); err != nil {
			return err
		}
	}
	if !b.rules.ordered {
		insertsFirst(ops)
	}
	if inserts := keepLongStretches(ops); looksUp && inserts == 0 {
		known.skipLookups = lookupPause
	}
	return nil
}

// lookUp marks the upserts whose ids are neither in the collection nor in an
// earlier operation.
func (b *bulk) lookUp(ctx context.Context, ops []operation) error {
	ids, start := mongodb.Begin(b.message.kept.Buffer())
	for i := range ops {
		id := ops[i].id()
		if id.Type == 0 || isQuery(id) || len(ids)+len(id.Data) > lookupBytes {
			ops = ops[:i] // what this one touches is not known, so no later one may overtake it
			break
		}
		ids = append(mongodb.AppendIndex(ids, id.Type, i), id.Data...)
	}
	anyOf := b.message.wrap("$in", mongodb.Value{Type: bsoncore.TypeArray, Data: b.message.kept.Keep(mongodb.End(ids, start))})
	found, err := b.find(ctx, anyOf, len(ops), true)
	if mongodb.IsOutage(mongodb.Code(err)) || err != nil && mongodb.Code(err) == 0 {
		return mongodb.Classify(err)
	} else if err != nil {
		return nil // upserts need no right to find, and report their own errors
	}
	defer clear(b.taken)
	for _, document := range mongodb.Elements(found.Data) {
		b.taken[keyOf(mongodb.Get(document, mongodb.ID))] = true
	}
	for i := range ops {
		if id := keyOf(ops[i].id()); !b.taken[id] {
			ops[i].asInsert, b.taken[id] = ops[i].insertable, true
		}
	}
	return nil
}

// find returns an array of the documents whose _id meets the condition. It
// asks the primary, whatever the connection string prefers.
func (b *bulk) find(ctx context.Context, condition mongodb.Value, limit int, onlyIDs bool) (mongodb.Value, error) {
	command, start := mongodb.Begin(b.command[:0])
	command = bsoncore.AppendStringElement(command, "find", b.namespace.Collection)
	command = mongodb.AppendField(command, "filter", b.message.wrap(mongodb.ID, condition))
	if onlyIDs {
		command = mongodb.AppendField(command, "projection", b.message.wrap(mongodb.ID, b.message.number(bsoncore.TypeInt64, 1)))
	}
	command = bsoncore.AppendInt32Element(command, "batchSize", int32(limit))
	b.command = mongodb.End(bsoncore.AppendBooleanElement(command, "singleBatch", true), start)
	reply, err := b.client.Run(ctx, b.namespace.Database, b.command)
	return mongodb.Lookup(reply, "cursor.firstBatch"), err
}

// insertsFirst gathers the inserts at the front. Each is the first operation
// on its id, so no id's order changes.
func insertsFirst(ops []operation) {
	var others []operation
	inserts := ops[:0]
	for _, op := range ops {
		if op.asInsert {
			inserts = append(inserts, op)
		} else {
			others = append(others, op)
		}
	}
	copy(ops[len(inserts):], others)
}

// keepLongStretches turns short stretches of inserts between other operations
// back into upserts, and returns how many inserts are left.
func keepLongStretches(ops []operation) (inserts int) {
	for rest := ops; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(op operation) bool { return !op.asInsert })
		if n < 0 {
			n = len(rest)
		}
		if n >= worthACommand || n == len(ops) {
			inserts += n
		} else {
			asUpserts(rest[:n])
		}
		rest = rest[min(n+1, len(rest)):]
	}
	return inserts
}

func asUpserts(ops []operation) {
	for i := range ops {
		ops[i].asInsert = false
	}
}
