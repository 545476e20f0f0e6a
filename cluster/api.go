package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"
)

var (
	// ErrNotFound means that no connector or member has the given name.
	ErrNotFound = errors.New("not found")
	// ErrTooLarge means that a record is past what a store holds.
	ErrTooLarge = errors.New("too large to store")
	// ErrNotOwner means that a task is no longer this node's to run.
	ErrNotOwner = errors.New("this node no longer owns the task")
	// ErrNotStopped means that a connector's target state is not stopped.
	ErrNotStopped = errors.New("the connector is not stopped")
)

// Config is what a [Node] is made of.
type Config struct {
	Store  Store
	Runner Runner
	// Worker is the advertised host:port, which statuses show as worker_id.
	Worker  string
	Version string
	Logger  *slog.Logger
	// StopTimeout is how long a task may take to flush and stop; 10 s if zero.
	StopTimeout time.Duration
}

// Node is one member of a cluster. Its methods are safe for concurrent use.
type Node struct{}

// New returns a node that does nothing until [Node.Run].
func New(cfg Config) *Node { return &Node{} }

// Run joins the cluster and runs this node's share of the tasks. When ctx ends
// it hands them over, leaves, and returns nil.
func (n *Node) Run(ctx context.Context) error { return errors.ErrUnsupported }

// Live returns an error if only a restart of the process can help. An outage of the store is not such a case.
func (n *Node) Live() error { return errors.ErrUnsupported }

// Ready returns nil if the node holds a lease, follows the store and is not shutting down, or else says why not.
func (n *Node) Ready() error { return errors.ErrUnsupported }

// Sync catches up with the store: reads that follow it see every write that any node had
// acknowledged before it. Without it they answer from memory, also while the store is away.
func (n *Node) Sync(ctx context.Context) error { return errors.ErrUnsupported }

// Connector returns one connector. It does no I/O.
func (n *Node) Connector(name string) (ConnectorView, bool) { return ConnectorView{}, false }

// Connectors returns all connectors at one moment, sorted by name. It does no I/O.
func (n *Node) Connectors() []ConnectorView { return nil }

// Overview returns the members and their tasks. It does no I/O.
func (n *Node) Overview() Overview { return Overview{} }

// Update creates or changes a connector by compare-and-set, and returns what it stored.
// It catches up, calls change with a copy of the connector (one that does not [Connector.Exists], with
// target running, if the name is free), and calls it again if another write came first. An error from change is
// returned as it is. If change changes nothing, nothing is written. After [ErrUnknown] the write may still apply.
func (n *Node) Update(ctx context.Context, name string, change func(*Connector) error) (Connector, error) {
	return Connector{}, errors.ErrUnsupported
}

// Delete removes a connector, or returns [ErrNotFound]. Its tasks stop soon after.
func (n *Node) Delete(ctx context.Context, name string) error { return errors.ErrUnsupported }

// AwaitReleased waits until every task of a stopped connector has been released, or has lost its
// owner and been cleaned up, and returns the connector as it was then. It fails with [ErrNotFound] or [ErrNotStopped].
func (n *Node) AwaitReleased(ctx context.Context, name string) (Connector, error) {
	return Connector{}, errors.ErrUnsupported
}

// Drain moves all tasks off the member with the given worker id, or with drained false lets it have tasks again.
// It returns before they have moved. A drain ends with the member's process. If all members are drained, tasks stay where they are.
func (n *Node) Drain(ctx context.Context, worker string, drained bool) error {
	return errors.ErrUnsupported
}

// SetLogLevel has every node that is running now, this one too, call its [Node.OnLogLevel] function.
func (n *Node) SetLogLevel(ctx context.Context, logger, level string) error {
	return errors.ErrUnsupported
}

// OnLogLevel sets the function that applies [Node.SetLogLevel] here. It must not block.
func (n *Node) OnLogLevel(apply func(logger, level string)) {}

// Task is one run of one task. Its methods are safe for concurrent use.
type Task struct {
	Connector string
	ID        int
	Type      Type
	// Config is the connector's config and Overlay is this task's part of the plan. Both are shared: do not change them.
	Config, Overlay map[string]string
	// Unclean is true if the run before this one, on any node, did not stop cleanly.
	Unclean bool
	// OffsetRequest is the connector's pending request, or nil. Only task 0 is given it, and the
	// others do not start until it has called [Task.ClearOffsetRequest].
	OffsetRequest json.RawMessage
}

// Leased reports whether the task may send now. It costs a clock reading. It can turn true again, when the store
// comes back and the lease proves to be alive; [Task.Changed] signals that.
func (t *Task) Leased() bool { return false }

// Confirm catches up with the store, and returns [ErrNotOwner] if the task should no longer run here as it is.
func (t *Task) Confirm(ctx context.Context) error { return errors.ErrUnsupported }

// ClearOffsetRequest records that OffsetRequest has been carried out.
func (t *Task) ClearOffsetRequest(ctx context.Context) error { return errors.ErrUnsupported }

// Paused reports whether the connector's target state is paused.
func (t *Task) Paused() bool { return false }

// Input is the latest [Plan.Input].
func (t *Task) Input() string { return "" }

// Changed returns a channel that is closed when Paused, Input or Leased may next have changed.
// Take the channel first and read them afterwards, so as to miss nothing.
func (t *Task) Changed() <-chan struct{} { return nil }

// SetState says that the task is now [Running] or [Paused]. Until then it shows as Unassigned or Restarting.
func (t *Task) SetState(s State) {}

// Report hands over the task's health, for [TaskView.Health] on every node. It does not block, and
// costs nothing further if the bytes are the same as last time: keep clocks out of an idle task's report.
func (t *Task) Report(health json.RawMessage) {}

// Carried notes that a topic carried a record. It costs a map lookup: call it for each
// batch, so that the topic is listed again after a reset.
func (t *Task) Carried(topic string) {}
