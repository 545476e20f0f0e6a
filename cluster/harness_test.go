package cluster_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace/millrace/cluster"
	"github.com/millrace/millrace/cluster/memstore"
)

// world is a cluster on virtual time. It fails its test if two copies of a task
// ever hold a lease at once, or tasks of two configs do.
type world struct {
	*testing.T
	store *memstore.Store
	nodes []*node

	mu sync.Mutex
	// plan and run, if set, replace the well-behaved connector.
	plan    func(cluster.Connector) (cluster.Plan, error)
	run     func(context.Context, *cluster.Task) error
	running map[*cluster.Task]string // to worker
	events  []string
}

func simulate(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{T: t, store: memstore.New(), running: map[*cluster.Task]string{}}
		defer func() {
			for _, n := range w.nodes {
				n.link.heal()
				n.stop()
			}
			time.Sleep(time.Hour) // for what was abandoned
		}()
		test(w)
	})
}

type node struct {
	*cluster.Node
	worker string
	link   *link
	// stop shuts the node down and waits.
	stop func()
	err  error
}

func (w *world) start(worker string) *node {
	n := &node{worker: worker, link: &link{Store: w.store}}
	n.Node = cluster.New(cluster.Config{Store: n.link, Runner: runner{w, worker}, Worker: worker})
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { n.err = n.Run(ctx) })
	n.stop = func() { cancel(); running.Wait() }
	w.nodes = append(w.nodes, n)
	settle()
	return n
}

// settle lets all that is under way finish, short of any back-off.
func settle() { pass(400 * time.Millisecond) }

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (w *world) update(n *node, name string, change func(*cluster.Connector)) {
	w.Helper()
	if _, err := n.Update(w.Context(), name, func(c *cluster.Connector) error { change(c); return nil }); err != nil {
		w.Fatal(err)
	}
	settle()
}

func (w *world) put(n *node, name string, tasks int) {
	w.Helper()
	w.update(n, name, func(c *cluster.Connector) { c.Config["tasks"] = strconv.Itoa(tasks) })
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *world) record(format string, args ...any) {
	w.locked(func() { w.events = append(w.events, fmt.Sprintf(format, args...)) })
}

// wantEvents compares, in any order, what has happened since the last call.
func (w *world) wantEvents(want ...string) {
	w.Helper()
	if got := w.takeEvents(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.Fatalf("these happened:\n  %s\nwant:\n  %s", strings.Join(got, "\n  "), strings.Join(want, "\n  "))
	}
}

func (w *world) takeEvents() (events []string) {
	w.locked(func() { events, w.events = w.events, nil })
	slices.Sort(events)
	return events
}

// wantStatus takes the connector's state, then each task's with its worker.
func (w *world) wantStatus(n *node, name, want string) {
	w.Helper()
	view, _ := n.Connector(name)
	got := string(view.Status.State)
	for _, task := range view.Tasks {
		got += fmt.Sprintf(" %s@%s", task.Status.State, task.Status.Worker)
	}
	if got != want {
		w.Fatalf("%s shows %s as %q, want %q", n.worker, name, got, want)
	}
}

// task returns the one running task.
func (w *world) task() (task *cluster.Task) {
	w.Helper()
	var tasks []*cluster.Task
	w.locked(func() { tasks = slices.Collect(maps.Keys(w.running)) })
	if len(tasks) != 1 {
		w.Fatalf("%d tasks are running, want 1", len(tasks))
	}
	return tasks[0]
}

type runner struct {
	*world
	worker string
}

func (r runner) Plan(_ context.Context, c cluster.Connector) (cluster.Plan, error) {
	plan := func(c cluster.Connector) (cluster.Plan, error) {
		tasks, err := strconv.Atoi(c.Config["tasks"])
		return cluster.Plan{Type: cluster.Sink, Tasks: make([]map[string]string, tasks)}, err
	}
	r.locked(func() {
		if r.plan != nil {
			plan = r.plan
		}
	})
	return plan(c)
}

