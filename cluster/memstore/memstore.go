// Package memstore keeps a cluster's state in memory, for standalone mode and
// for tests.
package memstore

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/millrace/millrace/cluster"
)

// Store is a [cluster.Store]. Unlike other stores, one may serve several nodes,
// which then form a cluster. Changes reach them all before a write returns.
type Store struct {
	mu            sync.Mutex
	state, status map[string]cluster.Entry
	followers     map[*func(cluster.Changes)]struct{}
	leases        []*lease // oldest first
}

// New returns an empty store.
func New() *Store {
	return &Store{
		state:     map[string]cluster.Entry{},
		status:    map[string]cluster.Entry{},
		followers: map[*func(cluster.Changes)]struct{}{},
	}
}

// Name implements [cluster.Store].
func (*Store) Name() string { return "memory" }

// Follow implements [cluster.Store].
func (s *Store) Follow(ctx context.Context, apply func(cluster.Changes)) error {
	s.mu.Lock()
	apply(cluster.Changes{State: slices.Collect(maps.Values(s.state)), Status: slices.Collect(maps.Values(s.status))})
	s.followers[&apply] = struct{}{}
	s.mu.Unlock()

	<-ctx.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.followers, &apply)
	return nil
}

// Sync implements [cluster.Store]. Followers are never behind.
func (*Store) Sync(ctx context.Context) error { return ctx.Err() }

// Swap implements [cluster.Store].
func (s *Store) Swap(_ context.Context, name string, revision int64, value []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state[name].Revision != revision {
		return cluster.ErrConflict
	}
	entry := cluster.Entry{Name: name, Revision: revision + 1, Value: value}
	s.state[name] = entry
	s.deliver(cluster.Changes{State: []cluster.Entry{entry}})
	return nil
}

// Publish implements [cluster.Store].
func (s *Store) Publish(_ context.Context, entries []cluster.Entry) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range entries {
		s.status[entry.Name] = entry
		if entry.Value == nil {
			delete(s.status, entry.Name)
		}
	}
	s.deliver(cluster.Changes{Status: entries})
	return nil
}

func (s *Store) deliver(changes cluster.Changes) {
	for apply := range s.followers {
		(*apply)(changes)
	}
}

// Join implements [cluster.Store]. The lease ends as soon as ctx does.
func (s *Store) Join(ctx context.Context, self cluster.Member, changed func([]cluster.Member)) (cluster.Lease, error) {
	self.Lease = rand.Text()
	l := &lease{store: s, self: self, changed: changed, done: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leases = append(s.leases, l)
	s.announce()
	context.AfterFunc(ctx, l.end)
	return l, nil
}

func (s *Store) members() []cluster.Member {
	members := make([]cluster.Member, len(s.leases))
	for i, l := range s.leases {
		members[i] = l.self
	}
	return members
}

func (s *Store) announce() {
	for _, l := range s.leases {
		l.changed(s.members())
	}
}

type lease struct {
	store   *Store
	self    cluster.Member
	changed func([]cluster.Member)
	done    chan struct{}
}

func (l *lease) ID() string            { return l.self.Lease }
func (*lease) Renewed() time.Time      { return time.Now() }
func (l *lease) Done() <-chan struct{} { return l.done }

func (l *lease) Members(context.Context) ([]cluster.Member, error) {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	if !slices.Contains(l.store.leases, l) {
		return nil, errors.New("the lease has ended")
	}
	return l.store.members(), nil
}

func (l *lease) Leave(context.Context) error {
	l.end()
	return nil
}

func (l *lease) end() {
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.leases, l); i >= 0 {
		s.leases = slices.Delete(s.leases, i, i+1)
		close(l.done)
		s.announce()
	}
}
