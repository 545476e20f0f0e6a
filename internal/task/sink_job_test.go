package task_test

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/health"
	"github.com/millrace/millrace/internal/kafka"
	"github.com/millrace/millrace/internal/task"
)

func (r *rig) span(partition int32, from, to int64) task.Range {
	return task.Range{TopicPartition: kafka.TopicPartition{Topic: r.name, Partition: partition}, From: from, To: to}
}

func (r *rig) startJob(job task.Job) *running {
	job.Progress = func(health.Report) {}
	if job.Approve == nil {
		job.Approve = func(health.Report, bool) error { return nil }
	}
	return r.start(0, func(ctx context.Context, spec task.Spec) error {
		_, err := task.RunJob(ctx, spec, job)
		return err
	})
}

func (r *rig) runJob(ranges ...task.Range) error { return r.startJob(task.Job{Ranges: ranges}).wait() }

// transaction writes values to the first partition, and returns what ends it.
func (r *rig) transaction(values ...string) func(kgo.TransactionEndTry) {
	client := r.newClient(kgo.TransactionalID(rand.Text()), kgo.TransactionTimeout(5*time.Minute), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	r.check(client.BeginTransaction())
	for _, value := range values {
		r.check(client.ProduceSync(r.Context(), &kgo.Record{Topic: r.name, Value: []byte(value)}).FirstErr())
	}
	return func(outcome kgo.TransactionEndTry) { r.check(client.EndTransaction(r.Context(), outcome)) }
}

// staging is a destination that counts its commits.
type staging struct {
	*destination
	commits atomic.Int32
}

func (r *rig) stageInto(d *destination) *staging {
	s := &staging{destination: r.sinkInto(d)}
	r.plan.Sink.Config = s
	return s
}

func (s *staging) Open(context.Context, connector.Task) (connector.Sink, error) { return s, nil }
func (s *staging) Prepare(context.Context) error                                { return nil }
func (s *staging) Flush(context.Context) error                                  { return errors.New("a staged job was flushed") }
func (s *staging) Commit(context.Context) error {
	s.commits.Add(1)
	return nil
}

func TestAJobWritesItsRangesAndNothingElse(t *testing.T) {
	r := newRig(t, 3)
	s := r.stageInto(&destination{limits: connector.Limits{Records: 7, Writers: 2}})
	for p := range 3 {
		r.produce(int32(p), numbers(100*p, 100*p+100)...)
	}
	r.check(r.runJob(r.span(0, 90, 100), r.span(1, 0, 30), r.span(2, 5, 5)))
	r.expect("the destination", slices.Sorted(slices.Values(s.holds())), slices.Sorted(slices.Values(numbers(90, 130))))
	if s.commits.Load() != 1 {
		t.Errorf("%d commits", s.commits.Load())
	}
	r.expectCommitted(0)
}

func TestAJobIsNotDoneUntilABufferingSinkIsFlushed(t *testing.T) {
	r := newRig(t, 1)
	r.sinkInto(&destination{limits: connector.Limits{CommitEvery: time.Hour}, flush: func() error { return errors.New("disk full") }})
	r.produce(0, "1")
	if err := r.runJob(r.span(0, 0, 1)); err == nil || !strings.Contains(err.Error(), "disk full") {
		t.Errorf("the job returned %v", err)
	}
}

func TestAJobThatFailsIsRefusedOrIsStoppedNeverCommits(t *testing.T) {
	r := newRig(t, 1)
	r.produce(0, "0", "away", "garbled")
	s := r.stageInto(&destination{before: at("away", failWith(errOutage))})
	refuse := func(_ health.Report, final bool) error { return map[bool]error{true: errors.New("refused")}[final] }

	stopped := r.startJob(task.Job{Ranges: []task.Range{r.span(0, 0, 2)}})
	r.eventually("a record was written", func() bool { return len(s.holds()) > 0 })
	for how, err := range map[string]error{
		"stopped": stopped.end(context.Canceled),
		"failed":  r.runJob(r.span(0, 2, 3)),
		"refused": r.startJob(task.Job{Ranges: []task.Range{r.span(0, 0, 1)}, Approve: refuse}).wait(),
	} {
		if err == nil || s.commits.Load() > 0 {
			t.Errorf("%s: %v, after %d commits", how, err, s.commits.Load())
		}
	}
}

func TestAJobFailsIfKafkaDeletesItsRecords(t *testing.T) {
	r := newRig(t, 1)
	r.sinkInto(&destination{})
	r.produce(0, numbers(0, 10)...)
	r.check(must(kadm.NewClient(r.client).DeleteRecords(r.Context(), kadm.Offsets{r.name: {0: {Topic: r.name, At: 5}}})).Error())
	if err := r.runJob(r.span(0, 0, 10)); err == nil {
		t.Error("the job succeeded")
	}
}

func TestARangeEndsAmongTransactions(t *testing.T) {
	r := newRig(t, 1)
	d := r.sinkInto(&destination{})
	r.produce(0, "0")
	abort := r.transaction("aborted")
	commit := r.transaction("2")
	abort(kgo.TryAbort) // its marker, at 3, is hidden behind the open transaction
	r.check(r.runJob(r.span(0, 0, 2)))
	r.expect("before the open transaction", d.holds(), []string{"0"})

	waiting := r.startJob(task.Job{Ranges: []task.Range{r.span(0, 1, 4)}})
	select {
	case err := <-waiting.result:
		t.Fatalf("the job ended inside an open transaction: %v", err)
	case <-time.After(2 * time.Second):
	}
	commit(kgo.TryCommit)
	r.check(waiting.wait())
	r.expect("after it", d.holds(), []string{"0", "2"})
}

func TestAThrottledJobTakesItsTime(t *testing.T) {
	r := newRig(t, 1)
	r.sinkInto(&destination{})
	r.produce(0, strings.Repeat("x", 3000))
	began := time.Now()
	r.check(r.startJob(task.Job{Ranges: []task.Range{r.span(0, 0, 1)}, BytesPerSecond: 1000}).wait())
	if took := time.Since(began); took < 2*time.Second {
		t.Errorf("3,000 bytes took %s", took)
	}
}
