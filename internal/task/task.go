// Package task moves records between Kafka and a connector. It holds the two
// loops, [RunSink] (or [RunJob]) and [RunSource], and all that connectors leave to the
// runtime: batching, back-pressure, offsets, retries and dead letters.
//
// Both loops keep one invariant: a stored offset never passes a record that is
// not yet safe at the other end.
package task

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/health"
	"github.com/millrace/millrace/internal/kafka"
	"github.com/millrace/millrace/internal/panics"
	"github.com/millrace/millrace/internal/plan"
)

// Spec is one run of one task.
type Spec struct {
	Task  connector.Task
	Plan  *plan.Plan
	Owner Owner

	Consumer kafka.ConsumerConfig
	Producer kafka.ProducerConfig
	Admin    *kafka.AdminClient
	// Observer sees what the consumer of a group's sink sees, which Admin may not.
	Observer *kafka.AdminClient
	Memory   *Memory

	// FlushInterval is the worker's offset.flush.interval.ms.
	FlushInterval time.Duration
	// StopTimeout is how long a stop may take, from the end of the context to
	// the return of the call.
	StopTimeout time.Duration
}

// Owner is the node that runs a task, as the task sees it.
type Owner interface {
	// Leased reports whether the node is sure that the task is still its own.
	Leased() bool
	// Paused reports whether the user wants the task to send nothing.
	Paused() bool
	// Input is a fingerprint of the partitions that a sink should read.
	Input() string
	// Changed is closed when any of the three may next have changed.
	Changed() <-chan struct{}

	// Started says that the task is up, and whether it has come to a pause.
	Started(paused bool)
	// Carried says that a topic carried a record.
	Carried(topic string)
	// Pin remembers the first id that a topic is seen with, and reports whether id is that one.
	Pin(topic, id string) bool
	// Report publishes the task's health.
	Report(health.Report)
}

// Causes of the end of a task's context that change how it stops. With any
// other cause it flushes, commits and leaves its consumer group.
var (
	// ErrMoving keeps a sink's place in its group for its successor.
	ErrMoving = errors.New("the task is moving")
	// ErrFenced means that a successor may be running, so nothing more is sent.
	// A task also returns it when Kafka says so.
	ErrFenced = errors.New("another instance has taken the task over")
)

// commitEvery bounds what a crash repeats, and how often a busy task commits.
const commitEvery = time.Second

// task is what the two loops share: their goroutines and the way they end.
type task struct {
	Spec
	meter *health.Meter
	chain chain

	// A task ends in three steps, each with less time than the next.
	running    context.Context // until a stop or failure: nothing new is begun after it
	working    context.Context // for writes that have begun
	committing context.Context // for the last flush and commit
	stop       context.CancelCauseFunc

	goroutines sync.WaitGroup
	failOnce   sync.Once
	failure    error
	skipOnce   sync.Once
}

func newTask(ctx context.Context, spec Spec) *task {
	t := &task{Spec: spec, meter: health.NewMeter()}
	t.chain = newChain(t)
	t.running, t.stop = context.WithCancelCause(ctx)
	t.working = t.outlast(spec.StopTimeout * 5 / 10)
	t.committing = t.outlast(spec.StopTimeout * 7 / 10)
	t.spawn(func() error {
		t.meter.Publish(t.running, t.report)
		return nil
	})
	return t
}

// outlast returns a context that ends grace after running does, or with it if
// the task is fenced.
func (t *task) outlast(grace time.Duration) context.Context {
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.running))
	context.AfterFunc(t.running, func() {
		if t.fenced() {
			cancel()
		}
		time.AfterFunc(grace, cancel)
	})
	return ctx
}

func (t *task) fenced() bool { return errors.Is(context.Cause(t.running), ErrFenced) }

func (t *task) report(report health.Report) {
	if t.Owner.Paused() && (report.State == health.Stalled || report.State == health.Flowing && report.Rate == 0) {
		report.State = health.Idle
	}
	t.Owner.Report(report)
}

// spawn runs work on a goroutine. An error or a panic fails the task.
func (t *task) spawn(work func() error) {
	t.goroutines.Go(func() { t.fail(panics.Contain(work)) })
}

// fail ends the task with err, unless err is nil or only says that it is ending.
func (t *task) fail(err error) {
	if err == nil || t.running.Err() != nil && errors.Is(err, context.Canceled) {
		return
	}
	t.failOnce.Do(func() { t.failure = err })
	t.stop(err)
}

// result returns the first failure. Later ones are not recorded.
func (t *task) result() error {
	t.failOnce.Do(func() {})
	return t.failure
}

// errHung fails a task whose connector code ignores its context.
var errHung = errors.New("the connector did not stop in time and was abandoned")

// await waits for the task's goroutines to end once it has stopped running. It
// gives up on them after patience, and then reports false.
func (t *task) await(patience time.Duration) bool {
	<-t.running.Done()
	ended := make(chan struct{})
	go func() {
		t.goroutines.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		return true
	case <-time.After(patience):
		t.fail(errHung)
		return false
	}
}

// closeConnector calls closer once nothing else can be using the connector. It
// waits for that only while the task has time left.
func (t *task) closeConnector(closer func() error) {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		t.goroutines.Wait()
		if err := panics.Contain(closer); err != nil {
			t.Task.Log.Warn("closing the connector failed", "error", err)
		}
	}()
	select {
	case <-closed:
	case <-time.After(t.StopTimeout / 10):
	}
}

// receive waits for a value from c or for the end of ctx.
func receive[T any](ctx context.Context, c <-chan T) (value T, err error) {
	select {
	case value = <-c:
	case <-ctx.Done():
		err = ctx.Err()
	}
	return value, err
}
