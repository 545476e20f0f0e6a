package sqldb

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/griddb"
	"github.com/millrace/millrace/internal/lazy"
)

func gridDB() *Dialect {
	return &Dialect{
		Name: "GridDB", Schemes: []string{"gs"}, Locate: locateGridDB, Classify: classifyGridDB, Quote: `"`,
		Describe: describeGridDB, Column: gridDBColumn, TypeOf: gridDBType, KeysFirst: true,
		Tables: func(ctx context.Context, s *Session, _, _ string) ([]Listed, error) {
			return Collect(ctx, s, listedFields, `SELECT '', TABLE_NAME, 'TABLE' FROM "#tables"`)
		},
		// The server has a fast path only for VALUES with no column list, and gains nothing past 500 rows.
		WholeRows: true, MaxRows: 500, MaxParameters: 16_000,
		Check: checkGridDB, Write: writeGridDB,
		Upsert: func(*Session, *Change) (verb, clause string) { return "INSERT OR REPLACE", "" },
		Clock:  "SELECT now()", Transactions: gridDBTransactions,
	}
}

// gridDBTransactions always fails: the server does not show the writes that are under way.
func gridDBTransactions(context.Context, *Session, bool) ([]string, error) {
	return nil, fmt.Errorf("%w in GridDB; set millrace.late.commits.wait=false if each table has one writer that writes in order", ErrBlind)
}

func locateGridDB(e *Endpoint) (func() (driver.Connector, error), error) {
	properties := map[string]string{"user": e.User, "password": e.Password}
	for _, name := range []string{
		"notificationMember", "notificationProvider", "notificationInterfaceAddress", "connectionRoute",
		"loginTimeout", "applicationName", "timeZone", "sslMode", "authentication",
	} {
		properties[name] = e.Parameter(name, "")
	}
	// All sessions share the connector, which remembers the node that multicast found.
	shared, err := griddb.NewConnector("gs:"+e.Address, properties)
	return func() (driver.Connector, error) { return shared, nil }, err
}

func classifyGridDB(err error) Fault {
	if failure, ok := errors.AsType[*griddb.Error](err); ok && failure.Unavailable || errors.Is(err, griddb.ErrNoNode) {
		return Outage
	}
	switch griddb.Code(err) {
	case griddb.CodeNoTable, griddb.CodeNoColumn, griddb.CodeColumnCount, griddb.CodeWrongType:
		return Altered // values are fitted to their columns, so a wrong type means another table
	case griddb.CodeBadValue, griddb.CodeDuplicateKey, griddb.CodeNullViolation, griddb.CodeOverflow:
		return BadRow
	}
	return Fatal
}

// describeGridDB finds a table in any letter case, as no two names may differ in that alone.
func describeGridDB(ctx context.Context, s *Session, name Name) (*Table, error) {
	columns, err := gridDBColumns(ctx, s, name)
	if griddb.Code(err) == griddb.CodeNoTable {
		others, err := Collect(ctx, s, textField, `SELECT TABLE_NAME FROM "#tables" WHERE UPPER(TABLE_NAME) = ? AND TABLE_NAME <> ?`,
			strings.ToUpper(name.Table), name.Table)
		if len(others) == 0 {
			return nil, err
		}
		return describeGridDB(ctx, s, Name{Table: others[0]})
	}
	if err != nil {
		return nil, err
	}
	table := &Table{Name: name, Columns: columns, confirmed: time.Now()}
	keys, err := Collect(ctx, s, textField, `SELECT COLUMN_NAME FROM "#primary_keys" WHERE TABLE_NAME = ?`, name.Table)
	for i, column := range table.Columns {
		table.Columns[i].Key = slices.Contains(keys, column.Name)
	}
	return table, err
}

// gridDBColumns reads an empty result, which has the same form on every version. The catalogue has not.
func gridDBColumns(ctx context.Context, s *Session, name Name) ([]Column, error) {
	cursor, err := s.Select(ctx, "SELECT * FROM "+s.QuotedTable(name)+" LIMIT 0", nil)
	if err != nil {
		return nil, err
	}
	return cursor.Columns(), cursor.Close()
}

// confirmColumns notices a table that was made again with other names. Rows go by position, so the
// server would not. It costs many small inserts, and so is done only once a second.
func confirmColumns(ctx context.Context, s *Session, table *Table) error {
	if time.Since(table.confirmed) < time.Second {
		return nil
	}
	columns, err := gridDBColumns(ctx, s, table.Name)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(columns, table.Columns, func(a, b Column) bool { return a.Name == b.Name }) {
		return &griddb.Error{Code: griddb.CodeNoColumn, Message: "the table's columns have changed"}
	}
	table.confirmed = time.Now()
	return nil
}

func gridDBTypes() map[connector.Kind]string {
	return map[connector.Kind]string{
		connector.KindBool: "BOOL", connector.KindInt8: "BYTE", connector.KindInt16: "SHORT", connector.KindInt32: "INTEGER",
		connector.KindInt64: "LONG", connector.KindFloat32: "FLOAT", connector.KindFloat64: "DOUBLE",
		connector.KindString: "STRING", connector.KindBytes: "BLOB", connector.KindTimestamp: "TIMESTAMP",
	}
}

