package cluster

import (
	"maps"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestTheKeptViewsAreThoseThatTheRecordsGive(t *testing.T) {
	names, leases := rapid.SampledFrom([]string{"a", "b", "c"}), rapid.SampledFrom([]string{"x", "y"})
	rapid.Check(t, func(t *rapid.T) {
		m := newMirror()
		entry := func(name string, r record) []Entry {
			if rapid.IntRange(0, 4).Draw(t, "deleted if 0") == 0 {
				return []Entry{{Name: name}}
			}
			value, err := encode(r)
			if err != nil {
				t.Fatal(err)
			}
			return []Entry{{Name: name, Revision: 1, Value: value}}
		}
		apply := func(changes Changes) {
			if _, err := m.apply(changes); err != nil {
				t.Fatal(err)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"connector": func(t *rapid.T) {
				c := Connector{Name: names.Draw(t, "name"), Target: rapid.SampledFrom([]Target{TargetRunning, TargetPaused}).Draw(t, "target")}
				apply(Changes{State: entry(connectorPrefix+c.Name, &connectorRecord{Connector: c})})
			},
			"assignment": func(t *rapid.T) {
				apply(Changes{State: entry(assignmentPrefix+names.Draw(t, "name"), &assignment{Tasks: []slot{{Owner: leases.Draw(t, "owner")}}})})
			},
			"report": func(t *rapid.T) {
				name, lease := names.Draw(t, "name"), leases.Draw(t, "lease")
				tasks := map[string]map[int]taskReport{name: {0: {State: rapid.SampledFrom([]State{Running, Failed}).Draw(t, "state")}}}
				apply(Changes{Status: entry(lease, &report{leaseShard: leaseShard{lease, shardOf(name)}, Tasks: tasks})})
			},
			"members": func(t *rapid.T) {
				lease := leases.Draw(t, "lease")
				m.setMembers([]Member{{Lease: lease, Worker: lease}})
			},
			"": func(t *rapid.T) {
				var want []*ConnectorView
				for _, name := range slices.Sorted(maps.Keys(m.connectors)) {
					want = append(want, m.newView(name))
				}
				if !slices.EqualFunc(m.views, want, func(a, b *ConnectorView) bool { return reflect.DeepEqual(a, b) }) {
					t.Fatal("a view is stale, missing or out of order")
				}
			},
		})
	})
}
