package sqldb

import (
	"context"
	"database/sql/driver"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
	"github.com/millrace/millrace/internal/lazy"
)

func sqLite() *Dialect {
	return &Dialect{
		Name: "SQLite", Schemes: []string{"sqlite"}, Locate: locateSQLite, Classify: classifySQLite, Embedded: true,
		// In double quotes, the name of a column that is gone would be read as a string.
		Quote:    "`",
		Describe: describeSQLite, Column: sqliteColumn, TypeOf: sqliteType,
		Tables: func(ctx context.Context, s *Session, _, _ string) ([]Listed, error) {
			return Collect(ctx, s, listedFields, `SELECT '', name, upper(type) FROM sqlite_schema
				WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'`)
		},
		Literal: sqliteLiteral, Check: checkSQLite, Bind: bindSQLite,
		MaxParameters: 500, Begin: "BEGIN IMMEDIATE", Upsert: onConflict, Effects: sqliteEffects,
		Clock: "SELECT CAST(unixepoch('subsec') * 1000 AS INTEGER)",
		Instant: func(x string) string {
			return fmt.Sprintf("CASE typeof(%[1]s) WHEN 'text' THEN CAST(round(unixepoch(%[1]s, 'subsec') * 1000) AS INTEGER) ELSE %[1]s END", x)
		},
	}
}

func locateSQLite(e *Endpoint) (func() (driver.Connector, error), error) {
	path := strings.TrimPrefix(e.Address, "file:")
	if path == "" || strings.HasPrefix(path, ":") || e.Parameter("mode", "") == "memory" {
		return nil, errors.New("must name a file, as in jdbc:sqlite:data/shop.db; a database in memory would lose its rows")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	allowed := func() error {
		if _, err := e.files.File(path); err != nil {
			return fmt.Errorf("%.200q: %w", path, err)
		}
		return nil
	}
	busy := e.Timeout("busy_timeout", time.Millisecond, 10*time.Second)
	options := url.Values{"_pragma": {fmt.Sprintf("busy_timeout(%d)", busy.Milliseconds())}}
	if e.flag("foreign_keys") {
		options.Add("_pragma", "foreign_keys(1)")
	}
	switch mode := strings.ToLower(e.Parameter("journal_mode", "")); {
	case e.Reading:
		options.Set("mode", "ro")
	case slices.Contains([]string{"wal", "delete", "truncate", "persist"}, mode):
		options.Add("_pragma", "journal_mode("+mode+")")
	case mode != "":
		return nil, errors.New("journal_mode must be WAL, DELETE, TRUNCATE or PERSIST; the others can lose rows")
	}
	uri := url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: options.Encode()}
	return func() (driver.Connector, error) {
		if err := allowed(); err != nil { // a link may have been made since
			return nil, connector.Permanent(err)
		}
		open, err := sqlite.NewConnector(uri.String())
		return confined{open}, err
	}, allowed()
}

// confined makes connections that can reach no file but their own.
type confined struct{ driver.Connector }

func (c confined) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if failure, ok := errors.AsType[*sqlite.Error](err); ok && failure.Code()&0xff == sqlite3.SQLITE_CANTOPEN {
		return nil, fmt.Errorf("%w; check the node's rights, and that the directory in connection.url exists (for a source, the file too)", err)
	}
	if err != nil {
		return nil, err
	}
	// VACUUM INTO is an ATTACH too. This build has no function that opens a file.
	err = conn.(sqlite.AuthorizerRegisterer).RegisterAuthorizer(func(action sqlite.AuthorizerActionCode, name, _, _, _ string) sqlite.AuthorizerReturnCode {
		if action == sqlite.AuthAttach || action == sqlite.AuthPragma && name != "table_xinfo" && name != "data_version" {
			return sqlite.AuthorizerDeny
		}
		return sqlite.AuthorizerOK
	})
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func classifySQLite(err error) Fault {
	failure, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return Fatal
	}
	switch failure.Code() & 0xff {
	case sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_INTERRUPT, sqlite3.SQLITE_NOMEM:
		return Outage
	case sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG:
		return BadRow
	case sqlite3.SQLITE_ERROR: // a missing table or column has no code of its own
		return Altered
	}
	return Fatal
}

func describeSQLite(ctx context.Context, s *Session, name Name) (*Table, error) {
	var definition string
	columns, err := Collect(ctx, s, func(c *Column) []any {
		return []any{&c.Name, &c.Type, &c.Nullable, &c.Key, &c.Filled, &c.Serial, &definition}
	},
		`SELECT name, type, NOT "notnull" AND pk = 0, pk > 0, dflt_value IS NOT NULL OR hidden > 0 OR serial, serial,
			coalesce((SELECT sql FROM sqlite_schema WHERE type = 'table' AND name = ?1 COLLATE NOCASE), '')
		FROM (SELECT *, pk > 0 AND upper(type) = 'INTEGER' AND max(pk) OVER () = 1 AS serial FROM pragma_table_xinfo(?1))
		WHERE hidden != 1 ORDER BY cid`, name.Table)
	if len(columns) == 0 {
		return nil, err
	}
	for i := range columns {
		sqliteColumn(&columns[i])
		columns[i].Reused = columns[i].Serial && reusesIDs(definition)
	}
	return &Table{Name: name, Columns: columns, Atomic: true}, err
}

