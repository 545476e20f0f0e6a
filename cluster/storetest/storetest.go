// Package storetest is the test suite that every [cluster.Store] passes.
package storetest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/cluster"
)

// patience is how long a store may take, on a busy machine, over anything.
const patience = time.Minute

// Open returns one node's store, to be closed when t ends. Stores of one group
// are shared, and those of different groups are not.
type Open func(t *testing.T, group string) cluster.Store

// Run checks the stores that open returns.
func Run(t *testing.T, open Open) {
	for name, test := range map[string]func(*suite){
		"a write is seen by every node that catches up":  (*suite).writesAreSeen,
		"a stale revision loses":                         (*suite).staleRevisionLoses,
		"a deleted name can be used again":               (*suite).deleteAndRecreate,
		"racing increments are never lost":               (*suite).racingIncrements,
		"a new node starts from the latest of each name": (*suite).coldStart,
		"names and values are kept exactly":              (*suite).awkwardRecords,
		"the last status wins":                           (*suite).lastStatusWins,
		"groups are apart":                               (*suite).groupsAreApart,
		"all members see the same members":               (*suite).membersAgree,
		"a lease that is not renewed ends":               (*suite).leaseRunsOut,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			test(&suite{T: t, ctx: ctx, open: open, group: "g" + rand.Text()})
		})
	}
}

type suite struct {
	*testing.T
	ctx   context.Context
	open  Open
	group string
}

// node is a store and what it has delivered.
type node struct {
	cluster.Store
	mu            sync.Mutex
	state, status map[string]cluster.Entry
	members       []cluster.Member
}

func (s *suite) start() *node {
	s.Helper()
	n := &node{Store: s.open(s.T, s.group), state: map[string]cluster.Entry{}, status: map[string]cluster.Entry{}}
	loaded := make(chan struct{})
	markLoaded := sync.OnceFunc(func() { close(loaded) })
	var following sync.WaitGroup
	s.Cleanup(following.Wait)
	following.Go(func() {
		defer markLoaded()
		if err := n.Follow(s.ctx, func(c cluster.Changes) { n.apply(c); markLoaded() }); err != nil {
			s.Errorf("Follow: %v", err)
		}
	})
	<-loaded
	return n
}

func (n *node) apply(changes cluster.Changes) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, e := range changes.State {
		n.state[e.Name] = e
	}
	for _, e := range changes.Status {
		n.status[e.Name] = e
	}
}

func (n *node) get(name string) cluster.Entry {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.state[name]
}

func (s *suite) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *suite) put(n *node, name string, value []byte) {
	s.Helper()
	s.check(n.Sync(s.ctx))
	s.check(n.Swap(s.ctx, name, n.get(name).Revision, value))
}

func (s *suite) want(n *node, name string, value []byte) {
	s.Helper()
	s.check(n.Sync(s.ctx))
	if got := n.get(name).Value; !bytes.Equal(got, value) || (got == nil) != (value == nil) {
		s.Fatalf("%q is %.40q, want %.40q", name, got, value)
	}
}

