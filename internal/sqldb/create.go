package sqldb

import (
	"context"
	"slices"
	"strings"
)

// Create makes a table. keys are the names of its primary key's columns, in order.
func (s *Session) Create(ctx context.Context, name Name, columns []Column, keys []string) error {
	var others []string
	leading, quotedKeys := make([]string, len(keys)), make([]string, len(keys))
	for i, key := range keys {
		quotedKeys[i] = s.Quoted(key)
	}
	for i := range columns {
		definition, err := s.define(&columns[i])
		if err != nil {
			return err
		}
		if k := slices.Index(keys, columns[i].Name); k >= 0 && s.KeysFirst {
			leading[k] = definition
		} else {
			others = append(others, definition)
		}
	}
	if s.KeysFirst {
		others = append(leading, others...)
	}
	if len(keys) > 0 {
		others = append(others, "PRIMARY KEY ("+strings.Join(quotedKeys, ", ")+")")
	}
	return s.Exec(ctx, "CREATE TABLE "+s.QuotedTable(name)+" ("+strings.Join(others, ", ")+")")
}

// AddColumn adds a column to a table.
func (s *Session) AddColumn(ctx context.Context, name Name, column *Column) error {
	definition, err := s.define(column)
	if err != nil {
		return err
	}
	s.forgetStatements()
	return s.Exec(ctx, "ALTER TABLE "+s.QuotedTable(name)+" ADD "+definition)
}

// define puts a default in brackets, as MySQL takes one for TEXT in no other way.
func (s *Session) define(column *Column) (string, error) {
	sqlType, err := s.TypeOf(column)
	definition := s.Quoted(column.Name) + " " + sqlType
	switch {
	case !column.Default.IsNull() && s.Default != nil:
		return definition + " DEFAULT (" + s.Default(column.Default, s.Zone) + ")", err
	case !column.Default.IsNull() && s.Literal != nil:
		return definition + " DEFAULT (" + string(s.Literal(nil, column.Default, s.Zone)) + ")", err
	case column.Nullable:
		return definition + " NULL", err
	}
	return definition + " NOT NULL", err
}
