package cluster

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// assignment is the plan in force for a connector, and who runs each task of it.
//
// What a task runs never changes while it has an owner. To change it, the
// leader recalls the task, waits for its release, and only then adopts the new
// plan; so tasks of two plans never run side by side.
type assignment struct {
	header
	Incarnation string            `json:"incarnation"`
	Type        Type              `json:"type,omitzero"`
	Config      map[string]string `json:"config,omitempty"`
	Input       string            `json:"input,omitzero"`
	// Memo is the last that the plan's [Scaler] returned.
	Memo string `json:"memo,omitzero"`
	// Error is why the connector could not be planned.
	Error string `json:"error,omitzero"`
	Tasks []slot `json:"tasks,omitempty"`
	// Topics, sorted, and the ids of those that are pinned count only while TopicResets is the connector's.
	Topics      []string          `json:"topics,omitempty"`
	TopicIDs    map[string]string `json:"topic_ids,omitempty"`
	TopicResets int64             `json:"topic_resets,omitzero"`
}

// slot is one task of an assignment.
type slot struct {
	Overlay map[string]string `json:"overlay,omitempty"`
	// Home is the lease that placement chose, and Owner the lease that may run
	// the task. An owner that is not the home stops the task and hands it over.
	Home  string `json:"home,omitzero"`
	Owner string `json:"owner,omitzero"`
	// Recalled tells the owner to retire the task and release it to nobody.
	Recalled bool `json:"recalled,omitzero"`
	// Ended is how the last owner's run ended.
	Ended   ending         `json:"ended,omitzero"`
	Unknown jsontext.Value `json:",embed"`
}

// ending says what a run left behind.
type ending string

const (
	endedRetired ending = ""        // nothing
	endedMoved   ending = "moved"   // its place in a consumer group
	endedUnclean ending = "unclean" // that, and perhaps an open transaction
)

// goal is what the leader wants an assignment to become.
type goal struct {
	incarnation string
	config      map[string]string
	plan        Plan
	err         string
}

// current is the goal that changes nothing.
func (a *assignment) current() goal {
	g := goal{incarnation: a.Incarnation, config: a.Config, plan: Plan{Type: a.Type, Input: a.Input, memo: a.Memo}, err: a.Error}
	for _, s := range a.Tasks {
		g.plan.Tasks = append(g.plan.Tasks, s.Overlay)
	}
	return g
}

func (a *assignment) clone() *assignment {
	c := *a
	c.Tasks = slices.Clone(a.Tasks)
	return &c
}

// equal compares what the leader may change.
func (a *assignment) equal(b *assignment) bool {
	return a.Incarnation == b.Incarnation && a.Type == b.Type && a.Input == b.Input && a.Memo == b.Memo && a.Error == b.Error &&
		maps.Equal(a.Config, b.Config) &&
		slices.EqualFunc(a.Tasks, b.Tasks, func(s, t slot) bool {
			return s.Home == t.Home && s.Owner == t.Owner && s.Recalled == t.Recalled && s.Ended == t.Ended &&
				maps.Equal(s.Overlay, t.Overlay)
		})
}

// slot returns the zero slot if a is nil or has no such task.
func (a *assignment) slot(id int) slot {
	if a == nil || id >= len(a.Tasks) {
		return slot{}
	}
	return a.Tasks[id]
}

// advance takes a as far towards g as is safe now. A nil g is not known yet.
// cleaned reports whether what a task left behind has been cleaned up, and is
// asked only of tasks that need it.
func (a *assignment) advance(g *goal, alive func(lease string) bool, cleaned func(id int, s slot) bool) {
	if g != nil {
		a.Error = g.err
		a.recall(g)
	}
	allReleased := true
	for id := range a.Tasks {
		s := &a.Tasks[id]
		dead := s.Owner != "" && !alive(s.Owner)
		switch {
		case s.Recalled && (dead || s.Owner == "" && s.Ended != endedRetired):
			allReleased = cleaned(id, *s) && allReleased
		case s.Recalled:
			allReleased = s.Owner == "" && allReleased
		case dead && cleaned(id, *s):
			s.Owner, s.Ended = "", endedUnclean
		}
	}
	if g != nil && allReleased {
		a.adopt(g)
	}
}

// recall marks the tasks that g changes or removes.
func (a *assignment) recall(g *goal) {
	all := a.Incarnation != g.incarnation || !maps.Equal(a.Config, g.config)
	for id := range a.Tasks {
		if all || id >= len(g.plan.Tasks) || !maps.Equal(a.Tasks[id].Overlay, g.plan.Tasks[id]) {
			a.Tasks[id].Recalled = true
		}
	}
}

// adopt puts g in force. No recalled task has a live owner.
func (a *assignment) adopt(g *goal) {
	if a.Incarnation != g.incarnation {
		a.Topics, a.TopicIDs, a.TopicResets = nil, nil, 0
	}
	a.Incarnation, a.Config, a.Type, a.Input, a.Memo = g.incarnation, g.config, g.plan.Type, g.plan.Input, g.plan.memo
	tasks := make([]slot, len(g.plan.Tasks))
	copy(tasks, a.Tasks)
	for id := range tasks {
		s := &tasks[id]
		s.Overlay = g.plan.Tasks[id]
		if s.Recalled && s.Owner != "" {
			s.Owner, s.Ended = "", endedUnclean
		}
		s.Recalled = false
	}
	a.Tasks = tasks
}

// settle records where placement wants each task, and grants the free ones.
func (a *assignment) settle(homes []string) {
	for id := range a.Tasks {
		s := &a.Tasks[id]
		s.Home = homes[id]
		if s.Owner == "" && !s.Recalled {
			s.Owner = s.Home
		}
	}
}

// release is the owner's step: it gives up a task that it has stopped. A moving
// task goes straight to its new home, without waiting for the leader.
func (a *assignment) release(id int, lease string, how ending) {
	if a.slot(id).Owner != lease {
		return
	}
	s := &a.Tasks[id]
	s.Owner, s.Ended = "", how
	if !s.Recalled && s.Home != lease {
		s.Owner = s.Home
	}
}
