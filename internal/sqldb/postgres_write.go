package sqldb

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/millrace/millrace/connector"
)

// escapes has the bytes that need a backslash, and what then stands for each.
type escapes struct {
	special []byte
	letter  [256]byte
}

// The escapes of COPY, of an array and of a literal.
var (
	copyEscapes    = newEscapes("\\\t\n\r", `\tnr`)
	itemEscapes    = newEscapes(`\"`, `\"`)
	literalEscapes = newEscapes(`\'`, `\'`)
)

func newEscapes(special, letters string) escapes {
	e := escapes{special: []byte(special)}
	for i, c := range e.special {
		e.letter[c] = letters[i]
	}
	return e
}

// postgresConn returns the connection beneath a session. The session keeps it
// out of database/sql's pool, so nothing else uses it.
func postgresConn(s *Session) (conn *pgconn.PgConn, err error) {
	err = s.Conn.Raw(func(raw any) error {
		conn = raw.(*stdlib.Conn).Conn().PgConn()
		return nil
	})
	return conn, err
}

// postgresBegin returns the statements that start a transaction, if one is due.
// They have the server end that of a node that froze or was cut off: its locks would
// hold up the task's successor, and its commit would come late.
func postgresBegin(s *Session, conn *pgconn.PgConn) []string {
	if !s.transacting || conn.TxStatus() != 'I' {
		return nil
	}
	return []string{"BEGIN", "SET LOCAL idle_in_transaction_session_timeout = '10s'"}
}

