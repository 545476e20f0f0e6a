package tdengine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/asm/utf8"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
	"github.com/millrace/millrace/internal/tdengine"
)

// layout turns the rows of a table into values. Their first column is the time.
type layout struct {
	output
	table        string
	columns      []tdengine.Column
	fields, tags []int // places in a row
	schema       *connector.Schema
}

const tagsMember = "tags"

// newLayout takes the columns, of which the given number at the end are tags.
func newLayout(o output, table string, columns []tdengine.Column, tags int) *layout {
	l := &layout{output: o, table: table}
	for i, column := range columns {
		l.columns = append(l.columns, tdengine.Column{Name: strings.Clone(column.Name), Type: column.Type})
		if i >= len(columns)-tags {
			l.tags = append(l.tags, i)
		} else if i > 0 {
			l.fields = append(l.fields, i)
		}
	}
	l.schema = l.structOf(l.fields)
	l.schema.Fields = slices.Insert(l.schema.Fields, 0, connector.SchemaField{Name: l.columns[0].Name, Schema: connector.NewSchema(connector.KindInt64, false)})
	if len(l.tags) > 0 {
		l.schema.Fields = append(l.schema.Fields, connector.SchemaField{Name: tagsMember, Schema: l.structOf(l.tags)})
	}
	if l.inArray {
		l.schema = &connector.Schema{Kind: connector.KindArray, Elem: l.schema}
	}
	l.schema.PrintsAsJSON = true
	return l
}

func (l *layout) structOf(places []int) *connector.Schema {
	schema := connector.NewSchema(connector.KindStruct, false)
	for _, i := range places {
		field := connector.NewSchema(l.columns[i].Type.Traits().Kind, true)
		if field.Kind == connector.KindDecimal {
			field = connector.DecimalSchema(0, true)
		}
		schema.Fields = append(schema.Fields, connector.SchemaField{Name: l.columns[i].Name, Schema: field})
	}
	return schema
}

func (l *layout) value(arena *connector.Arena, at time.Time, row []connector.Value) (connector.Data, error) {
	count := l.precision.Count(at)
	if !l.truncate && !l.precision.Time(count).Equal(at) {
		return connector.Data{}, fmt.Errorf("its time does not fit in %s; set data.precision", l.precision)
	}
	for i, cell := range row {
		if cell.Kind() == connector.KindString && !utf8.Valid(cell.Bytes()) {
			return connector.Data{}, fmt.Errorf("%s is not UTF-8; keep such values in a VARBINARY column", l.columns[i].Name)
		}
	}
	if !l.json {
		line, err := l.appendLine(arena.Buffer(), count, row)
		if err != nil {
			return connector.Data{}, fmt.Errorf("%w; use out.format=json", err)
		}
		return connector.Data{Value: connector.Text(arena.Keep(line))}, nil
	}
	value, err := l.structure(arena, count, row)
	return connector.Data{Value: value, Schema: l.schema}, err
}

// appendLine keeps the Java connector's spelling: quotes around a VARCHAR tag,
// and i32 for the narrower integers.
func (l *layout) appendLine(dst []byte, count int64, row []connector.Value) ([]byte, error) {
	line := tdengine.StartLine(dst, l.table)
	for _, i := range l.tags {
		switch column := l.columns[i]; {
		case row[i].IsNull():
		case column.Type == tdengine.VarChar:
			line.Tag(column.Name, `"`+row[i].Text()+`"`)
		case row[i].Kind() == connector.KindString:
			line.Tag(column.Name, row[i].Text())
		default:
			line.Tag(column.Name, string(java.AppendText(nil, row[i])))
		}
	}
	for _, i := range l.fields {
		typ := l.columns[i].Type
		if typ == tdengine.TinyInt || typ == tdengine.SmallInt {
			typ = tdengine.Int
		}
		line.Field(l.columns[i].Name, typ, row[i])
	}
	return line.End(count)
}

func (l *layout) structure(arena *connector.Arena, count int64, row []connector.Value) (connector.Value, error) {
	members := append(arena.Fields(len(l.fields) + 2)[:0], connector.Field{Name: l.columns[0].Name, Value: connector.Int64(count)})
	members = l.appendMembers(members, l.fields, row)
	if len(l.tags) > 0 {
		if _, taken := connector.Struct(members).Field(tagsMember); taken {
			return connector.Value{}, errors.New("a column is named tags, as the member that holds the tags is; use out.format=line")
		}
		tags := l.appendMembers(arena.Fields(len(l.tags))[:0], l.tags, row)
		members = append(members, connector.Field{Name: tagsMember, Value: connector.Struct(tags)})
	}
	if l.inArray {
		return connector.Array(append(arena.Values(1)[:0], connector.Struct(members))), nil
	}
	return connector.Struct(members), nil
}

func (l *layout) appendMembers(members []connector.Field, places []int, row []connector.Value) []connector.Field {
	for _, i := range places {
		members = append(members, connector.Field{Name: l.columns[i].Name, Value: row[i]})
	}
	return members
}
