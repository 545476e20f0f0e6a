package tdenginetest

import (
	"cmp"
	"encoding/hex"
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/tdengine"
)

// A statement is run with the groups of its pattern. Those named db and table
// have been looked up.
type statement struct {
	pattern *regexp.Regexp
	run     func(q *query) result
}

type query struct {
	*fake
	args  map[string]string
	db    *database
	table *table
}

type result struct {
	columns []column
	rows    [][]any
}

func pattern(text string) *regexp.Regexp {
	name := func(group string) string { return "(?P<" + group + ">`[^`]+`|\\w+)" }
	return regexp.MustCompile("^" + strings.NewReplacer("NAME", name("name"), "DB", name("db"), "TABLE", name("table")).Replace(text) + "$")
}

var statements = []statement{
	{pattern(`create database (?:if not exists )?NAME(?: precision '(?P<precision>..)')?(?: \w+ \d+)*`), (*query).createDatabase},
	{pattern(`flush database DB`), (*query).flush},
	{pattern(`drop database if exists NAME`), (*query).dropDatabase},
	{pattern("select `precision` from information_schema.ins_databases where name = '(?P<name>[^']*)'"), (*query).precision},
	{pattern(`select db_name from information_schema.ins_(?P<super>s?)tables where db_name = '(?P<in>[^']*)' and s?table_name = '(?P<name>.*)'`), (*query).findTable},
	{pattern(`create table DB\.NAME \(ts timestamp, v int\)`), (*query).createTable},
	{pattern(`alter table DB\.TABLE add column NAME int`), (*query).addColumn},
	{pattern(`insert into DB\.TABLE values \((?P<ts>\d+), (?P<values>[\d, ]+)\)`), (*query).insert},
	{pattern(`delete from DB\.TABLE where _c0 = (?P<time>\d+)`), (*query).deleteRows},
	{pattern(`show (?P<normal>normal )?DB\.s?tables`), (*query).showTables},
	{pattern(`describe DB\.TABLE`), (*query).describe},
	{pattern(`create topic if not exists NAME as (?:(?P<stable>stable)|select \* from) DB\.TABLE`), (*query).createTopic},
	{pattern(`drop topic NAME`), (*query).dropTopic},
	{pattern(`select tags tbname, (?P<list>.+?) from DB\.TABLE where tbname in \((?P<in>.+)\)`), (*query).selectTags},
	{pattern(`select (?P<list>.+?) from DB\.TABLE(?: where _c0 (?P<op>[>=]) (?P<time>-?\d+)(?: and _c0 <= (?P<end>now|\d+))?(?: and _c0 in \((?P<in>.+)\))?)?` +
		`(?: order by _c0)?(?: limit (?P<limit>\d+))?`), (*query).selectRows},
}

func (f *fake) serveSQL(w http.ResponseWriter, r *http.Request) {
	sql, refused := readRequest(r)
	var out result
	if !refused.failed() {
		out, refused = f.execute(sql)
	}
	if refused.failed() {
		respond(w, http.StatusOK, object{"code": refused.code, "desc": refused.message})
		return
	}
	if out.columns == nil {
		out = result{[]column{{name: "affected_rows", typ: tdengine.Int}}, [][]any{{0}}}
	}
	var meta [][]any
	for _, c := range out.columns {
		meta = append(meta, []any{c.name, c.typ.Traits().Name, c.typ.Traits().Width})
	}
	respond(w, http.StatusOK, object{"code": 0, "column_meta": meta, "data": append([][]any{}, out.rows...), "rows": len(out.rows)})
}

