package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/millrace/millrace/e2e/stack"
)

// trialTime is how long each of Java's settings is tried.
const trialTime = 3 * time.Second

// A trial is how one of Java's settings did in a short run.
type trial struct {
	side
	sample
}

// bestJava starts Kafka Connect, warms it up and tries its settings. It returns the fastest, followed by
// another if that is clearly cheaper in CPU.
func (j job) bestJava(t stack.T) []trial {
	var plugins []string
	var needed stack.Props
	if j.javaPlugin != nil {
		path, config := j.javaPlugin(t)
		plugins, needed = []string{path}, config
	}
	worker := j.b.startConnect(t, plugins...)
	var trials []trial
	for _, settings := range append([]tuning{{name: "defaults"}}, j.tunings...) {
		settings.config = stack.Merge(needed, settings.config)
		trials = append(trials, trial{side: side{worker, settings}})
	}
	for i, start := 0, time.Now(); time.Since(start) < j.b.warmUp; i++ {
		j.run(t, trials[len(trials)-1-i%len(trials)].side, j.b.warmUp/3, nil)
	}
	for i, candidate := range trials {
		trials[i].sample = j.run(t, candidate.side, trialTime, nil)
		t.Logf("  trial of Java, %s: %v", candidate.name, trials[i].sample)
	}
	fastest := slices.MaxFunc(trials, func(a, b trial) int { return cmp.Compare(a.rate, b.rate) })
	cheapest := slices.MaxFunc(trials, func(a, b trial) int { return cmp.Compare(a.perCPU, b.perCPU) })
	if cheapest.perCPU > 1.05*fastest.perCPU {
		return []trial{fastest, cheapest}
	}
	return []trial{fastest}
}
