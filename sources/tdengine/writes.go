package tdengine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/tdengine"
)

// listSize is the most names or times in one statement, which may take 1 MB.
const listSize = 2000

// topicQuery returns what a table's topic in TDengine reads. One that selects keeps
// the columns that the table had when it was made, and forbids changes to them;
// but a plain table can have no other kind.
func (d *database) topicQuery(t *table) string {
	if t.super {
		return "stable " + d.path(t)
	}
	return "select * from " + d.path(t)
}

// rowsOf turns a message into whole rows of the table as it is now.
func (d *database) rowsOf(ctx context.Context, arena *connector.Arena, t *table, message *tdengine.Message) (rows tdengine.Rows, err error) {
	if err := d.describe(ctx, t); err != nil {
		return rows, err
	}
	rows.Columns = t.layout.columns
	for _, block := range message.Blocks {
		rows.Values = appendWidened(rows.Values, arena, block.Rows, rows.Columns)
	}
	if len(rows.Values) == 0 {
		return rows, nil
	}
	switch given := message.Blocks[0].Columns; {
	case !t.super:
		return d.withAddedColumns(ctx, arena, t, rows)
	case !slices.ContainsFunc(t.layout.tags, func(i int) bool { return slices.Contains(given, rows.Columns[i]) }):
		return rows, d.fillTags(ctx, arena, t, message.Blocks, rows)
	case len(given) < len(rows.Columns):
		return rows, connector.Permanent(fmt.Errorf("the table %s has columns that its topic in TDengine, which the Java connector made, does not select; "+
			"run DROP TOPIC %s and restart the task, which reads again all that the log holds", t.name, tdengine.Quote(message.Topic)))
	default:
		return rows, nil
	}
}

// appendWidened appends a block's rows with the given columns. A write has only
// those that it set.
func appendWidened(rows [][]connector.Value, arena *connector.Arena, block tdengine.Rows, columns []tdengine.Column) [][]connector.Value {
	places := make([]int, len(block.Columns))
	for from, column := range block.Columns {
		if places[from] = from; from >= len(columns) || columns[from] != column {
			places[from] = slices.Index(columns, column)
		}
	}
	for _, written := range block.Values {
		row := arena.Values(len(columns))
		for from, to := range places {
			if to >= 0 {
				row[to] = written[from]
			}
		}
		rows = append(rows, row)
	}
	return rows
}

// fillTags looks up the tags of the blocks' child tables, which no write holds.
func (d *database) fillTags(ctx context.Context, arena *connector.Arena, t *table, blocks []tdengine.Block, rows tdengine.Rows) error {
	list, tagsOf := "tbname", map[string][]connector.Value{}
	for _, i := range t.layout.tags {
		name := rows.Columns[i].Name
		if strings.Contains(name, "`") {
			return connector.Permanent(fmt.Errorf("SQL cannot name the tag %q of %s; use read.method=query", name, t.name))
		}
		list += ", " + tdengine.Quote(name)
	}
	for _, block := range blocks {
		tagsOf[block.Table] = nil
	}
	for names := range slices.Chunk(slices.Collect(maps.Keys(tagsOf)), listSize) {
		found, err := d.client.Select(ctx, arena, d.precision, "select tags "+list+" from "+d.path(t)+" where tbname in ("+tdengine.Literals(names)+")")
		if err != nil {
			return err
		}
		for _, row := range found.Values {
			tagsOf[row[0].Text()] = row[1:]
		}
	}
	rest := rows.Values
	for _, block := range blocks {
		tags := tagsOf[block.Table]
		if tags == nil { // it has just been dropped, and the next consumer will not get its writes
			return connector.Transient(fmt.Errorf("%s has no child table %q", t.name, block.Table))
		}
		for _, row := range rest[:len(block.Values)] {
			copy(row[t.layout.tags[0]:], tags)
		}
		rest = rest[len(block.Values):]
	}
	return nil
}

// withAddedColumns reads a plain table's rows from the table itself if the topic
// may have left columns out. New ones come last. Even a topic that selects them gives
// NULL, on TDengine 3.3.3, once it has read a write from before they were added.
func (d *database) withAddedColumns(ctx context.Context, arena *connector.Arena, t *table, written tdengine.Rows) (stored tdengine.Rows, err error) {
	if slices.ContainsFunc(written.Values, func(row []connector.Value) bool { return !row[len(row)-1].IsNull() }) {
		return written, nil
	}
	times := make([]int64, len(written.Values))
	for i, row := range written.Values {
		times[i] = row[0].Int()
	}
	slices.Sort(times)
	for part := range slices.Chunk(slices.Compact(times), listSize) {
		list := make([]string, len(part))
		for i, at := range part {
			list[i] = strconv.FormatInt(at, 10)
		}
		rows, err := d.selectWhere(ctx, arena, t, fmt.Sprintf("_c0 > %d and _c0 <= %d and _c0 in (%s) order by _c0", part[0]-1, part[len(part)-1], strings.Join(list, ", ")))
		if err != nil {
			return stored, err
		}
		stored = tdengine.Rows{Columns: written.Columns, Values: appendWidened(stored.Values, arena, rows, written.Columns)}
	}
	return stored, nil
}