func gridDBColumn(c *Column) {
	name, _, _ := strings.Cut(c.Type, "(")
	for kind, known := range gridDBTypes() {
		if name == known {
			c.Kind = kind
		}
	}
}

var gridDBName = lazy.Regexp(`^[\w\-./=]{1,256}$`)

// gridDBType makes text of what GridDB has no type for. That goes for dates too, since a TIMESTAMP
// cannot be before 1970.
func gridDBType(c *Column) (string, error) {
	native, exists := gridDBTypes()[c.Kind]
	switch kind := c.Kind; {
	case !gridDBName().MatchString(c.Name):
		return "", fmt.Errorf("GridDB cannot have a column called %.300q: a name has up to 256 ASCII letters, digits and _-./= ; "+
			"rename the field with the ReplaceField transform", c.Name)
	case !exists:
		return "STRING", nil
	case c.Key && (kind.IsFloat() || kind == connector.KindBytes):
		return "", fmt.Errorf("GridDB cannot have the %s column %s in a key; choose other pk.fields, or use the Cast transform", kind, c.Name)
	case c.Key && kind < connector.KindInt32:
		return "INTEGER", nil
	case kind == connector.KindTimestamp && c.Scale > 3:
		return fmt.Sprintf("TIMESTAMP(%d)", c.Scale), nil
	}
	return native, nil
}

// checkGridDB finds what the server would find only after storing the rows before it.
func checkGridDB(column *Column, cell Cell) error {
	const longestString = 31_744 // with the default block size of 64 KB
	switch stamp := cell.Kind() == connector.KindTimestamp; {
	case len(cell.Text()) > longestString:
		return fmt.Errorf("the text has %d bytes, and a STRING of GridDB holds %d; use a BLOB column", len(cell.Text()), longestString)
	case stamp && cell.Int() < 0:
		return errors.New("a TIMESTAMP of GridDB cannot be before 1970; use a LONG or STRING column")
	case stamp && column.Key && (column.Type == "TIMESTAMP" && cell.Nanos != 0 || column.Type == "TIMESTAMP(6)" && cell.Nanos%1000 != 0):
		return fmt.Errorf("the time is finer than the key's type %s, so rows could overwrite each other; use a finer column", column.Type)
	}
	return nil
}

func writeGridDB(ctx context.Context, s *Session, c *Change) error {
	// INSERT OR REPLACE goes by the table's own key, and with none it appends.
	if c.Operation == Upsert && !slices.Equal(c.Keys, primaryKey(c.Shape)) {
		return connector.Permanent(errors.New("GridDB can upsert only by the table's primary key; make pk.fields and that key the same"))
	}
	if err := confirmColumns(ctx, s, c.Table); err != nil {
		return err
	}
	err := s.WriteBound(ctx, c)
	if griddb.Code(err) == griddb.CodeDuplicateKey {
		return settleDuplicates(ctx, s, c, err)
	}
	return err
}

// primaryKey returns the columns of an insert or upsert that are the table's key.
func primaryKey(shape *Shape) []*Column {
	return slices.DeleteFunc(slices.Clone(shape.Columns), func(c *Column) bool { return !c.Key })
}

// settleDuplicates finishes an insert that met a duplicate key. The server has kept an unknown number
// of its rows, so the table itself is asked: a row that is there as sent counts as written, whether
// by this insert or by one whose reply was lost.
func settleDuplicates(ctx context.Context, s *Session, c *Change, duplicate error) error {
	for i, row := range c.Rows {
		stored, err := storedRow(ctx, s, c.Shape, row)
		switch {
		case err != nil:
			return err
		case stored == nil:
			if err := s.WriteBound(ctx, &Change{c.Shape, c.Rows[i : i+1]}); err != nil {
				return err
			}
		case !slices.EqualFunc(stored, row, func(a, b Cell) bool { return a.Equal(b.Value) }): // times to the millisecond
			return &RowError{i, fmt.Errorf("another row has this key: %w", duplicate)}
		}
	}
	return nil
}

// storedRow returns the table's row that has the key of the given whole row, or nil.
func storedRow(ctx context.Context, s *Session, shape *Shape, row []Cell) (stored []Cell, err error) {
	key := primaryKey(shape)
	var args Arguments
	for _, cell := range row[:len(key)] { // GridDB's keys are the leading columns
		args.Add(s, cell)
	}
	cursor, err := s.Select(ctx, "SELECT "+s.list(shape.Columns, "@", ",")+" FROM "+s.QuotedTable(shape.Table.Name)+
		" WHERE "+s.list(key, "@ = ?", " AND "), args)
	if err != nil {
		return nil, err
	}
	if cursor.Next() {
		stored = make([]Cell, len(row))
		fitter := Fitter{new(connector.Arena), s.Zone}
		for i := 0; i < len(row) && err == nil; i++ {
			stored[i], err = cursor.Cell(i, fitter)
		}
	}
	return stored, errors.Join(err, cursor.Close())
}
