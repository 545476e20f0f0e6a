package jdbc_test

import (
	"database/sql"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/connector/jsonvalue"
	"github.com/millrace/millrace/e2e/stack"
	sink "github.com/millrace/millrace/sinks/jdbc"
	source "github.com/millrace/millrace/sources/jdbc"
)

// A system is a kind of database on which the common cases run. To add one, list it in systems.
type system struct {
	name   string
	create func(stack.T) *stack.SQLDatabase
	// words replaces the $WORDS of the cases' SQL.
	words *strings.Replacer
	// qualifier is what comes before a table's name in an offset.
	qualifier func(*stack.SQLDatabase) string
}

// database is an empty database, and the test's own connection to it.
type database struct {
	*stack.SQLDatabase
	system
	t *testing.T
}

func (s system) open(t *testing.T) *database { return &database{s.create(t), s, t} }

// onEach runs a case on an empty database of each system.
func onEach(t *testing.T, test func(*testing.T, *database)) {
	t.Parallel()
	for _, s := range systems() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			test(t, s.open(t))
		})
	}
}

func (d *database) exec(statements ...string) {
	d.t.Helper()
	for _, statement := range statements {
		if _, err := d.Exec(d.words.Replace(statement)); err != nil {
			d.t.Fatalf("%s: %v", statement, err)
		}
	}
}

// rows returns each row of a query as its values joined by |.
func (d *database) rows(query string) (all []string) {
	d.t.Helper()
	rows, err := d.Query(d.words.Replace(query))
	stack.Check(d.t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	stack.Check(d.t, err)
	for rows.Next() {
		values, targets := make([]sql.NullString, len(columns)), []any{}
		for i := range values {
			targets = append(targets, &values[i])
		}
		stack.Check(d.t, rows.Scan(targets...))
		var texts []string
		for _, value := range values {
			texts = append(texts, map[bool]string{true: value.String, false: "null"}[value.Valid])
		}
		all = append(all, strings.Join(texts, "|"))
	}
	stack.Check(d.t, rows.Err())
	return all
}

func (d *database) expect(query string, want ...string) {
	d.t.Helper()
	if got := d.rows(query); !slices.Equal(got, want) {
		d.t.Errorf("%s gives\n%q, want\n%q", query, got, want)
	}
}

// config returns the database's settings and more, given as key=value.
func (d *database) config(settings ...string) stack.Props {
	config := stack.Merge(d.Config)
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		config[key] = value
	}
	return config
}

func (d *database) sink(settings ...string) connector.Sink {
	d.t.Helper()
	opened, err := connectortest.Configure(d.t, sink.Plugin().Sink, d.config(settings...)).Open(d.t.Context(), connectortest.Task(d.t))
	stack.Check(d.t, err)
	d.t.Cleanup(func() { stack.Check(d.t, opened.Close()) })
	return opened
}

func batchOf(records ...*connector.Record) *connector.Batch {
	for i, r := range records {
		r.Origin = connector.Origin{Topic: r.Topic, Offset: int64(i)}
	}
	return &connector.Batch{Records: records, Arena: new(connector.Arena), Tolerant: true}
}

// write writes records, and expects those at the given places, and no others, to be bad.
func (d *database) write(to connector.Sink, records []*connector.Record, bad ...int) {
	d.t.Helper()
	stack.Check(d.t, connectortest.Write(d.t.Context(), to, batchOf(records...)))
	for i, r := range records {
		if _, cause := r.Outcome(); (cause != nil) != slices.Contains(bad, i) {
			d.t.Fatalf("record %d has the cause %v, and the bad ones are %v", i, cause, bad)
		}
	}
}

