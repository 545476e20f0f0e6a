package opensearch

import (
	"cmp"
	"context"
	"hash/crc32"
	"slices"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/panics"
)

// worthDividing is the size from which a body keeps the server busy for far longer than a request costs.
const worthDividing = 256 << 10

// sendAbreast is [bulk.sendLatest], perhaps in two halves. The server gives a request one
// thread for each shard, so a large bulk that has the task to itself, as under the
// backlog of one partition, goes out as two at once.
func (b *bulk) sendAbreast(ctx context.Context) error {
	if !b.takeTwoWriters(ctx) {
		return b.sendWhole(ctx)
	}
	defer b.writers.Release(2)
	halves := b.halves()
	defer halves[0].recycle()
	defer halves[1].recycle()
	first, second := panics.Both(
		func() error { return halves[0].sendLatest(ctx) },
		func() error { return halves[1].sendLatest(ctx) })
	// A transient error wins over a bad record: the records to be retried may come before that one.
	if connector.IsTransient(second) {
		return second
	}
	return cmp.Or(first, second)
}

func (b *bulk) sendWhole(ctx context.Context) error {
	if err := b.writers.Acquire(ctx, 1); err != nil {
		return connector.Transient(err)
	}
	defer b.writers.Release(1)
	if err := b.sendLatest(ctx); err != nil {
		return err
	}
	for i := range b.operations {
		if begun := &b.operations[i].target.begun; !begun.Load() {
			begun.Store(true)
		}
	}
	return nil
}

// takeTwoWriters does so if no other is busy, and dividing the bulk pays and is safe. In a
// target's first bulk, the halves would race to decide the types of its fields. An ingest
// pipeline could lead two ids to one document, whose order would then be lost.
func (b *bulk) takeTwoWriters(ctx context.Context) bool {
	all := int64(b.limits.Writers)
	isFirst := func(op operation) bool { return !op.target.begun.Load() }
	if len(b.body) < worthDividing || all < 2 || slices.ContainsFunc(b.operations, isFirst) || !b.writers.TryAcquire(all) {
		return false
	}
	b.writers.Release(all - 2)
	if !b.storesAsSent(ctx) {
		b.writers.Release(2)
		return false
	}
	return true
}

// halves deals the operations out by id, so that those of a document stay together and in order.
func (b *bulk) halves() (halves [2]*bulk) {
	for i := range halves {
		batch := *b.batch
		batch.Arena = new(connector.Arena) // An arena serves one goroutine.
		halves[i] = b.newBulk(&batch)
		halves[i].noPipelines = b.noPipelines
	}
	for i, op := range b.operations {
		half := halves[i%2]
		if id := b.body[op.id[0]:op.id[1]]; len(id) > 0 {
			half = halves[crc32.ChecksumIEEE(id)%2]
		}
		shift := len(half.body) - op.start
		half.body = append(half.body, b.body[op.start:op.end]...)
		for _, place := range []*int{&op.start, &op.source, &op.end, &op.id[0], &op.id[1]} {
			*place = max(0, *place+shift) // An unused one stays zero.
		}
		half.operations = append(half.operations, op)
	}
	return halves
}
