package connectortest

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/connector"
)

// Origin is a system that holds records for a source to read.
type Origin struct {
	// Config points the source at it. A small batch size tests more positions.
	Config map[string]string
	// Number returns a record's number, counted from 0 in the order of reading.
	Number func(*connector.Record) int
}

// Source runs the suite on a source. Each case has create make an origin that
// holds the given number of records.
func Source(t *testing.T, plugin connector.Plugin, create func(t *testing.T, records int) Origin) {
	const records = 50
	run := func(name string, test func(*testing.T, *sourceCase)) {
		t.Run(name, func(t *testing.T) { test(t, &sourceCase{t, plugin, create(t, records)}) })
	}
	run("declares its settings", func(t *testing.T, c *sourceCase) { checkDeclarations(t, plugin, plugin.Source, c.Config) })
	run("resumes from every position with no gap", func(t *testing.T, c *sourceCase) {
		numbers, checkpoints := c.readThrough(c.open(Offsets{}), records-1)
		if !slices.Equal(numbers, sequence(0, records)) {
			t.Fatalf("read %v", numbers)
		}
		if len(checkpoints) == 0 {
			t.Fatal("the source gave no position")
		}
		resumer, exact := Configure(t, plugin.Source, c.Config).(connector.Resumer)
		exact = exact && resumer.ResumesExactly() == nil
		for _, at := range checkpoints {
			if at.read == records {
				continue
			}
			again, _ := c.readThrough(c.open(at.offsets), records-1)
			if again[0] > at.read || exact && again[0] != at.read || !slices.Equal(again, sequence(again[0], records)) {
				t.Errorf("after %d records, at %v, it resumed with %v", at.read, at.offsets, again)
			}
		}
	})
	run("returns from a read when there is nothing more", func(t *testing.T, c *sourceCase) {
		source := c.open(Offsets{})
		c.readThrough(source, records-1)
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		batch := connector.SourceBatch{Arena: new(connector.Arena)}
		if err := source.Read(ctx, &batch); err != nil && !finished(err) || ctx.Err() != nil || len(batch.Records) > 0 {
			t.Errorf("Read gave %d records and %v", len(batch.Records), err)
		}
	})
}

// Offsets is a source's stored offsets, in memory.
type Offsets map[string]connector.Position

// Offset implements [connector.Offsets].
func (o Offsets) Offset(partition map[string]any) map[string]any {
	return o[fmt.Sprint(partition)].Offset
}

// Positions implements [connector.Offsets].
func (o Offsets) Positions() []connector.Position { return slices.Collect(maps.Values(o)) }

// With returns a copy of o that also holds the positions.
func (o Offsets) With(positions ...connector.Position) Offsets {
	stored := Offsets{}
	maps.Copy(stored, o)
	for _, position := range positions {
		stored[fmt.Sprint(position.Partition)] = position
	}
	return stored
}

type sourceCase struct {
	t      *testing.T
	plugin connector.Plugin
	Origin
}

type checkpoint struct {
	read    int
	offsets Offsets
}

func finished(err error) bool { return err == io.EOF } //nolint:errorlint // as the runtime has it

func (c *sourceCase) open(offsets Offsets) connector.Source {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel() // the source must outlive it
	config, task := Configure(c.t, c.plugin.Source, c.Config), Task(c.t)
	if splitter, ok := config.(connector.Splitter); ok {
		shares, err := splitter.Split(ctx, 1)
		if err != nil || len(shares) != 1 {
			c.t.Fatalf("Split(1) gave %v, %v", shares, err)
		}
		task.Share = shares[0]
	}
	source, err := config.Open(ctx, task, offsets)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() {
		if err := source.Close(); err != nil {
			c.t.Errorf("Close: %v", err)
		}
	})
	return source
}

// readThrough reads until it has seen the record numbered last. It looks at the
// records only then, as Kafka may take that long to have them.
func (c *sourceCase) readThrough(source connector.Source, last int) (numbers []int, checkpoints []checkpoint) {
	var (
		records []connector.Record
		offsets Offsets
	)
	for deadline := time.Now().Add(patience); len(records) == 0 || c.Number(&records[len(records)-1]) != last; {
		batch := connector.SourceBatch{Arena: new(connector.Arena)}
		err := source.Read(c.t.Context(), &batch)
		if err != nil && !finished(err) && !connector.IsTransient(err) || len(batch.Unfit) > 0 || time.Now().After(deadline) {
			c.t.Fatalf("after %d records: %v %v", len(records), err, batch.Unfit)
		}
		records = append(records, batch.Records...)
		if len(batch.Positions) > 0 {
			c.checkFlat(batch.Positions)
			offsets = offsets.With(batch.Positions...)
			checkpoints = append(checkpoints, checkpoint{len(records), offsets})
		}
	}
	for i := range records {
		numbers = append(numbers, c.Number(&records[i]))
	}
	return numbers, checkpoints
}

func (c *sourceCase) checkFlat(positions []connector.Position) {
	for _, position := range positions {
		for _, fields := range []map[string]any{position.Partition, position.Offset} {
			for name, value := range fields {
				switch value.(type) {
				case string, bool, int64, float64, nil:
				default:
					c.t.Errorf("%s in a position is a %T, which would not come back as one", name, value)
				}
			}
		}
	}
}
