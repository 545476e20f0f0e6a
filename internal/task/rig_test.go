package task_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/health"
	"github.com/millrace/millrace/internal/kafka"
	"github.com/millrace/millrace/internal/plan"
	"github.com/millrace/millrace/internal/task"
)

const patience = time.Minute

// rig is a Kafka with one topic of numbered records, and a plan to run against it.
type rig struct {
	*testing.T
	name    string // of the connector, its topic and its group
	address string
	clients *kafka.Clients
	admin   *kafka.AdminClient
	client  *kgo.Client
	plan    *plan.Plan
	// options are added to the tasks' clients.
	options     []kgo.Opt
	stopTimeout time.Duration
}

func newRig(t *testing.T, partitions int) *rig {
	t.Parallel()
	return newRigAt(t, broker(t), partitions, nil)
}

func newRigAt(t *testing.T, address string, partitions int, topicConfigs map[string]string) *rig {
	r := &rig{T: t, name: "t" + rand.Text(), address: address, stopTimeout: patience / 2}
	r.clients = kafka.ReadClients(connector.NewSettings(map[string]string{"bootstrap.servers": r.address}, connector.Files{}), connector.Files{})
	r.admin = must(r.clients.Admin(r.clients.Own()))
	t.Cleanup(r.admin.Close)
	r.client = r.newClient(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	r.createTopic(r.name, partitions, topicConfigs)
	text := plan.Converter{Converter: textConverter{}, Class: "TextConverter"}
	r.plan = &plan.Plan{Name: r.name, Class: "Scripted", Key: text, Value: text, Header: text, Errors: plan.Errors{MaxDelay: time.Minute}}
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) newClient(options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append(options, kgo.SeedBrokers(r.address))...))
	r.Cleanup(client.Close)
	return client
}

func (r *rig) createTopic(name string, partitions int, configs map[string]string) {
	r.check(r.admin.EnsureTopic(r.Context(), name, kafka.Topic{Partitions: partitions, ReplicationFactor: 1, Configs: configs}))
}

func (r *rig) produce(partition int32, values ...string) {
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: r.name, Partition: partition, Value: []byte(value)})
	}
	r.check(r.client.ProduceSync(r.Context(), records...).FirstErr())
}

// contents returns all that a read_committed reader sees in a topic now.
func (r *rig) contents(topic string) (records []*kgo.Record) {
	ends := must(kadm.NewClient(r.client).ListCommittedOffsets(r.Context(), topic))[topic]
	client := r.newClient(kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer client.Close()
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	maps.DeleteFunc(ends, func(_ int32, end kadm.ListedOffset) bool { return end.Offset == 0 })
	for len(ends) > 0 {
		fetches := client.PollFetches(ctx)
		r.check(fetches.Err())
		for record := range fetches.RecordsAll() {
			if !record.Attrs.IsControl() {
				records = append(records, record)
			}
			if record.Offset+1 >= ends[record.Partition].Offset {
				delete(ends, record.Partition)
			}
		}
	}
	return records
}

func values(records []*kgo.Record) (values []string) {
	for _, record := range records {
		values = append(values, string(record.Value))
	}
	return values
}

func numbers(from, to int) (texts []string) {
	for n := from; n < to; n++ {
		texts = append(texts, strconv.Itoa(n))
	}
	return texts
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("never saw that %s", what)
		}
	}
}

func (r *rig) expect(what string, got, want []string) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Errorf("%s: %d values %.200s, want %d values %.200s", what, len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
}

// textConverter reads and writes strings, and refuses the string "garbled".
type textConverter struct{}

func (textConverter) Decode(_ context.Context, _ *connector.Arena, _ string, bytes []byte) (connector.Data, error) {
	if string(bytes) == "garbled" {
		return connector.Data{}, errors.New("unreadable")
	}
	return connector.Data{Value: connector.Text(bytes)}, nil
}

func (textConverter) Encode(_ context.Context, _ *connector.Arena, _ string, data connector.Data) ([]byte, error) {
	return data.Bytes(), nil
}

type transformFunc func(*connector.Record) (bool, error)

func (f transformFunc) Apply(_ *connector.Arena, record *connector.Record) (bool, error) {
	return f(record)
}

// running is a task on a goroutine, and the node that owns it.
type running struct {
	rig    *rig
	cancel context.CancelCauseFunc
	result chan error

	mu      sync.Mutex
	state   ownerState
	changed chan struct{}
}

type ownerState struct {
	unleased, paused   bool
	started, showsRest bool
	health             health.Report
}

func (r *rig) start(id int, run func(context.Context, task.Spec) error) *running {
	ctx, cancel := context.WithCancelCause(context.Background())
	t := &running{rig: r, cancel: cancel, result: make(chan error, 1), changed: make(chan struct{})}
	spec := task.Spec{
		Task: connector.Task{Connector: r.name, ID: id, Count: 2, Log: slog.New(slog.DiscardHandler)},
		Plan: r.plan, Owner: t, Admin: r.admin, Observer: r.admin, Memory: new(task.Memory),
		Consumer:      must(r.clients.Consumer(r.clients.Own(), "test")),
		Producer:      must(r.clients.Producer(r.clients.Own(), "test")),
		FlushInterval: 50 * time.Millisecond, StopTimeout: r.stopTimeout,
	}
	spec.Consumer.HeartbeatInterval = 200 * time.Millisecond
	spec.Consumer.Options = append(spec.Consumer.Options, r.options...)
	spec.Producer.Options = append(spec.Producer.Options, r.options...)
	go func() {
		t.result <- run(ctx, spec)
		close(t.result)
	}()
	r.Cleanup(func() { _ = t.end(task.ErrFenced) })
	return t
}

// wait returns what the task returned.
func (t *running) wait() error {
	select {
	case err := <-t.result:
		return err
	case <-time.After(patience):
		t.rig.Fatal("the task did not end")
		return nil
	}
}

func (t *running) end(cause error) error {
	t.cancel(cause)
	return t.wait()
}

func (t *running) view() ownerState {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state
}

func (t *running) note(change func(*ownerState)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.state)
}

// set changes what the owner says, and signals it.
func (t *running) set(change func(*ownerState)) {
	t.note(func(s *ownerState) {
		change(s)
		close(t.changed)
		t.changed = make(chan struct{})
	})
}

func (t *running) Changed() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.changed
}

func (t *running) Leased() bool           { return !t.view().unleased }
func (t *running) Paused() bool           { return t.view().paused }
func (t *running) Input() string          { return "" }
func (t *running) Carried(string)         {}
func (t *running) Pin(_, _ string) bool   { return true }
func (t *running) Report(r health.Report) { t.note(func(s *ownerState) { s.health = r }) }
func (t *running) Started(paused bool) {
	t.note(func(s *ownerState) { s.started, s.showsRest = true, paused })
}
