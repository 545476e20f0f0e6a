package wire

import (
	"database/sql/driver"
	"fmt"
	"io"
	"slices"
)

// Column describes a column of a result or of a statement's parameters.
type Column struct {
	Label   string
	Type    Type
	NotNull bool
}

const (
	flagArray   = 1
	flagNotNull = 4
)

// layout is the shape of a row's fixed part: the offset of its variable part if it can have one,
// a bit for each NULL, then the values. All fixed parts come before all variable parts.
type layout struct {
	hasVariable  bool
	bitmap, size int
}

func layoutOf(columns []Column) layout {
	l := layout{bitmap: (len(columns) + 7) / 8}
	l.size = l.bitmap
	for _, column := range columns {
		l.size += column.Type.width()
		l.hasVariable = l.hasVariable || column.Type == String || column.Type == Blob || column.Type == Any
	}
	if l.hasVariable {
		l.size += 8
	}
	return l
}

// Parameters appends the values for one run of a prepared statement.
func (w *Writer) Parameters(values []driver.Value) {
	w.Bool(true)
	w.Int64(1)
	w.Table(slices.Repeat([]Column{{Type: Any}}, len(values)), [][]driver.Value{values})
}

// Table appends a block of columns and a block of rows, whose values must be of the columns' types.
func (w *Writer) Table(columns []Column, rows [][]driver.Value) {
	w.Block(func() {
		w.Int32(int32(len(columns)))
		for _, column := range columns {
			w.Text("")
			w.Byte(byte(column.Type))
			if column.NotNull {
				w.Byte(flagNotNull)
			} else {
				w.Byte(0)
			}
		}
		w.Int16(0) // key columns
		for _, column := range columns {
			w.Text(column.Label)
		}
	})
	w.Block(func() {
		w.Int64(0) // the base of offsets
		l, variable := layoutOf(columns), new(Writer)
		for _, row := range rows {
			if l.hasVariable {
				w.Int64(int64(len(variable.Bytes)))
				variable.varSize(len(columns))
			}
			bitmap := len(w.Bytes)
			w.Raw(make([]byte, l.bitmap))
			for i, column := range columns {
				if row[i] == nil && column.Type != Any {
					w.Bytes[bitmap+i/8] |= 1 << (i % 8)
				}
				writeValue(w, variable, column.Type, row[i])
			}
		}
		w.Raw(variable.Bytes)
	})
}

// Table is rows that are decoded one at a time.
type Table struct {
	Columns []Column

	layout   layout
	left     int
	fixed    *Reader
	variable []byte
	origin   int64 // the offset that stands for the start of variable
}

// Table reads what [Writer.Table] wrote for the given number of rows.
func (r *Reader) Table(rows int) (*Table, error) {
	schema, data := NewReader(r.Block()), NewReader(r.Block())
	columns, err := readColumns(schema)
	if err != nil {
		return nil, err
	}
	t := &Table{Columns: columns, layout: layoutOf(columns), left: rows}
	data.Int64()
	if rows < 0 || rows > max(len(data.rest), 1) {
		return nil, ErrMalformed
	}
	fixed := data.Raw(rows * t.layout.size)
	t.fixed, t.variable, t.origin = NewReader(fixed), data.rest, NewReader(fixed).Int64()
	return t, data.Err()
}

func readColumns(r *Reader) ([]Column, error) {
	const leastSize = 10
	columns := make([]Column, r.Count(leastSize))
	for i := range columns {
		r.Block() // the name, which results leave empty
		t, flags := Type(r.Byte()), r.Byte()
		if t != Any && t.String() == "" || flags&flagArray != 0 {
			return nil, fmt.Errorf("%w: column %d has the unknown type %d", ErrMalformed, i+1, t)
		}
		columns[i] = Column{Type: t, NotNull: flags&flagNotNull != 0}
	}
	r.Raw(2 * int(r.Int16()))
	for i := range columns {
		columns[i].Label = r.Text()
	}
	return columns, r.Err()
}

// Next decodes a row into one value for each column, or returns [io.EOF].
func (t *Table) Next(row []driver.Value) error {
	if t.left == 0 {
		return io.EOF
	}
	t.left--
	variable := NewReader(t.variable)
	if t.layout.hasVariable {
		variable.Raw(int(t.fixed.Int64() - t.origin))
		variable.varSize() // a count, which the server leaves at 0
	}
	nulls := t.fixed.Raw(t.layout.bitmap)
	for i, column := range t.Columns {
		row[i] = readValue(t.fixed, variable, column.Type)
		if nulls[i/8]&(1<<(i%8)) != 0 {
			row[i] = nil
		}
	}
	return variable.Err()
}
