package jdbc

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/sqldb"
)

// read streams a scan's rows into pages.
func (p *poller) read(ctx context.Context, sc *scan) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	query, args := p.statement(p.session, sc)
	cursor, err := p.session.Select(ctx, query, args)
	if err != nil {
		return err
	}
	r := &reader{poller: p, scan: sc, cursor: cursor}
	if err = r.readAll(ctx); err != nil {
		cancel() // or Close would read the rest of the result
	}
	if closing := cursor.Close(); err == nil {
		err = closing
	}
	switch {
	case r.page == nil:
	case err == nil:
		r.flush(r.last)
	default: // These rows are read again, so they are not sent.
		r.page.reset()
		r.empty <- r.page
	}
	return err
}

// reader is one scan under way.
type reader struct {
	*poller
	*scan
	cursor sqldb.Cursor
	page   *page
	// last is the position of the latest row. Others may share it, so only complete,
	// the position before, is safe to resume from.
	last, complete position
}

func (r *reader) readAll(ctx context.Context) (err error) {
	const pageBytes = 512 << 10
	columns := r.cursor.Columns()
	for i := range columns {
		if err := r.session.CheckZone(&columns[i]); err != nil {
			return err
		}
	}
	if r.byTime {
		columns[len(columns)-1].Kind = connector.KindTimestamp
		columns = columns[:len(columns)-1]
	}
	if r.schema, err = r.schemaOf(r.scan, columns); err != nil {
		return err
	}
	id := sqldb.Find(columns, r.id)
	if r.byID && id < 0 {
		return errors.New("its columns changed during the poll")
	}
	r.last, r.complete = r.at, r.at
	offsetFitter := sqldb.Fitter{Arena: new(connector.Arena), Zone: r.endpoint.Zone}
	for r.cursor.Next() {
		at, err := r.position(id, offsetFitter)
		if err != nil {
			return err
		}
		if !at.equal(r.last) {
			r.complete, r.last = r.last, at
		}
		if r.page != nil && (len(r.page.rows)+len(r.page.unfit) == r.pageRows || r.page.arena.Size() >= pageBytes) {
			r.flush(r.complete)
		}
		if r.page == nil {
			if r.page, err = r.nextPage(ctx); err != nil {
				return err
			}
			r.page.topic, r.page.schema, r.page.oldest = r.topic, r.schema, at.time
		}
		if err := r.addRow(); err != nil {
			return err
		}
	}
	return nil
}

var wholeNumber = sqldb.Column{Kind: connector.KindInt64, Type: "BIGINT"}

// position returns that of the cursor's row, which is zero in bulk mode.
func (r *reader) position(id int, fitter sqldb.Fitter) (at position, err error) {
	var cell sqldb.Cell
	fitter.Arena.Reset()
	if r.byID {
		if cell, err = r.cursor.Cell(id, fitter); err == nil {
			cell, err = fitter.Fit(cell, false, &wholeNumber)
		}
		at.id, at.hasID = cell.Int(), true
	}
	if r.byTime && err == nil {
		cell, err = r.cursor.Cell(len(r.schema.Fields), fitter)
		at.time, at.skipped, at.hasTime = cell.Time(), cell.Skipped, true
	}
	if err != nil {
		return at, fmt.Errorf("a row's offset is no whole number of 64 bits, or no finite time; correct the row, or leave it out with a query: %w", err)
	}
	return at, nil
}

func (r *reader) addRow() error {
	page, fields := r.page, r.page.arena.Fields(len(r.schema.Fields))
	fitter := sqldb.Fitter{Arena: &page.arena, Zone: r.endpoint.Zone}
	for i, field := range r.schema.Fields {
		cell, err := r.cursor.Cell(i, fitter)
		if err == nil {
			cell.Value, err = r.value(cell, field.Schema, &page.arena)
		}
		if err != nil {
			if connector.IsPermanent(err) {
				return err
			}
			page.unfit = append(page.unfit, fmt.Errorf("%s, column %s, at the offset %v: %w", r.scan, field.Name, r.last.offset(), err))
			return nil
		}
		fields[i].Name, fields[i].Value = field.Name, cell.Value
	}
	page.rows = append(page.rows, connector.Struct(fields))
	return nil
}

// flush hands the page on, with the position from which to resume after it.
func (r *reader) flush(at position) {
	if (r.byID || r.byTime) && !at.equal(r.at) {
		r.at, r.page.position = at, connector.Position{Partition: r.partition, Offset: at.offset()}
	}
	r.full <- r.page
	r.page = nil
}
