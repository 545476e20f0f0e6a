package griddbtest

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"slices"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite" // holds the rows

	"github.com/millrace/millrace/internal/griddb"
	"github.com/millrace/millrace/internal/griddb/wire"
)

type store struct {
	db     *sql.DB
	tables map[string]*table // by name in lower case
}

type outcome struct {
	changed int64
	columns []wire.Column
	rows    [][]driver.Value
}

func newStore(t testing.TB) *store {
	db, err := sql.Open("sqlite", ":memory:")
	if err == nil {
		db.SetMaxOpenConns(1) // each connection would have a database of its own
		_, err = db.Exec("CREATE TABLE `#tables` (TABLE_NAME); CREATE TABLE `#primary_keys` (TABLE_NAME, COLUMN_NAME, KEY_SEQ)")
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return &store{db, map[string]*table{}}
}

func (s *store) execute(text string, parameters []driver.Value) (outcome, error) {
	ts := tokens(token.FindAllString(text, -1))
	foreign := func(word string) bool { return word == "`" || word == ";" || word == "CURRENT_TIMESTAMP" }
	switch verb := strings.ToUpper(strings.Join(ts[:min(len(ts), 1)], "")); {
	case slices.ContainsFunc(ts, foreign):
	case ts.take("CREATE", "TABLE"):
		return outcome{}, s.create(&ts)
	case ts.take("ALTER", "TABLE"):
		return outcome{}, s.alter(&ts)
	case ts.take("DROP", "TABLE"):
		return outcome{}, s.drop(&ts)
	case ts.take("INSERT", "INTO"):
		return s.insert("INSERT", &ts, parameters)
	case ts.take("INSERT", "OR", "REPLACE", "INTO"):
		return s.insert("REPLACE", &ts, parameters)
	case verb == "SELECT", verb == "UPDATE", verb == "DELETE":
		return s.evaluate(verb, ts, parameters)
	}
	return outcome{}, refuse(griddb.CodeSyntax, "syntax error in %s", text)
}

// insert converts all rows and then stores them one by one, so an error in storing leaves the earlier ones.
func (s *store) insert(verb string, ts *tokens, parameters []driver.Value) (done outcome, err error) {
	t, err := s.table(ts.next())
	if err != nil {
		return done, err
	}
	listed := ts.list()
	if listed == nil {
		for _, c := range t.columns {
			listed = append(listed, `"`+c.Label+`"`)
		}
	}
	var rows [][]driver.Value
	for more := ts.take("VALUES"); more; more = ts.take(",") {
		row, err := t.readRow(listed, ts.list(), &parameters)
		if err != nil {
			return done, err
		}
		rows = append(rows, row)
	}
	if err := ts.end(); err != nil {
		return done, err
	}
	text := verb + " INTO " + forSQLite(t.name) + " VALUES (?" + strings.Repeat(",?", len(t.columns)-1) + ")"
	for _, row := range rows {
		for _, value := range row {
			if err := checkLimits(value); err != nil {
				return done, err
			}
		}
		if _, err := s.db.Exec(text, toSQLite(row)...); err != nil {
			return done, asGridDB(err)
		}
		done.changed++
	}
	return done, nil
}

func (t *table) readRow(listed, words []string, parameters *[]driver.Value) (row []driver.Value, err error) {
	if len(words) != len(listed) {
		return nil, refuse(griddb.CodeColumnCount, "%d values for %d columns", len(words), len(listed))
	}
	row = make([]driver.Value, len(t.columns))
	for i, word := range words {
		at := t.column(listed[i])
		if at < 0 {
			return nil, refuse(griddb.CodeSyntax, "no column %s", listed[i])
		}
		if word == "?" && len(*parameters) > 0 {
			row[at], *parameters = (*parameters)[0], (*parameters)[1:]
		} else if row[at], err = literal(word); err != nil {
			return nil, err
		}
	}
	for i, c := range t.columns {
		if row[i], err = convert(row[i], c); err != nil {
			return nil, err
		}
	}
	return row, nil
}

// evaluate hands a statement to SQLite, with its names checked and an UPDATE's values converted.
func (s *store) evaluate(verb string, ts tokens, parameters []driver.Value) (done outcome, err error) {
	var (
		words   []string
		t       *table
		setting bool
		bound   int
	)
	for all := ts; len(ts) > 0; {
		if ts.take("now", "(", ")") {
			words = append(words, time.Now().UTC().Truncate(time.Millisecond).Format("'"+storedTime+"'"))
			continue
		}
		at, word := len(all)-len(ts), ts.next()
		switch strings.ToUpper(word) {
		case "FROM", "UPDATE":
			if len(ts) > 0 && ts[0] != "(" && !strings.HasPrefix(ts[0], `"#`) {
				t, err = s.table(ts[0])
			}
		case "SET", "WHERE":
			setting = strings.EqualFold(word, "SET")
		case "?":
			if setting && t.column(all[at-2]) >= 0 {
				parameters[bound], err = convert(parameters[bound], t.columns[t.column(all[at-2])])
				err = cmp.Or(err, checkLimits(parameters[bound]))
			}
			bound++
		}
		if err != nil {
			return done, err
		}
		if word[0] == '"' {
			word = forSQLite(unquote(word))
		}
		words = append(words, word)
	}
	if verb == "SELECT" {
		return s.query(strings.Join(words, " "), toSQLite(parameters))
	}
	result, err := s.db.Exec(strings.Join(words, " "), toSQLite(parameters)...)
	if err != nil {
		return done, asGridDB(err)
	}
	done.changed, err = result.RowsAffected()
	return done, err
}

func (s *store) query(text string, parameters []any) (found outcome, err error) {
	rows, err := s.db.Query(text, parameters...)
	if err != nil {
		return found, asGridDB(err)
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return found, err
	}
	for _, t := range types {
		found.columns = append(found.columns, declaredColumn(t.Name(), t.DatabaseTypeName()))
	}
	all, err := scanAll(rows)
	for _, stored := range all {
		row := make([]driver.Value, len(stored))
		for i, c := range found.columns {
			row[i] = fromSQLite(stored[i], c.Type)
		}
		found.rows = append(found.rows, row)
	}
	return found, err
}

func asGridDB(err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "UNIQUE constraint"):
		return refuse(griddb.CodeDuplicateKey, "the key exists")
	case strings.Contains(text, "no such column"):
		return refuse(griddb.CodeNoColumn, "%s", text)
	default:
		return refuse(griddb.CodeSyntax, "%s", text)
	}
}
