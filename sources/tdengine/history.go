package tdengine

import (
	"hash/maphash"
	"slices"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/tdengine"
)

// history is what queries have read of a table: adjacent spans of time, oldest
// first, and never none. SQL cannot ask when a row arrived, so a late row shows
// only in that its span's tally is not that of the rows that were read from it.
type history []span

// span covers the times after start, up to and including end.
type span struct {
	start, end int64
	tally
	// stale is set while the span waits to be read again.
	stale bool
	// seen has the fingerprints of the rows, if they are remembered. Without them,
	// to read the span again is to repeat its rows.
	seen []uint64
	// turn orders the spans by when they were last read.
	turn int
}

// tally is what the server can tell of a span without sending its rows. The sum
// of their times shows a late row where a delete has left the count as it was.
type tally struct{ rows, times int64 }

// timeMask keeps a sum of times from overflowing.
const timeMask = 1<<31 - 1

func (t tally) plus(other tally) tally { return tally{t.rows + other.rows, t.times + other.times} }

func (h history) end() int64 { return h[len(h)-1].end }

func (h history) total() (total tally) {
	for _, s := range h {
		total = total.plus(s.tally)
	}
	return total
}

// isOldest reports whether no span before s has rows.
func (h history) isOldest(s span) bool {
	return !slices.ContainsFunc(h, func(other span) bool { return other.start < s.start && other.rows > 0 })
}

// extend adds the span that follows the last. A trickle gathers in spans of up to size rows.
func (h history) extend(next span, size int) history {
	last := &h[len(h)-1]
	if last.rows > 0 && (last.seen == nil || last.rows+next.rows > int64(size)) {
		return append(h, next)
	}
	last.end, last.tally, last.seen, last.turn = next.end, last.plus(next.tally), append(last.seen, next.seen...), next.turn
	return h
}

// forget drops the fingerprints that were read longest ago, until at most limit
// are left or only one span has any.
func (h history) forget(limit int) {
	for {
		var oldest *span
		remembered := 0
		for i := range h {
			if s := &h[i]; s.seen != nil {
				if remembered += len(s.seen); oldest == nil || s.turn < oldest.turn {
					oldest = s
				}
			}
		}
		if remembered <= limit || remembered == len(oldest.seen) {
			return
		}
		oldest.seen = nil
	}
}

// thinned joins neighbours that may be joined, as long as the result has at most
// 1/fineness of the rows that follow it. That leaves a logarithmic number of spans.
func (h history) thinned(fineness int64, joinable func(span) bool) (thin history) {
	var newer int64 // rows after the last span of thin
	for _, s := range slices.Backward(h) {
		if len(thin) > 0 {
			next := &thin[len(thin)-1]
			if joinable(s) && joinable(*next) && (s.rows+next.rows)*fineness <= newer {
				next.start, next.tally = s.start, next.plus(s.tally)
				continue
			}
			newer += next.rows
		}
		thin = append(thin, s)
	}
	slices.Reverse(thin)
	return thin
}

// fingerprints tells rows apart. NULLs do not count, so a new column changes none.
func fingerprints(seed maphash.Seed, rows tdengine.Rows) []uint64 {
	const mixer = 0x9E3779B97F4A7C15
	prints := make([]uint64, len(rows.Values))
	for i, row := range rows.Values {
		for _, cell := range row {
			var part uint64
			switch kind := cell.Kind(); {
			case cell.IsNull():
				continue
			case kind.IsInt():
				part = maphash.Comparable(seed, cell.Int())
			case kind.IsFloat():
				part = maphash.Comparable(seed, cell.Float())
			case kind == connector.KindString, kind == connector.KindBytes:
				part = maphash.Bytes(seed, cell.Bytes())
			default:
				part = maphash.String(seed, cell.String())
			}
			prints[i] = prints[i]*mixer + part
		}
	}
	return prints
}

// unseen returns the rows whose fingerprints are not in seen. Two child tables
// can hold equal rows, so a fingerprint counts as often as it is there.
func unseen(rows [][]connector.Value, prints, seen []uint64) (fresh [][]connector.Value) {
	left := make(map[uint64]int, len(seen))
	for _, fingerprint := range seen {
		left[fingerprint]++
	}
	for i, row := range rows {
		if left[prints[i]]--; left[prints[i]] < 0 {
			fresh = append(fresh, row)
		}
	}
	return fresh
}
