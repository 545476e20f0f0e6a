package cluster

import (
	"cmp"
	"iter"
	"maps"
	"slices"
)

// Connector returns one connector. It does no I/O.
func (n *Node) Connector(name string) (ConnectorView, bool) {
	m := n.mirror
	m.mu.RLock()
	defer m.mu.RUnlock()
	if at, found := m.findView(name); found {
		return *m.views[at], true
	}
	return ConnectorView{}, false
}

// Connectors returns all connectors at one moment, sorted by name. It does no I/O.
func (n *Node) Connectors() []*ConnectorView {
	m := n.mirror
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Clone(m.views)
}

// Overview returns the members and their tasks. It does no I/O.
func (n *Node) Overview() Overview {
	m := n.mirror
	m.mu.RLock()
	defer m.mu.RUnlock()
	owned := map[string][]TaskID{}
	for _, name := range slices.Sorted(maps.Keys(m.assignments)) {
		for id, s := range m.assignments[name].Tasks {
			owned[s.Owner] = append(owned[s.Owner], TaskID{name, id})
		}
	}
	o := Overview{Store: n.cfg.Store.Name()}
	for i, member := range m.members {
		o.Members = append(o.Members, MemberView{
			Member:  member,
			Leader:  i == 0,
			Drained: slices.Contains(m.settings.Drained, member.Process),
			Tasks:   owned[member.Lease],
		})
	}
	slices.SortStableFunc(o.Members, func(a, b MemberView) int { return cmp.Compare(a.Worker, b.Worker) })
	return o
}

func (m *mirror) findView(name string) (at int, found bool) {
	return slices.BinarySearchFunc(m.views, name, func(view *ConnectorView, name string) int { return cmp.Compare(view.Name, name) })
}

// refreshViews makes the named connectors' views again. It needs the write lock.
func (m *mirror) refreshViews(names iter.Seq[string]) {
	for name := range names {
		at, found := m.findView(name)
		switch exists := m.connectors[name] != nil; {
		case exists && found:
			m.views[at] = m.newView(name)
		case exists:
			m.views = slices.Insert(m.views, at, m.newView(name))
		case found:
			m.views = slices.Delete(m.views, at, at+1)
		}
	}
}

func (m *mirror) newView(name string) *ConnectorView {
	r := m.recordsLocked(name)
	view := &ConnectorView{Connector: r.connector.Connector, Class: r.connector.Config["connector.class"], Status: r.status()}
	view.Name = name // which keeps the views in order, whatever the record says
	if len(m.members) > 0 {
		view.Status.Worker = m.members[0].Worker
	}
	if !r.matched() {
		return view
	}
	view.Type, view.Topics = r.assignment.Type, r.topics()
	view.Planned, view.Memo = r.assignment.Config, r.assignment.Memo
	view.Tasks = make([]TaskView, len(r.assignment.Tasks))
	for id, s := range r.assignment.Tasks {
		task := TaskView{ID: id, Config: r.assignment.Config, Overlay: s.Overlay, Status: Status{State: Unassigned}}
		// Only the word of the present, living owner counts.
		if owner, ok := findLease(m.members, s.Owner); ok {
			task.Status.Worker = owner.Worker
			if t, ok := m.reportsByShard[leaseShard{s.Owner, shardOf(name)}].task(name, id); ok {
				task.Status.State, task.Status.Trace, task.Health = t.State, t.Trace, t.Health
				if t.restartDue(r.connector.Restarts, id) {
					task.Status.State, task.Status.Trace = Restarting, ""
				}
			}
		}
		view.Tasks[id] = task
	}
	return view
}

func (r records) status() Status {
	switch target := r.connector.Target; {
	case target == TargetStopped && r.released():
		return Status{State: Stopped}
	case !r.matched():
		return Status{State: Unassigned}
	case r.assignment.Error != "":
		return Status{State: Failed, Trace: r.assignment.Error}
	case r.assignment.Config == nil && r.released(): // resumed, and not planned yet
		return Status{State: Unassigned}
	case target == TargetPaused:
		return Status{State: Paused}
	}
	return Status{State: Running}
}
