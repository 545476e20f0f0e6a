package jdbc

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
	"github.com/millrace/millrace/internal/sqldb"
)

// unconstrainedScale is what Java gives to a decimal column that states none.
const unconstrainedScale = 127

// schemaOf returns the schema of a result's rows, and has its columns read as the
// kinds that numeric.mapping asks for.
func (c *config) schemaOf(sc *scan, columns []sqldb.Column) (*connector.Schema, error) {
	schema := &connector.Schema{Kind: connector.KindStruct, Name: sc.table.Table}
	for i := range columns {
		column := &columns[i]
		if schema.FieldIndex(column.Name) >= 0 {
			return nil, fmt.Errorf("it has two columns called %q; rename one with AS", column.Name)
		}
		if j := sqldb.Find(sc.columns, column.Name); j >= 0 {
			column.Nullable = sc.columns[j].Nullable
		}
		column.Nullable = c.endpoint.MayBeNull(column)
		schema.Fields = append(schema.Fields, connector.SchemaField{Name: column.Name, Schema: c.fieldSchema(column)})
	}
	if schema.Equal(sc.schema) {
		return sc.schema, nil
	}
	return schema, nil
}

func (c *config) fieldSchema(column *sqldb.Column) *connector.Schema {
	if column.Kind == connector.KindDecimal {
		column.Kind = c.numericKind(column)
	}
	schema := connector.NewSchema(column.Kind, column.Nullable)
	switch column.JSON = false; {
	case column.Kind == connector.KindNull:
		column.Kind, schema.Kind = connector.KindString, connector.KindString
	case column.Kind == connector.KindArray:
		schema.Elem = c.fieldSchema(column.Item)
	case column.Kind == connector.KindDecimal && column.Scale == sqldb.Unconstrained:
		return connector.DecimalSchema(unconstrainedScale, column.Nullable)
	case column.Kind == connector.KindDecimal:
		schema = connector.DecimalSchema(int32(column.Scale), column.Nullable)
		fit.SetParameter(schema, "connect.decimal.precision", strconv.Itoa(column.Precision))
	case column.Kind == connector.KindTimestamp && strings.HasSuffix(c.granularity, "_long"):
		return connector.NewSchema(connector.KindInt64, column.Nullable)
	case column.Kind == connector.KindTimestamp && strings.HasSuffix(c.granularity, "_string"):
		return connector.NewSchema(connector.KindString, column.Nullable)
	}
	return schema
}

func (c *config) numericKind(column *sqldb.Column) connector.Kind {
	const longestInteger = 18
	switch {
	case c.numeric == "none", !c.mapsDecimals && strings.Contains(strings.ToUpper(column.Type), "DEC"):
	case column.Scale == 0 && column.Precision <= longestInteger:
		wider, _ := slices.BinarySearch([]int{2, 4, 9}, column.Precision)
		return connector.KindInt8 + connector.Kind(wider)
	case c.numeric == "best_fit" && column.Scale > 0 && column.Precision <= longestInteger,
		c.numeric == "best_fit_eager_double" && (column.Scale > 0 || column.Scale == sqldb.Unconstrained):
		return connector.KindFloat64
	}
	return connector.KindDecimal
}

// value gives a cell the form that its schema promises.
func (c *config) value(cell sqldb.Cell, schema *connector.Schema, arena *connector.Arena) (v connector.Value, err error) {
	switch kind := cell.Kind(); {
	case kind == connector.KindNull && !schema.Optional:
		return v, errors.New("it is null, though declared NOT NULL")
	case kind == connector.KindDecimal:
		scale, _ := schema.Scale()
		return fit.Decimal(cell.Value, scale)
	case kind == connector.KindArray:
		for i, item := range cell.Items() {
			if cell.Items()[i], err = c.value(sqldb.Cell{Value: item}, schema.Elem, arena); err != nil {
				return v, err
			}
		}
	case kind == connector.KindTimestamp && schema.Kind != kind:
		return c.fineTimestamp(cell.Time(), arena)
	}
	return cell.Value, nil
}

func (c *config) fineTimestamp(t time.Time, arena *connector.Arena) (connector.Value, error) {
	unit, form, _ := strings.Cut(c.granularity, "_")
	n, layout := t.UnixMicro(), "2006-01-02T15:04:05.000000"
	if unit == "nanos" {
		n, layout = t.UnixNano(), layout+"000"
	}
	switch {
	case form == "iso_datetime_string":
		return connector.Text(arena.Keep(t.In(c.endpoint.Zone).AppendFormat(arena.Buffer(), layout))), nil
	case unit == "nanos" && !time.Unix(0, n).Equal(t):
		return connector.Value{}, errors.New("the time is too far off to count in nanoseconds; use another timestamp.granularity")
	case form == "string":
		return connector.Text(arena.Keep(strconv.AppendInt(arena.Buffer(), n, 10))), nil
	}
	return connector.Int64(n), nil
}
