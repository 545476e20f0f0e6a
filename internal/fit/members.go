package fit

import (
	"errors"
	"slices"
	"strings"

	"github.com/millrace/millrace/connector"
)

// Layout is the names of a record type's fields, in order.
type Layout struct {
	names []string
	index map[string]int
}

// Add appends a field.
func (l *Layout) Add(name string) {
	if l.index == nil {
		l.index = map[string]int{}
	}
	l.index[name] = len(l.names)
	l.names = append(l.names, name)
}

// Find returns the place of the named field, which is often the one guessed.
func (l *Layout) Find(name string, guess int) (int, bool) {
	if guess < len(l.names) && l.names[guess] == name {
		return guess, true
	}
	at, ok := l.index[name]
	return at, ok
}

// Member is what a value holds for one field of a record type.
type Member struct {
	connector.Data
	Given bool // the value has the field, though it may be null
}

// Matcher matches the members of values to the fields of record types by name.
// It is for one goroutine at a time.
type Matcher struct {
	// KeepNulls leaves a null member null though its schema has a default.
	KeepNulls bool
	// Scrub also looks for a member's field under the name that [Scrub] gives it.
	Scrub bool

	scrubbed connector.Cache[string, string]
	stack    []Member
}

var errUnknownField = errors.New("the registered schema has no such field; register a version that has it, or drop it with the ReplaceField transform")

// Push returns d's members in the order of layout; they last until Pop. A member
// that the layout has no place for is an error unless it is null.
func (m *Matcher) Push(layout *Layout, d connector.Data) ([]Member, error) {
	if !d.Kind().HasFields() {
		return nil, Mismatch(d.Value, connector.KindStruct)
	}
	start := len(m.stack)
	m.stack = slices.Grow(m.stack, len(layout.names))[:start+len(layout.names)]
	members := m.stack[start:]
	fields := d.Fields()
	for i := range fields {
		f := &fields[i]
		if at, ok := m.Find(layout, f.Name, i); ok {
			members[at].Data, members[at].Given = m.OrDefault(Child(d, i, f.Value)), true
		} else if !f.Value.IsNull() {
			m.Pop(members)
			return nil, In(strings.Clone(f.Name), errUnknownField)
		}
	}
	return members, nil
}

// Pop releases the result of the latest Push.
func (m *Matcher) Pop(members []Member) {
	start := len(m.stack) - len(members)
	clear(m.stack[start:])
	m.stack = m.stack[:start]
}

// Find is [Layout.Find] for a name that may need scrubbing.
func (m *Matcher) Find(layout *Layout, name string, guess int) (int, bool) {
	if at, ok := layout.Find(name, guess); ok || !m.Scrub {
		return at, ok
	}
	scrubbed, ok := m.scrubbed.Get(name)
	if !ok {
		name = strings.Clone(name)
		scrubbed = Scrub(name)
		m.scrubbed.Put(name, scrubbed)
	}
	return layout.Find(scrubbed, guess)
}

// OrDefault returns a struct's member, or its schema's default if it is null.
func (m *Matcher) OrDefault(d connector.Data) connector.Data {
	if d.IsNull() && d.Schema != nil && !(m.KeepNulls && d.Schema.Optional) {
		d.Value = d.Schema.Default
	}
	return d
}

// Chosen returns the member that is set in a struct that stands for a union,
// and its place. It returns null and -1 if none is.
func Chosen(union connector.Data) (connector.Data, int) {
	for i, f := range union.Fields() {
		if !f.Value.IsNull() {
			return Child(union, i, f.Value), i
		}
	}
	return connector.Data{}, -1
}
