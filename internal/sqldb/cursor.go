package sqldb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

// Cursor streams the rows of a query. Its session can do nothing else until it
// is closed.
type Cursor interface {
	// Columns describes the result. The caller may change the kinds before it reads.
	Columns() []Column
	// Next moves to the next row, and reports whether there is one.
	Next() bool
	// Cell returns a value of the row as its column's kind, in the fitter's memory.
	// An error concerns that value alone.
	Cell(i int, f Fitter) (Cell, error)
	// Close returns the error that ended the rows, if any did.
	Close() error
}

// Arguments collects the values of a query.
type Arguments []any

// Add returns the SQL that stands for a value.
func (a *Arguments) Add(s *Session, cell Cell) string {
	if s.Literal != nil {
		return string(s.Literal(nil, cell, s.Zone))
	}
	*a = append(*a, s.bind(cell))
	return "?"
}

// Select runs a query. The cursor ends with ctx.
func (s *Session) Select(ctx context.Context, query string, args Arguments) (Cursor, error) {
	if s.Query != nil {
		return s.Query(ctx, s, query)
	}
	// Unless a query is prepared, MySQL rounds a FLOAT to six digits.
	statement, err := s.Conn.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	c := &driverCursor{statement: statement, nullZeroDates: s.nullZeroDates}
	if c.rows, err = statement.QueryContext(ctx, args...); err != nil {
		return nil, errors.Join(err, statement.Close())
	}
	types, err := c.rows.ColumnTypes()
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	c.values = make([]borrowed, len(types))
	for i, t := range types {
		c.columns, c.targets = append(c.columns, s.resultColumn(t)), append(c.targets, &c.values[i])
	}
	return c, nil
}

func (s *Session) resultColumn(t *sql.ColumnType) Column {
	nullable, known := t.Nullable()
	precision, scale, _ := t.DecimalSize()
	column := Column{Name: t.Name(), Type: t.DatabaseTypeName(), Nullable: nullable || !known, Precision: int(precision), Scale: int(scale)}
	if column.Type == "" && t.ScanType() != nil { // an expression of SQLite's has the type of its first value
		column.Type = t.ScanType().Name()
	}
	s.Column(&column)
	return column
}

// MayBeNull reports whether a cursor can give null for a column of a table.
func (e *Endpoint) MayBeNull(column *Column) bool {
	return column.Nullable || e.nullZeroDates && column.Kind >= connector.KindDate
}

// SelectOne returns the only value of a query as the given kind.
func (s *Session) SelectOne(ctx context.Context, query string, kind connector.Kind) (cell Cell, err error) {
	cursor, err := s.Select(ctx, query, nil)
	if err != nil {
		return cell, err
	}
	defer func() { err = errors.Join(err, cursor.Close()) }() // after a panic too, or the session could not close
	if cursor.Columns()[0].Kind = kind; cursor.Next() {
		cell, err = cursor.Cell(0, Fitter{new(connector.Arena), s.Zone})
	}
	return cell, err
}

// driverCursor reads through database/sql.
type driverCursor struct {
	statement     *sql.Stmt
	rows          *sql.Rows
	columns       []Column
	values        []borrowed
	targets       []any
	nullZeroDates bool
	err           error
}

// borrowed is a driver's value, with a copy of any bytes that the driver owns.
type borrowed struct {
	value any
	bytes []byte
}

func (b *borrowed) Scan(value any) error {
	if bytes, ok := value.([]byte); ok {
		b.bytes, value = append(b.bytes[:0], bytes...), &b.bytes
	}
	b.value = value
	return nil
}

func (c *driverCursor) Columns() []Column { return c.columns }

func (c *driverCursor) Next() bool {
	if !c.rows.Next() {
		return false
	}
	c.err = c.rows.Scan(c.targets...)
	return c.err == nil
}

func (c *driverCursor) Close() error {
	return errors.Join(c.err, c.rows.Err(), c.rows.Close(), c.statement.Close())
}

func (c *driverCursor) Cell(i int, f Fitter) (Cell, error) {
	var cell Cell
	column := &c.columns[i]
	switch value := c.values[i].value.(type) {
	case nil:
	case bool:
		cell.Value = connector.Bool(value)
	case int64:
		cell.Value = connector.Int64(value)
		if column.Kind == connector.KindDate { // SQLite holds milliseconds
			cell = dateOf(time.UnixMilli(value).UTC())
		}
	case float32:
		cell.Value = connector.Float32(value)
	case float64:
		cell.Value = connector.Float64(value)
	case time.Time:
		if cell = Instant(value); column.Kind == connector.KindDate {
			cell = dateOf(value)
		}
	case string:
		return c.fromBytes([]byte(value), column, f)
	case *[]byte:
		return c.fromBytes(*value, column, f)
	default:
		return cell, fmt.Errorf("the driver gave a %T", value)
	}
	return f.Fit(cell, false, column)
}

func (c *driverCursor) fromBytes(bytes []byte, column *Column, f Fitter) (Cell, error) {
	switch text := connector.Text(bytes).Text(); {
	case column.Kind == connector.KindBytes:
		return Cell{Value: connector.Bytes(f.keep(bytes))}, nil
	case column.Type == "BIT" && len(bytes) > 0:
		if len(strings.TrimLeft(text, "\x00")) > 1 || bytes[len(bytes)-1] > math.MaxInt8 {
			return Cell{}, errors.New("a BIT is read as int8, and this one is larger; cast it in a query")
		}
		return Cell{Value: connector.Int(connector.KindInt8, int64(bytes[len(bytes)-1]))}, nil
	case column.Kind >= connector.KindDate && strings.HasPrefix(text, "0000-00-00"):
		if c.nullZeroDates {
			return Cell{}, nil
		}
		return Cell{}, errors.New("the date is 0000-00-00; add zeroDateTimeBehavior=CONVERT_TO_NULL to the URL to read it as null")
	case !utf8.Valid(bytes):
		return Cell{}, errors.New("the text is not valid UTF-8; cast it to a binary type in a query")
	}
	return f.fromText(bytes, column)
}

// fromText reads a value in the database's notation, from memory that is reused.
func (f Fitter) fromText(text []byte, column *Column) (Cell, error) {
	switch kind := column.Kind; {
	case kind == connector.KindString, kind == connector.KindNull:
		return Cell{Value: connector.Text(f.keep(text))}, nil
	case kind.IsInt():
		if n, scale, ok := shortNumber(connector.Text(text).Text()); ok && scale == 0 && java.Fits(kind, n) {
			return Cell{Value: connector.Int(kind, n)}, nil
		}
	case kind == connector.KindFloat64:
		// Both operands are exact, so the quotient is correctly rounded. A zero may have a sign.
		if n, scale, ok := shortNumber(connector.Text(text).Text()); ok && n != 0 && max(n, -n) <= 1<<53 {
			return Cell{Value: connector.Float64(float64(n) / math.Pow10(scale))}, nil
		}
	}
	return f.Fit(Cell{Value: connector.Text(text)}, false, column)
}

func (f Fitter) keep(bytes []byte) []byte { return append(f.Arena.Bytes(len(bytes))[:0], bytes...) }
