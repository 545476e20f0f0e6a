package griddb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/internal/griddb/wire"
)

// keptStatements bounds the prepared statements that a connection holds open on the server.
const keptStatements = 32

// query is a statement that the server holds under an id of our choice until we close it.
type query struct {
	id       int64
	text     string
	prepared bool
}

// conn keeps statements with parameters prepared, since the server takes parameters in no other way.
type conn struct {
	*session
	lastID int64
	idle   []query // prepared and not running, the least recently used first
	spent  []int64 // to be closed; each new query takes one along, so they never pile up
}

// result is the server's answer to an SQL message.
type result struct {
	changed int64
	table   *wire.Table // nil if the statement gives no rows
	more    bool        // there are further rows to fetch
}

// ExecContext implements [driver.ExecerContext].
func (c *conn) ExecContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Result, error) {
	q, res, err := c.run(ctx, text, args)
	if err != nil {
		return nil, err
	}
	c.release(q, !res.more)
	return driver.RowsAffected(res.changed), nil
}

// QueryContext implements [driver.QueryerContext].
func (c *conn) QueryContext(ctx context.Context, text string, args []driver.NamedValue) (driver.Rows, error) {
	q, res, err := c.run(ctx, text, args)
	if err != nil {
		return nil, err
	}
	if res.table == nil {
		res.table = new(wire.Table)
	}
	return &rows{ctx, c, q, res}, nil
}

// run starts a query, which the caller must release unless there is an error.
func (c *conn) run(ctx context.Context, text string, args []driver.NamedValue) (q query, res result, err error) {
	values := make([]driver.Value, len(args))
	for i, arg := range args {
		if arg.Name != "" {
			return q, res, fmt.Errorf("GridDB has no named parameters such as %s: use ?", arg.Name)
		}
		values[i] = arg.Value
	}
	if len(args) == 0 {
		q = c.newQuery(text, false)
		res, err = c.send(ctx, wire.Execute, q.id, text, nil)
	} else if q, err = c.prepare(ctx, text); err == nil {
		res, err = c.send(ctx, wire.Execute, q.id, "", values)
	}
	if err != nil {
		c.release(q, false)
	}
	return q, res, err
}

func (c *conn) newQuery(text string, prepared bool) query {
	c.lastID++
	return query{c.lastID, text, prepared}
}

func (c *conn) prepare(ctx context.Context, text string) (query, error) {
	if i := slices.IndexFunc(c.idle, func(q query) bool { return q.text == text }); i >= 0 {
		q := c.idle[i]
		c.idle = slices.Delete(c.idle, i, i+1)
		return q, nil
	}
	q := c.newQuery(text, true)
	_, err := c.send(ctx, wire.Prepare, q.id, text, nil)
	return q, err
}

// release keeps a prepared statement that ran to its end, and has any other query closed.
func (c *conn) release(q query, finished bool) {
	if q.prepared && finished {
		if c.idle = append(c.idle, q); len(c.idle) <= keptStatements {
			return
		}
		q = c.idle[0]
		c.idle = slices.Delete(c.idle, 0, 1)
	}
	c.spent = append(c.spent, q.id)
}

// send makes one SQL request: about a new query if there is a text, else about an existing one.
func (c *conn) send(ctx context.Context, operation wire.Operation, id int64, text string, values []driver.Value) (result, error) {
	const newQuery, existingQuery = 1, 2
	r, err := c.call(ctx, wire.SQL, id, func(w *wire.Writer) {
		var toClose int64
		if text != "" && len(c.spent) > 0 {
			toClose, c.spent = c.spent[0], c.spent[1:]
		}
		w.Raw(c.client[:])
		if text != "" {
			w.Byte(newQuery)
		} else {
			w.Byte(existingQuery)
		}
		w.Int32(int32(operation))
		w.Int64(id)
		w.Int64(toClose)
		w.Bool(false) // in a transaction
		w.Bool(false) // a retry
		if values != nil {
			w.Parameters(values)
		} else {
			w.Bool(false)
		}
		w.Block(func() {
			w.Int16(wire.OptionTimeout)
			w.Int32(0)
			w.Int16(wire.OptionRowLimit)
			w.Int64(0)
		})
		if text != "" {
			w.Int32(1)
			w.Text(text)
		} else {
			w.Int32(0)
		}
	})
	if err != nil {
		return result{}, err
	}
	return readResult(r)
}

func readResult(r *wire.Reader) (res result, err error) {
	const leastResultSize = 9
	r.Raw(2) // in a transaction, autocommit
	if r.Count(leastResultSize) == 0 {
		return res, r.Err()
	}
	res.changed = int64(r.Int32())
	r.Int32() // parameters
	if r.Bool() {
		res.more = r.Bool()
		res.table, err = r.Table(int(r.Int32()))
	}
	return res, errors.Join(err, r.Err())
}

// Begin implements [driver.Conn].
func (*conn) Begin() (driver.Tx, error) { return nil, errors.New("GridDB's SQL has no transactions") }

// Prepare implements [driver.Conn]. The server first sees the text when the statement runs.
func (c *conn) Prepare(text string) (driver.Stmt, error) { return statement{c, text}, nil }

type statement struct {
	conn *conn
	text string
}

func (statement) Close() error  { return nil }
func (statement) NumInput() int { return -1 }

func (s statement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.ExecContext(ctx, s.text, args)
}

func (s statement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.QueryContext(ctx, s.text, args)
}

// The interface demands Exec and Query, but database/sql calls the forms that take a context.
func (statement) Exec([]driver.Value) (driver.Result, error) { return nil, errors.ErrUnsupported }
func (statement) Query([]driver.Value) (driver.Rows, error)  { return nil, errors.ErrUnsupported }
