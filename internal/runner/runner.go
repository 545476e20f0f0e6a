// Package runner joins the two halves of a node: it is the [cluster.Runner] that
// turns an assignment into a plan, Kafka clients and a running task. It gives the
// same clients to jobs, previews, replays, and calls about offsets and lag.
package runner

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"github.com/millrace/millrace/cluster"
	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/kafka"
	"github.com/millrace/millrace/internal/offsets"
	"github.com/millrace/millrace/internal/plan"
	"github.com/millrace/millrace/internal/task"
	"github.com/millrace/millrace/internal/wait"
)

// Config is what a [Runner] is made of.
type Config struct {
	Builder *plan.Builder
	Clients *kafka.Clients
	Offsets *offsets.Store
	// Group is the worker's group.id, which starts every transactional id.
	Group         string
	FlushInterval time.Duration
	// StopTimeout is the cluster's.
	StopTimeout time.Duration
	Log         *slog.Logger
}

// Runner runs one node's tasks.
type Runner struct {
	Config
	memory task.Memory
	admins admins
	inputs inputs
}

// New returns a runner.
func New(config Config) *Runner {
	return &Runner{Config: config, admins: admins{clients: config.Clients}}
}

// Connectors returns how many have a task running here.
func (r *Runner) Connectors() int { return r.memory.Connectors() }

// Close releases the Kafka clients that tasks shared.
func (r *Runner) Close() { r.admins.close() }

var errRotated = fmt.Errorf("a secret was rotated: %w", task.ErrMoving)

// Run implements [cluster.Runner].
func (r *Runner) Run(ctx context.Context, t *cluster.Task) error {
	p, err := r.Builder.Build(t.Config)
	if err != nil {
		return err
	}
	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { stop(stopCause(ctx)) })()
	if p.Reload && !maps.Equal(p.Resolved, t.Config) {
		go r.watchSecrets(running, t.Config, p.Resolved, stop)
	}

	log := r.logFor(p).With("connector", t.Connector, "task", t.ID)
	err = r.run(running, t, p, log)
	switch {
	case errors.Is(err, task.ErrFenced):
		return afterFence(ctx, t, log)
	case err != nil:
		return scrubbed{err, p.Secrets}
	case errors.Is(context.Cause(running), errRotated) && ctx.Err() == nil:
		log.Info("restarting, as a value from a config provider has changed")
		return cluster.ErrRestart
	default:
		return nil
	}
}

func stopCause(ctx context.Context) error {
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, cluster.ErrMoved):
		return task.ErrMoving
	case errors.Is(cause, cluster.ErrLeaseLost):
		return task.ErrFenced
	default:
		return cause
	}
}

// afterFence decides what follows when Kafka says that another instance has the
// task. That one may be a late starter with no right to it.
func afterFence(ctx context.Context, t *cluster.Task, log *slog.Logger) error {
	for wait.Sleep(ctx, 500*time.Millisecond) {
		if t.Confirm(ctx) == nil && t.Leased() {
			log.Warn("restarting after being fenced; if this repeats, another cluster runs a connector of this name")
			return cluster.ErrRestart
		}
	}
	return nil
}

func (r *Runner) watchSecrets(ctx context.Context, config, resolved map[string]string, stop context.CancelCauseFunc) {
	for wait.Sleep(ctx, 3*time.Second) {
		// A provider that fails may be in the middle of a rotation: run on.
		if now, err := r.Builder.Resolve(config); err == nil && !maps.Equal(now, resolved) {
			stop(errRotated)
		}
	}
}

func (r *Runner) run(ctx context.Context, t *cluster.Task, p *plan.Plan, log *slog.Logger) error {
	admin, release, err := r.admins.acquire(kafka.Admin, p.Admin)
	if err != nil {
		return err
	}
	defer release()
	spec := task.Spec{
		Task: connector.Task{Connector: t.Connector, ID: t.ID, Count: p.MaxTasks, Log: log},
		Plan: p, Owner: owner{t, p.Secrets}, Admin: admin, Memory: &r.memory,
		FlushInterval: r.FlushInterval, StopTimeout: r.StopTimeout,
	}
	if p.Source != nil {
		return r.runSource(ctx, t, spec)
	}
	if spec.Observer, release, err = r.admins.observer(p); err != nil {
		return err
	}
	defer release()
	if err := r.addSinkClients(&spec); err != nil {
		return err
	}
	return task.RunSink(ctx, spec)
}

func (r *Runner) addSinkClients(spec *task.Spec) (err error) {
	p, t := spec.Plan, spec.Task
	spec.Consumer, err = r.Clients.Consumer(p.Consumer, clientID("consumer", t.Connector, t.ID))
	if err == nil && p.Sink.DeadLetters.Topic != "" {
		spec.Producer, err = r.Clients.Producer(p.Producer, clientID("dlq-producer", t.Connector, t.ID))
	}
	return err
}

func (r *Runner) runSource(ctx context.Context, t *cluster.Task, spec task.Spec) (err error) {
	p := spec.Plan
	spec.Task.Share, spec.Task.Count = readOverlay(t.Overlay)
	if spec.Producer, err = r.Clients.Producer(p.Producer, clientID("producer", t.Connector, t.ID)); err != nil {
		return err
	}
	ledger, err := r.OpenOffsets(p)
	if err != nil {
		return fmt.Errorf("opening the source's offsets: %w", err)
	}
	defer ledger.Close()
	source := task.SourceSpec{Spec: spec, Offsets: ownedOffsets{ledger, t}}
	if p.Source.ExactlyOnce {
		source.TransactionalID = r.transactionalID(t.Connector, t.ID)
	}
	return task.RunSource(ctx, source)
}

// OpenOffsets returns the ledger that a source's tasks use. The caller closes it.
func (r *Runner) OpenOffsets(p *plan.Plan) (*offsets.Ledger, error) {
	return r.Offsets.Open(offsets.Source{
		Connector: p.Name, Topic: p.Source.OffsetsTopic, ExactlyOnce: p.Source.ExactlyOnce,
		Consumer: p.Consumer, Producer: p.Producer, Admin: p.Admin,
	})
}

// Cleanup implements [cluster.Runner].
func (r *Runner) Cleanup(ctx context.Context, orphan cluster.Orphan) error {
	if orphan.Type == cluster.Sink && !orphan.Retired {
		return nil // the successor takes its place in the group
	}
	p, err := r.Builder.Build(orphan.Config)
	if err != nil {
		return err
	}
	switch {
	case p.Sink != nil:
		consumer, err := r.Clients.Consumer(p.Consumer, clientID("consumer", orphan.Connector, orphan.ID))
		if err != nil {
			return err
		}
		return task.RemoveSink(ctx, consumer, p.Sink.Group, orphan.Connector, orphan.ID)
	case p.Source.ExactlyOnce:
		producer, err := r.Clients.Producer(p.Producer, clientID("producer", orphan.Connector, orphan.ID))
		if err != nil {
			return err
		}
		return task.FenceSource(ctx, producer, r.transactionalID(orphan.Connector, orphan.ID))
	default:
		return nil
	}
}

// The ids below are Kafka Connect's, because users' ACLs and quotas name them.

func clientID(role, connector string, task int) string {
	return fmt.Sprintf("connector-%s-%s-%d", role, connector, task)
}

func (r *Runner) transactionalID(connector string, task int) string {
	return fmt.Sprintf("%s-%s-%d", r.Group, connector, task)
}
