package jdbc

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/sqldb"
)

// sink turns a batch into rows, making tables and columns on the way, and then
// stores the rows.
type sink struct {
	*config
	log *slog.Logger

	session *sqldb.Session // nil after a failure
	tables  catalog

	// These keep their memory from one batch to the next.
	scratch []field
	rows    []row
	cells   []sqldb.Cell
	run     [][]sqldb.Cell
}

// row is a record, ready for its statement.
type row struct {
	record *connector.Record
	shape  *sqldb.Shape
	cells  []sqldb.Cell
}

func (s *sink) Limits() connector.Limits { return s.limits }

func (s *sink) connect(ctx context.Context) (err error) {
	if s.session == nil {
		s.tables = catalog{}
		s.session, err = s.endpoint.Connect(ctx)
	}
	return err
}

func (s *sink) Close() error {
	if s.session != nil {
		s.session.Close()
		s.session = nil
	}
	return nil
}

func (s *sink) Write(ctx context.Context, batch *connector.Batch) error {
	remembered := s.session != nil
	err := s.write(ctx, batch, batch.Records)
	if err != nil && remembered && !connector.IsPermanent(err) && s.endpoint.Fault(err) == sqldb.Altered {
		err = s.write(ctx, batch, slices.DeleteFunc(slices.Clone(batch.Records), isSettled))
	}
	return s.endpoint.Classed(err)
}

func isSettled(r *connector.Record) bool {
	outcome, _ := r.Outcome()
	return outcome != connector.Pending
}

// write leaves no session after an error, so the next attempt describes its tables anew.
func (s *sink) write(ctx context.Context, batch *connector.Batch, records []*connector.Record) error {
	err := s.connect(ctx)
	if err == nil {
		err = s.writeRecords(ctx, batch, records)
	}
	clear(s.rows) // or they would keep the batch's memory alive
	clear(s.cells)
	s.rows, s.cells = s.rows[:0], s.cells[:0]
	if err != nil {
		return errors.Join(err, s.Close())
	}
	return nil
}

func (s *sink) writeRecords(ctx context.Context, batch *connector.Batch, records []*connector.Record) error {
	fitter := sqldb.Fitter{Arena: batch.Arena, Zone: s.endpoint.Zone}
	refreshed := false
	for i, record := range records {
		err := s.addRow(ctx, records[i:], fitter, false)
		_, bad := errors.AsType[badRecord](err)
		if bad && (!refreshed || !batch.Tolerant || s.evolve && errors.Is(err, errNoColumn)) {
			// The table may have been altered to suit the record, or is about to be. The
			// rows so far are stored first, as they belong to the old description.
			if err := s.store(ctx, batch, s.rows); err != nil {
				return err
			}
			clear(s.rows)
			s.rows, s.tables, refreshed = s.rows[:0], catalog{}, true
			err = s.addRow(ctx, records[i:], fitter, s.evolve)
			_, bad = errors.AsType[badRecord](err)
		}
		if bad {
			err = batch.Reject(record, err)
		}
		if err != nil {
			return err
		}
	}
	return s.store(ctx, batch, s.rows)
}

// addRow makes a row of the first record.
func (s *sink) addRow(ctx context.Context, records []*connector.Record, fitter sqldb.Fitter, evolve bool) error {
	record := records[0]
	fields, operation, err := s.fields(s.scratch[:0], record)
	if s.scratch = fields; err != nil {
		return badRecord{err}
	}
	t, err := s.tableFor(ctx, records, fitter)
	if t == nil {
		return err
	}
	l, err := s.layoutOf(t, fields, operation, record.Value.Schema == nil)
	if err != nil {
		return badRecord{err}
	}
	cells := s.takeCells(len(l.shape.Columns))
	switch err := s.fill(cells, l, fields, fitter); {
	case err == nil:
		for i, column := range l.shape.Columns {
			if cells[i].Kind() != connector.KindTimestamp {
				continue
			}
			if err := s.session.CheckZone(column); err != nil {
				return err
			}
		}
		s.rows = append(s.rows, row{record, l.shape, cells})
		return nil
	case !evolve || !errors.Is(err, errNoColumn):
		return badRecord{err}
	}
	if err := s.evolveTable(ctx, t, records, fitter); err != nil {
		return err
	}
	return s.addRow(ctx, records, fitter, false)
}

// takeCells returns n null cells.
func (s *sink) takeCells(n int) []sqldb.Cell {
	if cap(s.cells)-len(s.cells) < n {
		s.cells = make([]sqldb.Cell, 0, 2*cap(s.cells)+n)
	}
	s.cells = s.cells[:len(s.cells)+n]
	return s.cells[len(s.cells)-n:]
}
