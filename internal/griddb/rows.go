package griddb

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"time"

	"github.com/millrace/millrace/internal/griddb/wire"
)

const closeWait = 5 * time.Second

// rows holds one page of a result at a time; the server decides how large a page is.
type rows struct {
	ctx   context.Context // the query's, since Next is given none
	conn  *conn
	query query
	page  result
}

func (r *rows) Columns() []string {
	labels := make([]string, len(r.page.table.Columns))
	for i, column := range r.page.table.Columns {
		labels[i] = column.Label
	}
	return labels
}

func (r *rows) ColumnTypeDatabaseTypeName(i int) string { return r.page.table.Columns[i].Type.String() }

func (r *rows) ColumnTypeNullable(i int) (nullable, ok bool) {
	return !r.page.table.Columns[i].NotNull, true
}

func (r *rows) Next(row []driver.Value) error {
	for {
		if err := r.page.table.Next(row); !errors.Is(err, io.EOF) || !r.page.more {
			return err
		}
		page, err := r.conn.send(r.ctx, wire.Fetch, r.query.id, "", nil)
		if err != nil {
			return err
		}
		if page.table == nil || len(page.table.Columns) != len(row) {
			return wire.ErrMalformed
		}
		r.page = page
	}
}

// Close frees an unfinished query at once, as it may hold much of the server's memory.
func (r *rows) Close() error {
	if !r.page.more {
		r.conn.release(r.query, true)
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), closeWait)
	defer cancel()
	_, err := r.conn.send(ctx, wire.Close, r.query.id, "", nil)
	return err
}
