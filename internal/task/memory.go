package task

import "sync"

// Memory bounds the records that a node's sinks hold, together and per connector.
// It shares the bound out by making fetches and batches smaller as tasks are added,
// rather than have tasks wait for room: a stalled sink would then starve the others.
//
// Its pools let busy tasks reuse batches while idle ones hold none. The zero
// Memory is ready.
type Memory struct {
	mu       sync.Mutex
	fetchers int
	tasksOf  map[string]int

	sinkBatches   pool[sinkBatch]
	sourceBatches pool[sourceBatch]
}

const (
	nodeFetchBytes = 128 << 20
	// fullSizeTasks is how many tasks' worth of memory one connector gets on a node.
	fullSizeTasks = 2
	smallestShare = 64 << 10
)

// admit counts a task of a connector in, until release is called. A source's task fetches nothing.
func (m *Memory) admit(connector string, fetches bool) (release func()) {
	count := func(n int) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.tasksOf == nil {
			m.tasksOf = map[string]int{}
		}
		if fetches {
			m.fetchers += n
		}
		if m.tasksOf[connector] += n; m.tasksOf[connector] == 0 {
			delete(m.tasksOf, connector)
		}
	}
	count(1)
	return func() { count(-1) }
}

// Connectors returns how many have a task on the node.
func (m *Memory) Connectors() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.tasksOf)
}

// share returns how much of a fetch or batch of the given size one task may have.
func (m *Memory) share(connector string, bytes int) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	fair := min(nodeFetchBytes/max(1, m.fetchers), bytes*fullSizeTasks/max(1, m.tasksOf[connector]))
	return min(bytes, max(fair, smallestShare))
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
