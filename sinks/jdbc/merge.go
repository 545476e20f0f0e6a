package jdbc

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/millrace/millrace/internal/sqldb"
)

// worthAsking is how many rows must gain, to pay for a look at the catalogue.
const worthAsking = 100

// merger finds the rows that would not outlive their statement.
type merger struct {
	seed maphash.Seed

	// These keep their memory from one batch to the next.
	latest     map[uint64]sighting
	superseded []int
}

type sighting struct {
	place  int
	repeat bool
}

func newMerger() merger { return merger{seed: maphash.MakeSeed(), latest: map[uint64]sighting{}} }

// merge leaves out the rows between each key's first and last, where that leaves the same
// table. The first stays because it may create the row, and so decides its generated id,
// its defaults and, under a lax collation, the spelling of its key. If the database refuses
// a row that stayed, the transaction fails, and each half is merged anew.
func (m *merger) merge(ctx context.Context, session *sqldb.Session, change *sqldb.Change) error {
	overwrites := change.Operation != sqldb.Insert && len(change.Others) > 0
	if !overwrites || len(change.Rows) <= worthAsking {
		return nil
	}
	if m.findSuperseded(change); len(m.superseded) < worthAsking {
		return nil
	}
	if safe, err := session.LeavesNoTrace(ctx, change.Shape); !safe {
		return err
	}
	for _, i := range m.superseded {
		change.Rows[i] = nil
	}
	change.Rows = slices.DeleteFunc(change.Rows, func(row []sqldb.Cell) bool { return row == nil })
	return nil
}

func (m *merger) findSuperseded(change *sqldb.Change) {
	var keys []int
	for _, key := range change.Keys {
		keys = append(keys, slices.Index(change.Columns, key))
	}
	clear(m.latest)
	m.superseded = m.superseded[:0]
	for i, row := range change.Rows {
		var hash uint64
		for _, k := range keys {
			hash = 31*hash + uint64(row[k].Int()) + maphash.Bytes(m.seed, row[k].Bytes())
		}
		before, seen := m.latest[hash]
		repeat := seen && !slices.ContainsFunc(keys, func(k int) bool {
			return !sameKey(change.Columns[k], row[k], change.Rows[before.place][k])
		})
		if repeat && before.repeat {
			m.superseded = append(m.superseded, before.place)
		}
		m.latest[hash] = sighting{i, repeat}
	}
}

// sameKey allows for MySQL, where a zero in a column that counts up asks for a new row.
func sameKey(column *sqldb.Column, a, b sqldb.Cell) bool {
	return a.Equal(b.Value) && a.Nanos == b.Nanos && (!column.Serial || a.Int() != 0)
}
