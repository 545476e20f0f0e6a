package main

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/e2e/stack"
)

// measureREST times each call of the API on one node that runs 1,000 connectors. Both
// products are up together, and take turns at each call. One client keeps its
// connection open, sends one request at a time, and reads each reply to its end.
func measureREST(t stack.T, b *bench) {
	sinks, kafka := b.scaled(1000), startBroker(t, 0)
	var sides []*restSide
	for _, p := range b.products(javaWithoutDelay()) {
		start := time.Now()
		sides = append(sides, newRESTSide(p.startFleet(t, kafka, 1, 1), sinks))
		t.Logf("%s runs %d connectors after %.0f s", p.name, sinks, time.Since(start).Seconds())
	}
	for _, s := range sides {
		s.warmUp(b.warmUp)
	}
	results := newTable(fmt.Sprint("Milliseconds, with ", sinks, " connectors"), "Millrace", "Kafka Connect", "Speed")
	for _, c := range restReads() {
		medians := make([]series, len(sides))
		for range b.repeats {
			for i, s := range sides {
				if i == 0 || !c.ours {
					medians[i] = append(medians[i], s.timeRead(c))
				}
			}
		}
		results.add(restRow(c, medians)...)
	}
	afterChange := make([]series, len(sides))
	for range b.repeats {
		for i, s := range sides {
			afterChange[i] = append(afterChange[i], s.timeListAfterChanges())
		}
	}
	row := restRow(listCall, afterChange)
	row[0] = fmt.Sprint(row[0], ", each after a pause or resume")
	results.add(row...)
	t.Logf("the reads are timed")
	// Each cycle takes a new connector through its life.
	timings := map[restCall][]series{}
	for cycle := range 1 + b.repeats {
		for i, s := range sides {
			for _, c := range restChanges() {
				if timings[c] == nil {
					timings[c] = make([]series, len(sides))
				}
				if took := s.timeChange(c, fmt.Sprint(s.prefix, "new-", cycle)); cycle > 0 { // The first warms up.
					timings[c][i] = append(timings[c][i], took)
				}
			}
		}
	}
	for _, c := range restChanges() {
		results.add(restRow(c, timings[c])...)
	}
	fmt.Print(results)
}

func restRow(c restCall, figures []series) []any {
	if len(figures) < 2 || c.ours {
		return []any{"`" + c.line + "`", figures[0], "", ""}
	}
	return []any{"`" + c.line + "`", figures[0], figures[1], times(figures[1].median(), figures[0].median())}
}

// A restCall is a method, a path and a body, in which NAME, CONFIG and TOPIC stand for a connector's.
type restCall struct {
	line, body string
	// ours marks what Kafka Connect lacks.
	ours bool
	// then is the state that a change leads to, which is waited for off the clock.
	then string
}

var (
	listCall   = restCall{line: "GET /connectors?expand=status"}
	pauseCall  = restCall{line: "PUT /connectors/NAME/pause", then: "PAUSED"}
	resumeCall = restCall{line: "PUT /connectors/NAME/resume", then: "RUNNING"}
)

func restReads() []restCall {
	return []restCall{
		listCall,
		{line: "GET /connectors?expand=status&expand=info"},
		{line: "GET /connectors"},
		{line: "GET /connectors?expand=health", ours: true},
		{line: "GET /console/", ours: true},
		{line: "GET /metrics", ours: true},
		{line: "GET /cluster", ours: true},
		{line: "GET /"},
		{line: "GET /health"},
		{line: "GET /connectors/NAME"},
		{line: "GET /connectors/NAME/config"},
		{line: "GET /connectors/NAME/status"},
		{line: "GET /connectors/NAME/tasks"},
		{line: "GET /connectors/NAME/tasks/0/status"},
		{line: "GET /connectors/NAME/topics"},
		{line: "GET /connectors/NAME/offsets"},
		{line: "GET /connectors/NAME/health", ours: true},
		{line: "GET /connectors/NAME/preview", ours: true},
		{line: "GET /connector-plugins"},
		{line: "GET /connector-plugins/FileStreamSinkConnector/config"},
		{line: "PUT /connector-plugins/FileStreamSinkConnector/config/validate", body: "{CONFIG}"},
		{line: "GET /admin/loggers"},
		{line: "GET /admin/loggers/root"},
	}
}

func restChanges() []restCall {
	return []restCall{
		{line: "POST /connectors", body: `{"name":"NAME","config":{CONFIG}}`, then: "RUNNING"},
		{line: "PATCH /connectors/NAME/config", body: `{"errors.tolerance":"all"}`, then: "RUNNING"},
		{line: "PUT /connectors/NAME/config", body: "{CONFIG}", then: "RUNNING"},
		{line: "POST /connectors/NAME/restart?includeTasks=true", then: "RUNNING"},
		{line: "POST /connectors/NAME/tasks/0/restart", then: "RUNNING"},
		{line: "PUT /connectors/NAME/topics/reset"},
		pauseCall,
		resumeCall,
		{line: "PUT /connectors/NAME/stop", then: "STOPPED"},
		{line: "PATCH /connectors/NAME/offsets", body: `{"offsets":[{"partition":{"kafka_topic":"TOPIC","kafka_partition":0},"offset":{"kafka_offset":0}}]}`},
		{line: "DELETE /connectors/NAME/offsets"},
		{line: "DELETE /connectors/NAME"},
		{line: "PUT /admin/loggers/bench", body: `{"level":"WARN"}`},
	}
}

