package main

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/e2e/stack"
)

// feedTime is how long one latency run produces. Its first quarter does not count.
const feedTime = 4 * time.Second

func measureLatency(t stack.T, b *bench) {
	results := newTable("Kafka to destination, p99 in ms", "Records a second", "Java", "Java's settings", "Millrace", "Ratio")
	for _, p := range b.pipelines {
		if p.record == nil {
			t.Logf("%s: latency is measured for sinks only", p.title)
			continue
		}
		stack.Scope(t, func(t stack.T) {
			j := b.prepare(t, p, b.scaled(p.records))
			java, millrace := j.bestJava(t)[0], side{worker: b.startMillrace(t)}
			rate := java.rate / 2
			var theirs, ours series
			for range b.repeats {
				theirs = append(theirs, j.latency(t, java.side, rate).p99)
				ours = append(ours, j.latency(t, millrace, rate).p99)
			}
			results.add(p.title, rounded(rate), theirs, java.name, ours, fraction(ours.median(), theirs.median()))
		})
	}
	fmt.Print(results)
}

// A feed is the outcome of one latency run, in milliseconds: the 99th percentile of the delay, and the worker's CPU.
type feed struct{ p99, cpu float64 }

// latency feeds a running sink at a steady rate. The n-th delay runs from Kafka's n-th acknowledgement
// until the destination counts n records.
func (j job) latency(t stack.T, s side, rate float64) (result feed) {
	stack.Scope(t, func(t stack.T) {
		input := j.newTopic(t, j.b)
		j.config = stack.Merge(j.config, stack.Props{"topics": input})
		records := j.spread(j.record, 0, int(rate*feedTime.Seconds()))
		producer := j.b.broker().Client(t, kgo.DefaultProduceTopic(input), kgo.ProducerLinger(0),
			kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MaxBufferedRecords(len(records)))

		j.connect(t, s, func(t stack.T, name string, to destination) {
			j.b.broker().Produce(t, input, j.record(0))
			primed := awaitFirst(t, s.worker, name, to)
			settle(t, s.worker.Process)
			cpuBefore := s.worker.CPU(t)

			var acknowledged, arrived []time.Time
			var pending sync.WaitGroup
			pending.Add(len(records))
			// The client calls these one at a time. A record that it fails to send never arrives.
			acknowledge := func(*kgo.Record, error) {
				acknowledged = append(acknowledged, time.Now())
				pending.Done()
			}
			for sent, start := 0, time.Now(); len(arrived) < len(records); time.Sleep(time.Millisecond) {
				if time.Since(start) > stack.Patience {
					t.Fatalf("%s delivered %d of %d records", name, len(arrived), len(records))
				}
				for due := min(int(rate*time.Since(start).Seconds()), len(records)); sent < due; sent++ {
					producer.Produce(t.Context(), records[sent], acknowledge)
				}
				for count, now := to.count()-primed, time.Now(); len(arrived) < count; {
					arrived = append(arrived, now)
				}
			}
			pending.Wait()
			result.cpu = (s.worker.CPU(t) - cpuBefore).Seconds() * 1000

			var delays []time.Duration
			for i := len(records) / 4; i < len(records); i++ {
				delays = append(delays, arrived[i].Sub(acknowledged[i]))
			}
			slices.Sort(delays)
			result.p99 = delays[len(delays)*99/100].Seconds() * 1000
		}, nil)
	})
	return result
}
