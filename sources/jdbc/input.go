package jdbc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/sqldb"
)

// input is a table or the query, and how far it has been read.
type input struct {
	table     sqldb.Name // zero for the query
	topic     string
	partition map[string]any
	at        position
	schema    *connector.Schema
	probed    bool // the query was seen to have no row with a null offset
}

func (in *input) String() string {
	if in.table.Table == "" {
		return "the query"
	}
	return "table " + in.table.String()
}

func tablePartition(name string) map[string]any {
	return map[string]any{"protocol": "1", "table": name}
}

func (c *config) newInput(table sqldb.Name, start position, offsets connector.Offsets) (*input, error) {
	in := &input{table: table, topic: c.topicPrefix + table.Table, partition: map[string]any{"query": "query"}, at: start}
	if table.Table != "" {
		in.partition = tablePartition(table.String())
		if c.selection.bareNames {
			in.partition["table"] = table.Table
		}
	}
	offset := offsets.Offset(in.partition)
	if offset == nil && table.Table != "" {
		offset = offsets.Offset(map[string]any{"table": table.Table}) // as Java's early releases stored it
	}
	if offset == nil {
		return in, nil
	}
	var err error
	in.at, err = readPosition(offset)
	return in, connector.Permanent(err)
}

// scan is one poll of an input. It is planned anew each time, as tables change.
type scan struct {
	*input
	from    string         // as SQL
	columns []sqldb.Column // nil for the query in bulk mode
	id      string         // the name of the column
	time    string         // an expression
	daily   bool           // it may give a date, so a day is read only when it is over
	// until is the last id or, if there is a timestamp, the first time not to read.
	until position
}

// plan returns nil for a table that was dropped since it was listed.
func (c *config) plan(ctx context.Context, s *sqldb.Session, in *input) (*scan, error) {
	sc := &scan{input: in, from: s.QuotedTable(in.table)}
	switch {
	case c.query == "":
		table, err := s.Describe(ctx, s, in.table)
		if table == nil {
			return nil, err
		}
		sc.columns = table.Columns
	case c.byID || c.byTime:
		sc.from = "(" + c.query + "\n)" // it may end in a comment
		cursor, err := s.Select(ctx, "SELECT * FROM "+sc.from+" q WHERE 1 = 0", nil)
		if err != nil {
			return nil, err
		}
		sc.columns = cursor.Columns()
		if err := cursor.Close(); err != nil {
			return nil, err
		}
	}
	var err error
	if c.byID {
		err = c.planID(sc)
	}
	if c.byTime && err == nil {
		err = c.planTime(s, sc)
	}
	if err == nil && c.query != "" && c.requireValue && !in.probed {
		err = refuseNullOffsets(ctx, s, sc)
		in.probed = err == nil
	}
	return sc, err
}

// refuseNullOffsets looks at a query's rows, as its columns do not say whether they may be
// null. That can take a whole scan, so it is done only when a task starts.
func refuseNullOffsets(ctx context.Context, s *sqldb.Session, sc *scan) error {
	var nulls []string
	if sc.id != "" {
		nulls = append(nulls, s.Quoted("q", sc.id)+" IS NULL")
	}
	if sc.time != "" {
		nulls = append(nulls, sc.time+" IS NULL")
	}
	if nulls == nil {
		return nil
	}
	rows, err := s.SelectOne(ctx, "SELECT COUNT(*) FROM "+sc.from+" q WHERE "+strings.Join(nulls, " OR "), connector.KindInt64)
	if err == nil && rows.Int() > 0 {
		return fmt.Errorf("rows with null in an offset column would never be read, and it has %d; give them a value with COALESCE, or set validate.non.null=false", rows.Int())
	}
	return err
}

func (c *config) planID(sc *scan) error {
	names, err := c.idColumn.of(sc.table)
	if err != nil {
		return err
	}
	if names == nil {
		serial := slices.IndexFunc(sc.columns, func(column sqldb.Column) bool { return column.Serial })
		if serial < 0 {
			return errors.New("it has no column that the database counts up; set incrementing.column.name")
		}
		names = []string{sc.columns[serial].Name}
	}
	columns, err := c.offsetColumns(sc, names[:1], "a whole number", func(kind connector.Kind) bool { return kind.IsInt() || kind == connector.KindDecimal })
	if err != nil {
		return err
	}
	sc.id = columns[0]
	switch column := sc.columns[sqldb.Find(sc.columns, sc.id)]; {
	case !c.awaitCommits || c.byTime:
	case column.Reused:
		return fmt.Errorf("its column %q lacks AUTOINCREMENT, so a new row takes the id of a deleted newest one and would be missed; make the table anew "+
			"with AUTOINCREMENT, use mode=timestamp+incrementing or, if the newest row is never deleted, set millrace.late.commits.wait=false", sc.id)
	case column.Cached:
		return fmt.Errorf("the sequence of its column %q has a CACHE above 1, so ids come out of order and rows would be missed; "+
			"run ALTER SEQUENCE with CACHE 1, or use mode=timestamp+incrementing", sc.id)
	}
	return nil
}

