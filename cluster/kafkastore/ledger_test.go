package kafkastore

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace/millrace/cluster"
)

// The simulation runs ledgers against a log that delays, drops and repeats
// appends and is compacted at any step. The truth is an uncompacted log, read by
// a plain compare-and-set.

type logRecord struct {
	offset int64
	key    string
	value  []byte
}

type simulation struct {
	*rand.Rand
	log      []logRecord
	end      int64
	inFlight [][]logRecord
	nodes    []*simNode

	truth map[string]cluster.Entry
	// states[n] is the truth after n records.
	states  []map[string]string
	winners map[string]bool // by operation
	writes  int
	// verdicts counts outcomes, to show that the simulation reaches them all.
	verdicts map[error]int
}

type simNode struct {
	*ledger
	view    map[string]cluster.Entry
	pending *verdict
	value   []byte
	attempt int
}

func newSimNode() *simNode { return &simNode{ledger: newLedger(), view: map[string]cluster.Entry{}} }

func describe(entries map[string]cluster.Entry) map[string]string {
	state := map[string]string{}
	for name, e := range entries {
		state[name] = fmt.Sprint(e.Revision, " ", string(e.Value))
	}
	return state
}

func (s *simulation) append(batch []logRecord) {
	for _, r := range batch {
		r.offset = s.end
		s.log, s.end = append(s.log, r), s.end+1
		if w, _ := parseKey(r.key); r.value != nil && w.revision == s.truth[w.name].Revision+1 {
			if string(r.value) == deleted {
				r.value = nil
			}
			s.truth[w.name], s.winners[w.operation] = cluster.Entry{Revision: w.revision, Value: r.value}, true
		}
		s.states = append(s.states, describe(s.truth))
	}
}

// compact cleans a prefix of the log, and may expire the tombstones in it.
func (s *simulation) compact(upTo int64, expire bool) {
	latest := map[string]int64{}
	for _, r := range s.log {
		if r.offset < upTo {
			latest[r.key] = r.offset
		}
	}
	s.log = slices.DeleteFunc(s.log, func(r logRecord) bool {
		return r.offset < upTo && (latest[r.key] != r.offset || expire && r.value == nil)
	})
}

// read gives a node up to limit records, and checks whatever it then concludes.
func (s *simulation) read(n *simNode, limit int) error {
	for _, r := range s.log {
		if r.offset >= n.next && limit > 0 {
			limit--
			if err := n.read(r.offset, r.key, r.value); err != nil {
				return err
			}
		}
	}
	if n.needsEnd() {
		n.trustFrom = s.end
	}
	if n.trusted() {
		for _, e := range n.drain() {
			n.view[e.Name] = e
		}
		if got, want := describe(n.view), s.states[n.next]; !maps.Equal(got, want) {
			return fmt.Errorf("at offset %d a node holds %v, but the store held %v", n.next, got, want)
		}
	}
	if v := n.pending; v != nil && len(n.waiting) == 0 {
		n.pending = nil
		s.verdicts[v.err]++
		settled := s.truth[v.name].Revision >= v.revision
		if !errors.Is(v.err, cluster.ErrUnknown) && (!settled || s.winners[v.operation] != (v.err == nil)) {
			return fmt.Errorf("%+v was told that it won: %v; it did: %v", v.write, v.err == nil, s.winners[v.operation])
		}
	}
	return nil
}

// write begins a write, or makes a further attempt at the pending one.
func (s *simulation) write(n *simNode) {
	if n.pending == nil {
		name := fmt.Sprint("name", s.IntN(2))
		s.writes++
		n.pending = n.begin(write{name, n.view[name].Revision + 1, fmt.Sprint("op", s.writes)})
		if n.value = fmt.Append(nil, s.writes); s.IntN(4) == 0 {
			n.value = []byte(deleted)
		}
	}
	if len(n.waiting) > 0 {
		n.attempt++
		s.inFlight = append(s.inFlight, []logRecord{{key: n.pending.key(n.attempt), value: n.value}})
	}
}

func (s *simulation) tombstones(n *simNode) []logRecord {
	var batch []logRecord
	for _, key := range slices.Sorted(maps.Keys(n.garbage)) {
		batch = append(batch, logRecord{key: key})
	}
	return append(batch, logRecord{key: endKey, value: []byte("{}")})
}

func (s *simulation) step() error {
	i := s.IntN(len(s.nodes))
	switch roll := s.IntN(100); {
	case roll < 20:
		s.write(s.nodes[i])
	case roll < 45 && len(s.inFlight) > 0:
		j := s.IntN(len(s.inFlight))
		if s.IntN(8) > 0 {
			s.append(s.inFlight[j])
		}
		s.inFlight = slices.Delete(s.inFlight, j, j+1)
	case roll < 80:
		return s.read(s.nodes[i], 1+s.IntN(4))
	case roll < 88:
		s.inFlight = append(s.inFlight, s.tombstones(s.nodes[i]))
	case roll < 98:
		s.compact(max(0, s.end-s.Int64N(3)), s.IntN(2) == 0)
	default:
		s.nodes[i] = newSimNode()
	}
	return nil
}

// finish has every node catch up, and checks that one collection leaves one record for each name.
func (s *simulation) finish() error {
	for _, n := range append(s.nodes, newSimNode()) {
		if err := s.read(n, len(s.log)); err != nil {
			return err
		}
		if !n.trusted() || n.next != s.end {
			return fmt.Errorf("a node is stuck at offset %d of %d", n.next, s.end)
		}
	}
	s.append(s.tombstones(s.nodes[0]))
	if s.compact(s.end, true); len(s.log) != len(s.truth)+1 {
		return fmt.Errorf("%d records are left for %d names", len(s.log), len(s.truth))
	}
	return s.read(newSimNode(), len(s.log))
}

func TestReadersAndWritersAgreeWhateverCompactionRemoves(t *testing.T) {
	verdicts := map[error]int{}
	for seed := range uint64(1500) {
		s := &simulation{
			Rand:     rand.New(rand.NewPCG(seed, 0)),
			nodes:    []*simNode{newSimNode(), newSimNode(), newSimNode()},
			truth:    map[string]cluster.Entry{},
			states:   []map[string]string{{}},
			winners:  map[string]bool{},
			verdicts: verdicts,
		}
		for range 300 {
			if err := s.step(); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		if err := s.finish(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	for _, verdict := range []error{nil, cluster.ErrConflict, cluster.ErrUnknown} {
		if verdicts[verdict] < 1000 {
			t.Errorf("only %d writes ended in %v", verdicts[verdict], verdict)
		}
	}
}
