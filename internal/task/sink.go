package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
)

// sinkTask is a running sink. One goroutine fetches and decodes (sink_fetch.go)
// and hands batches to the lanes, which write (sink_write.go); another commits
// what they finished (sink_commit.go). The group's callbacks hand partitions
// over (sink_group.go).
type sinkTask struct {
	*task
	sink   connector.Sink
	limits connector.Limits
	client *kgo.Client

	expansion   expansion
	ledger      ledger
	gate        *gate
	lanes       []*lane
	deadLetters *deadLetters

	commitTurn chan struct{} // held by whoever is flushing and committing
	// flushLost is set once a flush has failed for good. What it covered is gone,
	// so no later flush may release those offsets.
	flushLost atomic.Bool
	leaving   atomic.Bool // the last commit is over

	advanced signal // wakes the committer
	lagging  signal // wakes the lag watcher
	assigned signal // says that the group has given its first assignment
}

// RunSink runs a sink task until ctx ends or it fails. Either way it commits
// what was written before it returns.
func RunSink(ctx context.Context, spec Spec) error {
	s := &sinkTask{
		task:       newTask(ctx, spec),
		commitTurn: make(chan struct{}, 1),
		advanced:   newSignal(), lagging: newSignal(), assigned: newSignal(),
	}
	s.Memory.sinks.Add(1)
	defer s.Memory.sinks.Add(-1)

	s.fail(contain(s.start))
	s.await(s.StopTimeout * 6 / 10)
	if s.client != nil && !s.fenced() {
		s.fail(s.lastCommit())
	}
	s.leaveGroup()
	s.deadLetters.close()
	if s.sink != nil {
		s.closeConnector(s.sink.Close)
	}
	return s.result()
}

func (s *sinkTask) start() (err error) {
	if err := s.open(); err != nil {
		return err
	}
	if s.deadLetters, err = s.openDeadLetters(); err != nil {
		return err
	}
	s.gate = newGate(s.Owner, s.limits.Writers, s.stillMember)
	for range s.limits.Writers {
		s.lanes = append(s.lanes, &lane{batches: make(chan *sinkBatch)})
	}
	input := s.Owner.Input()
	if err := s.joinGroup(); err != nil {
		return err
	}
	for _, lane := range s.lanes {
		s.spawn(func() error { return s.runLane(lane) })
	}
	s.spawn(s.fetchLoop)
	s.spawn(s.commitLoop)
	s.spawn(s.watchLag)
	s.spawn(s.rebalanceOnce)
	s.spawn(func() error { return s.followInput(input) })
	s.spawn(func() error { return s.gate.showPauses(s.running) })
	return nil
}

func (s *sinkTask) open() error {
	err := s.persist(s.running, func() error {
		return attempt(s.running, callTimeout, func(ctx context.Context) error {
			sink, err := s.Plan.Sink.Config.Open(ctx, s.Task)
			if err == nil {
				s.sink = sink
			}
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("opening the sink: %w", err)
	}
	var asked connector.Limits
	if limiter, ok := s.sink.(connector.Limiter); ok {
		asked = limiter.Limits()
	}
	every := min(commitEvery, s.FlushInterval)
	if _, buffers := s.sink.(connector.Flusher); buffers {
		every = s.FlushInterval
	}
	records := cmp.Or(asked.Records, s.Consumer.MaxPollRecords, 5000)
	s.limits = connector.Limits{
		Records:     min(records, cmp.Or(s.Consumer.MaxPollRecords, records)),
		Bytes:       cmp.Or(asked.Bytes, 512<<10),
		Writers:     cmp.Or(asked.Writers, 1),
		Timeout:     cmp.Or(asked.Timeout, callTimeout),
		Attempts:    asked.Attempts,
		CommitEvery: cmp.Or(asked.CommitEvery, every),
	}
	return nil
}

// lastCommit is the commit of a stop. It runs apart, as a flush may hang.
func (s *sinkTask) lastCommit() error {
	result := make(chan error, 1)
	s.goroutines.Go(func() { result <- contain(func() error { return s.commit(s.committing) }) })
	err, timedOut := receive(s.committing, result)
	if timedOut != nil || errors.Is(err, context.Canceled) {
		return errors.New("the last commit did not end in time, so some records will be written again")
	}
	return err
}

// watchLag keeps the meter's lag current. Fetches bring the end offsets, but a
// sink that is behind fetches too seldom to go by them alone.
func (s *sinkTask) watchLag() error {
	const askEvery = 3 * time.Second
	var asked time.Time
	for {
		lag, topics := s.ledger.lag(nil)
		if lag > 0 && time.Since(asked) >= askEvery {
			ctx, cancel := context.WithTimeout(s.running, askEvery)
			ends, _ := s.Admin.EndOffsets(ctx, topics...) // without them the last ones seen stand
			cancel()
			lag, _ = s.ledger.lag(ends)
			asked = time.Now()
		}
		s.meter.SetLag(lag)
		if lag == 0 {
			if _, err := receive(s.running, s.lagging); err != nil {
				return err
			}
		}
		if err := sleep(s.running, time.Second); err != nil {
			return err
		}
	}
}
