package mongodb

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"
	"weak"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
	"github.com/millrace/millrace/internal/wait"
)

// sink is one task. Its writes come one at a time.
type sink struct {
	config *config
	client *mongodb.Client
	log    *slog.Logger

	spare       weak.Pointer[buffers] // so that an idle task holds none
	collections connector.Cache[mongodb.Namespace, *collection]
	bulks       int
	pausedUntil time.Time
	session     mongodb.Value // the id under which retryable writes are made
	txnNumber   int64         // of the latest one
}

// collection is what a task has learnt about one.
type collection struct {
	created bool // as a time series
	// skipLookups counts down the bulks to send without looking their ids up,
	// after a look-up that was refused or that found too few new ones.
	skipLookups int
}

type buffers struct {
	message    message
	operations []operation
	found      map[idKey][]byte
}

// Limits implements [connector.Limiter].
func (s *sink) Limits() connector.Limits {
	// An attempt has to outlast its pauses, or a rate limit would fail it.
	limits := connector.Limits{Bytes: insertBytes, Timeout: time.Minute}
	for _, rules := range append(slices.Collect(maps.Values(s.config.overridden)), s.config.common) {
		if rules.novelty == supplied {
			limits.Bytes = updateBytes
		}
		if rules.pauseEvery > 0 {
			limits.Records = min(cmp.Or(limits.Records, javaPoll), cmp.Or(rules.batchSize, javaPoll))
			limits.Timeout = max(limits.Timeout, time.Minute+rules.pause)
		}
	}
	return limits
}

// Each command waits for the journal, so batches are as large as the memory target
// allows. A document is held twice more on its way out, and an update adds to it.
const insertBytes, updateBytes = 1024 << 10, 512 << 10

// javaPoll is the size of Java's bulks, which the rate limits that users have
// chosen count in.
const javaPoll = 500

// Write implements [connector.Sink].
func (s *sink) Write(ctx context.Context, batch *connector.Batch) error {
	memory := s.spare.Value()
	if memory == nil {
		memory = &buffers{found: map[idKey][]byte{}}
		s.spare = weak.Make(memory)
	}
	memory.operations, memory.message.now = memory.operations[:0], time.Now()
	memory.message.kept.Reset()

	b := bulk{sink: s, buffers: memory, batch: batch}
	var rules *rules
	var topic string
	for _, record := range batch.Records {
		if rules == nil || record.Topic != topic {
			topic, rules = record.Topic, s.config.rules(record.Topic)
		}
		if err := b.add(ctx, record, rules); err != nil {
			return err
		}
	}
	return b.flush(ctx)
}

// pace waits out the rate limit's last pause and counts the next bulk.
func (s *sink) pace(ctx context.Context, rules *rules) error {
	if left := time.Until(s.pausedUntil); left > 0 && !wait.Sleep(ctx, left) {
		return connector.Transient(ctx.Err())
	}
	if s.bulks++; rules.pauseEvery > 0 && s.bulks%rules.pauseEvery == 0 {
		s.pausedUntil = time.Now().Add(rules.pause)
	}
	return nil
}

// Close implements [connector.Sink].
func (s *sink) Close() error { return s.client.Close() }
