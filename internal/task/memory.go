package task

import (
	"sync"
	"sync/atomic"
)

// Memory bounds the records that one node's sinks hold. It shares the bound out
// by making fetches and batches smaller as tasks are added, rather than have
// tasks wait for room: a stalled sink would then starve all the others.
//
// Its pools let busy tasks reuse batches while idle ones hold none. The zero
// Memory is ready.
type Memory struct {
	sinks         atomic.Int64
	sinkBatches   pool[sinkBatch]
	sourceBatches pool[sourceBatch]
}

const (
	nodeFetchBytes = 128 << 20
	smallestShare  = 64 << 10
)

// share returns how many bytes one sink may fetch from a broker at a time.
func (m *Memory) share() int {
	return max(smallestShare, nodeFetchBytes/int(max(1, m.sinks.Load())))
}

type pool[T any] struct{ free sync.Pool }

func (p *pool[T]) get() *T {
	if reused, ok := p.free.Get().(*T); ok {
		return reused
	}
	return new(T)
}

func (p *pool[T]) put(unused *T) { p.free.Put(unused) }

// emptied returns s with no elements and none of their memory still in reach.
func emptied[T any](s []T) []T {
	clear(s)
	return s[:0]
}
