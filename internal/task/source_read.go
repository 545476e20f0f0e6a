package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/millrace/millrace/connector"
)

var errFinished = errors.New("the source is finished")

// readLoop reads until the task stops. What it has read is still sent then, as a
// source may not be able to read it again.
func (s *sourceTask) readLoop() error {
	defer close(s.encoded)
	for {
		if err := s.awaitResume(); err != nil {
			return err
		}
		s.acknowledge(s.running)
		err := s.persist(s.running, s.read)
		if errors.Is(err, errFinished) {
			return s.rest()
		}
		if errors.Is(err, errRefused) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (s *sourceTask) awaitResume() error {
	for changed := s.Owner.Changed(); s.Owner.Paused(); changed = s.Owner.Changed() {
		if _, err := receive(s.running, changed); err != nil {
			return err
		}
	}
	return s.running.Err()
}

// rest is the life of a finished source: it only passes on acknowledgements.
func (s *sourceTask) rest() error {
	s.meter.Finish()
	for {
		if _, err := receive(s.running, s.committed); err != nil {
			return err
		}
		s.acknowledge(s.running)
	}
}

func (s *sourceTask) read() error {
	batch := s.Memory.sourceBatches.get()
	batch.Arena = &batch.arena
	readErr := s.source.Read(s.running, &batch.SourceBatch)
	batch.readAt = time.Now()
	if len(batch.Records)+len(batch.Positions)+len(batch.Unfit) == 0 && batch.Partial == s.readPartial {
		s.recycle(batch)
	} else if err := s.enqueue(batch); err != nil {
		return err
	}
	switch {
	case readErr == nil:
		return nil
	case readErr == io.EOF: //nolint:errorlint // a wrapped EOF is a broken connection, not the end
		return errFinished
	case s.running.Err() != nil:
		return s.running.Err()
	default:
		return fmt.Errorf("reading from the source: %w", readErr)
	}
}

func (s *sourceTask) enqueue(batch *sourceBatch) error {
	s.readPartial = batch.Partial
	batch.failure = s.encode(batch)
	failed := batch.failure != nil
	s.meter.SetLag(s.unsent.Add(int64(len(batch.records))))
	select {
	case s.encoded <- batch:
	case <-s.sent:
		return errRefused
	}
	if failed {
		return errRefused
	}
	return nil
}

// encode turns a batch's records into Kafka's, up to the first that ends the task.
func (s *sourceTask) encode(batch *sourceBatch) error {
	for _, cause := range batch.Unfit {
		if err := s.reject("", &badRecord{stagePoll, s.Plan.Class, cause}, func() string { return "" }); err != nil {
			return err
		}
	}
	batch.records = slices.Grow(batch.records, len(batch.Records))
	for i := range batch.Records {
		record, out := &batch.Records[i], &batch.records[:len(batch.records)+1][len(batch.records)]
		keep, err := s.chain.encode(&batch.arena, record, out)
		if keep && size(out) > s.largest {
			keep, err = false, tooLarge(size(out), s.largest)
		}
		if keep {
			if out.Timestamp.IsZero() {
				out.Timestamp = batch.readAt
			}
			batch.records = batch.records[:len(batch.records)+1]
			continue
		}
		if bad, ok := asBadRecord(err); ok {
			err = s.reject(record.Topic, bad, func() string { return fmt.Sprintf("key %.200s, value %.2000s", record.Key, record.Value) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// reject returns nil if errors.tolerance lets the task go on without a record.
func (s *sourceTask) reject(topic string, bad *badRecord, describe func() string) error {
	if !s.Plan.Errors.Tolerant {
		return s.refusal(bound(topic).String(), bad)
	}
	s.skip(bound(topic), bad, describe)
	return nil
}

func (s *sourceTask) recycle(batch *sourceBatch) {
	batch.arena.Reset()
	batch.SourceBatch = connector.SourceBatch{Records: emptied(batch.Records), Positions: emptied(batch.Positions)}
	batch.records = emptied(batch.records)
	s.Memory.sourceBatches.put(batch)
}

// acknowledge tells the source what has been stored. A failure loses nothing, and
// later positions make up for it.
func (s *sourceTask) acknowledge(ctx context.Context) {
	stored := s.stored.take()
	acker, listens := s.source.(connector.Acker)
	if !listens || len(stored) == 0 {
		return
	}
	err := attempt(ctx, callTimeout, func(ctx context.Context) error { return acker.Ack(ctx, stored) })
	if err != nil {
		s.Task.Log.Warn("acknowledging positions to the source failed", "error", err)
	}
}