// writePostgres inserts with COPY where it can, and otherwise sends an array for each column.
func writePostgres(ctx context.Context, s *Session, c *Change) error {
	conn, err := postgresConn(s)
	if err != nil {
		return err
	}
	if c.Operation == Insert && c.Table.copyable {
		s.buffer = appendCopy(s.buffer[:0], c, s.Zone)
		statement := "COPY " + s.QuotedTable(c.Table.Name) + " (" + s.list(c.Columns, "@", ",") + ") FROM STDIN"
		_, err = conn.CopyFrom(ctx, bytes.NewReader(s.buffer), strings.Join(append(postgresBegin(s, conn), statement), ";"))
	} else {
		err = writeArrays(ctx, s, conn, c)
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == "42P10" {
		return fmt.Errorf("an upsert needs a primary key or unique index on exactly %s: %w", s.list(c.Keys, "@", ", "), err)
	}
	return err
}

// writeArrays takes one round trip. A statement may touch a row only once, so if the table
// is watched, by a trigger or the like, a key that repeats begins another statement.
func writeArrays(ctx context.Context, s *Session, conn *pgconn.PgConn, c *Change) error {
	parts, watched := [][][]Cell{c.Rows}, false
	if c.overwrites() && len(c.Rows) > 1 {
		known, err := s.effectsOn(ctx, c.Table)
		if err != nil {
			return err
		}
		if watched = !known.plain; watched {
			parts = s.repeats.split(c)
		}
	}
	var statements pgconn.Batch
	for _, statement := range postgresBegin(s, conn) {
		statements.ExecParams(statement, nil, nil, nil, nil)
	}
	arrays, formats := make([][]byte, len(c.Columns)), []int16{pgtype.BinaryFormatCode}
	for n, rows := range parts {
		s.buffer = s.buffer[:0]
		for i := range arrays {
			start := len(s.buffer)
			s.buffer = appendTextArray(s.buffer, rows, i, s.Zone)
			arrays[i] = s.buffer[start:]
		}
		if n == 0 {
			statements.ExecParams(arrayStatement(s, c, watched), arrays, nil, formats, nil)
		} else {
			statements.ExecPrepared("", arrays, formats, nil) // the unnamed statement is the first part's
		}
	}
	return conn.ExecBatch(ctx, &statements).Close()
}

func arrayStatement(s *Session, c *Change, watched bool) string {
	var parameters, aliases, casts, keys []string
	for i, column := range c.Columns {
		cast := fmt.Sprintf("c%d::%s", i, column.Type)
		parameters, aliases = append(parameters, fmt.Sprintf("$%d::text[]", i+1)), append(aliases, fmt.Sprint("c", i))
		if casts = append(casts, cast); slices.Contains(c.Keys, column) {
			keys = append(keys, cast)
		}
	}
	table, columns, key := s.QuotedTable(c.Table.Name), s.list(c.Columns, "@", ","), strings.Join(keys, ",")
	rows := strings.Join(casts, ",") + " FROM unnest(" + strings.Join(parameters, ",") + ") WITH ORDINALITY u(" + strings.Join(aliases, ",") + ",n)"
	if c.Operation == Insert {
		return "INSERT INTO " + table + " (" + columns + ") SELECT " + rows
	}
	// The last of each key stands for all. In the keys' order, two tasks cannot deadlock.
	latest := "SELECT DISTINCT ON (" + key + ") " + rows + " ORDER BY " + key + ", u.n DESC"
	joined := " (" + latest + ") v(" + columns + ") WHERE " + s.list(c.Keys, "t.@ = v.@", " AND ")
	switch c.Operation {
	case Update:
		return "UPDATE " + table + " t SET " + s.list(c.Others, "@ = v.@", ", ") + " FROM" + joined
	case Delete:
		return "DELETE FROM " + table + " t USING" + joined
	}
	if watched { // Keys that only a collation makes equal fail the statement, until halving parts them.
		latest = "SELECT " + rows
	}
	_, clause := onConflict(s, c)
	return "INSERT INTO " + table + " AS t (" + columns + ") " + latest + clause
}

func appendCopy(dst []byte, c *Change, zone *time.Location) []byte {
	for _, row := range c.Rows {
		for _, cell := range row {
			switch cell.Kind() {
			case connector.KindNull:
				dst = append(dst, `\N`...)
			case connector.KindString:
				dst = appendEscaped(dst, cell.Text(), &copyEscapes)
			case connector.KindBytes:
				dst = appendPostgresText(append(dst, '\\'), cell, zone)
			case connector.KindArray:
				dst = appendEscaped(dst, string(appendPostgresText(nil, cell, zone)), &copyEscapes)
			default:
				dst = appendPostgresText(dst, cell, zone)
			}
			dst = append(dst, '\t')
		}
		dst[len(dst)-1] = '\n'
	}
	return dst
}

// appendTextArray appends a column of rows as a text[] in binary form, which
// needs no escapes.
func appendTextArray(dst []byte, rows [][]Cell, column int, zone *time.Location) []byte {
	const dimensions, mayHoldNulls, firstIndex, null = 1, 1, 1, 1<<32 - 1
	for _, field := range []uint32{dimensions, mayHoldNulls, pgtype.TextOID, uint32(len(rows)), firstIndex} {
		dst = binary.BigEndian.AppendUint32(dst, field)
	}
	for _, row := range rows {
		dst = binary.BigEndian.AppendUint32(dst, null)
		if start := len(dst); !row[column].IsNull() {
			dst = appendPostgresText(dst, row[column], zone)
			binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
	}
	return dst
}

// appendPostgresText appends a value, not null, as PostgreSQL's types read it.
func appendPostgresText(dst []byte, cell Cell, zone *time.Location) []byte {
	switch cell.Kind() {
	case connector.KindString:
		return append(dst, cell.Text()...)
	case connector.KindBytes:
		return hex.AppendEncode(append(dst, `\x`...), cell.Bytes())
	case connector.KindTimestamp: // timestamptz heeds the offset, and timestamp drops it
		if zone == time.UTC {
			return cell.in(zone).AppendFormat(dst, time.RFC3339Nano)
		}
		return cell.in(zone).AppendFormat(dst, "2006-01-02 15:04:05.999999999-07:00:00")
	case connector.KindArray:
		dst = append(dst, '{')
		for i, item := range cell.Items() {
			if i > 0 {
				dst = append(dst, ',')
			}
			if item.IsNull() {
				dst = append(dst, "NULL"...)
				continue
			}
			text := string(appendPostgresText(nil, Cell{Value: item}, zone))
			dst = append(appendEscaped(append(dst, '"'), text, &itemEscapes), '"')
		}
		return append(dst, '}')
	}
	return appendScalar(dst, cell, zone)
}

// postgresLiteral means the same whatever standard_conforming_strings is. The text
// must hold no NUL, which [checkPostgres] refuses.
func postgresLiteral(dst []byte, cell Cell, zone *time.Location) []byte {
	text := string(appendPostgresText(nil, cell, zone))
	return append(appendEscaped(append(dst, "E'"...), text, &literalEscapes), '\'')
}

func checkPostgres(_ *Column, cell Cell) error {
	for _, item := range cell.Items() {
		if err := checkPostgres(nil, Cell{Value: item}); err != nil {
			return err
		}
	}
	if strings.IndexByte(cell.Text(), 0) >= 0 {
		return errors.New("PostgreSQL's text cannot hold the character U+0000")
	}
	return nil
}

func appendEscaped(dst []byte, text string, e *escapes) []byte {
	const long = 32 // from here, a vector search for each special byte beats one loop
	if len(text) >= long && !slices.ContainsFunc(e.special, func(c byte) bool { return strings.IndexByte(text, c) >= 0 }) {
		return append(dst, text...)
	}
	start := 0
	for i := range len(text) {
		if escape := e.letter[text[i]]; escape != 0 {
			dst, start = append(append(dst, text[start:i]...), '\\', escape), i+1
		}
	}
	return append(dst, text[start:]...)
}
