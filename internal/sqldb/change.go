package sqldb

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Operation is what a [Change] does with its rows.
type Operation uint8

// The operations.
const (
	Insert Operation = iota
	Upsert
	Update
	Delete
)

// Shape is a statement without its values.
type Shape struct {
	Operation Operation
	Table     *Table
	// Columns are in the table's order. Keys and Others are those of them that
	// identify a row, and the rest.
	Columns, Keys, Others []*Column

	head, tail string // kept by [Session.around]
}

func (s *Shape) overwrites() bool { return s.Operation == Upsert || s.Operation == Update }

// Change is rows to be applied in order. Each has a cell for each column.
type Change struct {
	*Shape
	Rows [][]Cell
}

// RowError is how a table that is not [Table.Atomic] can refuse a row of an
// insert: the rows before Index are stored, and no others.
type RowError struct {
	Index int
	Cause error
}

func (e *RowError) Error() string { return e.Cause.Error() }
func (e *RowError) Unwrap() error { return e.Cause }

// RowsPerStatement returns the most rows of a shape that [Session.Apply] sends at once.
func (d *Dialect) RowsPerStatement(shape *Shape) int {
	rows := math.MaxInt
	if d.MaxRows > 0 {
		rows = d.MaxRows
	}
	if d.MaxParameters > 0 {
		rows = min(rows, max(1, d.MaxParameters/len(shape.Columns)))
	}
	return rows
}

// Apply makes a change.
func (s *Session) Apply(ctx context.Context, change Change) error {
	if change.Operation == Update && len(change.Others) == 0 {
		return nil
	}
	if err := s.autocommit(ctx); err != nil {
		return err
	}
	all, err := s.merged(ctx, &change)
	if err != nil {
		return err
	}
	for rows := range slices.Chunk(all, s.RowsPerStatement(change.Shape)) {
		if part := (&Change{change.Shape, rows}); s.Write != nil {
			err = s.Write(ctx, s, part)
		} else {
			err = s.WriteBound(ctx, part)
		}
		if err != nil {
			return fmt.Errorf("table %s: %w", change.Table.Name, err)
		}
	}
	return nil
}

// WriteBound applies a change with ? parameters: in one statement if it inserts
// or upserts, and otherwise in one for each row.
func (s *Session) WriteBound(ctx context.Context, c *Change) error {
	if c.Operation == Update || c.Operation == Delete {
		return s.writeEach(ctx, c)
	}
	head, tail := s.around(c)
	tuple := ",(?" + strings.Repeat(",?", len(c.Columns)-1) + ")"
	statement, err := s.prepare(ctx, head+strings.Repeat(tuple, len(c.Rows))[1:]+tail)
	if err != nil {
		return err
	}
	args := make([]any, 0, len(c.Rows)*len(c.Columns))
	for _, row := range c.Rows {
		for _, cell := range row {
			args = append(args, s.bind(cell))
		}
	}
	_, err = statement.ExecContext(ctx, args...)
	return err
}

// around returns the text of an insert or upsert before and after its rows.
func (s *Session) around(c *Change) (head, tail string) {
	if c.head != "" {
		return c.head, c.tail
	}
	verb, columns := "INSERT", ""
	if c.Operation == Upsert {
		verb, c.tail = s.Upsert(s, c)
	}
	if !s.WholeRows {
		columns = " (" + s.list(c.Columns, "@", ",") + ")"
	}
	c.head = verb + " INTO " + s.QuotedTable(c.Table.Name) + columns + " VALUES "
	return c.head, c.tail
}

func (s *Session) writeEach(ctx context.Context, c *Change) error {
	query := "DELETE FROM " + s.QuotedTable(c.Table.Name)
	if c.Operation == Update {
		query = "UPDATE " + s.QuotedTable(c.Table.Name) + " SET " + s.list(c.Others, "@ = ?", ", ")
	}
	statement, err := s.prepare(ctx, query+" WHERE "+s.list(c.Keys, "@ = ?", " AND "))
	if err != nil {
		return err
	}
	var places []int // of each parameter's cell in a row
	for _, column := range slices.Concat(c.Others, c.Keys) {
		places = append(places, slices.Index(c.Columns, column))
	}
	args := make([]any, len(places))
	for _, row := range c.Rows {
		for i, place := range places {
			args[i] = s.bind(row[place])
		}
		if _, err := statement.ExecContext(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) bind(cell Cell) any {
	if s.Bind == nil || cell.IsNull() {
		return cell.Native(s.Zone)
	}
	return s.Bind(cell, s.Zone)
}

// onConflict is the upsert of PostgreSQL and SQLite.
func onConflict(s *Session, c *Change) (verb, clause string) {
	clause = " ON CONFLICT (" + s.list(c.Keys, "@", ",") + ") DO "
	if len(c.Others) == 0 {
		return "INSERT", clause + "NOTHING"
	}
	return "INSERT", clause + "UPDATE SET " + s.list(c.Others, "@ = excluded.@", ", ")
}
