package main

import (
	"fmt"
	"time"

	"github.com/millrace/millrace/e2e/stack"
)

const stallTime = 5 * time.Second

// measureMemory shows whether Millrace's memory depends on how much work waits. Each figure is a new process.
func measureMemory(t stack.T, b *bench) {
	results := newTable("Peak resident memory of Millrace", "Usual backlog", "Ten times the backlog", "Destination stalled")
	for _, p := range b.pipelines {
		var usual, tenfold, stalled string
		stack.Scope(t, func(t stack.T) { usual = b.prepare(t, p, b.scaled(p.records)).peakWhileDraining(t) })
		stack.Scope(t, func(t stack.T) {
			j := b.prepare(t, p, 10*b.scaled(p.records))
			tenfold, stalled = j.peakWhileDraining(t), j.peakWhileStalled(t)
		})
		results.add(p.title, usual, tenfold, stalled)
	}
	fmt.Print(results)
}

func (j job) peakWhileDraining(t stack.T) string {
	worker := j.b.startMillrace(t)
	defer worker.Kill()
	j.run(t, side{worker: worker}, stack.Patience, func(to destination) {
		if n := to.count(); n != j.records {
			t.Fatalf("Millrace delivered %d of %d records", n, j.records)
		}
	})
	return megabytes(worker.PeakRSS(t))
}

// peakWhileStalled returns "" for a destination that has no server to freeze.
func (j job) peakWhileStalled(t stack.T) (peak string) {
	worker := j.b.startMillrace(t)
	j.connect(t, side{worker: worker}, func(t stack.T, name string, to destination) {
		if to.server == nil {
			return
		}
		awaitFirst(t, worker, name, to)
		to.server.Freeze()
		defer to.server.Thaw()
		time.Sleep(stallTime)
		peak = megabytes(worker.PeakRSS(t))
	}, nil)
	return peak
}
