package mongodb

import (
	"bytes"
	"context"
	"slices"
	"unsafe"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/connector"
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
	ops, err := b.find(ctx, ops, true)
	defer clear(b.found)
	if err = mongodb.Classify(err); connector.IsTransient(err) {
		return err
	}
	// After any other error ops is empty: upserts need no right to find.
	for i := range ops {
		id := keyOf(ops[i].id())
		if _, taken := b.found[id]; !taken {
			ops[i].asInsert, b.found[id] = ops[i].insertable, nil
		}
	}
	return nil
}

// markStored settles the leading inserts whose very documents the collection
// holds, as it does after a lost reply and in a replay.
func (b *bulk) markStored(ctx context.Context, ops []operation) error {
	if other := slices.IndexFunc(ops, func(op operation) bool { return op.verb != insert }); other >= 0 {
		ops = ops[:other]
	}
	ops, err := b.find(ctx, ops, false)
	defer clear(b.found)
	for i := range ops {
		stored, ok := b.found[keyOf(ops[i].id())]
		if ops[i].compared = ok; bytes.Equal(stored, ops[i].body) {
			b.batch.Done(ops[i].record)
		}
	}
	return err
}

// find fills b.found with the documents of the leading operations' ids, as far
// as one reply holds them, and returns those operations. It asks the primary,
// whatever the connection string prefers.
func (b *bulk) find(ctx context.Context, ops []operation, onlyIDs bool) ([]operation, error) {
	ids, start := mongodb.Begin(nil)
	for i := range ops {
		id := ops[i].id()
		if id.Type == 0 || isQuery(id) || len(ids)+len(id.Data) > lookupBytes {
			ops = ops[:i] // what this one touches is not known, so no later one may overtake it
			break
		}
		ids = append(mongodb.AppendIndex(ids, id.Type, i), id.Data...)
	}
	m := &b.message
	anyOf := m.wrap("$in", mongodb.Value{Type: bsoncore.TypeArray, Data: mongodb.End(ids, start)})
	reply, err := b.client.Run(ctx, b.namespace.Database, func(dst []byte) []byte {
		dst = bsoncore.AppendStringElement(dst, "find", b.namespace.Collection)
		dst = mongodb.AppendField(dst, "filter", m.wrap(mongodb.ID, anyOf))
		if onlyIDs {
			dst = mongodb.AppendField(dst, "projection", m.wrap(mongodb.ID, m.number(bsoncore.TypeInt64, 1)))
		}
		return bsoncore.AppendBooleanElement(bsoncore.AppendInt32Element(dst, "batchSize", int32(len(ops))), "singleBatch", true)
	})
	if err != nil {
		return nil, err
	}
	for _, document := range mongodb.Elements(mongodb.Lookup(reply, "cursor.firstBatch").Data) {
		b.found[keyOf(mongodb.Get(document, mongodb.ID))] = document.Data
	}
	return ops, nil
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
