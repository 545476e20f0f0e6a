package opensearch

import (
	"cmp"
	"context"
	"hash/crc32"
	"sync"

	"github.com/millrace/millrace/connector"
)

// worthDividing is the size from which a body keeps the server busy for far longer than a request costs.
const worthDividing = 256 << 10

// sendAbreast is [bulk.sendLatest] for the whole bulk. The server gives a request one
// thread for each shard, so a large bulk that has the task to itself, as under the
// backlog of one partition, goes out as two at once.
func (b *bulk) sendAbreast(ctx context.Context) error {
	if !b.takeTwoWriters(ctx) {
		if err := b.writers.Acquire(ctx, 1); err != nil {
			return connector.Transient(err)
		}
		defer b.writers.Release(1)
		return b.sendLatest(ctx, b.operations)
	}
	defer b.writers.Release(2)
	var (
		sending  sync.WaitGroup
		failures [2]error
	)
	for i, half := range b.halves() {
		sending.Go(func() {
			defer half.recycle()
			failures[i] = half.sendLatest(ctx, half.operations)
		})
	}
	sending.Wait()
	// A stop must wait for the other half's retry, whose records may come before it.
	if connector.IsTransient(failures[1]) {
		return failures[1]
	}
	return cmp.Or(failures[:]...)
}

// takeTwoWriters does so if dividing the bulk pays and is safe. An ingest pipeline
// could lead two ids to one document, whose order would then be lost.
func (b *bulk) takeTwoWriters(ctx context.Context) bool {
	all := int64(b.limits.Writers)
	if len(b.body) < worthDividing || all < 2 || !b.writers.TryAcquire(all) {
		return false
	}
	if b.writers.Release(all - 2); b.storesAsSent(ctx, b.operations) {
		return true
	}
	b.writers.Release(2)
	return false
}

// halves deals the operations out by id, so that those of a document stay together and in order.
func (b *bulk) halves() (halves [2]*bulk) {
	for i := range halves {
		batch := *b.batch
		batch.Arena = new(connector.Arena) // An arena serves one goroutine.
		halves[i] = b.newBulk(&batch)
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
