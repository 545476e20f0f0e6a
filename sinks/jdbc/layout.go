package jdbc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/internal/sqldb"
)

// table is a described table, and how records lately mapped to it.
type table struct {
	*sqldb.Table
	layouts []*layout
}

// layout maps records that have the same field names to a statement.
type layout struct {
	shape     *sqldb.Shape
	operation sqldb.Operation
	names     []string
	keys      int
	// places has each field's place in the shape's columns, or -1 if the table
	// has no column for it.
	places []int
}

func (l *layout) hasNamesOf(fields []field) bool {
	if len(fields) != len(l.names) {
		return false
	}
	for i, name := range l.names {
		if fields[i].name != name {
			return false
		}
	}
	return true
}

func countKeys(fields []field) int {
	if i := slices.IndexFunc(fields, func(f field) bool { return !f.key }); i >= 0 {
		return i
	}
	return len(fields)
}

func (s *sink) layoutOf(t *table, fields []field, operation sqldb.Operation, schemaless bool) (*layout, error) {
	const mostKept = 64 // records choose the names
	keys := countKeys(fields)
	for _, l := range slices.Backward(t.layouts) {
		if l.operation == operation && l.keys == keys && l.hasNamesOf(fields) {
			return l, nil
		}
	}
	l := &layout{operation: operation, keys: keys, shape: &sqldb.Shape{Operation: operation, Table: t.Table}}
	fieldOf := slices.Repeat([]int{-1}, len(t.Columns))
	for i, f := range fields {
		l.names, l.places = append(l.names, strings.Clone(f.name)), append(l.places, -1)
		if column := s.find(t.Columns, f.name); column >= 0 {
			if other := fieldOf[column]; other >= 0 {
				return nil, fmt.Errorf("the fields %.200q and %.200q would share a column; rename one with the ReplaceField transform", fields[other].name, f.name)
			}
			fieldOf[column] = i
		}
	}
	whole := s.endpoint.WholeRows && (operation == sqldb.Insert || operation == sqldb.Upsert)
	for i, f := range fieldOf {
		column := &t.Columns[i]
		// Inserting null is the same as leaving the column out, and lets JSON whose
		// fields come and go share a statement.
		if f < 0 && !whole && !(schemaless && operation == sqldb.Insert && column.Nullable && !column.Filled) {
			continue
		}
		if f >= 0 {
			l.places[f] = len(l.shape.Columns)
		}
		l.shape.Columns = append(l.shape.Columns, column)
		if f >= 0 && f < keys {
			l.shape.Keys = append(l.shape.Keys, column)
		} else {
			l.shape.Others = append(l.shape.Others, column)
		}
	}
	if i := slices.IndexFunc(t.layouts, func(other *layout) bool { return sameShape(other.shape, l.shape) }); i >= 0 {
		l.shape = t.layouts[i].shape
	}
	t.layouts = append(t.layouts[max(0, len(t.layouts)+1-mostKept):], l)
	return l, nil
}

func sameShape(a, b *sqldb.Shape) bool {
	return a.Operation == b.Operation && slices.Equal(a.Columns, b.Columns) && slices.Equal(a.Keys, b.Keys)
}

func (s *sink) find(columns []sqldb.Column, field string) int {
	return sqldb.Find(columns, s.endpoint.StoredName(field))
}

// errNoColumn is the cause of a bad record that auto.evolve can cure.
var errNoColumn = errors.New("add the column, set auto.evolve=true, or leave the field out with fields.whitelist")

// fill fits a record's fields to their columns.
func (s *sink) fill(cells []sqldb.Cell, l *layout, fields []field, fitter sqldb.Fitter) error {
	check := s.endpoint.Check
	for i := range fields {
		f, place := &fields[i], l.places[i]
		if place < 0 {
			// A null loses nothing, and with no schema it shows no type for a new column.
			if f.cell.IsNull() && (f.schema == nil || !s.evolve) {
				continue
			}
			return fmt.Errorf("the table %s has no column %.200q; %w", l.shape.Table.Name, f.name, errNoColumn)
		}
		column := l.shape.Columns[place]
		cell, err := fitter.Fit(f.cell, f.schema == nil, column)
		if err == nil && check != nil && !cell.IsNull() {
			err = check(column, cell)
		}
		if err != nil {
			return fmt.Errorf("column %s of table %s: %w", column.Name, l.shape.Table.Name, err)
		}
		cells[place] = cell
	}
	if len(cells) == 0 {
		return errNoFields
	}
	if !l.shape.Table.Atomic { // the database's own refusal would come after it had kept other rows
		for i, column := range l.shape.Columns {
			if cells[i].IsNull() && !column.Nullable && !column.Filled {
				return fmt.Errorf("column %s of table %s cannot be null", column.Name, l.shape.Table.Name)
			}
		}
	}
	return nil
}

var errNoFields = errors.New("it has no field to write")
