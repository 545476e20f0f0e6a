package main

import (
	"strings"
	"syscall"
	"time"

	"github.com/millrace/millrace/e2e/stack"
)

// A job is a pipeline whose input is in place. It can be run any number of times.
type job struct {
	pipeline
	b *bench
}

// label is the pipeline's name, fit for a file or a connector.
func (p pipeline) label() string { return strings.ReplaceAll(p.name, "/", "-") }

// A side is a worker, and the settings that it adds to a job.
type side struct {
	worker *stack.Worker
	tuning
}

// A sample is the outcome of one run.
type sample struct {
	// rate is records per second from the first arrival to the last, so start-up is not in it.
	rate float64
	// perCPU is records per second of worker CPU, from the connector's creation, so reading ahead is in it.
	perCPU float64
	// cores covers the same time as rate.
	cores split
}

// prepare stores the given number of records as the pipeline's input.
func (b *bench) prepare(t stack.T, p pipeline, records int) job {
	t.Logf("%s: %d records", p.title, records)
	p.records = records
	if p.example != "" {
		p.config = stack.Merge(stack.ExampleConfig(t, p.example), p.config)
	}
	if p.record != nil {
		p.config = stack.Merge(p.config, p.fillTopic(t, b, p.record, records))
	} else {
		p.config = stack.Merge(p.config, p.fill(t, b, records))
	}
	for i := range records {
		if p.spoiled != nil && p.spoiled(i) {
			p.records--
		}
	}
	return job{p, b}
}

// connect runs a new connector into a new destination for as long as use takes. Then it stops the
// connector and, if inspect is given, lets it look at the destination.
func (j job) connect(t stack.T, s side, use func(stack.T, string, destination), inspect func(destination)) {
	stack.Scope(t, func(t stack.T) {
		to, name := j.into(t, j.b), stack.Unique(j.label())
		syscall.Sync() // or the destination's commits would wait behind what earlier steps wrote
		s.worker.Put(t, name, stack.Merge(j.config, s.config, j.pinned, to.config))
		use(t, name, to)
		s.worker.Delete(t, name)
		settle(t, s.worker.Process)
		if inspect != nil {
			inspect(to)
		}
	})
}

// run delivers the job's records, or as many as arrive within limit of the first.
func (j job) run(t stack.T, s side, limit time.Duration, inspect func(destination)) (result sample) {
	cpuBefore := s.worker.CPU(t)
	j.connect(t, s, func(t stack.T, name string, to destination) {
		first := awaitFirst(t, s.worker, name, to)
		start, arrived, spentBefore := time.Now(), first, j.b.spent(t, s.worker)
		if first >= j.records {
			t.Fatalf("all %d records arrived at once: raise -scale", j.records)
		}
		var elapsed time.Duration
		for arrived < j.records && elapsed < limit {
			time.Sleep(pollInterval(elapsed, arrived-first, j.records-arrived))
			before := arrived
			if arrived, elapsed = to.count(), time.Since(start); arrived == before && elapsed > 5*time.Second {
				checkTasks(t, s.worker, name)
			}
		}
		result = sample{
			rate:   float64(arrived-first) / elapsed.Seconds(),
			perCPU: float64(arrived) / (s.worker.CPU(t) - cpuBefore).Seconds(),
		}
		result.cores.add(spentBefore, j.b.spent(t, s.worker))
	}, inspect)
	return result
}

// pollInterval shrinks as the end comes near: counting takes little CPU, yet the end is timed closely.
func pollInterval(elapsed time.Duration, done, left int) time.Duration {
	remaining := time.Duration(float64(elapsed) * float64(left) / float64(max(done, 1)))
	return min(max(remaining/4, 3*time.Millisecond), 100*time.Millisecond)
}

func awaitFirst(t stack.T, worker *stack.Worker, name string, to destination) int {
	for start := time.Now(); time.Since(start) < stack.Patience; time.Sleep(3 * time.Millisecond) {
		if n := to.count(); n > 0 {
			return n
		}
		if time.Since(start) > 5*time.Second {
			checkTasks(t, worker, name)
		}
	}
	t.Fatalf("%s delivers nothing", name)
	return 0
}

func checkTasks(t stack.T, worker *stack.Worker, name string) {
	status, err := worker.Status(t.Context(), name)
	stack.Check(t, err)
	for _, state := range append(status.Tasks, status.Connector) {
		if state.State == "FAILED" {
			t.Fatalf("%s failed: %s", name, state.Trace)
		}
	}
}

// settle lets a process finish its work, collecting and compiling, which would disturb the next run.
func settle(t stack.T, p *stack.Process) {
	const step, idle = 100 * time.Millisecond, 5 * time.Millisecond
	for range 30 {
		before := p.CPU(t)
		if time.Sleep(step); p.CPU(t)-before < idle {
			return
		}
	}
}