func (c *config) planTime(s *sqldb.Session, sc *scan) error {
	names, err := c.timeColumns.of(sc.table)
	if err != nil {
		return err
	}
	columns, err := c.offsetColumns(sc, names, "a timestamp", func(kind connector.Kind) bool {
		return kind == connector.KindTimestamp || kind == connector.KindDate || s.Instant != nil
	})
	for i, name := range columns {
		sc.daily = sc.daily || sc.columns[sqldb.Find(sc.columns, name)].Kind == connector.KindDate
		columns[i] = s.Quoted("q", name)
	}
	if sc.time = strings.Join(columns, ", "); len(columns) > 1 {
		sc.time = "COALESCE(" + sc.time + ")"
	}
	if s.Instant != nil {
		sc.time = s.Instant(sc.time)
	}
	return err
}

// offsetColumns returns names as the database spells them.
func (c *config) offsetColumns(sc *scan, names []string, wanted string, suits func(connector.Kind) bool) (found []string, err error) {
	nullable := true
	for _, name := range names {
		i := sqldb.Find(sc.columns, name)
		if i < 0 { // Java pastes the name into the query, so users qualify it
			i = sqldb.Find(sc.columns, name[strings.LastIndexByte(name, '.')+1:])
		}
		if i < 0 {
			return nil, fmt.Errorf("it has no column %q to keep its offset by", name)
		}
		column := &sc.columns[i]
		if column.Kind != connector.KindNull && !suits(column.Kind) {
			return nil, fmt.Errorf("its column %q is of type %s, but must be %s", name, column.Type, wanted)
		}
		found, nullable = append(found, column.Name), nullable && column.Nullable
	}
	if nullable && c.requireValue && c.query == "" {
		return nil, fmt.Errorf("rows with null in %s would never be read; make it NOT NULL, or set validate.non.null=false", strings.Join(found, " and "))
	}
	return found, nil
}

// statement selects the rows after the input's position. If there is a timestamp,
// it is selected once more as the last column, so that an offset is the very value
// that the database sorted by.
func (c *config) statement(s *sqldb.Session, sc *scan) (string, sqldb.Arguments) {
	switch {
	case c.query != "" && !c.byID && !c.byTime:
		return c.query + "\n" + c.suffix, nil
	case !c.byID && !c.byTime:
		return "SELECT * FROM " + sc.from + " " + c.suffix, nil
	}
	var args sqldb.Arguments
	number := func(n int64) string { return args.Add(s, sqldb.Cell{Value: connector.Int64(n)}) }
	instant := func(p position) string { return args.Add(s, p.timestamp()) }
	id := s.Quoted("q", sc.id)
	if !c.byTime {
		where := id + " <= " + number(sc.until.id)
		if sc.at.hasID {
			where += " AND " + id + " > " + number(sc.at.id)
		}
		return "SELECT * FROM " + sc.from + " q WHERE " + where + " ORDER BY " + id + " " + c.suffix, args
	}
	until := sc.until.timestamp()
	if sc.daily {
		until = until.Date(c.endpoint.Zone)
	}
	where, order := sc.time+" < "+args.Add(s, until), sc.time
	switch {
	case sc.at.hasTime && !c.byID:
		where += " AND " + sc.time + " > " + instant(sc.at)
	case sc.at.hasTime:
		where += " AND " + sc.time + " >= " + instant(sc.at)
		if sc.at.hasID {
			where += " AND (" + sc.time + " > " + instant(sc.at) + " OR " + id + " > " + number(sc.at.id) + ")"
		}
	}
	if c.byID {
		where, order = where+" AND "+id+" IS NOT NULL", order+", "+id
	}
	return "SELECT q.*, " + sc.time + " AS millrace_time FROM " + sc.from + " q WHERE " + where + " ORDER BY " + order + " " + c.suffix, args
}
