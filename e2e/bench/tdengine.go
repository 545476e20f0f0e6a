package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/internal/tdengine/tdenginetest"
)

const (
	firstMeterTime = 1648432611249000000
	// meterRun is how many points go to a partition in a row: one batch of the console producer.
	meterRun = 128
)

// meters is the TDengine tutorial's benchmark.
type meters struct {
	server *tdenginetest.Server
	lines  []string
	// voltage is the sum of that column, by which the destination is judged.
	voltage int
}

// measureTDengine takes Java in if there is a real server and -plugins holds its connector,
// whose driver needs TDengine's C library on the library path.
func measureTDengine(t stack.T, b *bench) {
	m := newMeters(tdenginetest.Start(t), b.scaled(1_000_000))
	title := "TDengine, points a second"
	if !m.server.Real {
		title = "A FAKE TDengine, points a second"
	}
	rate := newTable(title, "Java", "Java's settings", "Millrace", "Ratio", "Ceiling", "Share of ceiling", splitHeading)
	cpu := newTable("Points per worker CPU second", "Java", "Millrace", "Ratio", "Millrace's peak memory")
	var java []trial
	for _, count := range []int32{1, 3, 5, 10} {
		j := m.prepare(t, b, count)
		if java == nil && m.server.Real && len(b.pluginPath) > 0 {
			java = j.bestJava(t)
		}
		var millrace, peer figures
		var ceiling series
		run := func(s side, into *figures) {
			result := j.run(t, s, stack.Patience, func(to destination) { to.digest() })
			t.Logf("  %v", result)
			into.settings = s.name
			into.add(result)
		}
		var memory string
		stack.Scope(t, func(t stack.T) { // a new process, so that its peak is this connector's
			ours := side{worker: b.startMillrace(t)}
			for range b.repeats {
				if java != nil {
					run(java[0].side, &peer)
				}
				run(ours, &millrace)
				memory = cmp.Or(memory, peakMemory(ours.worker.PeakRSS(t)))
				stack.Scope(t, func(t stack.T) { ceiling = append(ceiling, m.ceiling(t)) })
			}
		})
		share := shareOfCeiling(millrace.rate, ceiling)
		if java == nil {
			rate.add(j.title, "", "", millrace.rate, "", ceiling, share, millrace.cores)
			cpu.add(j.title, "", millrace.perCPU, "", memory)
			continue
		}
		rate.add(j.title, peer.rate, peer.settings, millrace.rate, rateRatio(millrace.rate, peer.rate, ceiling), ceiling, share, millrace.cores)
		cpu.add(j.title, peer.perCPU, millrace.perCPU, cpuRatio(millrace.perCPU, peer.perCPU), memory)
	}
	fmt.Print(rate, cpu)
	if java != nil {
		t.Logf("peak resident memory of Java: %s", megabytes(java[0].worker.PeakRSS(t)))
	}
}

func newMeters(server *tdenginetest.Server, points int) *meters {
	m, random := &meters{server: server}, rand.New(rand.NewPCG(1, 3))
	cities := []string{"SanFrancisco", "LosAngeles", "SanDiego"}
	for i := range points {
		voltage := 100 + random.IntN(201)
		m.voltage += voltage
		m.lines = append(m.lines, fmt.Sprintf("meters,location=%s,groupid=2 current=%v,voltage=%d,phase=%v %d",
			cities[i%len(cities)], 10*random.Float64(), voltage, random.Float64(), firstMeterTime+i))
	}
	return m
}

// prepare fills a topic, for a connector with a task for each partition.
func (m *meters) prepare(t stack.T, b *bench, count int32) job {
	adapter, err := url.Parse(m.server.URL)
	stack.Check(t, err)
	topic := b.broker().NewTopic(t, count)
	records := make([]*kgo.Record, len(m.lines))
	for i, line := range m.lines {
		records[i] = &kgo.Record{Value: []byte(line), Partition: int32(i/meterRun) % count}
	}
	b.broker().Produce(t, topic, records...)
	title := fmt.Sprintf("Partitions: %d", count)
	t.Logf("%s", title)
	return job{b: b, pipeline: pipeline{
		name: "tdengine", title: title, records: len(records),
		config: stack.Props{
			"connector.class":        "com.taosdata.kafka.connect.sink.TDengineSinkConnector",
			"tasks.max":              fmt.Sprint(count),
			"topics":                 topic,
			"connection.url":         "jdbc:TAOS://" + adapter.Hostname() + ":6030",
			"connection.adapter.url": m.server.URL,
			"db.schemaless":          "line",
			"key.converter":          stringConverter,
			"value.converter":        stringConverter,
		},
		tunings: []tuning{{"tuned", stack.Merge(tunedConsumer().config, stack.Props{"batch.size": "5000"})}},
		into:    func(t stack.T, _ *bench) destination { return m.database(t, min(meterRun*int(count), len(records))) },
	}}
}

// database returns an empty one. The last tail points include the last of each partition.
func (m *meters) database(t stack.T, tail int) destination {
	name := m.server.NewDatabase(t, "precision 'ns'")
	number := func(list, where string) int {
		rows, _ := m.server.Try("select " + list + " from " + name + ".meters" + where) // there is no table at first
		n, _ := strconv.ParseFloat(strings.Join(rows, ""), 64)
		return int(n)
	}
	var (
		counted  int
		countDue time.Time
	)
	return destination{
		config: stack.Props{"connection.database": name},
		// A count scans the table, so it gets a twentieth of the time. In between, the tail shows the end.
		count: func() int {
			if start := time.Now(); counted == 0 || start.After(countDue) {
				counted = number("count(*)", "")
				countDue = start.Add(min(20*time.Since(start), time.Second))
			} else if m.server.Real && number("count(*)", fmt.Sprint(" where _c0 > ", firstMeterTime+len(m.lines)-tail-1)) == tail {
				counted = len(m.lines)
			}
			return counted
		},
		digest: func() (d digest) {
			if points, voltage := number("count(*)", ""), number("sum(voltage)", ""); points != len(m.lines) || voltage != m.voltage {
				t.Fatalf("%d points with a voltage of %d in all; want %d with %d", points, voltage, len(m.lines), m.voltage)
			}
			return digest{records: len(m.lines)}
		},
	}
}

// ceiling times a bare loop of schemaless requests to taosAdapter, which parses a
// series' tags once for each run of its lines. As in a run, the tables exist before the clock starts.
func (m *meters) ceiling(t stack.T) float64 {
	const writers, points, first = 4, 10_000, 3
	name := m.server.NewDatabase(t, "precision 'ns'")
	stack.Check(t, m.server.Write(name, m.lines[:first]...))
	var bodies []string
	for part := range slices.Chunk(m.lines[first:], points) {
		bodies = append(bodies, strings.Join(slices.SortedStableFunc(slices.Values(part), bySeries), "\n"))
	}
	var group errgroup.Group
	group.SetLimit(writers)
	start := time.Now()
	for _, body := range bodies {
		group.Go(func() error { return m.server.Write(name, body) })
	}
	stack.Check(t, group.Wait())
	return float64(len(m.lines)-first) / time.Since(start).Seconds()
}

func bySeries(a, b string) int {
	a, _, _ = strings.Cut(a, " ")
	b, _, _ = strings.Cut(b, " ")
	return strings.Compare(a, b)
}
