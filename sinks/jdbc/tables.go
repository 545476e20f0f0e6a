package jdbc

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/sqldb"
)

// catalog is what a session has learnt of its tables.
type catalog struct {
	byTopic connector.Cache[string, *table]
	byName  connector.Cache[sqldb.Name, *table]
}

// badRecord is an error that concerns one record alone.
type badRecord struct{ error }

func (b badRecord) Unwrap() error { return b.error }

// tableFor returns the table of the first record, which it creates if it may. It
// returns nil for a delete from a table that is yet to be created.
func (s *sink) tableFor(ctx context.Context, records []*connector.Record, fitter sqldb.Fitter) (*table, error) {
	topic := records[0].Topic
	if t, ok := s.tables.byTopic.Get(topic); ok {
		return t, nil
	}
	topic = strings.Clone(topic)
	name := s.tableName(topic)
	t, ok := s.tables.byName.Get(name)
	if !ok {
		described, err := s.session.Describe(ctx, s.session, name)
		if described == nil && err == nil {
			described, err = s.createTable(ctx, name, records, fitter)
		}
		if described == nil || err != nil {
			return nil, err
		}
		t = &table{Table: described}
		s.tables.byName.Put(name, t)
	}
	s.tables.byTopic.Put(topic, t)
	return t, nil
}

func (s *sink) createTable(ctx context.Context, name sqldb.Name, records []*connector.Record, fitter sqldb.Fitter) (*sqldb.Table, error) {
	where := fmt.Sprintf("%q", name.Table)
	if name.Schema != "" {
		where += fmt.Sprintf(" in the schema %q (dots set off a schema, unless table.name.normalize or topics.to.tables.mapping removes them)", name.Schema)
	}
	if !s.create {
		return nil, fmt.Errorf("there is no table %s; create it, or set auto.create=true", where)
	}
	if records[0].Value.IsNull() {
		return nil, nil
	}
	columns, keys, err := s.newColumns(nil, records, fitter)
	if err == nil && len(columns) == 0 {
		err = errNoFields
	}
	if err != nil {
		return nil, badRecord{err}
	}
	failure := s.session.Create(ctx, name, columns, keys)
	if failure == nil {
		s.log.Info("created a table", "table", name.String())
	}
	// Another task may have been quicker.
	described, err := s.session.Describe(ctx, s.session, name)
	if described == nil {
		return nil, fmt.Errorf("creating the table %s: %w", where, cause(failure, err))
	}
	return described, err
}

// evolveTable adds the columns that the first record needs.
func (s *sink) evolveTable(ctx context.Context, t *table, records []*connector.Record, fitter sqldb.Fitter) error {
	columns, _, err := s.newColumns(t.Columns, records, fitter)
	if err != nil {
		return badRecord{err}
	}
	for i := range columns {
		column := &columns[i]
		if column.Key {
			return badRecord{fmt.Errorf("the table %s has no column for the key field %.200q; correct pk.fields or the table", t.Name, column.Name)}
		}
		column.Nullable = true // the rows that are there have no value for it
		failure := s.session.AddColumn(ctx, t.Name, column)
		described, err := s.session.Describe(ctx, s.session, t.Name)
		if described == nil || sqldb.Find(described.Columns, column.Name) < 0 {
			return fmt.Errorf("adding the column %q to the table %s: %w", column.Name, t.Name, cause(failure, err))
		}
		s.log.Info("added a column", "table", t.Name.String(), "column", column.Name)
		*t = table{Table: described}
	}
	return nil
}

// cause explains why a change to the catalogue is not to be seen.
func cause(changing, describing error) error {
	if err := errors.Join(changing, describing); err != nil {
		return err
	}
	return errors.New("the database reported success, but does not show it")
}
