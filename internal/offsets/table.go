package offsets

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"time"
)

// entry is a record of an offsets topic or file. A nil value deletes.
type entry struct {
	key   string
	value []byte
}

// table holds the latest value of each record key. The zero table is empty.
type table struct {
	rows        map[string]*row
	byConnector map[string][]*row
}

// row is one spelling of a connector's partition. Java looks offsets up by key
// bytes, so a topic can hold several, which differ in the order of their members.
type row struct {
	entry
	partition map[string]any
	written   time.Time
}

// put applies a record. One whose key is malformed belongs to no connector: it
// is left out, and the error says why.
func (t *table) put(key, value []byte, written time.Time) error {
	r := t.rows[string(key)]
	if r == nil {
		name, partition, err := parseRecordKey(key)
		if err != nil {
			return err
		}
		if t.rows == nil {
			t.rows, t.byConnector = map[string]*row{}, map[string][]*row{}
		}
		r = &row{entry: entry{key: string(key)}, partition: partition}
		t.rows[r.key] = r
		t.byConnector[name] = append(t.byConnector[name], r)
	}
	r.value, r.written = bytes.Clone(value), written
	return nil
}

// stored is what one topic or file knows of a partition.
type stored struct {
	partition map[string]any
	offset    map[string]any // nil if deleted or damaged
	damage    error
	keys      []string // each spelling
}

// snapshot returns a connector's partitions by [Key]. Of several spellings that
// have a value, the one written last counts.
func (t *table) snapshot(name string) map[string]stored {
	partitions := map[string]stored{}
	for _, r := range slices.SortedFunc(slices.Values(t.byConnector[name]), func(a, b *row) int {
		return cmp.Or(a.written.Compare(b.written), cmp.Compare(a.key, b.key))
	}) {
		key := Key(r.partition)
		s := partitions[key]
		s.partition, s.keys = r.partition, append(s.keys, r.key)
		if r.value != nil {
			if s.offset, s.damage = ParseMap(r.value); s.damage != nil {
				s.damage = fmt.Errorf("partition %s: %w", key, s.damage)
			}
		}
		partitions[key] = s
	}
	return partitions
}
