// Package sqldb is what the JDBC sink and source know of databases: jdbc: URLs,
// tables, values fitted to columns, and one [Dialect] for each database.
package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"time"

	"github.com/millrace/millrace/connector"
)

// dialects is the one list of databases.
func dialects() []*Dialect { return []*Dialect{postgres(), mySQL(), sqLite(), gridDB()} }

// Dialect is all that is particular to one database. Members that say what
// their zero value means may be left out.
type Dialect struct {
	Name    string
	Schemes []string // what follows jdbc: in its URLs

	// Locate reads the URL and takes the parameters that it knows. It opens
	// nothing: its result does, for each new connection.
	Locate func(*Endpoint) (func() (driver.Connector, error), error)
	// Classify judges the driver's own errors. Those of the network are known.
	Classify func(error) Fault
	// Embedded says that there is no server to try when a config is validated.
	Embedded bool

	// Quote encloses a name.
	Quote string
	// Schemas says that dots in a table's name set off its schema.
	Schemas bool
	// Stored returns the name under which the database keeps a table or column.
	// Nil keeps names as they are.
	Stored func(name string, quoted bool) string

	// Describe returns a table, or nil if there is none.
	Describe func(context.Context, *Session, Name) (*Table, error)
	// Tables lists tables and views. The patterns are those of LIKE, or blank.
	Tables func(ctx context.Context, s *Session, catalogs, schemas string) ([]Listed, error)
	// Column sets the kind of a result's column from its Type, Precision and Scale.
	// A dialect with a Query of its own needs none.
	Column func(*Column)

	// TypeOf returns the SQL type of a new column. An error says that the database
	// can have no such column, and makes a bad record.
	TypeOf func(*Column) (string, error)
	// Literal appends a value as SQL. If it is nil, columns get no DEFAULT and
	// queries take parameters.
	Literal func(dst []byte, cell Cell, zone *time.Location) []byte
	// Default returns a value as a column's DEFAULT. Nil is Literal.
	Default func(cell Cell, zone *time.Location) string
	// Arrays says that it has columns of arrays. Other nested values go to JSON.
	Arrays bool
	// KeysFirst puts the key columns of a new table first.
	KeysFirst bool

	// Check refuses a value, not null and fitted to its column, that the database
	// would alter or fail on. Nil refuses none.
	Check func(*Column, Cell) error
	// Bind returns a value, not null, as the driver takes it. Nil is [Cell.Native].
	Bind func(cell Cell, zone *time.Location) any
	// WholeRows has inserts and upserts give every column, in the table's order and
	// with no column list. Columns that the record lacks are null.
	WholeRows bool
	// MaxRows and MaxParameters bound one statement. Zero is no bound.
	MaxRows, MaxParameters int
	// Begin starts a transaction, if there are [Table.Atomic] tables. Blank leaves
	// that to Write, which can then spare a round trip.
	Begin string
	// Autocommit, if set, undoes a Begin that holds for all later transactions, and so
	// spares each of them a round trip.
	Autocommit string
	// Upsert returns what an upsert has in place of INSERT, and after its values.
	Upsert func(*Session, *Change) (verb, clause string)
	// Effects returns a query that has rows only if the table is plain: a write to it is sure
	// to set off no trigger or the like. A row names a unique index and one of its columns. A
	// row of blanks says that there is none by which to merge rows. With nil, no table is plain.
	Effects func(*Session, Name) string
	// Write applies a change of at most MaxRows rows. Nil is [Session.WriteBound].
	Write func(context.Context, *Session, *Change) error

	// Skew returns how far the clock on which a session shows instants is from the
	// endpoint's zone. Nil says that instants come with their offset.
	Skew func(context.Context, *Session) (time.Duration, error)
	// ReadOnly keeps a session from writing until it is closed, if the database can.
	ReadOnly string
	// Query runs a SELECT. Nil goes through database/sql.
	Query func(ctx context.Context, s *Session, query string) (Cursor, error)
	// Clock selects the present time, or an earlier one that a statement may yet
	// write although Transactions does not show it.
	Clock string
	// Instant turns an expression into one that sorts by time. Nil leaves it.
	Instant func(expression string) string
	// Transactions names the open transactions that may yet commit a row with an id
	// or, if stamped, a timestamp from before the call. It returns [ErrBlind] if it
	// cannot see them. A name lasts as long as its transaction. Nil says that rows
	// appear in the order of their making.
	Transactions func(ctx context.Context, s *Session, stamped bool) ([]string, error)
}

// ErrBlind says that a database does not show its open transactions.
var ErrBlind = errors.New("rows that commit late would be missed, as open transactions cannot be seen")

// Fault is what an error of a database calls for.
type Fault uint8

// The faults.
const (
	Fatal   Fault = iota // the config or the database needs a change
	Outage               // the same call will work later
	BadRow               // a row of the statement will never be taken
	Altered              // the table is not as it was described
)

// Fault judges an error of one of the dialect's sessions.
func (d *Dialect) Fault(err error) Fault {
	if _, refused := errors.AsType[*RowError](err); refused {
		return BadRow
	}
	if fault := d.Classify(err); fault != Fatal {
		return fault
	}
	if _, network := errors.AsType[net.Error](err); network {
		return Outage
	}
	for _, lost := range []error{driver.ErrBadConn, sql.ErrConnDone, io.EOF, io.ErrUnexpectedEOF, context.Canceled} {
		if errors.Is(err, lost) {
			return Outage
		}
	}
	return Fatal
}

// Classed returns err as a [connector.Transient] error if it is an outage.
func (d *Dialect) Classed(err error) error {
	if err != nil && !connector.IsPermanent(err) && d.Fault(err) == Outage {
		return connector.Transient(err)
	}
	return err
}
