package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/cluster"
	"github.com/millrace/millrace/cluster/memstore"
	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/control"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/kafka"
	"github.com/millrace/millrace/internal/logs"
	"github.com/millrace/millrace/internal/offsets"
	"github.com/millrace/millrace/internal/plan"
	"github.com/millrace/millrace/internal/runner"
	"github.com/millrace/millrace/internal/transform"
	"github.com/millrace/millrace/internal/worker"
	filesink "github.com/millrace/millrace/sinks/file"
	filesource "github.com/millrace/millrace/sources/file"
)

type props = map[string]string

// world is a broker, a store and a destination, which nodes share.
type world struct {
	broker *kfake.Cluster
	store  cluster.Store
	dir    string

	opens   atomic.Int32 // of the probe sink
	outage  atomic.Bool
	checked chan struct{} // a Check of mode wait sends, then receives

	mu  sync.Mutex
	log strings.Builder
}

func newWorld(t testing.TB) *world {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "t"))
	must(t, err)
	t.Cleanup(broker.Close)
	return &world{broker: broker, store: memstore.New(), dir: t.TempDir(), checked: make(chan struct{})}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.Write(line)
}

func (w *world) logged() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.log.String()
}

func (w *world) produce(t testing.TB, values ...string) {
	client, err := kgo.NewClient(kgo.SeedBrokers(w.broker.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(t, err)
	defer client.Close()
	for _, value := range values {
		must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: []byte(value)}).FirstErr())
	}
}