func (f *fake) execute(sql string) (result, refusal) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, s := range statements {
		match := s.pattern.FindStringSubmatch(sql)
		if match == nil {
			continue
		}
		q := query{fake: f, args: map[string]string{}}
		for i, name := range s.pattern.SubexpNames() {
			q.args[name] = match[i]
		}
		if name, ok := q.args["db"]; ok {
			if q.db = f.databases[identifier(name)]; q.db == nil {
				return result{}, noDatabase
			}
		}
		if name, ok := q.args["table"]; ok {
			if q.table = q.db.tables[identifier(name)]; q.table == nil {
				return result{}, refusal{0x2662, "Fail to get table info, error: Table does not exist"}
			}
		}
		return s.run(&q), refusal{}
	}
	return result{}, refusal{0x2600, "syntax error near " + sql}
}

func (q *query) name() string { return identifier(q.args["name"]) }

// number returns a group that the pattern has made sure is a number, or 0 if it is absent.
func (q *query) number(group string) int64 {
	n, _ := strconv.ParseInt(q.args[group], 10, 64)
	return n
}

func textColumns(names ...string) (out result) {
	for _, name := range names {
		out.columns = append(out.columns, column{name: name, typ: tdengine.VarChar})
	}
	return out
}

func (q *query) createDatabase() result {
	if q.databases[q.name()] == nil {
		q.databases[q.name()] = &database{precision: cmp.Or(tdengine.PrecisionNamed(q.args["precision"]), tdengine.Millis), tables: map[string]*table{}}
	}
	return result{}
}

func (q *query) dropDatabase() result {
	delete(q.databases, q.name())
	return result{}
}

// flush expires the log, as the server does with writes that are past WAL_RETENTION_PERIOD.
func (q *query) flush() result {
	q.db.oldest = len(q.db.log)
	return result{}
}

func (q *query) precision() result {
	out := textColumns("precision")
	if db := q.databases[q.args["name"]]; db != nil {
		out.rows = [][]any{{db.precision.String()}}
	}
	return out
}

func (q *query) createTable() result {
	q.db.tables[q.name()] = newTable(true, column{name: "ts", typ: tdengine.Timestamp}, column{name: "v", typ: tdengine.Int})
	return result{}
}

func (q *query) addColumn() result {
	q.table.columns = append(q.table.columns, column{name: q.name(), typ: tdengine.Int})
	return result{}
}

func (q *query) insert() result {
	var p point
	for i, text := range strings.Split(q.args["values"], ", ") {
		n, _ := strconv.ParseInt(text, 10, 64) // the pattern admits only digits
		p.cells = append(p.cells, cell{q.table.columns[i+1], n})
	}
	q.db.log = append(q.db.log, write{table: q.table, rows: []row{q.table.put(p, q.number("ts"))}})
	return result{}
}

func (q *query) deleteRows() result {
	maps.DeleteFunc(q.table.rows, func(key rowKey, _ row) bool { return key.time == q.number("time") })
	return result{}
}

func (q *query) showTables() result {
	out := textColumns("name")
	for name, t := range q.db.tables {
		if t.plain == (q.args["normal"] != "") {
			out.rows = append(out.rows, []any{name})
		}
	}
	return out
}

func (q *query) findTable() result {
	out := textColumns("db_name")
	if db := q.databases[q.args["in"]]; db != nil {
		if t := db.tables[q.args["name"]]; t != nil && t.plain == (q.args["super"] == "") {
			out.rows = [][]any{{q.args["in"]}}
		}
	}
	return out
}

func (q *query) describe() result {
	out := textColumns("field", "type", "length", "note")
	out.columns[2].typ = tdengine.Int
	for _, i := range q.table.selectAll() {
		c := q.table.columns[i]
		out.rows = append(out.rows, []any{c.name, c.typ.Traits().Name, c.typ.Traits().Width, map[bool]string{true: "TAG"}[c.tag]})
	}
	return out
}

func (q *query) createTopic() result {
	if q.topics[q.name()] == nil {
		q.topics[q.name()] = &topic{databaseName: identifier(q.args["db"]), db: q.db, table: q.table, committed: map[string]int{}}
		if q.args["stable"] == "" {
			q.topics[q.name()].selected = q.table.selectAll()
		}
	}
	return result{}
}

