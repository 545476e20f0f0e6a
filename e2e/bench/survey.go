package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/millrace/millrace/e2e/shape"
	"github.com/millrace/millrace/e2e/stack"
)

// measureInputs is a quick pass over many pipelines. Each family shares one JVM, which is warmed and
// tuned on the family's first pipeline. After a failure the pass goes on with another JVM.
func measureInputs(t stack.T, b *bench) {
	fmt.Print(newTable("Input", "Records a second", "Ratio", "Share of ceiling", splitHeading, "Per CPU second", "Ratio", "Peak memory"))
	trickles := newTable("A trickle", "p99, ms", "Java's", "Worker CPU, ms", "Java's")
	var failed []string
	for rest := b.pipelines; len(rest) > 0; {
		passed := stack.Passes(t, func(t stack.T) {
			var java *side
			name, _, _ := strings.Cut(rest[0].name, "/")
			for ; len(rest) > 0 && strings.HasPrefix(rest[0].name+"/", name+"/"); rest = rest[1:] {
				if java == nil && !b.alone {
					java = &b.prepare(t, rest[0], b.scaled(rest[0].records)).bestJava(t)[0].side
				}
				stack.Scope(t, func(t stack.T) {
					j := b.prepare(t, rest[0], b.scaled(rest[0].records))
					if j.survey(t, java); j.record != nil && j.name == name+"/"+shape.Plain().Name {
						j.trickle(t, java, trickles)
					}
				})
			}
		})
		if !passed {
			failed, rest = append(failed, rest[0].name), rest[1:]
		}
	}
	fmt.Print(trickles)
	endIfFailed(t, failed)
}

// trickle adds a row for a sink that gets 200 records a second.
func (j job) trickle(t stack.T, java *side, to *table) {
	const rate = 200
	ours := j.latency(t, side{worker: j.b.startMillrace(t)}, rate)
	var javaP99, javaCPU string
	if java != nil {
		theirs := j.latency(t, *java, rate)
		javaP99, javaCPU = rounded(theirs.p99), rounded(theirs.cpu)
	}
	to.add(j.title, rounded(ours.p99), javaP99, rounded(ours.cpu), javaCPU)
}

// survey prints one row. Java, if given, must leave the same data as Millrace.
func (j job) survey(t stack.T, java *side) {
	var (
		ours, theirs figures
		held         digest
		ceiling      series
	)
	millrace := side{worker: j.b.startMillrace(t)}
	run := func(s side, into *figures) {
		result := j.run(t, s, stack.Patience, func(to destination) {
			if got := to.digest(); held.records == 0 {
				held = got
			} else if got != held {
				t.Fatalf("%s: Millrace left %+v and Java %+v", j.title, held, got)
			}
			if to.ceiling != nil && into == &ours {
				ceiling = append(ceiling, to.ceiling())
			}
		})
		t.Logf("  %v", result)
		into.add(result)
	}
	// Java and the destination compile what this input alone reaches.
	j.run(t, *cmp.Or(java, &millrace), time.Second, nil)
	for range j.b.repeats {
		run(millrace, &ours)
		if java != nil {
			run(*java, &theirs)
		}
	}
	var faster, cheaper string
	if java != nil {
		faster, cheaper = rateRatio(ours.rate, theirs.rate, ceiling), cpuRatio(ours.perCPU, theirs.perCPU)
	}
	var row table
	row.add(j.title, rounded(ours.rate.median()), faster, shareOfCeiling(ours.rate, ceiling), ours.cores,
		rounded(ours.perCPU.median()), cheaper, peakMemory(millrace.worker.PeakRSS(t)))
	fmt.Print(row.String())
}