func (w *world) admin(t testing.TB) *kadm.Client {
	client, err := kadm.NewOptClient(kgo.SeedBrokers(w.broker.ListenAddrs()...))
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// probeSink misbehaves as its mode says, and is careless with its secrets.
type probeSink struct {
	world        *world
	mode, secret string
}

func (w *world) probePlugin() connector.Plugin {
	return connector.Plugin{Class: "test.ProbeSinkConnector", Sink: func(s *connector.Settings) connector.SinkConfig {
		secret := s.Secret("login", "A secret.") + " at " + s.String("url", "", "An address.")
		return probeSink{w, s.String("mode", "", "How to misbehave."), secret}
	}}
}

func (p probeSink) Check(context.Context) []connector.Problem {
	switch p.mode {
	case "refuse":
		return []connector.Problem{{Key: "url", Message: "refused " + p.secret}}
	case "panic":
		panic(p.secret)
	case "wait":
		p.world.checked <- struct{}{}
		<-p.world.checked
	}
	return nil
}

func (p probeSink) Open(context.Context, connector.Task) (connector.Sink, error) {
	p.world.opens.Add(1)
	if p.mode == "fail" {
		return nil, connector.Permanent(errors.New("denied " + p.secret))
	}
	if p.mode == "break" {
		return nil, errors.New("broken")
	}
	return p, nil
}

func (p probeSink) Write(context.Context, *connector.Batch) error {
	if p.world.outage.Load() {
		return connector.Transient(errors.New("no answer from " + p.secret))
	}
	return nil
}

func (p probeSink) ReplacesByPosition(string) bool { return p.mode == "positional" }

func (probeSink) Close() error { return nil }

// sink returns a config of the probe sink as JSON, with more members if any are given.
func sink(more ...string) string {
	return "{" + strings.Join(append([]string{`"connector.class":"ProbeSink","topics":"t","value.converter":"String"`}, more...), ",") + "}"
}

// node is a whole node and a client of its API.
type node struct {
	testing.TB
	*world
	server *Server
	member *cluster.Node
	url    string
	client *http.Client
}

func startNode(t *testing.T, settings props) *node {
	t.Parallel()
	return newWorld(t).startNode(t, settings)
}

func (w *world) startNode(t testing.TB, settings props) *node {
	values := props{
		"bootstrap.servers": w.broker.ListenAddrs()[0], "group.id": "g", "listeners": "http://127.0.0.1:0", "millrace.files.allowed": w.dir,
		"offset.flush.interval.ms": "50", "config.providers": "file", "config.providers.file.class": "org.apache.kafka.common.config.provider.FileConfigProvider",
	}
	maps.Copy(values, settings)
	s := connector.NewSettings(values, connector.Files{})
	config, own := worker.Read(s, worker.OwnFiles{}), ReadSettings(s)
	must(t, worker.Invalid(s.Problems()))
	levels := logs.New(slog.NewTextHandler(w, nil), "DEBUG")
	log := levels.Logger("node")

	catalog, err := plan.NewCatalog("1.0.0", slices.Concat(convert.Plugins(), transform.Plugins(), []connector.Plugin{w.probePlugin(), filesource.Plugin(), filesink.Plugin()})...)
	must(t, err)
	builder, err := plan.NewBuilder(catalog, plan.Worker{
		Group: config.Group, OffsetsTopic: config.OffsetsTopic, Resolve: config.Providers.Resolve, Files: config.Files, TopicCreation: true,
		Clients: func(s *connector.Settings) (consumer, producer, admin props) {
			return config.Clients.Override(s, kafka.Consumer), config.Clients.Override(s, kafka.Producer), config.Clients.Override(s, kafka.Admin)
		},
	})
	must(t, err)
	ledgers, err := offsets.NewTopicStore(config.Clients, config.OffsetsTopic, config.OffsetsShape, log)
	must(t, err)
	t.Cleanup(ledgers.Close)
	tasks := runner.New(runner.Config{
		Builder: builder, Clients: config.Clients, Offsets: ledgers, Group: config.Group, FlushInterval: config.FlushInterval, StopTimeout: time.Second, Log: log,
	})
	t.Cleanup(tasks.Close)

	n := &node{TB: t, world: w, client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	n.server, err = Listen(own, log)
	must(t, err)
	n.url = n.server.URLs()[0]
	n.member = cluster.New(cluster.Config{Store: w.store, Runner: tasks, Worker: n.id(), Version: "1.0.0", StopTimeout: time.Second, Logger: log})
	service := control.New(control.Config{
		Node: n.member, Builder: builder, Clients: config.Clients, Levels: levels, Log: log, Runner: tasks,
		Version: "1.0.0", TopicTracking: config.TopicTracking, TopicTrackingReset: config.TopicTrackingReset,
	})
	var running sync.WaitGroup
	for _, run := range []func(context.Context) error{n.member.Run, func(ctx context.Context) error { return n.server.Serve(ctx, service) }} {
		running.Go(func() {
			if err := run(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	t.Cleanup(running.Wait)
	n.eventually(n.member.Ready)
	return n
}

func (n *node) id() string { return n.url[strings.LastIndexByte(n.url, '/')+1:] }

func (n *node) eventually(condition func() error) {
	n.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		if err := condition(); err == nil || time.Now().After(deadline) {
			must(n, err)
			return
		}
	}
}

type response struct {
	status int
	header http.Header
	body   string
}

// do sends "METHOD path" as JSON, with any headers given as names and values,
// and holds the reply to openapi.yaml.
func (n *node) do(line, body string, headers ...string) response {
	n.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(n.Context(), method, n.url+path, strings.NewReader(body))
	must(n, err)
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	reply, err := n.client.Do(request)
	must(n, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	must(n, err)
	result := response{reply.StatusCode, reply.Header, string(text)}
	if err := conforms(request, result); err != nil {
		n.Errorf("%s: the reply %d %.500s is not as openapi.yaml says: %v", line, result.status, result.body, err)
	}
	return result
}

// expect requires a status, and that the body contains each of parts.
func (n *node) expect(status int, line, body string, parts ...string) response {
	n.Helper()
	reply := n.do(line, body)
	if err := reply.is(status, parts); err != nil {
		n.Errorf("%s %.200s: %v", line, body, err)
	}
	return reply
}

// await waits until a GET succeeds with each of parts in its body.
func (n *node) await(path string, parts ...string) (reply response) {
	n.Helper()
	n.eventually(func() error {
		reply = n.do("GET "+path, "")
		return reply.is(http.StatusOK, parts)
	})
	return reply
}

func (r response) is(status int, parts []string) error {
	if r.status != status || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(r.body, part) }) {
		return fmt.Errorf("want %d with %q, got %d %.1000s", status, parts, r.status, r.body)
	}
	return nil
}

func decoded[T any](t testing.TB, r response) (value T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(r.body), &value))
	return value
}
