package connector

import (
	"context"
	"time"
)

// SourceConfig is a source's settings, read and found valid.
type SourceConfig interface {
	// Open starts one task at its stored offsets. ctx covers the call, not the
	// source's life. After a [Transient] error it is called again.
	Open(ctx context.Context, task Task, offsets Offsets) (Source, error)
}

// Source reads records from an outside system.
type Source interface {
	// Read adds what is ready to the batch, until it is [SourceBatch.Full].
	// With nothing ready it waits, but returns within about a second, with an
	// empty batch if need be, and at once when ctx ends.
	//
	// What it added is sent even if it returns an error. io.EOF means that the
	// source is finished. After a [Transient] error Read is called again, and
	// must carry on after the last record that it added.
	Read(ctx context.Context, batch *SourceBatch) error

	// Close frees resources. No other call is running or will follow.
	Close() error
}

// Splitter is a [SourceConfig] that can run as several tasks; others run as one.
type Splitter interface {
	// Split returns the [Task.Share] of each of at most limit tasks. Shares are
	// stored and shown, so they hold no secrets.
	Split(ctx context.Context, limit int) ([]map[string]string, error)
}

// OffsetChecker is a [SourceConfig] that vets the offsets that users set through
// the REST API. A nil Offset asks to forget the partition.
type OffsetChecker interface {
	CheckOffset(position Position) error
}

// Resumer is a [SourceConfig] that can promise exactly-once delivery, because
// a task opened at a position yields just the records that came after it.
type Resumer interface {
	// ResumesExactly returns why these settings cannot promise it, or nil.
	ResumesExactly() error
}

// Acker is a [Source] that tells the outside system what it may forget.
type Acker interface {
	// Ack is called between reads, once positions are stored and Kafka has all
	// the records before them.
	Ack(ctx context.Context, positions []Position) error
}

// Position is how far one partition of a source has been read. The maps are
// Kafka Connect's source partition and offset: flat, with values of type
// string, bool, int64, float64 or nil.
type Position struct {
	Partition map[string]any
	Offset    map[string]any
}

// Offsets holds a connector's stored positions.
type Offsets interface {
	// Offset returns the partition's stored offset, or nil if it has none.
	Offset(partition map[string]any) map[string]any
	// Positions returns them all, those of earlier configs too.
	Positions() []Position
}

// SourceBatch collects the records of one call to [Source.Read]. Their memory
// must stay as it is until Kafka has them, which is after Read has returned:
// take it from Arena, or from the heap, never from a buffer that is reused.
// The arena comes empty, so a source may exchange it for one that it has filled.
type SourceBatch struct {
	Records []Record
	Arena   *Arena
	// Positions become the stored offsets once Kafka has this batch and all
	// before it.
	Positions []Position
	// Unfit are records that could not be built. errors.tolerance decides
	// whether the task goes on.
	Unfit []error
	// EventTime is when the oldest of the records came about in the outside
	// system, if the source knows. The delay is measured from it.
	EventTime time.Time
	// Partial says that the batch stops in the middle of a unit of the outside
	// system, such as a transaction. An exactly-once task never commits there.
	Partial bool
}

const (
	sourceBatchRecords = 4096
	sourceBatchBytes   = 1 << 20
)

// Add appends a record for topic, with no partition and no timestamp, and
// returns it to be filled in before the next call to Add.
func (b *SourceBatch) Add(topic string) *Record {
	b.Records = append(b.Records, Record{Topic: topic, Partition: AnyPartition, Timestamp: NoTimestamp})
	return &b.Records[len(b.Records)-1]
}

// Advance notes the position just after the records added so far; it may move
// with no record at all. The maps must not change afterwards. Several records
// that share one position must all be added first.
func (b *SourceBatch) Advance(partition, offset map[string]any) {
	b.Positions = append(b.Positions, Position{partition, offset})
}

// Full reports whether Read should return. It counts the memory taken from
// Arena, so a source whose records live elsewhere must bound them itself.
func (b *SourceBatch) Full() bool {
	return len(b.Records) >= sourceBatchRecords || b.Arena.Size() >= sourceBatchBytes
}
