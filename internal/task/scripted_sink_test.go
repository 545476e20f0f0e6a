package task_test

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/kafka"
	"github.com/millrace/millrace/internal/plan"
	"github.com/millrace/millrace/internal/task"
)

// destination is a sink, shared by all tasks, whose faults a test scripts.
type destination struct {
	limits connector.Limits
	// before runs ahead of each record's write. It may mark the record or fail the call.
	before func(context.Context, *connector.Batch, *connector.Record) error
	// flush, if set, makes the sink a buffering one.
	flush func() error

	mu   sync.Mutex
	held []string
}

func (r *rig) sinkInto(d *destination) *destination {
	r.plan.Sink = &plan.Sink{Config: d, Group: r.name, Topics: []string{r.name}}
	return d
}

func (r *rig) startSink(id int) *running { return r.start(id, task.RunSink) }

func (r *rig) withDeadLetters() string {
	r.plan.Sink.DeadLetters = plan.DeadLetters{Topic: r.name + "-dead", ReplicationFactor: 1, ContextHeaders: true}
	return r.plan.Sink.DeadLetters.Topic
}

// committed returns the group's offset in a partition, or 0.
func (r *rig) committed(partition int32) int64 {
	return must(r.admin.GroupOffsets(r.Context(), r.name))[kafka.TopicPartition{Topic: r.name, Partition: partition}]
}

func (r *rig) expectCommitted(want int64) {
	r.Helper()
	if got := r.committed(0); got != want {
		r.Errorf("the committed offset is %d, want %d", got, want)
	}
}

func (r *rig) awaitCommitted(want int64) {
	r.Helper()
	r.eventually("the offset was committed", func() bool { return r.committed(0) == want })
}

func (d *destination) Open(context.Context, connector.Task) (connector.Sink, error) {
	if d.flush != nil {
		return buffering{d}, nil
	}
	return d, nil
}

func (d *destination) Limits() connector.Limits { return d.limits }
func (d *destination) Close() error             { return nil }

func (d *destination) Write(ctx context.Context, batch *connector.Batch) error {
	for _, record := range batch.Records {
		if d.before != nil {
			if err := d.before(ctx, batch, record); err != nil {
				return err
			}
		}
		if outcome, _ := record.Outcome(); outcome == connector.Pending {
			d.mu.Lock()
			d.held = append(d.held, strings.Clone(record.Value.Text()))
			d.mu.Unlock()
			batch.Done(record)
		}
	}
	return nil
}

func (d *destination) holds() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.held)
}

type buffering struct{ *destination }

func (b buffering) Flush(context.Context) error { return b.flush() }

// at is a script that acts on one value only.
func at(value string, act func(context.Context, *connector.Batch, *connector.Record) error) func(context.Context, *connector.Batch, *connector.Record) error {
	return func(ctx context.Context, batch *connector.Batch, record *connector.Record) error {
		if record.Value.Text() != value {
			return nil
		}
		return act(ctx, batch, record)
	}
}

func failWith(err error) func(context.Context, *connector.Batch, *connector.Record) error {
	return func(context.Context, *connector.Batch, *connector.Record) error { return err }
}
