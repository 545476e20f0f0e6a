package task

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/panics"
	"github.com/millrace/millrace/internal/wait"
)

// sinkTask is a running sink. One goroutine fetches and decodes (sink_fetch.go)
// and hands batches to the lanes, which write (sink_write.go) and note in the
// ledger what they finished.
type sinkTask struct {
	*task
	sink   connector.Sink
	limits connector.Limits
	client *kgo.Client

	expansion   expansion
	stride      *stride
	ledger      ledger
	gate        *gate
	lanes       []*lane
	deadLetters *deadLetters

	advanced wait.Bell // says that a write has ended
	fetched  wait.Bell // says that a fetch has arrived
	revoked  wait.Bell // says that claims have been closed
}

// feed gives a sink its partitions, and acts on what the ledger says of them. It
// is a consumer group (sink_member.go) or a job's ranges (sink_job.go).
type feed interface {
	// attach makes the task's gate and client, once the sink is open.
	attach() error
	// detach runs after the lanes have ended, even if attach did not.
	detach()
}

func newSinkTask(ctx context.Context, spec Spec) *sinkTask {
	return &sinkTask{task: newTask(ctx, spec), advanced: wait.NewBell(), fetched: wait.NewBell(), revoked: wait.NewBell()}
}

func (s *sinkTask) run(from feed) error {
	defer s.Memory.admit(s.Task.Connector, true)()

	s.fail(panics.Contain(func() error { return s.start(from) }))
	s.await(s.StopTimeout * 6 / 10)
	from.detach()
	s.deadLetters.close()
	if s.sink != nil {
		s.closeConnector(s.sink.Close)
	}
	return s.result()
}

func (s *sinkTask) start(from feed) (err error) {
	if err := s.open(); err != nil {
		return err
	}
	if s.deadLetters, err = s.openDeadLetters(); err != nil {
		return err
	}
	if _, buffers := s.sink.(connector.Flusher); !buffers && s.limits.Writers == 1 {
		s.stride = newStride()
	}
	for range s.limits.Writers {
		s.lanes = append(s.lanes, &lane{batches: make(chan *sinkBatch)})
	}
	if err := from.attach(); err != nil {
		return err
	}
	for _, lane := range s.lanes {
		s.spawn(func() error { return s.runLane(lane) })
	}
	s.spawn(s.fetchLoop)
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
		HoldOut:     asked.HoldOut,
		CommitEvery: cmp.Or(asked.CommitEvery, every),
	}
	return nil
}

func (s *sinkTask) patience() patience { return patience{s.limits.Attempts, s.limits.HoldOut} }

// closeClient waits only a moment: the client may be saying goodbye to brokers
// that are away.
func (s *sinkTask) closeClient() {
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		s.client.CloseAllowingRebalance()
	}()
	select {
	case <-closed:
	case <-time.After(s.StopTimeout / 20):
	}
}