// sqliteEffects searches the table's definition for words. One that is only part of a name
// costs the table its shortcuts, and so does the lack of a primary key.
func sqliteEffects(s *Session, name Name) string {
	return fmt.Sprintf(`SELECT '', name FROM pragma_table_xinfo(%[1]s) WHERE pk > 0 AND NOT EXISTS (SELECT 1 FROM sqlite_schema
		WHERE tbl_name = %[1]s COLLATE NOCASE AND (type = 'trigger' OR sql LIKE '%%unique%%' OR sql LIKE '%%conflict%%' OR sql LIKE '%%virtual%%'))`, s.stringLiteral(name.Table))
}

var (
	sqliteQuoted  = lazy.Regexp(`--.*|/\*(?s:.*?)\*/|'[^']*'|"[^"]*"|\[[^]]*]|` + "`[^`]*`")
	sqliteNoReuse = lazy.Regexp(`(?i)\b(AUTOINCREMENT|WITHOUT\s+ROWID)\b`)
)

// reusesIDs reads a CREATE TABLE, as no pragma tells whether it has AUTOINCREMENT.
func reusesIDs(definition string) bool {
	return !sqliteNoReuse().MatchString(sqliteQuoted().ReplaceAllString(definition, " "))
}

// sqliteColumn reads a declared type by the rules of SQLite's affinities.
func sqliteColumn(c *Column) {
	name, size, _ := strings.Cut(strings.ToUpper(c.Type), "(")
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) })
	}
	switch {
	case has("INT"):
		c.Kind = connector.KindInt64
	case has("DEC", "NUMERIC"):
		c.Kind, c.Scale = connector.KindDecimal, Unconstrained
		_, _ = fmt.Sscanf(size, "%d,%d", &c.Precision, &c.Scale) // either may be absent
	case has("CHAR", "CLOB", "TEXT", "JSON"):
		c.Kind, c.JSON = connector.KindString, has("JSON")
	case has("BLOB"):
		c.Kind = connector.KindBytes
	case has("REAL", "FLOA", "DOUBLE"):
		c.Kind = connector.KindFloat64
	case has("BOOL"):
		c.Kind = connector.KindBool
	case has("DATETIME", "TIMESTAMP"):
		c.Kind = connector.KindTimestamp
	case has("DATE"):
		c.Kind = connector.KindDate
	case has("TIME"):
		c.Kind = connector.KindTime
	}
}

// sqliteType gives decimals and JSON the affinity of text, which alone keeps
// every digit.
func sqliteType(c *Column) (string, error) {
	switch kind := c.Kind; {
	case c.JSON:
		return "JSON_TEXT", nil
	case kind == connector.KindDecimal && c.Scale == Unconstrained:
		return "DECIMAL_TEXT", nil
	case kind == connector.KindDecimal:
		return fmt.Sprintf("DECIMAL_TEXT(%d,%d)", java.MaxDigits, max(0, c.Scale)), nil
	case kind.IsInt():
		return "INTEGER", nil
	case kind.IsFloat():
		return "REAL", nil
	case kind == connector.KindString:
		return "TEXT", nil
	case kind == connector.KindBytes:
		return "BLOB", nil
	}
	return strings.ToUpper(c.Kind.String()), nil // BOOLEAN, DATE, TIME or TIMESTAMP
}

func checkSQLite(column *Column, cell Cell) error {
	const realDigits = 15
	if math.IsNaN(cell.Float()) {
		return errors.New("SQLite would store NaN as null")
	}
	if cell.Kind() != connector.KindDecimal || column.Kind != connector.KindDecimal || strings.Contains(strings.ToUpper(column.Type), "TEXT") {
		return nil
	}
	if n := cell.Unscaled(); len(strings.Trim(n.String(), "-0")) > realDigits && (cell.Scale() != 0 || !n.IsInt64()) {
		return fmt.Errorf("SQLite would round the number to %d digits; declare the column as DECIMAL_TEXT", realDigits)
	}
	return nil
}

// bindSQLite stores times as Java's driver does, in milliseconds.
func bindSQLite(cell Cell, zone *time.Location) any {
	if isTemporal(cell.Value) {
		return java.Millis(cell.Value)
	}
	return cell.Native(zone)
}

func sqliteLiteral(dst []byte, cell Cell, _ *time.Location) []byte {
	switch kind := cell.Kind(); {
	case kind == connector.KindString && !strings.Contains(cell.Text(), "\x00"):
		return appendQuoted(dst, cell.Text())
	case kind == connector.KindString:
		return fmt.Appendf(dst, "CAST(x'%x' AS TEXT)", cell.Bytes())
	case kind == connector.KindBytes:
		return append(hex.AppendEncode(append(dst, "x'"...), cell.Bytes()), '\'')
	case kind == connector.KindDecimal:
		return appendQuoted(dst, string(appendDecimal(nil, cell.Value)))
	case kind.IsFloat(): // at the width at which it is stored
		cell.Value = connector.Float64(cell.Float())
	case isTemporal(cell.Value):
		return strconv.AppendInt(dst, java.Millis(cell.Value), 10)
	}
	return appendScalar(dst, cell, time.UTC)
}
