package task

import "testing"

func TestTasksShareTheirConnectorsAndTheirNodesMemory(t *testing.T) {
	const size = 1 << 20
	var m Memory
	expect := func(connector string, want int) {
		t.Helper()
		if got := m.share(connector, size); got != want {
			t.Errorf("a task of %s may have %d bytes, want %d", connector, got, want)
		}
	}
	m.admit("small", true)
	var releases []func()
	for range 8 {
		releases = append(releases, m.admit("wide", true))
	}
	expect("small", size)
	expect("wide", size/4)
	for range 247 {
		releases = append(releases, m.admit("huge", true))
	}
	expect("small", size/2)
	expect("huge", smallestShare)
	for _, release := range releases {
		release()
	}
	expect("small", size)
}

func TestASourceCountsAsAConnectorButTakesNoShareOfTheFetches(t *testing.T) {
	var m Memory
	release := m.admit("sink", true)
	for range 1000 {
		m.admit("source", false)
	}
	if share := m.share("sink", 1<<20); share != 1<<20 || m.Connectors() != 2 {
		t.Errorf("the sink may have %d bytes among %d connectors", share, m.Connectors())
	}
	if release(); m.Connectors() != 1 {
		t.Errorf("%d connectors are left", m.Connectors())
	}
}
