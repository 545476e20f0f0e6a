package sqldb

import (
	"context"
	"hash/maphash"
	"slices"
	"time"
)

// repeats finds the rows of a change that share a key. It keeps its memory from one to the next.
type repeats struct {
	seed    maphash.Seed
	latest  map[uint64]int // by the hash of a key's text
	key     []byte
	earlier []int
}

// find returns, for each row, the place of the last before it with the very same key, or -1.
func (r *repeats) find(c *Change) []int {
	var keys []int
	for _, key := range c.Keys {
		keys = append(keys, slices.Index(c.Columns, key))
	}
	if r.latest == nil {
		r.seed, r.latest = maphash.MakeSeed(), map[uint64]int{}
	}
	clear(r.latest)
	r.earlier = r.earlier[:0]
	for i, row := range c.Rows {
		r.key = r.key[:0]
		for _, k := range keys { // PostgreSQL's notation has a text for every value, and none with a NUL.
			r.key = append(appendPostgresText(r.key, row[k], time.UTC), 0)
		}
		hash := maphash.Bytes(r.seed, r.key)
		before, seen := r.latest[hash]
		if !seen || slices.ContainsFunc(keys, func(k int) bool { return !row[k].same(c.Rows[before][k]) }) {
			before = -1
		}
		r.latest[hash], r.earlier = i, append(r.earlier, before)
	}
	return r.earlier
}

// split cuts the rows, in order, into parts in which no key repeats.
func (r *repeats) split(c *Change) (parts [][][]Cell) {
	start := 0
	for i, before := range r.find(c) {
		if before >= start {
			parts, start = append(parts, c.Rows[start:i]), i
		}
	}
	return append(parts, c.Rows[start:])
}

// merged returns the rows without those between each key's first and last, where that
// leaves the same table. The first stays because it may create the row, and so decides
// its generated id, its defaults and, under a lax collation, the spelling of its key.
// If a row that stayed is refused, none is stored, so none is lost for its sake.
func (s *Session) merged(ctx context.Context, c *Change) ([][]Cell, error) {
	if !c.overwrites() || len(c.Rows) <= worthAsking {
		return c.Rows, nil
	}
	serial := slices.IndexFunc(c.Columns, func(column *Column) bool { return column.Serial && slices.Contains(c.Keys, column) })
	// In MySQL, a zero in a column that counts up asks for a new row.
	asksForNewRow := func(i int) bool { return serial >= 0 && c.Rows[i][serial].Int() == 0 }
	var superseded []int
	earlier := s.repeats.find(c)
	for _, before := range earlier {
		if before >= 0 && earlier[before] >= 0 && !asksForNewRow(before) {
			superseded = append(superseded, before)
		}
	}
	if len(superseded) < worthAsking {
		return c.Rows, nil
	}
	if safe, err := s.leavesNoTrace(ctx, c.Shape); !safe {
		return c.Rows, err
	}
	rows := slices.Clone(c.Rows)
	for _, i := range superseded {
		rows[i] = nil
	}
	return slices.DeleteFunc(rows, func(row []Cell) bool { return row == nil }), nil
}