// restSide is one product's node, and a client of it.
type restSide struct {
	*fleet
	node   *stack.Worker
	prefix string
	client http.Client
}

// newRESTSide creates the sinks, and returns when each has delivered a record. It
// sends many at once, so that Kafka Connect takes them in with few rebalances.
func newRESTSide(f *fleet, sinks int) *restSide {
	s := &restSide{fleet: f, node: f.nodes[0], prefix: stack.Unique("sink") + "-"}
	// Long waits keep a thousand idle consumers from taking the machine. They also make
	// Java's tasks slow to stop, so the connectors whose changes are timed go without.
	const idle = `{CONFIG,"consumer.override.fetch.max.wait.ms":"20000","consumer.override.heartbeat.interval.ms":"10000"}`
	var creating errgroup.Group
	creating.SetLimit(100)
	for i := range sinks {
		name := fmt.Sprint(s.prefix, i)
		f.sinks = append(f.sinks, name)
		creating.Go(func() error {
			_, err := s.send(restCall{line: "PUT /connectors/NAME/config", body: idle}, name)
			return err
		})
	}
	stack.Check(f.t, creating.Wait())
	f.awaitSpread(sinks)
	f.deliver(time.Now())
	return s
}

// send makes a call until it succeeds, and returns the milliseconds of that attempt
// alone: Kafka Connect refuses many calls while it rebalances.
func (s *restSide) send(c restCall, name string) (float64, error) {
	config := fmt.Sprintf(`"name":%q,"connector.class":"FileStreamSink","topics":%q,"tasks.max":"1","file":%q`, name, s.topic, filepath.Join(s.dir, name))
	fill := strings.NewReplacer("NAME", name, "CONFIG", config, "TOPIC", s.topic)
	method, path, _ := strings.Cut(fill.Replace(c.line), " ")
	for first := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		request, err := http.NewRequestWithContext(s.t.Context(), method, s.node.URL+path, strings.NewReader(fill.Replace(c.body)))
		if err != nil {
			return 0, err
		}
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Accept-Encoding", "identity")
		start := time.Now()
		reply, err := s.client.Do(request)
		if err != nil {
			return 0, err
		}
		head, _ := io.ReadAll(io.LimitReader(reply.Body, 500)) // The copy meets the same error.
		_, err = io.Copy(io.Discard, reply.Body)
		took := time.Since(start)
		_ = reply.Body.Close()
		switch {
		case err != nil || reply.StatusCode < http.StatusMultipleChoices:
			return took.Seconds() * 1000, err
		case reply.StatusCode < http.StatusConflict || time.Since(first) > longestWait:
			return 0, fmt.Errorf("%s: %s: %d %s", s.name, c.line, reply.StatusCode, head)
		}
	}
}

// warmUp gives the JVM time to compile the reads, the lists above all.
func (s *restSide) warmUp(length time.Duration) {
	if s.name == millrace().name {
		length /= 10
	}
	for start := time.Now(); time.Since(start) < length; {
		for _, c := range restReads() {
			if !c.ours {
				s.timeRead(c)
			}
		}
	}
}

// timeRead returns the median of as many calls as fit in a fifth of a second, and three at least.
func (s *restSide) timeRead(c restCall) float64 {
	var calls series
	for start := time.Now(); len(calls) < 3 || time.Since(start) < 200*time.Millisecond; {
		took, err := s.send(c, s.sinks[len(calls)%len(s.sinks)])
		stack.Check(s.t, err)
		calls = append(calls, took)
	}
	return calls.median()
}

// timeListAfterChanges returns the median of ten lists with status, each the first
// since a connector was paused or resumed.
func (s *restSide) timeListAfterChanges() float64 {
	var calls series
	for _, name := range s.sinks[:min(5, len(s.sinks))] {
		for _, change := range []restCall{pauseCall, resumeCall} {
			s.timeChange(change, name)
			took, err := s.send(listCall, "")
			stack.Check(s.t, err)
			calls = append(calls, took)
		}
	}
	return calls.median()
}

func (s *restSide) timeChange(c restCall, name string) float64 {
	time.Sleep(100 * time.Millisecond) // The change before may still be at work.
	took, err := s.send(c, name)
	stack.Check(s.t, err)
	switch c.then {
	case "":
	case "STOPPED":
		s.node.WaitTasks(s.t, name, 0, "")
	default:
		s.node.WaitTasks(s.t, name, 1, c.then)
	}
	return took
}