// await waits for a condition on what n has been told.
func (s *suite) await(n *node, what string, holds func() bool) {
	s.Helper()
	for {
		n.mu.Lock()
		ok := holds()
		n.mu.Unlock()
		if ok {
			return
		}
		if s.ctx.Err() != nil {
			s.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func number(i int) []byte { return strconv.AppendInt(nil, int64(i), 10) }

func (s *suite) writesAreSeen() {
	nodes := []*node{s.start(), s.start()}
	for i := range 30 {
		s.put(nodes[i%2], "a", number(i))
		if got := nodes[i%2].get("a").Value; !bytes.Equal(got, number(i)) {
			s.Fatalf("the writer sees %q straight after writing %d", got, i)
		}
		s.want(nodes[(i+1)%2], "a", number(i))
	}
}

func (s *suite) staleRevisionLoses() {
	a, b := s.start(), s.start()
	s.put(a, "x", number(1))
	first := a.get("x").Revision
	s.put(a, "x", number(2))
	s.check(b.Sync(s.ctx))
	for _, stale := range []int64{0, first} {
		for _, value := range [][]byte{number(3), nil} {
			if err := b.Swap(s.ctx, "x", stale, value); !errors.Is(err, cluster.ErrConflict) {
				s.Fatalf("writing %q over revision %d: got %v, want a conflict", value, stale, err)
			}
		}
	}
	s.want(a, "x", number(2))
}

func (s *suite) deleteAndRecreate() {
	a, b := s.start(), s.start()
	s.put(a, "x", number(1))
	first := a.get("x").Revision
	s.put(b, "x", nil)
	s.want(a, "x", nil)
	s.put(s.start(), "x", number(2))
	s.want(a, "x", number(2))
	if err := a.Swap(s.ctx, "x", first, number(3)); !errors.Is(err, cluster.ErrConflict) {
		s.Fatalf("a write meant for the deleted record: got %v, want a conflict", err)
	}
}

func (s *suite) racingIncrements() {
	const writersPerNode, each = 2, 10
	nodes := []*node{s.start(), s.start(), s.start()}
	s.put(nodes[0], "counter", number(0))
	var writers sync.WaitGroup
	for _, n := range slices.Repeat(nodes, writersPerNode) {
		s.check(n.Sync(s.ctx))
		writers.Go(func() {
			for won := 0; won < each; {
				e := n.get("counter")
				count, _ := strconv.Atoi(string(e.Value))
				switch err := n.Swap(s.ctx, "counter", e.Revision, number(count+1)); {
				case err == nil:
					won++
				case !errors.Is(err, cluster.ErrConflict):
					s.Error(err)
					return
				case n.get("counter").Revision == e.Revision:
					s.Error("a loser was not shown the winner")
					return
				}
			}
		})
	}
	writers.Wait()
	s.want(s.start(), "counter", number(len(nodes)*writersPerNode*each))
}

func (s *suite) coldStart() {
	a := s.start()
	for i := range 30 {
		s.put(a, fmt.Sprint("name", i%3), number(i))
	}
	s.put(a, "name1", nil)
	s.check(a.Publish(s.ctx, []cluster.Entry{{Name: "s", Value: number(7)}}))
	cold := s.start()
	got := fmt.Sprintf("%s,%s,%s", cold.get("name0").Value, cold.get("name1").Value, cold.get("name2").Value)
	cold.mu.Lock()
	defer cold.mu.Unlock()
	if got += "," + string(cold.status["s"].Value); got != "27,,29,7" {
		s.Fatalf("the first delivery holds %s, want 27,,29,7", got)
	}
}

func (s *suite) awkwardRecords() {
	a, b := s.start(), s.start()
	large := make([]byte, cluster.MaxRecordBytes)
	_, _ = rand.Read(large) // It never fails.
	records := map[string][]byte{"a/b": number(1), "a/b/": number(2), "end": number(3), "2/3/x/1/y": number(4), "é %2F\\": number(5), "large": large}
	for name, value := range records {
		s.put(a, name, value)
	}
	for name, value := range records {
		s.want(b, name, value)
	}
}

func (s *suite) lastStatusWins() {
	a, b := s.start(), s.start()
	s.check(a.Publish(s.ctx, []cluster.Entry{{Name: "x", Value: number(1)}, {Name: "y", Value: number(1)}}))
	s.check(b.Publish(s.ctx, []cluster.Entry{{Name: "x", Value: number(2)}, {Name: "y"}}))
	for _, n := range []*node{a, b, s.start()} {
		s.await(n, "x is 2 and y is gone", func() bool { return string(n.status["x"].Value) == "2" && n.status["y"].Value == nil })
		s.want(n, "x", nil)
	}
}

func (s *suite) groupsAreApart() {
	a := s.start()
	s.group += "2"
	b := s.start()
	s.put(b, "x", number(1))
	s.want(a, "x", nil)
	s.join(s.ctx, b, "b")
	s.awaitMembers(a, s.join(s.ctx, a, "a"), "a")
}

func (s *suite) join(ctx context.Context, n *node, worker string) cluster.Lease {
	s.Helper()
	lease, err := n.Join(ctx, cluster.Member{Worker: worker}, func(members []cluster.Member) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.members = members
	})
	s.check(err)
	return lease
}

// awaitMembers waits until n has been told of exactly these workers, and its lease confirms them.
func (s *suite) awaitMembers(n *node, lease cluster.Lease, want ...string) (members []cluster.Member) {
	s.Helper()
	for {
		s.await(n, fmt.Sprint("the members are ", want), func() bool {
			var got []string
			for _, m := range n.members {
				got = append(got, m.Worker)
			}
			members = n.members
			return slices.Equal(slices.Sorted(slices.Values(got)), want)
		})
		confirmed, err := lease.Members(s.ctx)
		if slices.Equal(confirmed, members) {
			return members
		}
		s.check(context.Cause(s.ctx))
		s.Logf("told of %v, but asking gives %v, %v", members, confirmed, err)
		time.Sleep(100 * time.Millisecond)
	}
}

func (s *suite) membersAgree() {
	a, b := s.start(), s.start()
	first, second := s.join(s.ctx, a, "a"), s.join(s.ctx, b, "b")
	if x, y := s.awaitMembers(a, first, "a", "b"), s.awaitMembers(b, second, "a", "b"); !slices.Equal(x, y) {
		s.Fatalf("one node sees %v and the other %v", x, y)
	}
	s.check(first.Leave(s.ctx))
	<-first.Done()
	if got := s.awaitMembers(b, second, "b"); got[0].Lease != second.ID() {
		s.Fatalf("the last member is %v, want lease %s", got, second.ID())
	}
	if again := s.join(s.ctx, a, "a"); again.ID() == first.ID() {
		s.Fatalf("lease %s was used twice", first.ID())
	}
}

func (s *suite) leaseRunsOut() {
	a, b := s.start(), s.start()
	alive, crash := context.WithCancel(s.ctx)
	defer crash()
	dying, surviving := s.join(alive, a, "a"), s.join(s.ctx, b, "b")
	s.awaitMembers(b, surviving, "a", "b")
	crash()
	<-dying.Done()
	// This join waits for the dead member, and the survivor's lease must outlast that.
	c := s.start()
	s.join(s.ctx, c, "c")
	s.awaitMembers(b, surviving, "b", "c")
	ended := time.Now()
	s.await(b, "the survivor has renewed", func() bool { return surviving.Renewed().After(ended) })
}
