package task

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/internal/panics"
	"github.com/millrace/millrace/internal/wait"
)

// groupSink is a sink that is a member of a consumer group. The group's callbacks
// hand partitions over (sink_group.go), and a goroutine commits what the lanes
// finished (sink_commit.go).
type groupSink struct {
	*sinkTask

	commitTurn chan struct{} // held by whoever is flushing and committing
	// flushLost is set once a flush has failed for good. What it covered is gone,
	// so no later flush may release those offsets.
	flushLost atomic.Bool
	leaving   atomic.Bool // the last commit is over
	assigned  wait.Bell   // says that the group has given its first assignment
}

// RunSink runs a sink task until ctx ends or it fails. Either way it commits
// what was written before it returns.
func RunSink(ctx context.Context, spec Spec) error {
	s := &groupSink{sinkTask: newSinkTask(ctx, spec), commitTurn: make(chan struct{}, 1), assigned: wait.NewBell()}
	return s.run(s)
}

func (s *groupSink) attach() error {
	s.gate = newGate(s.Owner, s.limits.Writers, s.stillMember)
	input := s.Owner.Input()
	if err := s.joinGroup(); err != nil {
		return err
	}
	s.spawn(s.commitLoop)
	s.spawn(s.watchLag)
	s.spawn(s.rebalanceOnce)
	s.spawn(func() error { return s.followInput(input) })
	s.spawn(func() error { return s.gate.showPauses(s.running) })
	return nil
}

func (s *groupSink) detach() {
	if s.client != nil && !s.fenced() {
		s.fail(s.lastCommit())
	}
	s.leaveGroup()
}

// lastCommit is the commit of a stop. It runs apart, as a flush may hang.
func (s *groupSink) lastCommit() error {
	result := make(chan error, 1)
	s.goroutines.Go(func() { result <- panics.Contain(func() error { return s.commit(s.committing) }) })
	err, timedOut := receive(s.committing, result)
	if timedOut != nil || errors.Is(err, context.Canceled) {
		return errors.New("the last commit did not end in time, so some records will be written again")
	}
	return err
}

// watchLag keeps the meter's lag current. Fetches bring the end offsets, but a
// sink that is behind fetches too seldom to go by them alone.
func (s *groupSink) watchLag() error {
	const askEvery = 3 * time.Second
	var asked time.Time
	for {
		lag, topics := s.ledger.lag(nil)
		if lag > 0 && time.Since(asked) >= askEvery {
			ctx, cancel := context.WithTimeout(s.running, askEvery)
			ends, _ := s.Observer.EndOffsets(ctx, topics...) // without them the last ones seen stand
			cancel()
			lag, _ = s.ledger.lag(ends)
			asked = time.Now()
		}
		s.meter.SetLag(lag)
		if lag == 0 {
			if _, err := receive(s.running, s.fetched); err != nil {
				return err
			}
		}
		if err := wait.For(s.running, time.Second); err != nil {
			return err
		}
	}
}
