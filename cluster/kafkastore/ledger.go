package kafkastore

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/cluster"
)

const (
	// keyFormat is the version of the state topic's keys.
	keyFormat = 1
	// deleted is the value that marks a deletion. It is an ordinary record, and
	// stays: without it a late create would bring the name back.
	deleted = "null"
	// endKey is written after tombstones. They expire, and a reader that counts
	// records would never reach an end offset that only a tombstone led to.
	endKey = "end"
)

// write identifies one compare-and-set. Each attempt to append it takes a key of
// its own: of two records with one key, compaction keeps the later, which would
// put a loser that came between them first.
type write struct {
	name      string
	revision  int64
	operation string
}

func (w write) key(attempt int) string {
	return fmt.Sprintf("%d/%d/%s/%d/%s", keyFormat, w.revision, w.operation, attempt, w.name)
}

// parseKey returns the zero write for a key that is not a write's.
func parseKey(key string) (write, error) {
	parts := strings.SplitN(key, "/", 5)
	if format, _ := strconv.Atoi(parts[0]); format > keyFormat && len(parts) > 1 {
		return write{}, fmt.Errorf("the record with key %q has format %d: %w", key, format, cluster.ErrNewerFormat)
	} else if format != keyFormat || len(parts) != 5 {
		return write{}, nil
	}
	revision, _ := strconv.ParseInt(parts[1], 10, 64) // Revision 0 is nobody's.
	return write{name: parts[4], revision: revision, operation: parts[2]}, nil
}

// ledger reads a compacted log as a store of versioned names. It does no I/O and
// is not safe for concurrent use.
//
// For each name the highest revision wins, and the earliest record among equals.
// A revision never needs its predecessor, which compaction may have removed.
type ledger struct {
	// next is the offset after the last record read.
	next int64
	// trustFrom is an end offset that was asked for after the last gap, or -1.
	// Short of it, a name's old value may be gone and its new one still to come.
	trustFrom int64

	winners     map[string]winner
	undelivered map[string]cluster.Entry
	// garbage holds keys that lost or were superseded, and have no tombstone yet.
	garbage map[string]struct{}
	// waiting holds the writes begun here that have no verdict yet, by name.
	waiting map[string][]*verdict
}

type winner struct {
	revision int64
	key      string
}

// verdict is the outcome of a write, once done is closed.
type verdict struct {
	write
	done chan struct{}
	err  error
	// offset is how far the log must be delivered for the winner to be seen.
	offset int64
}

func newLedger() *ledger {
	return &ledger{
		trustFrom:   -1,
		winners:     map[string]winner{},
		undelivered: map[string]cluster.Entry{},
		garbage:     map[string]struct{}{},
		waiting:     map[string][]*verdict{},
	}
}

// read takes in the next record. A nil value is a tombstone, which never changes state.
func (l *ledger) read(offset int64, key string, value []byte) error {
	if offset > l.next {
		l.gap()
	}
	l.next = offset + 1
	if value == nil {
		delete(l.garbage, key)
		return nil
	}
	w, err := parseKey(key)
	if err != nil || w.revision <= 0 {
		return err
	}
	old := l.winners[w.name]
	if w.revision <= old.revision {
		if key != old.key { // A tombstone for the winner's key would erase it.
			l.garbage[key] = struct{}{}
		}
		return nil
	}
	if old.key != "" {
		l.garbage[old.key] = struct{}{}
	}
	if string(value) == deleted {
		value = nil
	}
	l.winners[w.name] = winner{w.revision, key}
	l.undelivered[w.name] = cluster.Entry{Name: w.name, Revision: w.revision, Value: value}
	for _, v := range slices.Clone(l.waiting[w.name]) {
		if v.write == w {
			l.decide(v, nil)
		} else if v.revision <= w.revision {
			l.decide(v, cluster.ErrConflict)
		}
	}
	return nil
}

// gap notes that compaction removed records before they were read. The first
// record of any revision may have been among them.
func (l *ledger) gap() {
	l.trustFrom = -1
	for _, verdicts := range l.waiting {
		for _, v := range slices.Clone(verdicts) {
			l.decide(v, cluster.ErrUnknown)
		}
	}
}

// needsEnd reports whether trustFrom must be set from a new end offset.
func (l *ledger) needsEnd() bool { return l.trustFrom < 0 }

// trusted reports whether the winners are a state that the log really held.
func (l *ledger) trusted() bool { return !l.needsEnd() && l.next >= l.trustFrom }

// drain returns the winners since the last call. The ledger must be trusted.
func (l *ledger) drain() []cluster.Entry {
	entries := slices.Collect(maps.Values(l.undelivered))
	clear(l.undelivered)
	return entries
}

// begin must be called before w is first appended.
func (l *ledger) begin(w write) *verdict {
	v := &verdict{write: w, done: make(chan struct{})}
	l.waiting[w.name] = append(l.waiting[w.name], v)
	if l.winners[w.name].revision != w.revision-1 {
		l.decide(v, cluster.ErrConflict)
	}
	return v
}

func (l *ledger) decide(v *verdict, err error) {
	l.forget(v)
	v.err, v.offset = err, l.next
	close(v.done)
}

func (l *ledger) forget(v *verdict) {
	l.waiting[v.name] = slices.DeleteFunc(l.waiting[v.name], func(w *verdict) bool { return w == v })
	if len(l.waiting[v.name]) == 0 {
		delete(l.waiting, v.name)
	}
}
