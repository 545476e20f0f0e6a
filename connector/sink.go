package connector

import (
	"context"
	"errors"
	"time"
)

// SinkConfig is a sink's settings, read and found valid.
type SinkConfig interface {
	// Open starts one task. ctx covers the call, not the sink's life. After a
	// [Transient] error it is called again.
	Open(ctx context.Context, task Task) (Sink, error)
}

// Sink writes records to a destination.
type Sink interface {
	// Write stores a batch, whose records are in offset order per partition.
	//
	// Nil means that every record not rejected or skipped is safe in the
	// destination, and their offsets may be committed. After a [Transient]
	// error, Write is called again with the records that are still pending.
	// Any other error fails the task, and the batch is read again when it
	// restarts.
	//
	// The batch's memory is reused once it is written. ctx ends at the attempt's
	// deadline, or when a stopping task has run out of time.
	Write(ctx context.Context, batch *Batch) error

	// Close frees resources. No other call is running or will follow.
	Close() error
}

// Flusher is a [Sink] that buffers. Write then releases no offsets: only a
// Flush that returns nil does, for every Write that ended before it began. Flush
// runs every [Limits.CommitEvery] while there is something to flush, before
// partitions move, and at a stop. It may run beside a Write, but not beside
// another Flush. A sink that has lost its buffer must not return a [Transient]
// error: the task has to restart.
type Flusher interface {
	Flush(ctx context.Context) error
}

// Stager is a [Sink] that can show all of a job's records at once, or none. Only
// a job calls these, and then never Flush. After a [Transient] error either is
// called again.
type Stager interface {
	// Prepare comes before any Write. What is written from then on stays out of
	// sight, and is dropped if Close comes without a Commit.
	Prepare(ctx context.Context) error
	// Commit follows the last Write of a job that has succeeded so far.
	Commit(ctx context.Context) error
}

// Limiter is a [Sink] that wants other [Limits] than the default ones.
type Limiter interface {
	Limits() Limits
}

// Limits shape the calls to [Sink.Write]. Zero members take the default. The
// runtime waits only for records that Kafka already has: batches grow only under a backlog.
type Limits struct {
	// Records is the most records in a batch, by default 5,000.
	Records int
	// Bytes closes a batch once its records, as Kafka holds them, reach this
	// size, or decoded they take twice this size. The default is 512 KiB.
	// With one writer and no Flush, a distant destination gets up to twice as much.
	Bytes int
	// Writers is how many calls may run at once, by default one. No partition
	// is in two of them, so the records of a key stay in order.
	Writers int
	// Timeout is the deadline of one attempt, by default a minute.
	Timeout time.Duration
	// Attempts restarts the task after so many transient errors in a row. Set it
	// only from a setting that the user gave; by default there is no limit.
	Attempts int
	// HoldOut is the least time over which those attempts are spread. Retries
	// begin quickly, so more are made until it has passed.
	HoldOut time.Duration
	// CommitEvery is how soon after a write its offsets are committed: by default
	// a second, or the worker's offset.flush.interval.ms for a [Flusher].
	CommitEvery time.Duration
}

// Batch is the records of one call to [Sink.Write].
type Batch struct {
	// Records are the pending ones. The sink may change them, but what it
	// changes stays changed on a retry.
	Records []*Record
	// Arena has room for whatever the sink builds from this batch.
	Arena *Arena
	// Tolerant is whether errors.tolerance lets the task go on past a bad record.
	Tolerant bool
	// Owned, if not nil, reports whether the task is still sure to have no successor.
	// It was when Write was called. Sinks ask through [Batch.CheckOwner].
	Owned func(context.Context) bool
}

// CheckOwner returns a [Transient] error if another node may have taken the task
// over. Call it just before each step that a successor's writes must not precede.
// It costs next to nothing while the node is in touch with its cluster.
func (b *Batch) CheckOwner(ctx context.Context) error {
	if b.Owned != nil && !b.Owned(ctx) {
		return Transient(errors.New("another node may have taken the task over"))
	}
	return nil
}

// Reject marks a record that the destination will never take, and leaves the
// decision to errors.tolerance. If the result is nil the sink goes on with the
// other records; if not, Write must return it and write no later record. Earlier
// records that are not marked [Batch.Done] by then are read again after a restart.
func (b *Batch) Reject(record *Record, cause error) error {
	if !b.Tolerant {
		return b.Fail(record, cause)
	}
	b.Skip(record, cause)
	return nil
}

// Skip is Reject for a sink whose own settings say to go on. The record is
// counted and goes to the dead-letter topic if there is one.
func (b *Batch) Skip(record *Record, cause error) {
	record.outcome, record.cause = Skipped, cause
}

// Fail is Reject for a sink whose own settings say to stop. Write must return
// the result.
func (b *Batch) Fail(record *Record, cause error) error {
	record.outcome, record.cause = Rejected, cause
	return Permanent(cause)
}

// Done marks records as safe in the destination. A Write that gets part of the
// way and then fails calls it so that they are not written twice.
func (b *Batch) Done(records ...*Record) {
	for _, record := range records {
		if record.outcome == Pending {
			record.outcome = Written
		}
	}
}