func (q *query) dropTopic() result {
	delete(q.topics, q.name())
	return result{}
}

func (q *query) selectTags() result {
	out, places := textColumns("tbname"), q.places()
	for _, i := range places {
		out.columns = append(out.columns, q.table.columns[i])
	}
	for child := range strings.SplitSeq(q.args["in"], ", ") {
		child = strings.Trim(child, "'")
		cells := []any{child}
		for _, i := range places {
			cells = append(cells, q.table.children[child].at(i))
		}
		out.rows = append(out.rows, cells)
	}
	return out
}

// places returns those of the columns in the statement's list.
func (q *query) places() (places []int) {
	if q.args["list"] == "*" {
		return q.table.selectAll()
	}
	for name := range strings.SplitSeq(q.args["list"], ", ") {
		places = append(places, q.table.find(strings.Trim(name, "`")))
	}
	return places
}

func (q *query) selectRows() (out result) {
	if q.args["list"] == "count(*)" {
		count := len(q.table.rows)
		if q.args["op"] != "" {
			count = len(q.matching())
		}
		return result{[]column{{name: "count(*)", typ: tdengine.BigInt}}, [][]any{{count}}}
	}
	if text, ok := strings.CutPrefix(q.args["list"], "count(*), sum(cast(_c0 as bigint) & "); ok {
		mask, _ := strconv.ParseInt(strings.TrimSuffix(text, ")"), 10, 64)
		keys := q.matching()
		var sum any // NULL over no rows
		for _, key := range keys {
			before, _ := sum.(int64)
			sum = before + key.time&mask
		}
		return result{[]column{{name: "count(*)", typ: tdengine.BigInt}, {name: "sum", typ: tdengine.BigInt}}, [][]any{{len(keys), sum}}}
	}
	if name, ok := strings.CutPrefix(q.args["list"], "sum("); ok {
		sum, place := 0.0, q.table.find(strings.TrimSuffix(name, ")"))
		for _, r := range q.table.rows {
			term, _ := r.at(place).(float64)
			sum += term
		}
		return result{[]column{{name: q.args["list"], typ: tdengine.Double}}, [][]any{{sum}}}
	}
	places := q.places()
	for _, i := range places {
		out.columns = append(out.columns, q.table.columns[i])
	}
	for _, key := range q.matching() {
		var cells []any
		for _, i := range places {
			cells = append(cells, q.render(q.table.columns[i].typ, q.table.rows[key].at(i)))
		}
		out.rows = append(out.rows, cells)
	}
	return out
}

func (q *query) matching() []rowKey {
	op, bound, in := q.args["op"], q.number("time"), strings.Split(q.args["in"], ", ")
	end := map[string]int64{"": math.MaxInt64, "now": q.db.precision.Count(time.Now())}[q.args["end"]] + q.number("end")
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(q.table.rows)), func(key rowKey) bool {
		return op == ">" && key.time <= bound || op == "=" && key.time != bound || key.time > end ||
			in[0] != "" && !slices.Contains(in, strconv.FormatInt(key.time, 10))
	})
	slices.SortFunc(keys, func(a, b rowKey) int { return cmp.Compare(a.time, b.time) }) // ties come in any order
	if limit := int(q.number("limit")); limit > 0 {
		return keys[:min(limit, len(keys))]
	}
	return keys
}

func (q *query) render(typ tdengine.Type, value any) any {
	if bytes, ok := value.([]byte); ok {
		return hex.EncodeToString(bytes)
	}
	if count, ok := value.(int64); ok && typ == tdengine.Timestamp {
		fraction := map[tdengine.Precision]string{tdengine.Millis: "000", tdengine.Micros: "000000", tdengine.Nanos: "000000000"}[q.db.precision]
		return q.db.precision.Time(count).UTC().Format("2006-01-02T15:04:05." + fraction + "Z")
	}
	return value
}
