package main

import (
	"fmt"
	"time"

	"github.com/millrace/millrace/e2e/stack"
)

// defaultGroupDelay is a broker's own group.initial.rebalance.delay.ms.
const defaultGroupDelay = 3 * time.Second

// compare prints one row for each product, with Millrace's figures as fractions of the others'.
// Less is better in every column.
func compare(t stack.T, products []product, headings []any, run func(stack.T, product) []series) {
	results := newTable(headings...)
	var ours []series
	for _, p := range products {
		var figures []series
		stack.Scope(t, func(t stack.T) { figures = run(t, p) })
		row := []any{p.name}
		for i, figure := range figures {
			cell := rounded(figure.median())
			if len(figure) > 1 && figure.median() > 0 {
				cell = figure.String()
			}
			if ours != nil && ours[i].median() > 0 && figure.median() > 0 {
				cell += " (Millrace: " + fraction(ours[i].median(), figure.median()) + ")"
			}
			row = append(row, cell)
		}
		if results.add(row...); ours == nil {
			ours = figures
		}
		t.Logf("%v", row)
	}
	fmt.Print(results)
}

// measureStart times a node from its launch, after a clean stop, to the delivery of a waiting record.
func measureStart(t stack.T, b *bench) {
	kafka := startBroker(t, 0)
	compare(t, b.products(javaWithoutDelay()), []any{"After a clean stop", "Seconds from start to first record"}, func(t stack.T, p product) []series {
		f := p.startFleet(t, kafka, 1, 1)
		f.addSinks(1, 1)
		f.deliver(time.Now())
		var seconds series
		for range b.repeats {
			f.nodes[0].Stop(t)
			stack.Check(t, f.send(t.Context()))
			start := time.Now()
			f.nodes[0].Launch(t)
			f.awaitSent()
			seconds = append(seconds, time.Since(start).Seconds())
			f.nodes[0].WaitReady(t)
		}
		return []series{seconds}
	})
}

func measureFailover(t stack.T, b *bench) { failover(t, b, javaTuned(), javaWithoutDelay()) }

// measureSlowFailover waits out Java's default delay of five minutes.
func measureSlowFailover(t stack.T, b *bench) { failover(t, b, javaOnDefaults()) }

// failover kills one of two nodes, and times a record that is sent at that moment.
func failover(t stack.T, b *bench, peers ...product) {
	const sinks, tasks = 2, 2
	kafka := startBroker(t, defaultGroupDelay)
	compare(t, b.products(peers...), []any{"After kill -9", "Seconds until records flow again"}, func(t stack.T, p product) []series {
		f := p.startFleet(t, kafka, 2, tasks)
		f.addSinks(sinks, tasks)
		var seconds series
		// A long wait is one timer running out, which a second run would not time any better.
		for len(seconds) == 0 || len(seconds) < b.repeats && seconds[0] < 30 {
			if !f.nodes[1].Running() {
				f.nodes[1].Start(t)
			}
			f.awaitSpread(sinks * tasks)
			f.awaitGroups(tasks)
			f.deliver(time.Now())
			start := time.Now()
			f.nodes[1].Kill()
			seconds = append(seconds, f.deliver(start))
		}
		return []series{seconds}
	})
}

// awaitGroups waits until every task of every sink holds a partition.
func (f *fleet) awaitGroups(tasks int) {
	for _, sink := range f.sinks {
		stack.Eventually(f.t, func() error {
			groups, err := f.kafka.Admin.DescribeGroups(f.t.Context(), "connect-"+sink)
			group, busy := groups["connect-"+sink], 0
			for _, member := range group.Members {
				if assigned, ok := member.Assigned.AsConsumer(); ok && len(assigned.Topics) > 0 {
					busy++
				}
			}
			if err == nil && (group.State != "Stable" || busy != tasks) {
				err = fmt.Errorf("the group of %s is %s, with %d members that hold partitions", sink, group.State, busy)
			}
			return err
		})
	}
}

// measureMove has one of two nodes leave on SIGTERM and join again, under a steady feed.
func measureMove(t stack.T, b *bench) {
	const sinks = 4
	kafka := startBroker(t, defaultGroupDelay)
	headings := []any{"Longest pause in seconds", "Moved by an exit", "Moved by a join", "Tasks that stay", "Duplicates"}
	compare(t, b.products(javaWithoutDelay()), headings, func(t stack.T, p product) []series {
		f := p.startFleet(t, kafka, 2, 1)
		f.addSinks(sinks, 1)
		owners := f.awaitSpread(sinks)
		f.deliver(time.Now())
		var exit, join, stayed series
		watch := func(change func()) (moved float64) {
			before, still := owners, 0.0
			pauses := f.pausesDuring(func() {
				change()
				owners = f.awaitSpread(sinks)
			})
			for sink, pause := range pauses {
				if task := sink + "/0"; before[task] != owners[task] {
					moved = max(moved, pause.Seconds())
				} else {
					still = max(still, pause.Seconds())
				}
			}
			stayed = append(stayed, still)
			return moved
		}
		for range b.repeats {
			exit = append(exit, watch(func() { f.nodes[1].Stop(t) }))
			join = append(join, watch(func() { f.nodes[1].Start(t) }))
		}
		return []series{exit, join, stayed, {float64(f.repeats())}}
	})
}

// measureIdle looks at one node whose sinks have each delivered a record, and have nothing more to do.
func measureIdle(t stack.T, b *bench) {
	const calm, window = 15 * time.Second, 15 * time.Second
	sinks, kafka := b.scaled(200), startBroker(t, 0)
	headings := []any{fmt.Sprint(sinks, " idle connectors"), "Resident MB", "Percent of a core"}
	compare(t, b.products(javaOnDefaults()), headings, func(t stack.T, p product) []series {
		f := p.startFleet(t, kafka, 1, 3)
		f.addSinks(sinks, 1)
		f.deliver(time.Now())
		node := f.nodes[0]
		time.Sleep(calm)
		before := node.CPU(t)
		time.Sleep(window)
		return []series{{float64(node.RSS(t)) / 1e6}, {100 * (node.CPU(t) - before).Seconds() / window.Seconds()}}
	})
}

// measureThousand times the creation of 1,000 tasks on three nodes, and their recovery from the loss of one.
func measureThousand(t stack.T, b *bench) {
	const tasks = 4
	sinks, kafka := b.scaled(250), startBroker(t, defaultGroupDelay)
	headings := []any{fmt.Sprint(sinks*tasks, " tasks on three nodes"), "Seconds until all deliver", "Seconds to recover from kill -9"}
	compare(t, b.products(javaWithoutDelay()), headings, func(t stack.T, p product) []series {
		f := p.startFleet(t, kafka, 3, tasks)
		start := time.Now()
		f.addSinks(sinks, tasks)
		f.awaitSpread(sinks * tasks)
		created := f.deliver(start)
		f.awaitGroups(tasks)
		start = time.Now()
		f.nodes[2].Kill()
		return []series{{created}, {f.deliver(start)}}
	})
}
