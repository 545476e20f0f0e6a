package cluster

import (
	"cmp"
	"slices"
)

// place gives each task a home among nodes. homes[c][t] is where task t of
// connector c is now, and is overwritten with where it should be.
//
// Afterwards no node has two tasks more than another, and no such placement
// moves fewer tasks off nodes that are still there. Within those limits, each
// connector's tasks are spread out.
func place(nodes []string, homes [][]string) {
	if len(nodes) == 0 {
		for _, tasks := range homes {
			clear(tasks)
		}
		return
	}
	p := newPlacement(nodes, homes)
	p.houseHomeless()
	for from := range nodes {
		for p.load[from] > p.quota[from] {
			p.shed(from)
		}
	}
}

type placement struct {
	nodes []string
	homes [][]string
	load  []int   // by node
	share [][]int // by connector, then node
	quota []int   // by node
	// spare is how many nodes may still have their quota raised from base.
	base, spare int
}

func newPlacement(nodes []string, homes [][]string) *placement {
	p := &placement{nodes: nodes, homes: homes, load: make([]int, len(nodes)), share: make([][]int, len(homes))}
	total := 0
	for c, tasks := range homes {
		total += len(tasks)
		p.share[c] = make([]int, len(nodes))
		for t, home := range tasks {
			if n := slices.Index(nodes, home); n >= 0 {
				p.load[n]++
				p.share[c][n]++
			} else {
				tasks[t] = ""
			}
		}
	}
	// The remainder goes first to nodes that would otherwise have to shed a task.
	p.base, p.spare = total/len(nodes), total%len(nodes)
	p.quota = slices.Repeat([]int{p.base}, len(nodes))
	for n := range nodes {
		if p.load[n] > p.base && p.spare > 0 {
			p.quota[n]++
			p.spare--
		}
	}
	return p
}

func (p *placement) houseHomeless() {
	for c, tasks := range p.homes {
		for t, home := range tasks {
			if home == "" {
				p.put(c, t, p.roomFor(c))
			}
		}
	}
}

// shed moves one task off a node: the one whose move best spreads its connector.
func (p *placement) shed(from int) {
	connector, to, best := -1, 0, 0
	for c, share := range p.share {
		if share[from] == 0 {
			continue
		}
		n := p.roomFor(c)
		if gain := share[from] - share[n]; connector < 0 || gain > best {
			connector, to, best = c, n, gain
		}
	}
	p.load[from]--
	p.share[connector][from]--
	p.put(connector, slices.Index(p.homes[connector], p.nodes[from]), to)
}

// roomFor picks, of the nodes with room, one with the fewest tasks of connector c.
func (p *placement) roomFor(c int) int {
	best := -1
	for n, load := range p.load {
		if load >= p.quota[n] && (load != p.base || p.spare == 0) {
			continue
		}
		if best < 0 || cmp.Or(cmp.Compare(p.share[c][n], p.share[c][best]), cmp.Compare(load, p.load[best])) < 0 {
			best = n
		}
	}
	return best
}

func (p *placement) put(c, t, n int) {
	if p.load[n] == p.quota[n] {
		p.quota[n]++
		p.spare--
	}
	p.load[n]++
	p.share[c][n]++
	p.homes[c][t] = p.nodes[n]
}
