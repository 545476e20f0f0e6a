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
	m.admit("small")
	var releases []func()
	for range 8 {
		releases = append(releases, m.admit("wide"))
	}
	expect("small", size)
	expect("wide", size/4)
	for range 247 {
		releases = append(releases, m.admit("huge"))
	}
	expect("small", size/2)
	expect("huge", smallestShare)
	for _, release := range releases {
		release()
	}
	expect("small", size)
}
