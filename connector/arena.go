package connector

import "unsafe"

// Arena hands out the memory of one batch, which is reclaimed all at once when
// the batch is done. Nodes come zeroed; bytes hold leftovers of earlier
// batches. The zero Arena is ready; it is for one goroutine at a time.
type Arena struct {
	fields  slab[Field]
	values  slab[Value]
	headers slab[Header]
	bytes   slab[byte]
}

// Fields returns room for n members of a struct or map.
func (a *Arena) Fields(n int) []Field { return a.fields.take(n) }

// Values returns room for n items of an array.
func (a *Arena) Values(n int) []Value { return a.values.take(n) }

// Headers returns room for n headers.
func (a *Arena) Headers(n int) []Header { return a.headers.take(n) }

// Bytes returns room for n bytes.
func (a *Arena) Bytes(n int) []byte { return a.bytes.take(n) }

// Buffer returns an empty slice, perhaps nil, to append to when the length is
// not known ahead. Pass the result to [Arena.Keep] before asking for any other
// bytes.
func (a *Arena) Buffer() []byte { return a.bytes.chunk[len(a.bytes.chunk):] }

// Keep claims what was appended to the slice from [Arena.Buffer]. The result
// is never nil.
func (a *Arena) Keep(buffer []byte) []byte {
	kept := a.bytes.take(len(buffer))
	if unsafe.SliceData(kept) != unsafe.SliceData(buffer) {
		copy(kept, buffer) // the buffer outgrew its chunk
	}
	return kept
}

// Size returns how many bytes have been handed out since the last Reset.
func (a *Arena) Size() int {
	return a.fields.size() + a.values.size() + a.headers.size() + a.bytes.size()
}

// Reset reclaims everything. The runtime calls it; connectors need not.
func (a *Arena) Reset() {
	// Stale nodes would keep the fetched bytes of earlier batches alive.
	clear(a.fields.chunk)
	clear(a.values.chunk)
	clear(a.headers.chunk)
	a.fields.reset()
	a.values.reset()
	a.headers.reset()
	a.bytes.reset()
}

// slab is a bump allocator. When its chunk is full it moves to another and leaves
// the old one to the collector. A reset then gives it one chunk that just fits such
// a batch: spare room would count double, as the collector paces itself by it.
type slab[T any] struct {
	chunk []T // its length is the part in use
	taken int
}

const firstChunk = 64

func (s *slab[T]) take(n int) []T {
	if s.chunk == nil || n > cap(s.chunk)-len(s.chunk) {
		s.chunk = make([]T, 0, max(n, s.taken/2, firstChunk))
	}
	start, end := len(s.chunk), len(s.chunk)+n
	s.chunk = s.chunk[:end]
	s.taken += n
	return s.chunk[start:end:end]
}

func (s *slab[T]) size() int {
	var element T
	return s.taken * int(unsafe.Sizeof(element))
}

func (s *slab[T]) reset() {
	if s.taken > cap(s.chunk) {
		s.chunk = make([]T, 0, s.taken+s.taken/8)
	}
	s.chunk, s.taken = s.chunk[:0], 0
}