// documents returns records of topic t with no schemas. Each is JSON, or KEY => JSON.
func documents(texts ...string) (records []*connector.Record) {
	parse := func(text string) connector.Data {
		v, err := new(jsonvalue.Reader).Read(new(connector.Arena), []byte(text))
		if err != nil {
			panic(err)
		}
		return connector.Data{Value: v}
	}
	for _, text := range texts {
		key, value, keyed := strings.Cut(text, " => ")
		if !keyed {
			key, value = "null", text
		}
		records = append(records, &connector.Record{Topic: "t", Key: parse(key), Value: parse(value)})
	}
	return records
}

type member struct {
	name   string
	schema *connector.Schema
	value  connector.Value
}

func structOf(topic string, members ...member) *connector.Record {
	schema, fields := &connector.Schema{Kind: connector.KindStruct}, []connector.Field{}
	for _, m := range members {
		if m.schema == nil {
			m.schema = connector.NewSchema(m.value.Kind(), true)
		}
		schema.Fields = append(schema.Fields, connector.SchemaField{Name: m.name, Schema: m.schema})
		fields = append(fields, connector.Field{Name: m.name, Value: m.value})
	}
	return &connector.Record{Topic: topic, Value: connector.Data{Value: connector.Struct(fields), Schema: schema}}
}

// reader is an open source, and all that it has given.
type reader struct {
	connector.Source
	t       *testing.T
	records []connector.Record
	unfit   []error
	offsets connectortest.Offsets
}

func (d *database) source(offsets connectortest.Offsets, settings ...string) *reader {
	d.t.Helper()
	return d.sourceTask(connectortest.Task(d.t), offsets, settings...)
}

func (d *database) sourceTask(task connector.Task, offsets connectortest.Offsets, settings ...string) *reader {
	d.t.Helper()
	config := d.config(append([]string{"poll.interval.ms=50", "table.poll.interval.ms=50"}, settings...)...)
	opened, err := connectortest.Configure(d.t, source.Plugin().Source, config).Open(d.t.Context(), task, offsets)
	stack.Check(d.t, err)
	d.t.Cleanup(func() { stack.Check(d.t, opened.Close()) })
	return &reader{Source: opened, t: d.t, offsets: offsets}
}

// once reads one batch, and returns any error that is not transient.
func (r *reader) once() error {
	batch := connector.SourceBatch{Arena: new(connector.Arena)}
	err := r.Read(r.t.Context(), &batch)
	r.records, r.unfit, r.offsets = append(r.records, batch.Records...), append(r.unfit, batch.Unfit...), r.offsets.With(batch.Positions...)
	if connector.IsTransient(err) {
		return nil
	}
	return err
}

// await reads until there are at least n records, and returns their values as JSON.
func (r *reader) await(n int) (values []string) {
	r.t.Helper()
	stack.Within(r.t, time.Minute, func() error {
		if len(r.records) < n {
			stack.Check(r.t, r.once())
		}
		if len(r.records) < n {
			return fmt.Errorf("%d of %d records, and the unfit %v", len(r.records), n, r.unfit)
		}
		return nil
	})
	for _, record := range r.records {
		values = append(values, string(jsonvalue.Append(nil, record.Value.Value)))
	}
	return values
}

func (r *reader) expect(want ...string) {
	r.t.Helper()
	if got := r.await(len(want)); !slices.Equal(got, want) {
		r.t.Errorf("read\n%q, want\n%q", got, want)
	}
}

func (r *reader) expectFailure(text string) {
	r.t.Helper()
	var err error
	stack.Within(r.t, time.Minute, func() error {
		if err = r.once(); err == nil {
			return fmt.Errorf("no failure, and %d records", len(r.records))
		}
		return nil
	})
	expectError(r.t, err, text)
}

func expectError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || connector.IsTransient(err) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want a lasting error about %q", err, text)
	}
}

// withSessionVariable returns the database's URL, on which a session of MySQL's sets a variable.
func (d *database) withSessionVariable(assignment string) string {
	address := d.Config["connection.url"]
	if d.name != "MySQL" {
		return address
	}
	return address + "?sessionVariables=" + url.QueryEscape(assignment)
}
