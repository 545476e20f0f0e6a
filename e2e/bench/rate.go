package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/e2e/stack"
)

// figures are one side's results on one pipeline.
type figures struct {
	settings     string
	rate, perCPU series
	cores        split
}

func (f *figures) add(s sample) {
	f.rate, f.perCPU = append(f.rate, s.rate), append(f.perCPU, s.perCPU)
	f.cores.add(split{}, s.cores)
}

// A comparison is the result of one pipeline.
type comparison struct {
	title string
	// again is Millrace a second time: the gap between the two is the noise.
	millrace, again figures
	// Java has its best settings for each measure.
	fastest, cheapest    figures
	millraceRSS, javaRSS int64
	ceiling              series
}

func measureRate(t stack.T, b *bench) {
	var (
		results []comparison
		failed  []string
	)
	for _, p := range b.pipelines {
		passed := stack.Passes(t, func(t stack.T) {
			results = append(results, b.prepare(t, p, b.scaled(p.records)).compare(t))
		})
		if !passed {
			failed = append(failed, p.name)
		}
	}
	printComparisons(results)
	chart := filepath.Join(b.out, "performance.svg")
	stack.Check(t, os.WriteFile(chart, drawChart(results), 0o600))
	t.Logf("wrote %s", chart)
	endIfFailed(t, failed)
}

// endIfFailed comes after the tables, so that one pipeline's failure does not cost the others' figures.
func endIfFailed(t stack.T, pipelines []string) {
	if pipelines != nil {
		t.Fatalf("these failed: %s", strings.Join(pipelines, ","))
	}
}

// compare alternates the two products, and insists that every run leaves the same data.
func (j job) compare(t stack.T) comparison {
	c := comparison{title: j.title}
	ours := side{worker: j.b.startMillrace(t)}
	j.run(t, ours, trialTime, nil) // Warms the broker and the destination.
	java := j.bestJava(t)

	var want digest
	record := func(who string, s side, into *figures, withCeiling bool) {
		result := j.run(t, s, stack.Patience, func(to destination) {
			got := to.digest()
			if want.records == 0 {
				want = digest{j.records, got.sum}
			}
			if got != want {
				t.Fatalf("%s left %d records with digest %x; want %d with Java's %x", who, got.records, got.sum, want.records, want.sum)
			}
			if withCeiling && to.ceiling != nil {
				c.ceiling = append(c.ceiling, to.ceiling())
			}
		})
		t.Logf("  %s: %v", who, result)
		into.settings = s.name
		into.add(result)
	}
	theirs := make([]figures, len(java))
	for range j.b.repeats {
		for i, settings := range java {
			record("Java, "+settings.name, settings.side, &theirs[i], false)
		}
		record("Millrace", ours, &c.millrace, true)
		record("Millrace again", ours, &c.again, false)
	}

	c.fastest, c.cheapest = theirs[0], theirs[0]
	for _, f := range theirs {
		if f.rate.median() > c.fastest.rate.median() {
			c.fastest = f
		}
		if f.perCPU.median() > c.cheapest.perCPU.median() {
			c.cheapest = f
		}
	}
	c.millraceRSS, c.javaRSS = ours.worker.PeakRSS(t), java[0].worker.PeakRSS(t)
	return c
}

func printComparisons(results []comparison) {
	rate := newTable("Records a second", "Java", "Java's settings", "Millrace", "Ratio", "Noise", "Share of ceiling", splitHeading)
	cost := newTable("Records per worker CPU second", "Java", "Millrace", "Ratio", "Noise", "Java's memory", "Millrace's", "Ratio")
	for _, c := range results {
		ours := c.millrace
		rate.add(c.title, c.fastest.rate, c.fastest.settings, ours.rate, rateRatio(ours.rate, c.fastest.rate, c.ceiling),
			gap(ours.rate, c.again.rate), shareOfCeiling(ours.rate, c.ceiling), ours.cores)
		cost.add(c.title, c.cheapest.perCPU, ours.perCPU, cpuRatio(ours.perCPU, c.cheapest.perCPU), gap(ours.perCPU, c.again.perCPU),
			megabytes(c.javaRSS), peakMemory(c.millraceRSS), memoryRatio(c.millraceRSS, c.javaRSS))
	}
	fmt.Print(rate, cost)
}
