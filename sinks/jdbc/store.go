package jdbc

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/sqldb"
)

// store writes rows and marks their records. When the database refuses one, it
// halves them until it has found which.
func (s *sink) store(ctx context.Context, batch *connector.Batch, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	if slices.ContainsFunc(rows, func(r row) bool { return !r.shape.Table.Atomic }) {
		return s.storeStepwise(ctx, batch, rows)
	}
	return s.settle(ctx, batch, rows, s.commit(ctx, batch, rows))
}

// commit stores all rows or none.
func (s *sink) commit(ctx context.Context, batch *connector.Batch, rows []row) error {
	// Where nothing can be overwritten or brought back, coming late only repeats rows, as a
	// replay would. Such a statement commits by itself, which saves a round trip.
	if !s.deletes && len(leadingRun(rows)) == len(rows) {
		onlyAdds, err := s.session.OnlyAdds(ctx, rows[0].shape, len(rows))
		if err != nil {
			return err
		}
		if onlyAdds {
			if err := batch.CheckOwner(ctx); err != nil {
				return err
			}
			return s.apply(ctx, rows)
		}
	}
	return s.session.Transact(ctx, func() error {
		if err := s.applyByTable(ctx, rows); err != nil {
			return err
		}
		// The rows are locked now. If no successor has begun, its writes to them
		// will wait for this commit, however late that comes.
		return batch.CheckOwner(ctx)
	})
}

func (s *sink) settle(ctx context.Context, batch *connector.Batch, rows []row, err error) error {
	switch {
	case err == nil:
		for _, r := range rows {
			batch.Done(r.record)
		}
		return nil
	case s.endpoint.Fault(err) != sqldb.BadRow:
		return err
	case len(rows) == 1:
		if shape := rows[0].shape; shape.Operation == sqldb.Insert && len(shape.Keys) > 0 {
			err = fmt.Errorf("%w; if the key is there already, insert.mode=upsert cures it", err)
		}
		return batch.Reject(rows[0].record, err)
	}
	if err := s.store(ctx, batch, rows[:len(rows)/2]); err != nil {
		return err
	}
	return s.store(ctx, batch, rows[len(rows)/2:])
}

// applyByTable keeps the order of each table's rows. If the tables' order matters
// to a foreign key, halving restores it.
func (s *sink) applyByTable(ctx context.Context, rows []row) error {
	if slices.ContainsFunc(rows, func(r row) bool { return r.shape.Table != rows[0].shape.Table }) {
		firstRow := map[sqldb.Name]int{}
		for i, r := range slices.Backward(rows) {
			firstRow[r.shape.Table.Name] = i
		}
		rows = slices.SortedStableFunc(slices.Values(rows), func(a, b row) int { return firstRow[a.shape.Table.Name] - firstRow[b.shape.Table.Name] })
	}
	for len(rows) > 0 {
		run := leadingRun(rows)
		if err := s.apply(ctx, run); err != nil {
			return err
		}
		rows = rows[len(run):]
	}
	return nil
}

// leadingRun returns the rows that can share the first one's statement.
func leadingRun(rows []row) []row {
	if end := slices.IndexFunc(rows, func(r row) bool { return r.shape != rows[0].shape }); end >= 0 {
		return rows[:end]
	}
	return rows
}

func (s *sink) apply(ctx context.Context, run []row) error {
	s.run = s.run[:0]
	for _, r := range run {
		s.run = append(s.run, r.cells)
	}
	return s.session.Apply(ctx, sqldb.Change{Shape: run[0].shape, Rows: s.run})
}

// storeStepwise is for tables without transactions. Each statement is final, and
// an insert that failed cannot be halved: the rows that it kept would be doubled.
func (s *sink) storeStepwise(ctx context.Context, batch *connector.Batch, rows []row) error {
	for len(rows) > 0 {
		if err := batch.CheckOwner(ctx); err != nil {
			return err
		}
		shape := rows[0].shape
		run := leadingRun(rows[:min(len(rows), s.endpoint.RowsPerStatement(shape))])
		err := s.apply(ctx, run)
		refused, located := errors.AsType[*sqldb.RowError](err)
		switch {
		case located:
			for _, r := range run[:refused.Index] {
				batch.Done(r.record)
			}
			rows, run = rows[refused.Index:], run[refused.Index:refused.Index+1]
		case err != nil && shape.Operation == sqldb.Insert && len(run) > 1 && !shape.Table.Atomic && s.endpoint.Fault(err) == sqldb.BadRow:
			return connector.Permanent(fmt.Errorf("one of %d rows was refused, and with no transactions some may be stored; "+
				"use insert.mode=upsert, or batch.size=1 to get past it: %w", len(run), err))
		}
		if err := s.settle(ctx, batch, run, err); err != nil {
			return err
		}
		rows = rows[len(run):]
	}
	return nil
}
