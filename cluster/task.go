package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
)

// Task is one run of one task. Its methods are safe for concurrent use.
type Task struct {
	Connector string
	ID        int
	Type      Type
	// Config is the connector's config and Overlay is this task's part of the
	// plan. Both are shared: do not change them.
	Config, Overlay map[string]string
	// Unclean is true if the run before this one, on any node, did not stop cleanly.
	Unclean bool

	supervisor *supervisor
	// over is set once Run has returned or been abandoned.
	over atomic.Bool
}

// Leased reports whether the task may send now. It costs a clock reading. It can
// turn true again, when the store comes back and the lease proves to be alive;
// [Task.Changed] signals that.
func (t *Task) Leased() bool { return !t.over.Load() && t.supervisor.session.leased() }

// Confirm catches up with the store, and returns [ErrNotOwner] if the task should
// no longer run here as it is.
func (t *Task) Confirm(ctx context.Context) error {
	s := t.supervisor.session
	if err := s.Sync(ctx); err != nil {
		return err
	}
	if r := s.mirror.records(t.Connector); t.over.Load() || !t.supervisor.holds(r) || !r.wantsTasks() {
		return ErrNotOwner
	}
	return nil
}

// OffsetRequest returns the connector's pending request, or nil. While there is
// one, no task but task 0 starts. Ask after [Task.Confirm], so as never to repeat
// a request that has been cleared.
func (t *Task) OffsetRequest() json.RawMessage {
	if r := t.supervisor.session.mirror.records(t.Connector); r.matched() {
		return r.connector.OffsetRequest
	}
	return nil
}

// ClearOffsetRequest records that request has been carried out.
func (t *Task) ClearOffsetRequest(ctx context.Context, request json.RawMessage) error {
	s := t.supervisor.session
	return modify(ctx, s.Node, connectorPrefix+t.Connector, func(c *connectorRecord) (*connectorRecord, error) {
		if r := (records{c, s.mirror.records(t.Connector).assignment}); !t.supervisor.holds(r) || !r.matched() {
			return nil, ErrNotOwner
		}
		if bytes.Equal(c.OffsetRequest, request) {
			c.OffsetRequest = nil
		}
		return c, nil
	})
}

// Paused reports whether the connector's target state is paused, or was when it was stopped.
func (t *Task) Paused() bool { return t.supervisor.paused.Load() }

// Input is the latest [Plan.Input].
func (t *Task) Input() string { return t.supervisor.known.Load().assignment.Input }

// Changed returns a channel that is closed when Paused, Input or Leased may next
// have changed. Take the channel first and read them afterwards, so as to miss
// nothing.
func (t *Task) Changed() <-chan struct{} { return t.supervisor.changed.Next() }

// SetState says that the task is now [Running] or [Paused]. Until then it shows
// as Unassigned or Restarting.
func (t *Task) SetState(s State) {
	t.report(func(r *taskReport) { r.State, r.Trace = s, "" })
}

// Report hands over the task's health, for [TaskView.Health] on every node. It
// does not block, and costs nothing further if the bytes are the same as last
// time: keep clocks out of an idle task's report.
func (t *Task) Report(health json.RawMessage) {
	t.report(func(r *taskReport) {
		if !bytes.Equal(r.Health, health) && jsontext.Value(health).IsValid(jsontext.AllowInvalidUTF8(true)) {
			r.Health = bytes.Clone(health)
		}
	})
}

// report drops the word of a run that is over, which must not speak for the next.
func (t *Task) report(change func(*taskReport)) {
	s := t.supervisor
	s.reporting.Lock()
	defer s.reporting.Unlock()
	if !t.over.Load() {
		s.report(change)
	}
}

func (t *Task) end() {
	t.supervisor.reporting.Lock()
	defer t.supervisor.reporting.Unlock()
	t.over.Store(true)
	t.supervisor.changed.Notify()
}

// Carried notes that a topic carried a record. It costs a search of a short list:
// call it for each batch, so that the topic is listed again after a reset.
func (t *Task) Carried(topic string) {
	r := t.supervisor.known.Load()
	if _, listed := slices.BinarySearch(r.topics(), topic); !listed {
		t.supervisor.session.topics.add(topicList{t.Connector, r.connector.Incarnation, r.connector.TopicResets}, topic, "")
	}
}

// Pin stores the first id that a topic is seen with, for as long as the topic is
// listed as active, and reports whether id is that one. It does not wait for the store.
func (t *Task) Pin(topic, id string) bool {
	r := t.supervisor.known.Load()
	if pinned, ok := r.assignment.TopicIDs[topic]; ok && r.topics() != nil {
		return pinned == id
	}
	t.supervisor.session.topics.add(topicList{t.Connector, r.connector.Incarnation, r.connector.TopicResets}, topic, id)
	return true
}
