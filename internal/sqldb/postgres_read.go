package sqldb

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/connector"
)

// postgresColumn sets a column's kind from its type's id and modifier.
func postgresColumn(c *Column, oid uint32, modifier int32) {
	types := [...]struct {
		oid, array uint32
		kind       connector.Kind
	}{
		{pgtype.BoolOID, pgtype.BoolArrayOID, connector.KindBool},
		{pgtype.Int2OID, pgtype.Int2ArrayOID, connector.KindInt16},
		{pgtype.Int4OID, pgtype.Int4ArrayOID, connector.KindInt32},
		{pgtype.Int8OID, pgtype.Int8ArrayOID, connector.KindInt64},
		{pgtype.Float4OID, pgtype.Float4ArrayOID, connector.KindFloat32},
		{pgtype.Float8OID, pgtype.Float8ArrayOID, connector.KindFloat64},
		{pgtype.NumericOID, pgtype.NumericArrayOID, connector.KindDecimal},
		{pgtype.TextOID, pgtype.TextArrayOID, connector.KindString},
		{pgtype.VarcharOID, pgtype.VarcharArrayOID, connector.KindString},
		{pgtype.BPCharOID, pgtype.BPCharArrayOID, connector.KindString},
		{pgtype.UUIDOID, pgtype.UUIDArrayOID, connector.KindString},
		{pgtype.JSONOID, pgtype.JSONArrayOID, connector.KindString},
		{pgtype.JSONBOID, pgtype.JSONBArrayOID, connector.KindString},
		{pgtype.ByteaOID, pgtype.ByteaArrayOID, connector.KindBytes},
		{pgtype.DateOID, pgtype.DateArrayOID, connector.KindDate},
		{pgtype.TimeOID, pgtype.TimeArrayOID, connector.KindTime},
		{pgtype.TimetzOID, pgtype.TimetzArrayOID, connector.KindTime},
		{pgtype.TimestampOID, pgtype.TimestampArrayOID, connector.KindTimestamp},
		{pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID, connector.KindTimestamp},
	}
	for _, t := range types {
		switch oid {
		case t.oid:
			c.Kind, c.JSON = t.kind, oid == pgtype.JSONOID || oid == pgtype.JSONBOID
		case t.array:
			c.Kind, c.Item = connector.KindArray, &Column{Type: c.Type, Nullable: true}
			postgresColumn(c.Item, t.oid, modifier)
		}
	}
	switch {
	case oid == pgtype.BitOID && modifier == 1:
		c.Kind = connector.KindBool
	case oid == pgtype.NumericOID && modifier < 0:
		c.Scale = Unconstrained
	case oid == pgtype.NumericOID: // after an offset of 4: 16 bits of precision, and 11 of signed scale
		c.Precision, c.Scale = int((modifier-4)>>16), int((modifier-4)<<21>>21)
	}
}

// postgresCursor reads values straight from the connection's buffer.
type postgresCursor struct {
	result  *pgconn.ResultReader
	columns []Column
	types   *pgtype.Map
}

func queryPostgres(ctx context.Context, s *Session, query string) (Cursor, error) {
	conn, err := postgresConn(s)
	if err != nil {
		return nil, err
	}
	c := &postgresCursor{result: conn.ExecParams(ctx, query, nil, nil, nil, nil), types: pgtype.NewMap()}
	for _, field := range c.result.FieldDescriptions() {
		column := Column{Name: field.Name, Nullable: true}
		if known, ok := c.types.TypeForOID(field.DataTypeOID); ok {
			column.Type = known.Name
		}
		postgresColumn(&column, field.DataTypeOID, field.TypeModifier)
		c.columns = append(c.columns, column)
	}
	if len(c.columns) > 0 {
		return c, nil
	}
	if err := c.Close(); err != nil {
		return nil, err
	}
	return nil, errors.New("the query gives no columns")
}

func (c *postgresCursor) Columns() []Column { return c.columns }
func (c *postgresCursor) Next() bool        { return c.result.NextRow() }

func (c *postgresCursor) Close() error {
	_, err := c.result.Close()
	return err
}

func (c *postgresCursor) Cell(i int, f Fitter) (Cell, error) {
	if text := c.result.Values()[i]; text != nil {
		return c.decode(text, &c.columns[i], f)
	}
	return Cell{}, nil
}

func (c *postgresCursor) decode(text []byte, column *Column, f Fitter) (Cell, error) {
	switch column.Kind {
	case connector.KindBytes:
		digits, ok := bytes.CutPrefix(text, []byte(`\x`))
		if !ok {
			return Cell{}, connector.Permanent(errors.New("the server's bytea_output is not hex; add options=-c%20bytea_output=hex to the URL"))
		}
		decoded, err := hex.AppendDecode(f.Arena.Buffer(), digits)
		return Cell{Value: connector.Bytes(f.Arena.Keep(decoded))}, err
	case connector.KindArray:
		return c.decodeArray(text, column.Item, f)
	}
	return f.fromText(text, column)
}

func (c *postgresCursor) decodeArray(text []byte, item *Column, f Fitter) (Cell, error) {
	var array pgtype.Array[pgtype.Text]
	if err := c.types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, text, &array); err != nil {
		return Cell{}, err
	}
	if len(array.Dims) > 1 {
		return Cell{}, errors.New("the array has several dimensions; select to_json() of it in a query")
	}
	items := f.Arena.Values(len(array.Elements))
	for i, element := range array.Elements {
		if element.Valid {
			cell, err := c.decode([]byte(element.String), item, f)
			if err != nil {
				return cell, err
			}
			items[i] = cell.Value
		}
	}
	return Cell{Value: connector.Array(items)}, nil
}
