package task_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/plan"
	"github.com/millrace/millrace/internal/task"
)

func TestPartitionsChangeHandsWithNoRepeat(t *testing.T) {
	const partitions, each = 4, 300
	r := newRig(t, partitions)
	d := r.sinkInto(&destination{limits: connector.Limits{Records: 5}})
	var hurry atomic.Bool
	d.before = func(context.Context, *connector.Batch, *connector.Record) error {
		if !hurry.Load() {
			time.Sleep(20 * time.Millisecond)
		}
		return nil
	}
	for p := range partitions {
		r.produce(int32(p), numbers(p*each, (p+1)*each)...)
	}
	r.startSink(0)
	r.eventually("records flowed", func() bool { return len(d.holds()) > 0 })
	second := r.startSink(1)
	r.eventually("the second task wrote", func() bool { return second.view().health.Records > 0 })
	r.check(second.end(context.Canceled))
	hurry.Store(true)
	r.eventually("all was committed", func() bool {
		return r.committed(0)+r.committed(1)+r.committed(2)+r.committed(3) == partitions*each
	})
	r.expect("the destination", slices.Sorted(slices.Values(d.holds())), slices.Sorted(slices.Values(numbers(0, partitions*each))))
}

// The old owner's write of one record per partition ends only after a partition
// has moved and its new owner has come further. Committing it would turn the
// offset back.
func TestAcknowledgementAfterRevokeIsNotCommitted(t *testing.T) {
	r := newRig(t, 2)
	r.stopTimeout = 4 * time.Second
	release := make(chan struct{})
	var held atomic.Int32
	r.sinkInto(&destination{limits: connector.Limits{Records: 1, Writers: 2}, before: func(context.Context, *connector.Batch, *connector.Record) error {
		if held.Add(1) <= 2 {
			<-release
		}
		return nil
	}})
	r.produce(0, "first")
	r.produce(1, "first")
	old := r.startSink(0)
	r.eventually("both writes were in flight", func() bool { return held.Load() == 2 })
	r.produce(0, "second", "third")
	r.produce(1, "second", "third")
	r.startSink(1)
	r.eventually("the new owner finished its partition", func() bool { return max(r.committed(0), r.committed(1)) == 3 })
	close(release)
	r.eventually("the old owner finished its own", func() bool { return min(r.committed(0), r.committed(1)) == 3 })
	r.check(old.end(context.Canceled))
	if a, b := r.committed(0), r.committed(1); a != 3 || b != 3 {
		t.Errorf("the offsets are %d and %d, want 3 and 3", a, b)
	}
}

// The pause keeps the bad record from failing the task before its partition is lost.
func TestASinkReadsOnAfterLosingThePartitionOfABadRecord(t *testing.T) {
	r := newRig(t, 1)
	d := r.sinkInto(&destination{})
	var seen atomic.Int32
	r.plan.Transforms = []plan.Step{{Transform: transformFunc(func(*connector.Record) (bool, error) {
		if seen.Add(1) == 1 {
			return false, errors.New("bad at first sight")
		}
		return true, nil
	})}}
	sink := r.startSink(0)
	sink.set(func(s *ownerState) { s.paused = true })
	r.produce(0, "0")
	r.eventually("the bad record was met", func() bool { return seen.Load() == 1 })
	r.check(task.RemoveSink(r.Context(), must(r.clients.Consumer(r.clients.Own(), "test")), r.name, r.name, 0))
	r.eventually("the task fetched again", func() bool { return seen.Load() > 1 })
	sink.set(func(s *ownerState) { s.paused = false })
	r.awaitCommitted(1)
	r.expect("the destination", d.holds(), numbers(0, 1))
}

func TestASinkFlowsOnWithoutItsLeaseUntilItHasASuccessor(t *testing.T) {
	r := newRig(t, 1)
	d := r.sinkInto(&destination{})
	old := r.startSink(0)
	old.set(func(s *ownerState) { s.unleased = true })
	r.produce(0, "0")
	r.awaitCommitted(1)

	r.startSink(0)
	if err := old.wait(); !errors.Is(err, task.ErrFenced) {
		t.Errorf("the old task ended with %v", err)
	}
	r.produce(0, "1")
	r.awaitCommitted(2)
	r.expect("the destination", d.holds(), numbers(0, 2))
}

func TestASinkWaitsForKafkaConnectToLeaveItsGroup(t *testing.T) {
	r := newRig(t, 1)
	r.sinkInto(&destination{})
	r.produce(0, "0")
	foreign := r.newClient(kgo.ConsumerGroup(r.name), kgo.ConsumeTopics(r.name), kgo.DisableAutoCommit(), kgo.ClientID("java"))
	r.check(foreign.PollFetches(r.Context()).Err())
	sink := r.startSink(0)
	r.eventually("health named the other member", func() bool { return strings.Contains(sink.view().health.LastError, "in use by java") })
	foreign.Close()
	r.awaitCommitted(1)
}
