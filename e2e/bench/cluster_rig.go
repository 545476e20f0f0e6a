package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/e2e/stack"
)

// A product is Millrace, or Kafka Connect with some settings.
type product struct {
	name  string
	start func(stack.T, *stack.Kafka, stack.WorkerOptions) *stack.Worker
	props stack.Props
	// sink is added to each connector's config.
	sink stack.Props
}

func millrace() product { return product{name: "Millrace", start: stack.StartMillrace} }

func javaOnDefaults() product { return product{name: "Java, defaults", start: stack.StartConnect} }

func javaWithoutDelay() product {
	return product{name: "Java, rebalance delay 0", start: stack.StartConnect, props: stack.Props{"scheduled.rebalance.max.delay.ms": "0"}}
}

// javaTuned has every timer as short as a broker on its defaults allows.
func javaTuned() product {
	return product{
		name:  "Java, shortest timers",
		start: stack.StartConnect,
		props: stack.Props{"scheduled.rebalance.max.delay.ms": "0", "session.timeout.ms": "6000", "heartbeat.interval.ms": "500"},
		sink:  stack.Props{"consumer.override.session.timeout.ms": "6000", "consumer.override.heartbeat.interval.ms": "500"},
	}
}

// products puts Millrace first, and leaves the rest out under -alone.
func (b *bench) products(peers ...product) []product {
	if b.alone {
		peers = nil
	}
	return append([]product{millrace()}, peers...)
}

// startBroker starts a broker whose empty groups wait so long for members.
func startBroker(t stack.T, delay time.Duration) *stack.Kafka {
	return stack.StartKafka(t, stack.KafkaOptions{Benchmark: true, Props: stack.Props{
		"group.initial.rebalance.delay.ms": fmt.Sprint(delay.Milliseconds()),
	}})
}

// A fleet is the nodes of one product, and file sinks that all read one topic.
// A record's value is its partition and a number.
type fleet struct {
	product
	t          stack.T
	kafka      *stack.Kafka
	nodes      []*stack.Worker
	producer   *kgo.Client
	topic, dir string
	partitions int
	sinks      []string
	sent       int
}

