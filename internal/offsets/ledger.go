package offsets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
)

// ErrDamaged means that a stored offset cannot be read. The ledger is loaded
// all the same, so that the offset can be set anew or deleted.
var ErrDamaged = errors.New("a stored offset is malformed; stop the connector, then alter or reset its offsets")

// Ledger is one connector's offsets. It answers as of the last [Ledger.Load];
// its other methods may be called concurrently.
type Ledger struct {
	connector string
	topic     string
	// If the connector has its own topic, that is primary, and the worker's store
	// supplies the partitions that it lacks.
	primary, fallback layer
	release           func()
}

type layer struct {
	backend    backend
	partitions map[string]stored
}

// Load reads all offsets that were written before the call, waiting for open
// transactions to end.
func (l *Ledger) Load(ctx context.Context) error {
	for _, layer := range []*layer{&l.primary, &l.fallback} {
		if layer.backend == nil {
			continue
		}
		partitions, err := layer.backend.load(ctx, l.connector)
		if err != nil {
			return err
		}
		layer.partitions = partitions
	}
	for _, key := range l.keys() {
		if damage := l.find(key).damage; damage != nil {
			return connector.Permanent(fmt.Errorf("%w: %w", ErrDamaged, damage))
		}
	}
	return nil
}

func (l *Ledger) keys() []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(l.primary.partitions)), maps.Keys(l.fallback.partitions))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func (l *Ledger) find(key string) stored {
	if s := l.primary.partitions[key]; s.offset != nil || s.damage != nil {
		return s
	}
	return l.fallback.partitions[key]
}

// Offset returns a partition's offset, or nil if it has none.
func (l *Ledger) Offset(partition map[string]any) map[string]any {
	return maps.Clone(l.find(Key(partition)).offset)
}

// Positions returns all offsets in a fixed order. A damaged one is nil.
func (l *Ledger) Positions() []connector.Position {
	var positions []connector.Position
	for _, key := range l.keys() {
		if s := l.find(key); s.offset != nil || s.damage != nil {
			positions = append(positions, connector.Position{Partition: maps.Clone(s.partition), Offset: maps.Clone(s.offset)})
		}
	}
	return positions
}

// Write stores positions, of which the last for a partition counts. A nil
// Offset deletes. After a [connector.Transient] error some may be stored.
func (l *Ledger) Write(ctx context.Context, positions []connector.Position) error {
	if l.fallback.backend != nil {
		// First, or a crash in between would uncover the worker's older offset.
		deletions := slices.DeleteFunc(l.fallback.entries(l.connector, positions), func(e entry) bool { return e.value != nil })
		if err := l.fallback.write(ctx, deletions); err != nil {
			return err
		}
	}
	return l.primary.write(ctx, l.primary.entries(l.connector, positions))
}

// Records returns what [Ledger.Write] would send to the connector's offsets
// topic, for a producer of package kafka to send within its transaction.
func (l *Ledger) Records(positions []connector.Position) []*kgo.Record {
	return records(l.topic, l.primary.entries(l.connector, positions))
}

// Close frees the connector's own topic, if it has one.
func (l *Ledger) Close() { l.release() }

func (l layer) write(ctx context.Context, entries []entry) error {
	if len(entries) == 0 {
		return nil
	}
	return l.backend.write(ctx, entries)
}

// entries writes each partition under every spelling that it is known by, since
// any of them may be the one that Java's connector looks up.
func (l layer) entries(name string, positions []connector.Position) []entry {
	var entries []entry
	seen := map[string]bool{}
	for _, position := range slices.Backward(positions) {
		key := Key(position.Partition)
		if seen[key] {
			continue
		}
		seen[key] = true
		var value []byte
		if position.Offset != nil {
			value = AppendMap(nil, position.Offset)
		}
		spellings := l.partitions[key].keys
		if spellings == nil {
			spellings = []string{recordKey(name, key)}
		}
		for _, spelling := range spellings {
			entries = append(entries, entry{spelling, value})
		}
	}
	return entries
}
