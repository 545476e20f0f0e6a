package cluster

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func loads(nodes []string, homes ...[]string) []int {
	counts := make([]int, len(nodes))
	for _, home := range slices.Concat(homes...) {
		if n := slices.Index(nodes, home); n >= 0 {
			counts[n]++
		}
	}
	return counts
}

func homeless(connectors, tasks int) [][]string {
	homes := make([][]string, connectors)
	for c := range homes {
		homes[c] = make([]string, tasks)
	}
	return homes
}

// fewestMoves is a lower bound: the fullest nodes keep the remainder, and each sheds what is past its share.
func fewestMoves(load []int, total int) (moves int) {
	slices.Sort(load)
	slices.Reverse(load)
	for n, l := range load {
		share := total / len(load)
		if n < total%len(load) {
			share++
		}
		moves += max(0, l-share)
	}
	return moves
}

func TestPlacementBalancesWithTheFewestMoves(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := []string{"", "a", "b", "c", "d", "e", "f"}
		nodes := rapid.SliceOfNDistinct(rapid.SampledFrom(names[1:]), 1, 6, rapid.ID).Draw(t, "nodes")
		homes := rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(names), 0, 9), 0, 12).Draw(t, "homes")
		before := slices.Concat(homes...)

		place(nodes, homes)
		after, moves := slices.Concat(homes...), 0
		for i, home := range after {
			if !slices.Contains(nodes, home) {
				t.Fatalf("a task is at %q", home)
			}
			if home != before[i] && slices.Contains(nodes, before[i]) {
				moves++
			}
		}
		if load := loads(nodes, after); slices.Max(load)-slices.Min(load) > 1 {
			t.Fatalf("the loads are %v", load)
		}
		if want := fewestMoves(loads(nodes, before), len(before)); moves != want {
			t.Fatalf("%d tasks moved where %d would do", moves, want)
		}
		if place(nodes, homes); !slices.Equal(slices.Concat(homes...), after) {
			t.Fatalf("placing again changed %v to %v", after, homes)
		}
	})
}

func TestConnectorsStaySpreadAsTheyAreAddedAndANodeJoins(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		nodes := []string{"a", "b", "c", "d", "e"}[:rapid.IntRange(1, 5).Draw(t, "nodes")]
		var homes [][]string
		for _, tasks := range rapid.SliceOfN(rapid.IntRange(1, 9), 1, 12).Draw(t, "tasks") {
			homes = append(homes, make([]string, tasks))
			place(nodes, homes)
		}
		for _, tasks := range homes {
			if load := loads(nodes, tasks); slices.Max(load)-slices.Min(load) > 1 {
				t.Fatalf("a connector is placed %v", tasks)
			}
		}
	})

	homes := homeless(30, 3)
	place([]string{"a", "b"}, homes)
	nodes := []string{"a", "b", "c"}
	place(nodes, homes)
	for _, tasks := range homes {
		if !slices.Equal(loads(nodes, tasks), []int{1, 1, 1}) {
			t.Fatalf("after a third node joined, a connector is placed %v", tasks)
		}
	}
}

func BenchmarkPlacementWhenANodeJoins(b *testing.B) {
	for _, connectors := range []int{250, 2500} {
		b.Run(fmt.Sprint(4*connectors, " tasks"), func(b *testing.B) {
			for b.Loop() {
				homes := homeless(connectors, 4)
				place([]string{"a", "b"}, homes)
				place([]string{"a", "b", "c"}, homes)
			}
		})
	}
}