func (r runner) Run(ctx context.Context, t *cluster.Task) error {
	run := obey
	r.locked(func() {
		for other, worker := range r.running {
			clash := other.ID == t.ID || !maps.Equal(other.Config, t.Config)
			if other.Connector == t.Connector && clash && other.Leased() {
				r.Errorf("%s/%d starts on %s with %v while task %d runs on %s with %v", t.Connector, t.ID, r.worker, t.Config, other.ID, worker, other.Config)
			}
		}
		if r.running[t] = r.worker; r.run != nil {
			run = r.run
		}
	})
	defer r.locked(func() { delete(r.running, t) })
	r.record("start %s/%d on %s%s", t.Connector, t.ID, r.worker, map[bool]string{true: ", unclean"}[t.Unclean])
	err := run(ctx, t)
	why := map[error]string{cluster.ErrMoved: "move", cluster.ErrRetired: "retire", cluster.ErrLeaseLost: "lose"}
	if ctx.Err() != nil {
		r.record("%s %s/%d on %s", why[context.Cause(ctx)], t.Connector, t.ID, r.worker)
	}
	return err
}

func (r runner) Cleanup(_ context.Context, o cluster.Orphan) error {
	r.record("clean %s/%d%s", o.Connector, o.ID, map[bool]string{true: ", retired"}[o.Retired])
	return nil
}

// obey is a task that follows pauses and takes a moment to flush.
func obey(ctx context.Context, t *cluster.Task) error {
	for ctx.Err() == nil {
		changed := t.Changed()
		t.SetState(map[bool]cluster.State{false: cluster.Running, true: cluster.Paused}[t.Paused()])
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	time.Sleep(time.Duration(1+t.ID) * 10 * time.Millisecond)
	return nil
}

// link is one node's way to the store, and can fail.
type link struct {
	cluster.Store
	// unsure makes writes apply, yet report an unknown outcome.
	unsure atomic.Bool

	mu sync.Mutex
	// blind stops reads and writes; silentSince stops renewals.
	blind       bool
	silentSince time.Time
	held        []func()
	expire      context.CancelFunc
}

var errAway = errors.New("the store is away")

func (l *link) blindfold() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.blind = true
}

// cut also stops renewals. With expire, the store ends the lease in due course.
func (l *link) cut(expire bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.blind, l.silentSince = true, time.Now(); expire {
		time.AfterFunc(cluster.LeaseTTL, l.expire)
	}
}

func (l *link) heal() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, deliver := range l.held {
		deliver()
	}
	l.blind, l.silentSince, l.held = false, time.Time{}, nil
}

func (l *link) deliver(deliver func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.blind {
		l.held = append(l.held, deliver)
	} else {
		deliver()
	}
}

func (l *link) Follow(ctx context.Context, apply func(cluster.Changes)) error {
	err := l.Store.Follow(ctx, func(c cluster.Changes) { l.deliver(func() { apply(c) }) })
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = nil // Nothing is delivered after Follow returns.
	return err
}

func (l *link) Sync(context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.blind {
		return errAway
	}
	return nil
}

func (l *link) Swap(ctx context.Context, name string, revision int64, value []byte) error {
	if l.Sync(ctx) != nil {
		return cluster.ErrUnknown
	}
	err := l.Store.Swap(ctx, name, revision, value)
	if l.unsure.Load() {
		return cluster.ErrUnknown
	}
	return err
}

func (l *link) Join(ctx context.Context, self cluster.Member, changed func([]cluster.Member)) (cluster.Lease, error) {
	// The store notices that renewals have stopped only when the lease runs out.
	atStore, expire := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { time.AfterFunc(cluster.LeaseTTL, expire) })
	inner, err := l.Store.Join(atStore, self, func(m []cluster.Member) { l.deliver(func() { changed(m) }) })
	known, end := context.WithCancel(ctx)
	context.AfterFunc(atStore, func() { l.deliver(end) })
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expire = expire
	return linkLease{inner, l, known.Done()}, err
}

type linkLease struct {
	cluster.Lease
	link *link
	done <-chan struct{}
}

func (l linkLease) Done() <-chan struct{} { return l.done }

func (l linkLease) Renewed() time.Time {
	l.link.mu.Lock()
	defer l.link.mu.Unlock()
	select {
	case <-l.Lease.Done():
		return time.Time{}
	default:
		return cmp.Or(l.link.silentSince, time.Now())
	}
}
