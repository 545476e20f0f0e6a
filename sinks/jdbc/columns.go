package jdbc

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/sqldb"
)

// mostColumns is above what any of the databases allows.
const mostColumns = 4096

// newColumns returns the columns that a table lacks for the first record's fields,
// and the names of those that are its key. An error makes that record a bad one.
//
// Values with no schema show their type poorly: 10 may be a price, and null
// anything. So the records that follow in the batch have their say too.
func (s *sink) newColumns(existing []sqldb.Column, records []*connector.Record, fitter sqldb.Fitter) (columns []sqldb.Column, keys []string, err error) {
	first := records[0]
	name := s.tableName(first.Topic)
	var fields []field
	for _, r := range records {
		if r != first && (first.Value.Schema != nil || r.Value.Schema != nil || r.Topic != first.Topic && s.tableName(r.Topic) != name) {
			continue
		}
		if fields, _, err = s.fields(fields[:0], r); err == nil && len(fields) > mostColumns {
			err = fmt.Errorf("it has more than %d fields", mostColumns)
		}
		if err == nil {
			columns, err = s.addColumns(columns, existing, s.inColumnOrder(fields, r), fitter, r == first)
		}
		if r != first {
			continue // a later record is judged when its turn comes
		}
		if err != nil {
			return nil, nil, err
		}
		for _, f := range fields[:countKeys(fields)] {
			keys = append(keys, s.endpoint.StoredName(f.name))
		}
	}
	return columns, keys, nil
}

// inColumnOrder has Java's order: Kafka's coordinates, the value's fields, and
// then those that only the key has.
func (s *sink) inColumnOrder(fields []field, r *connector.Record) []field {
	if s.keyMode == kafkaKey {
		return fields
	}
	place := map[string]int{}
	for i, f := range r.Value.Fields() {
		place[f.Name] = i - len(r.Value.Fields())
	}
	return slices.SortedStableFunc(slices.Values(fields), func(a, b field) int { return place[a.name] - place[b.name] })
}

func (s *sink) addColumns(columns, existing []sqldb.Column, fields []field, fitter sqldb.Fitter, first bool) ([]sqldb.Column, error) {
	for _, f := range fields {
		column := s.columnFor(f)
		if s.find(existing, f.name) >= 0 || column.Kind == connector.KindNull || f.key && !first {
			continue
		}
		if i := s.find(columns, f.name); i >= 0 {
			widen(&columns[i], &column)
			continue
		}
		if f.name == "" || strings.Contains(f.name, "\x00") {
			return columns, errors.New("a field's name is empty or holds U+0000; rename it with the ReplaceField transform")
		}
		var err error
		column.Type, err = s.endpoint.TypeOf(&column)
		if err == nil && f.schema != nil && !f.stamp {
			column.Default, err = fitter.Fit(sqldb.Cell{Value: f.schema.Default}, false, &column)
		}
		if err == nil && s.endpoint.Check != nil && !column.Default.IsNull() {
			err = s.endpoint.Check(&column, column.Default)
		}
		if err != nil {
			return columns, fmt.Errorf("no column can be made for the field %.200q: %w", f.name, err)
		}
		if len(columns) < mostColumns {
			columns = append(columns, column)
		}
	}
	return columns, nil
}

// columnFor returns a column of no kind for a null that has no schema.
func (s *sink) columnFor(f field) sqldb.Column {
	column := sqldb.Column{Kind: f.cell.Kind(), Scale: sqldb.Unconstrained, Nullable: true}
	switch {
	case f.stamp:
		column.Kind = connector.KindTimestamp
		column.Nullable = f.schema == nil || f.schema.Optional
	case f.schema != nil:
		column = columnOf(f.schema)
	}
	switch {
	case column.Kind == connector.KindTimestamp && f.stamp:
		column.Scale = s.timestampDigits
	case column.Kind == connector.KindTimestamp:
		column.Scale = 3
	case column.Kind == connector.KindArray && s.endpoint.Arrays && column.Item != nil && !isNested(column.Item.Kind):
	case isNested(column.Kind):
		column.Kind, column.JSON, column.Item = connector.KindString, true, nil
	}
	column.Name, column.Key, column.Nullable = s.endpoint.StoredName(f.name), f.key, column.Nullable && !f.key
	return column
}

func columnOf(schema *connector.Schema) sqldb.Column {
	scale, _ := schema.Scale()
	column := sqldb.Column{Kind: schema.Kind, Scale: int(scale), Nullable: schema.Optional}
	if schema.Kind == connector.KindArray {
		column.Item = new(columnOf(schema.Elem))
	}
	return column
}

func isNested(kind connector.Kind) bool {
	return kind >= connector.KindArray && kind <= connector.KindStruct
}

// widen has a column of whole numbers take the other's fractions or larger numbers.
func widen(column, other *sqldb.Column) {
	if column.Kind.IsInt() && (other.Kind.IsFloat() || other.Kind == connector.KindDecimal) {
		column.Kind = other.Kind
	}
}
