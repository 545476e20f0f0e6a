package task

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/panics"
	"github.com/millrace/millrace/internal/wait"
)

// SourceSpec is one run of one source task.
type SourceSpec struct {
	Spec
	Offsets OffsetStore
	// TransactionalID is set for an exactly-once source.
	TransactionalID string
}

// OffsetStore holds a source connector's positions.
type OffsetStore interface {
	connector.Offsets
	// Load reads the stored positions. It is called once earlier instances of an
	// exactly-once task have been fenced.
	Load(ctx context.Context) error
	// Write stores positions.
	Write(ctx context.Context, positions []connector.Position) error
	// Records returns what Write would send, for a transaction to carry.
	Records(positions []connector.Position) []*kgo.Record
}

// sourceTask is a running source. One goroutine reads and encodes
// (source_read.go); another sends (source_send.go) and stores positions (source_commit.go).
type sourceTask struct {
	*task
	offsets       OffsetStore
	transactional bool
	source        connector.Source
	client        *kgo.Client
	gate          *gate

	// encoded is the back-pressure: the reader waits while it is full.
	encoded     chan *sourceBatch
	sent        chan struct{} // closed when the sender has ended
	unsent      atomic.Int64
	readPartial bool // the last batch that was read ended in the middle of a unit
	// largest is the size above which the producer refuses a record.
	largest int
	topics  connector.Cache[string, string] // those known to exist, each under a name of our own

	delivered positions // Kafka has the records before these
	stored    positions // stored, and yet to be acknowledged to the source
	committed wait.Bell // says that stored has grown
	dueAt     time.Time // of the next commit; zero if there is nothing to commit
	partial   bool      // the last batch that was sent ended in the middle of a unit
	open      bool      // a transaction has begun
}

// sourceBatch is what one Read gave.
type sourceBatch struct {
	connector.SourceBatch
	arena   connector.Arena
	records []kgo.Record
	readAt  time.Time
	// failure ends the task once the batch is sent, and keeps its positions back.
	failure error
}

const queuedBatches = 3

// RunSource runs a source task until ctx ends or it fails. Either way it stores
// the position of what Kafka has acknowledged before it returns.
func RunSource(ctx context.Context, spec SourceSpec) error {
	s := &sourceTask{
		task: newTask(ctx, spec.Spec), offsets: spec.Offsets, transactional: spec.TransactionalID != "",
		gate: newGate(spec.Owner, 1, nil), encoded: make(chan *sourceBatch, queuedBatches),
		sent: make(chan struct{}), committed: wait.NewBell(),
	}
	defer s.Memory.admit(s.Task.Connector, false)()

	s.fail(panics.Contain(func() error { return s.start(spec.TransactionalID) }))
	ended := s.await(s.StopTimeout * 8 / 10)
	if s.client != nil {
		s.client.Close()
	}
	if s.source != nil {
		s.closeConnector(func() error {
			if ended {
				s.acknowledge(s.committing)
			}
			return s.source.Close()
		})
	}
	return s.result()
}

func (s *sourceTask) start(transactionalID string) (err error) {
	// Flushing by hand is what keeps order: when a record fails, all that follow it
	// in its partition are buffered already, and fail with it.
	options := append(slices.Clip(s.Producer.Options), kgo.ManualFlushing(), kgo.MaxBufferedRecords(math.MaxInt32), kgo.MaxBufferedBytes(0))
	if s.transactional {
		options = append(options, kgo.TransactionalID(transactionalID), kgo.TransactionTimeout(s.transactionTimeout()))
	}
	if s.client, err = kgo.NewClient(options...); err != nil {
		return err
	}
	largest, _ := s.client.OptValue(kgo.ProducerBatchMaxBytes).(int32)
	s.largest = int(largest)
	if s.transactional {
		if err := s.persist(s.running, func() error { return fence(s.running, s.client) }); err != nil {
			return err
		}
	}
	if err := s.persist(s.running, func() error { return s.offsets.Load(s.running) }); err != nil {
		return fmt.Errorf("reading the source's offsets: %w", err)
	}
	err = s.persist(s.running, func() error {
		return attempt(s.running, callTimeout, func(ctx context.Context) error {
			source, err := s.Plan.Source.Config.Open(ctx, s.Task, s.offsets)
			if err == nil {
				s.source = source
			}
			return err
		})
	})
	if err != nil {
		return fmt.Errorf("opening the source: %w", err)
	}
	s.spawn(s.readLoop)
	s.spawn(s.sendLoop)
	s.spawn(func() error { return s.gate.showPauses(s.running) })
	return nil
}
