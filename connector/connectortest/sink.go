package connectortest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/connector"
)

// Destination is an empty place for a sink to write to.
type Destination struct {
	// Config points the sink at it. Records come from the topic "numbers".
	Config map[string]string
	// Value returns the value of the record numbered n, with its memory taken
	// from the arena.
	Value func(arena *connector.Arena, n int) connector.Data
	// Holds returns the number of every record that the destination holds, as many
	// times as it holds it. Ask the destination itself, not the sink.
	Holds func() []int
	// Bad is a value that the sink must reject, or nil if there is none.
	Bad *connector.Data
	// Idempotent says that a record written again, from the same offset, is not
	// held twice.
	Idempotent bool
}

// Sink runs the suite on a sink, with a new destination for each case.
func Sink(t *testing.T, plugin connector.Plugin, create func(*testing.T) Destination) {
	run := func(name string, test func(*testing.T, *sinkCase)) {
		t.Run(name, func(t *testing.T) { test(t, &sinkCase{t, plugin, create(t)}) })
	}
	run("declares its settings", func(t *testing.T, c *sinkCase) { checkDeclarations(t, plugin, plugin.Sink, c.Config) })
	run("writes every record of batches whose memory is reused", func(_ *testing.T, c *sinkCase) {
		sink := c.open()
		for _, span := range [][2]int{{0, 1}, {1, 1200}, {1200, 1203}} {
			c.write(sink, 0, sequence(span[0], span[1]))
		}
		c.expect(sink, sequence(0, 1203), true)
	})
	run("loses nothing when a restart repeats records", func(_ *testing.T, c *sinkCase) {
		first := c.open()
		c.write(first, 0, sequence(0, 60))
		c.expect(first, sequence(0, 60), true)
		second := c.open()
		c.write(second, 0, sequence(30, 90))
		c.expect(second, sequence(0, 90), c.Idempotent)
	})
	run("takes as many writers as it allows", func(_ *testing.T, c *sinkCase) {
		sink := c.open()
		writers := limits(sink).Writers
		var group sync.WaitGroup
		for i := range writers {
			group.Go(func() { c.write(sink, int32(i), sequence(100*i, 100*i+100)) })
		}
		group.Wait()
		c.expect(sink, sequence(0, 100*writers), true)
	})
	run("blames no record for a write that was cancelled", checkCancelledWrite)
	if create(t).Bad != nil {
		run("skips only the bad record", func(t *testing.T, c *sinkCase) { checkBadRecord(t, c, true) })
		run("stops at a bad record", func(t *testing.T, c *sinkCase) { checkBadRecord(t, c, false) })
	}
}

func checkCancelledWrite(t *testing.T, c *sinkCase) {
	sink, batch := c.open(), c.batch(0, sequence(0, 10))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := sink.Write(ctx, batch); err != nil {
		for _, record := range batch.Records {
			if _, cause := record.Outcome(); cause != nil {
				t.Fatalf("the record at %s was blamed: %v", record.Origin, cause)
			}
		}
		if err := Write(t.Context(), sink, batch); err != nil {
			t.Fatal(err)
		}
	}
	c.expect(sink, sequence(0, 10), c.Idempotent)
}

func checkBadRecord(t *testing.T, c *sinkCase, tolerant bool) {
	const bad = 4
	sink, batch := c.open(), c.batch(0, sequence(0, 10))
	batch.Tolerant, batch.Records[bad].Value = tolerant, *c.Bad
	err := Write(t.Context(), sink, batch)
	for i, record := range batch.Records {
		if _, cause := record.Outcome(); (cause != nil) != (i == bad) {
			t.Errorf("record %d: cause %v, but the bad one is %d", i, cause, bad)
		}
	}
	switch {
	case tolerant && err == nil:
		c.expect(sink, slices.Delete(sequence(0, 10), bad, bad+1), true)
	case tolerant || !connector.IsPermanent(err):
		t.Errorf("Write returned %v", err)
	case slices.ContainsFunc(c.Holds(), func(n int) bool { return n >= bad }):
		t.Errorf("the destination holds %v, which is past the bad record", c.Holds())
	}
}

// Write writes a batch as the runtime does: again after each transient error,
// with the records that are still pending.
func Write(ctx context.Context, sink connector.Sink, batch *connector.Batch) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		attempt := *batch
		attempt.Records = slices.DeleteFunc(slices.Clone(batch.Records), func(r *connector.Record) bool {
			outcome, _ := r.Outcome()
			return outcome != connector.Pending
		})
		if len(attempt.Records) == 0 {
			return nil
		}
		if err := sink.Write(ctx, &attempt); !connector.IsTransient(err) || ctx.Err() != nil {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

type sinkCase struct {
	t      *testing.T
	plugin connector.Plugin
	Destination
}

func (c *sinkCase) open() connector.Sink {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel() // the sink must outlive it
	sink, err := Configure(c.t, c.plugin.Sink, c.Config).Open(ctx, Task(c.t))
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() {
		if err := sink.Close(); err != nil {
			c.t.Errorf("Close: %v", err)
		}
	})
	return sink
}

func limits(sink connector.Sink) (limits connector.Limits) {
	if limiter, ok := sink.(connector.Limiter); ok {
		limits = limiter.Limits()
	}
	limits.Records, limits.Writers = cmp.Or(limits.Records, 5000), cmp.Or(limits.Writers, 1)
	return limits
}

func (c *sinkCase) batch(partition int32, numbers []int) *connector.Batch {
	batch := &connector.Batch{Arena: new(connector.Arena), Tolerant: true}
	batch.Arena.Bytes(1 << 20) // so that all bytes come from one chunk, which write can spoil
	batch.Arena.Reset()
	for _, n := range numbers {
		batch.Records = append(batch.Records, &connector.Record{
			Topic: "numbers", Partition: partition, Timestamp: 1700000000000 + int64(n),
			Key:    connector.Data{Value: connector.String(strconv.Itoa(n))},
			Value:  c.Value(batch.Arena, n),
			Origin: connector.Origin{Topic: "numbers", Partition: partition, Offset: int64(n)},
		})
	}
	return batch
}

func (c *sinkCase) write(sink connector.Sink, partition int32, numbers []int) {
	for part := range slices.Chunk(numbers, limits(sink).Records) {
		batch := c.batch(partition, part)
		if err := Write(c.t.Context(), sink, batch); err != nil {
			c.t.Errorf("Write: %v", err)
		}
		batch.Arena.Reset()
		clear(batch.Arena.Bytes(1 << 20))
	}
}

// expect flushes, and checks that the destination holds the numbers and no others.
func (c *sinkCase) expect(sink connector.Sink, want []int, once bool) {
	if flusher, ok := sink.(connector.Flusher); ok {
		if err := flusher.Flush(c.t.Context()); err != nil {
			c.t.Fatalf("Flush: %v", err)
		}
	}
	got := slices.Sorted(slices.Values(c.Holds()))
	if !once {
		got = slices.Compact(got)
	}
	if !slices.Equal(got, want) {
		c.t.Errorf("the destination holds %d records, not the %d written: %.300s", len(got), len(want), fmt.Sprint(got))
	}
}
