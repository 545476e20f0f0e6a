package task

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/millrace/millrace/internal/kafka"
)

// claim is one spell of owning a partition. A partition that is taken away and
// given back gets a new claim, so that records fetched under the old one can
// neither be written nor move its offset.
type claim struct {
	kafka.TopicPartition
	serial int   // counts the task's claims
	last   int64 // the last offset that the claim covers
	// closed is set when the partition is being given up. No attempt that begins
	// afterwards writes its records.
	closed atomic.Bool

	// The ledger's mutex guards the rest.
	topicID   [16]byte
	written   mark  // every record before it is finished
	committed int64 // what Kafka has for written.offset
	end       int64 // the high watermark when last seen
	unfetched int64 // the offset after the last fetch
}

// mark is an offset to resume from, with the leader epoch of the record before
// it. Both are negative while they are unknown.
type mark struct {
	offset int64
	epoch  int32
}

// progress is an offset that may be committed.
type progress struct {
	*claim
	topicID [16]byte
	mark
}

// ledger knows which partitions a sink owns and how far it has come in each.
type ledger struct {
	mu     sync.Mutex
	claims map[kafka.TopicPartition]*claim
	issued int
}

func (l *ledger) assign(partitions map[string][]int32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for topic, numbers := range partitions {
		for _, number := range numbers {
			partition := kafka.TopicPartition{Topic: topic, Partition: number}
			if l.claims[partition] == nil {
				l.issue(partition, -1, math.MaxInt64)
			}
		}
	}
}

// assignRange claims only a part of a partition.
func (l *ledger) assignRange(r Range) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.issue(r.TopicPartition, r.From, r.To-1)
}

func (l *ledger) issue(partition kafka.TopicPartition, first, last int64) {
	if l.claims == nil {
		l.claims = map[kafka.TopicPartition]*claim{}
	}
	l.claims[partition] = &claim{TopicPartition: partition, serial: l.issued, last: last, written: mark{first, -1}, committed: first}
	l.issued++
}

// width returns how many partitions are owned.
func (l *ledger) width() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.claims)
}

// remaining returns what is not yet finished of the assigned ranges.
func (l *ledger) remaining() (ranges []Range) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for partition, c := range l.claims {
		if c.written.offset <= c.last {
			ranges = append(ranges, Range{partition, c.written.offset, c.last + 1})
		}
	}
	return ranges
}

// resume notes the offset that the group had for a newly assigned partition.
func (l *ledger) resume(partition kafka.TopicPartition, offset int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.claims[partition]; c != nil && c.written.offset < 0 && offset >= 0 {
		c.written.offset, c.committed = offset, offset
	}
}

// fetched returns the claim under which records from first on were fetched, or
// nil if the partition is not owned.
func (l *ledger) fetched(partition kafka.TopicPartition, topicID [16]byte, first, end int64) *claim {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := l.claims[partition]
	if c == nil {
		return nil
	}
	c.topicID, c.end = topicID, end
	if c.written.offset < 0 {
		c.written.offset, c.committed = first, first
	}
	return c
}

// expired notes a fetch that ends before next, and returns how many offsets it has
// passed over because the partition now begins at start.
func (l *ledger) expired(c *claim, start, next int64) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	expected := max(c.unfetched, c.written.offset)
	c.unfetched = next
	return max(0, start-expected)
}

// advance notes that every record before next is finished.
func (l *ledger) advance(c *claim, next mark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	c.written = next
}

// close stops new writes to the given partitions and returns their claims.
func (l *ledger) close(partitions map[string][]int32) []*claim {
	l.mu.Lock()
	defer l.mu.Unlock()
	var closed []*claim
	for topic, numbers := range partitions {
		for _, number := range numbers {
			if c := l.claims[kafka.TopicPartition{Topic: topic, Partition: number}]; c != nil {
				c.closed.Store(true)
				closed = append(closed, c)
			}
		}
	}
	return closed
}

// drop ends claims: whatever they achieve from now on is never committed.
func (l *ledger) drop(claims []*claim) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range claims {
		delete(l.claims, c.TopicPartition)
	}
}

// uncommitted returns the offsets that Kafka does not have yet.
func (l *ledger) uncommitted() []progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	var due []progress
	for _, c := range l.claims {
		if c.written.offset != c.committed {
			due = append(due, progress{c, c.topicID, c.written})
		}
	}
	return due
}

// stillOwned removes from due the offsets of claims that have been dropped.
func (l *ledger) stillOwned(due []progress) []progress {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(due, func(p progress) bool { return l.claims[p.TopicPartition] != p.claim })
}

func (l *ledger) confirm(done []progress) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range done {
		p.claim.committed = p.offset
	}
}

// lag returns how many records wait, given any newer end offsets, and the
// topics of the owned partitions.
func (l *ledger) lag(ends kafka.Offsets) (records int64, topics []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for partition, c := range l.claims {
		c.end = max(c.end, ends[partition])
		if c.written.offset >= 0 {
			records += max(0, c.end-c.written.offset)
		}
		topics = append(topics, partition.Topic)
	}
	slices.Sort(topics)
	return records, slices.Compact(topics)
}
