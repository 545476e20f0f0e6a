package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/internal/wait"
)

// mirror is a node's copy of the store. The records that it points to are never
// changed, so a pointer read under the lock stays good without it, and an equal
// pointer means an equal record.
type mirror struct {
	// changed announces new state or members. Status changes wake nobody.
	changed wait.Broadcast

	mu          sync.RWMutex
	loaded      bool
	entries     map[string]Entry
	connectors  map[string]*connectorRecord
	assignments map[string]*assignment
	resources   map[string]*resourceRecord
	settings    *settings
	members     []Member // leader first
	rebalances  int64    // changes of members

	reports        map[string]*report // by stored name
	reportsByShard map[leaseShard]*report

	// views has one for each connector, sorted by name. Whoever changes what a view is
	// made from replaces it, so a reader pays nothing for changes.
	views []*ConnectorView
}

func newMirror() *mirror {
	return &mirror{
		entries:        map[string]Entry{},
		connectors:     map[string]*connectorRecord{},
		assignments:    map[string]*assignment{},
		resources:      map[string]*resourceRecord{},
		settings:       &settings{},
		reports:        map[string]*report{},
		reportsByShard: map[leaseShard]*report{},
	}
}

// apply takes in changes, and returns the log levels that they newly ask for.
// It fails on state that it cannot read: a node that went on without it would
// take a live connector for a deleted one.
func (m *mirror) apply(changes Changes) ([]logLevel, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	touched := map[string]bool{} // names of connectors
	defer func() { m.refreshViews(maps.Keys(touched)) }()
	before := m.settings
	for _, e := range changes.State {
		if err := m.applyState(e, touched); err != nil {
			return nil, err
		}
	}
	for _, e := range changes.Status {
		if err := m.applyStatus(e, touched); errors.Is(err, ErrNewerFormat) {
			return nil, err
		}
	}
	if !m.loaded {
		before = m.settings // Log levels do not outlast a restart.
	}
	if !m.loaded || len(changes.State) > 0 {
		m.loaded = true
		m.changed.Notify()
	}
	return m.settings.logLevelsSince(before), nil
}

func (m *mirror) applyState(e Entry, touched map[string]bool) error {
	m.entries[e.Name] = e
	if e.Revision == 0 {
		delete(m.entries, e.Name)
	}
	if name, ok := strings.CutPrefix(e.Name, connectorPrefix); ok {
		touched[name] = true
		return decodeInto(m.connectors, name, e)
	}
	if name, ok := strings.CutPrefix(e.Name, assignmentPrefix); ok {
		touched[name] = true
		return decodeInto(m.assignments, name, e)
	}
	if name, ok := strings.CutPrefix(e.Name, resourcePrefix); ok {
		return decodeInto(m.resources, name, e)
	}
	if e.Name == settingsName {
		s, err := decode[settings](e)
		if s != nil {
			m.settings = s
		}
		return err
	}
	return nil // A later release may add kinds of record.
}

// applyStatus treats a report that it cannot read as absent, and its owner
// then writes it again.
func (m *mirror) applyStatus(e Entry, touched map[string]bool) error {
	if old := m.reports[e.Name]; old != nil {
		delete(m.reportsByShard, old.leaseShard)
		delete(m.reports, e.Name)
		for name := range old.Tasks {
			touched[name] = true
		}
	}
	r, err := decode[report](e)
	if r != nil {
		r.stored = e.Value
		m.reports[e.Name], m.reportsByShard[r.leaseShard] = r, r
		for name := range r.Tasks {
			touched[name] = true
		}
	}
	return err
}

func decodeInto[R any](records map[string]*R, name string, e Entry) error {
	r, err := decode[R](e)
	switch {
	case err != nil:
		return err
	case r == nil:
		delete(records, name)
	default:
		records[name] = r
	}
	return nil
}

func (m *mirror) setMembers(members []Member) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.EqualFunc(m.members, members, func(a, b Member) bool { return a.Lease == b.Lease }) && len(members) > 0 {
		m.rebalances++
	}
	m.members = members
	m.refreshViews(maps.Keys(m.connectors))
	m.changed.Notify()
}

// await returns once done, which is called under the read lock, is true.
func (m *mirror) await(ctx context.Context, done func() bool) error {
	return m.changed.Until(ctx, func() bool {
		m.mu.RLock()
		defer m.mu.RUnlock()
		return done()
	})
}

func (m *mirror) entry(name string) Entry {
	m.mu.RLock()
	defer m.mu.RUnlock()
	e := m.entries[name]
	e.Name = name
	return e
}

// records is what is stored of one connector. Either may be nil.
type records struct {
	connector  *connectorRecord
	assignment *assignment
}

func (m *mirror) records(name string) records {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.recordsLocked(name)
}

func (m *mirror) recordsLocked(name string) records {
	return records{m.connectors[name], m.assignments[name]}
}

// matched reports whether the assignment is this connector's, rather than
// missing or left over from an earlier one of the same name.
func (r records) matched() bool {
	return r.connector != nil && r.assignment != nil && r.connector.Incarnation == r.assignment.Incarnation
}

// released reports whether no task is, or may be, running.
func (r records) released() bool {
	return r.assignment == nil || len(r.assignment.Tasks) == 0
}

func findLease(members []Member, lease string) (Member, bool) {
	i := slices.IndexFunc(members, func(m Member) bool { return m.Lease == lease })
	if i < 0 {
		return Member{}, false
	}
	return members[i], true
}
