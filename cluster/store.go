package cluster

import (
	"context"
	"errors"
	"time"
)

// The timing of leases, the same on every store.
const (
	// LeaseTTL is how long a store waits for a renewal before it ends a lease.
	LeaseTTL = 6 * time.Second
	// RenewInterval is how often a lease is renewed.
	RenewInterval = 500 * time.Millisecond
	// leaseTrust is how long a node acts on a renewal, counted from when it was
	// sent. What remains of LeaseTTL is for writes in flight to land.
	leaseTrust = 5 * time.Second
)

// MaxRecordBytes is the largest value that a store must accept.
const MaxRecordBytes = 900 << 10

var (
	// ErrConflict means that another write came first, and this one never applies.
	ErrConflict = errors.New("the record was changed by another write")
	// ErrUnknown means that a write may have applied, or may yet.
	ErrUnknown = errors.New("the store did not confirm the write, which may or may not apply")
	// ErrRefused means that the store does not let this node in, and trying again
	// will not help.
	ErrRefused = errors.New("the store refuses this node")
)

// Store is what a cluster shares: state, which changes by compare-and-set;
// status, where the last write wins; and membership. Package storetest checks
// an implementation. A Store serves one node.
type Store interface {
	// Name is "kafka", "etcd" or "memory".
	Name() string

	// Follow calls apply with all that the store holds, even if that is nothing,
	// and then with each change, until ctx ends. It rides out outages; an error
	// means that only a person can help. After each call, the state delivered so
	// far is one that the store really held. Sync and Swap need it running.
	Follow(ctx context.Context, apply func(Changes)) error

	// Sync returns once Follow has delivered every Swap that ended before the call.
	Sync(ctx context.Context) error

	// Swap writes value, or deletes if it is nil, provided that name is still at
	// the revision that Follow delivered (zero if none). It returns nil or
	// [ErrConflict] once Follow has delivered the winner, or else [ErrUnknown].
	Swap(ctx context.Context, name string, revision int64, value []byte) error

	// Publish writes status entries. A nil value deletes, leaving no trace.
	Publish(ctx context.Context, entries []Entry) error

	// Join takes a new lease and renews it until ctx ends. It calls changed with
	// the members, leader first, before it returns and whenever they change.
	Join(ctx context.Context, self Member, changed func([]Member)) (Lease, error)
}

// Changes is one step from one state of a store to a later one.
type Changes struct {
	State, Status []Entry
}

// Entry is a named value. A nil Value means that the name was deleted.
type Entry struct {
	Name     string
	Revision int64 // of state entries only
	Value    []byte
}

// Member is a node of the cluster.
type Member struct {
	// Lease is set by the store and never reused. It is what owns tasks.
	Lease string `json:"lease"`
	// Process lasts as long as the node's process, across leases.
	Process string `json:"process"`
	// Worker is the node's advertised host:port.
	Worker  string `json:"worker"`
	Version string `json:"version"`
}

// Lease is one spell of membership.
type Lease interface {
	ID() string
	// Renewed is when the last renewal that the store accepted was sent.
	Renewed() time.Time
	// Members asks the store who the members are now, leader first. A lease that
	// was a member before the call and is not in the answer has ended for good.
	Members(ctx context.Context) ([]Member, error)
	// Done is closed once the lease is no longer renewed.
	Done() <-chan struct{}
	// Leave ends the lease now, so that nobody waits for it to run out.
	Leave(ctx context.Context) error
}
