package tdengine

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/tdengine"
	"github.com/millrace/millrace/internal/wait"
)

// queries reads each table in the order of time, a page at a time, and goes back
// for the rows that arrive late.
type queries struct {
	*database
	offsets connector.Offsets
	cursors map[string]cursor
	seed    maphash.Seed
	turns   int
}

// cursor is how far a table has been read.
type cursor struct {
	history
	due, recountDue time.Time
}

const (
	// rememberedRows is how many fingerprints a task keeps, over all its tables.
	rememberedRows = 1 << 19
	// fineness bounds what a late row repeats where none are kept, to this
	// fraction of the rows that are newer than it.
	fineness = 64
	// recountRest is how many times as long as a recount took the next one waits.
	recountRest = 20
)

func (q *queries) Close() error { return q.client.Close() }

// Read queries the table that has waited longest.
func (q *queries) Read(ctx context.Context, batch *connector.SourceBatch) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := q.discover(ctx); err != nil {
		return err
	}
	var next *table
	due := time.Now().Add(min(q.interval, time.Second))
	for name, t := range q.tables {
		if at := q.cursors[name].due; at.Before(due) {
			next, due = t, at
		}
	}
	if wait.Sleep(ctx, time.Until(due)); next == nil {
		return nil
	}
	c, err := q.resume(next)
	if err != nil {
		return err
	}
	err = q.visit(ctx, batch, next, &c)
	if q.cursors[next.name] = c; tdengine.Refusal(err).Code == tdengine.CodeNoTable {
		q.discoveryDue = time.Time{}
	}
	return err
}

func (q *queries) resume(t *table) (c cursor, err error) {
	if c, ok := q.cursors[t.name]; ok {
		return c, nil
	}
	if offset := q.offsets.Offset(map[string]any{tableKey: t.name}); offset != nil {
		c.history, err = historyOf(offset, q.precision)
		return c, connector.Permanent(err)
	}
	start := q.precision.Count(q.initial)
	return cursor{history: history{{start: start, end: start}}}, nil
}

// visit reads one page: of a span that has gained rows, or else of new rows.
func (q *queries) visit(ctx context.Context, batch *connector.SourceBatch, t *table, c *cursor) (err error) {
	isStale := func(s span) bool { return s.stale }
	before := c.total()
	if c.due = time.Now(); c.due.After(c.recountDue) && !slices.ContainsFunc(c.history, isStale) {
		err = q.recount(ctx, t, c.history, c.history)
		if c.recountDue = time.Now().Add(max(q.interval, recountRest*time.Since(c.due))); err != nil {
			return fmt.Errorf("counting the rows of %s: %w", t.name, err)
		}
	}
	if i := slices.IndexFunc(c.history, isStale); i >= 0 {
		err = q.readAgain(ctx, batch, t, c, i)
	} else {
		err = q.readOn(ctx, batch, t, c)
	}
	if len(batch.Records)+len(batch.Unfit) > 0 || c.total() != before {
		c.forget(rememberedRows / len(q.tables))
		c.history = c.thinned(fineness, func(s span) bool { return s.seen == nil && !s.stale })
		batch.Advance(map[string]any{tableKey: t.name}, offsetOf(c.history, q.precision))
	}
	return err
}

// recount marks the spans of h, a part of whole, that have changed. It finds them by halving.
func (q *queries) recount(ctx context.Context, t *table, whole, h history) error {
	if h[0].start == h.end() {
		return nil
	}
	counted, err := q.client.Query(ctx, fmt.Sprintf("select count(*), sum(cast(_c0 as bigint) & %d) from %s where _c0 > %d and _c0 <= %d",
		timeMask, q.path(t), h[0].start, h.end()))
	if err != nil {
		return err
	}
	var now tally
	if len(counted.Values) > 0 { // a server may be set to answer with no row for 0
		now = tally{counted.Values[0][0].Int(), counted.Values[0][1].Int()}
	}
	switch {
	case now == h.total():
	case len(h) > 1:
		return errors.Join(q.recount(ctx, t, whole, h[:len(h)/2]), q.recount(ctx, t, whole, h[len(h)/2:]))
	case now.rows < h[0].rows && h[0].seen == nil && whole.isOldest(h[0]):
		// The database's KEEP takes rows from here all the time, so it would be sent again without end.
		h[0].tally = now
	default:
		h[0].stale = true
	}
	return nil
}

// readOn reads past the history. Rows dated in the future wait for their time:
// they would make all that is written until then late.
func (q *queries) readOn(ctx context.Context, batch *connector.SourceBatch, t *table, c *cursor) error {
	rows, more, err := q.page(ctx, batch.Arena, t, c.end(), "now")
	if err == nil {
		err = q.addRows(ctx, batch, t, rows)
	}
	if err != nil {
		return err
	}
	if len(rows.Values) > 0 {
		c.history = c.extend(q.spanOf(c.end(), rows), q.pageSize)
	}
	if !more {
		c.due = time.Now().Add(q.interval)
	}
	return nil
}

// readAgain reads the first page of a stale span. The rest of it counts as unread,
// so that a restart goes back to it too.
func (q *queries) readAgain(ctx context.Context, batch *connector.SourceBatch, t *table, c *cursor, i int) error {
	old := c.history[i]
	rows, more, err := q.page(ctx, batch.Arena, t, old.start, strconv.FormatInt(old.end, 10))
	if err != nil {
		return err
	}
	read := q.spanOf(old.start, rows)
	rows.Values = unseen(rows.Values, read.seen, old.seen)
	if err := q.addRows(ctx, batch, t, rows); err != nil {
		return err
	}
	if more && read.end < old.end {
		c.history = slices.Insert(c.history, i+1, span{start: read.end, end: old.end, stale: true, seen: old.seen, turn: read.turn})
	} else {
		read.end = old.end
	}
	c.history[i] = read
	return nil
}

// spanOf returns the span that ends with the last of the rows.
func (q *queries) spanOf(start int64, rows tdengine.Rows) span {
	q.turns++
	s := span{start: start, end: start, turn: q.turns}
	for _, row := range rows.Values {
		s.tally = s.plus(tally{1, row[0].Int() & timeMask})
	}
	if s.rows > 0 {
		s.end, s.seen = rows.Values[s.rows-1][0].Int(), fingerprints(q.seed, rows)
	}
	return s
}

// page returns the first rows of a stretch of time. It never splits those of one
// timestamp, since the offset could not tell them apart.
func (q *queries) page(ctx context.Context, arena *connector.Arena, t *table, after int64, upTo string) (rows tdengine.Rows, more bool, err error) {
	rows, err = q.selectWhere(ctx, arena, t, fmt.Sprintf("_c0 > %d and _c0 <= %s order by _c0 limit %d", after, upTo, q.pageSize+1))
	if err != nil || len(rows.Values) <= q.pageSize {
		return rows, false, err
	}
	end := len(rows.Values) - 1
	last := rows.Values[end][0].Int()
	for end > 0 && rows.Values[end-1][0].Int() == last {
		end--
	}
	if rows.Values = rows.Values[:end]; end == 0 {
		rows, err = q.selectWhere(ctx, arena, t, fmt.Sprint("_c0 = ", last))
	}
	return rows, true, err
}