func (p product) startFleet(t stack.T, kafka *stack.Kafka, nodes, partitions int) *fleet {
	f := &fleet{product: p, t: t, kafka: kafka, topic: kafka.NewTopic(t, int32(partitions)), dir: t.TempDir(), partitions: partitions}
	f.producer = kafka.Client(t, kgo.DefaultProduceTopic(f.topic), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	const converter = "org.apache.kafka.connect.storage.StringConverter"
	options := stack.WorkerOptions{Group: stack.Unique("group"), Benchmark: true, NoWait: true,
		Props: stack.Merge(p.props, stack.Props{"key.converter": converter, "value.converter": converter})}
	for range nodes {
		f.nodes = append(f.nodes, p.start(t, kafka, options))
	}
	for _, node := range f.nodes {
		node.WaitReady(t)
	}
	return f
}

// addSinks creates sinks one after another, as a script would.
func (f *fleet) addSinks(count, tasks int) {
	for range count {
		name := stack.Unique("sink")
		f.nodes[0].Put(f.t, name, stack.Merge(f.sink, stack.Props{
			"connector.class": "FileStreamSink", "topics": f.topic, "tasks.max": fmt.Sprint(tasks), "file": filepath.Join(f.dir, name),
		}))
		f.sinks = append(f.sinks, name)
	}
}

// send writes the next number to every partition.
func (f *fleet) send(ctx context.Context) error {
	f.sent++
	records := make([]*kgo.Record, f.partitions)
	for p := range records {
		records[p] = &kgo.Record{Partition: int32(p), Value: fmt.Appendf(nil, "%d:%d", p, f.sent)}
	}
	return f.producer.ProduceSync(ctx, records...).FirstErr()
}

func (f *fleet) output(sink string) []byte {
	text, err := os.ReadFile(filepath.Join(f.dir, sink))
	if !errors.Is(err, os.ErrNotExist) {
		stack.Check(f.t, err)
	}
	return text
}

// longestWait allows for Java's default delay of five minutes.
const longestWait = 10 * time.Minute

// awaitSent returns when every sink holds the last number sent to every partition.
func (f *fleet) awaitSent() {
	start := time.Now()
	for _, sink := range f.sinks {
		for p := 0; p < f.partitions; {
			if bytes.Contains(f.output(sink), fmt.Appendf(nil, "%d:%d\n", p, f.sent)) {
				p++
			} else if time.Sleep(2*time.Millisecond + time.Since(start)/500); time.Since(start) > longestWait {
				f.t.Fatalf("%s: %s has not delivered partition %d", f.name, sink, p)
			}
		}
	}
}

// deliver sends a number, and returns how long after start it had arrived everywhere.
func (f *fleet) deliver(start time.Time) float64 {
	stack.Check(f.t, f.send(f.t.Context()))
	f.awaitSent()
	return time.Since(start).Seconds()
}

// owners returns the node of each task that is RUNNING, by sink and task.
func (f *fleet) owners(asked *stack.Worker) map[string]string {
	var all map[string]struct{ Status stack.Status }
	asked.Must(f.t, http.MethodGet, "/connectors?expand=status", nil).Decode(f.t, &all)
	owners := map[string]string{}
	for name, connector := range all {
		for _, task := range connector.Status.Tasks {
			if task.State == "RUNNING" {
				owners[fmt.Sprint(name, "/", task.ID)] = "http://" + task.Worker
			}
		}
	}
	return owners
}

// awaitSpread waits until all tasks run, and every running node has some.
func (f *fleet) awaitSpread(tasks int) (owners map[string]string) {
	stack.Within(f.t, longestWait, func() error {
		owners = f.owners(f.nodes[0])
		load := map[string]int{}
		for _, node := range owners {
			load[node]++
		}
		for _, node := range f.nodes {
			if node.Running() != (load[node.URL] > 0) || len(owners) != tasks {
				return fmt.Errorf("%s: the nodes run %v of %d tasks", f.name, load, tasks)
			}
		}
		return nil
	})
	return owners
}

// pausesDuring feeds the sinks while change runs, and returns for each the longest
// time for which its file did not grow.
func (f *fleet) pausesDuring(change func()) map[string]time.Duration {
	const tick = 10 * time.Millisecond
	pauses, ticker := map[string]time.Duration{}, time.NewTicker(tick)
	defer ticker.Stop()
	ctx, stop := context.WithCancel(f.t.Context())
	defer stop()
	var watching sync.WaitGroup
	var err error
	watching.Go(func() {
		sizes, grew := map[string]int64{}, map[string]time.Time{}
		for flowing := false; err == nil && (ctx.Err() == nil || !flowing); <-ticker.C {
			err, flowing = f.send(f.t.Context()), true
			for _, sink := range f.sinks {
				if !grew[sink].IsZero() {
					pauses[sink] = max(pauses[sink], time.Since(grew[sink]))
				}
				if info, err := os.Stat(filepath.Join(f.dir, sink)); err == nil && info.Size() > sizes[sink] {
					sizes[sink], grew[sink] = info.Size(), time.Now()
				}
				flowing = flowing && time.Since(grew[sink]) < 10*tick
			}
		}
	})
	time.Sleep(time.Second)
	change()
	time.Sleep(time.Second)
	stop()
	watching.Wait()
	stack.Check(f.t, err)
	f.awaitSent()
	return pauses
}

// repeats counts the lines in all files beyond those that were sent.
func (f *fleet) repeats() (n int) {
	for _, sink := range f.sinks {
		n += strings.Count(string(f.output(sink)), "\n") - f.sent*f.partitions
	}
	return n
}
