package griddb_test

import (
	"database/sql"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/griddb"
	"github.com/millrace/millrace/internal/griddb/griddbtest"
)

// The tests in this file hold for the fake and for the real server alike.

// table runs statements in which $T stands for its name.
type table struct {
	testing.TB
	db   *sql.DB
	name string
}

func newTable(t testing.TB, url, columns string) table {
	tb := table{t, griddbtest.Open(t, url), griddbtest.Name()}
	tb.must("CREATE TABLE $T (" + columns + ")")
	return tb
}

func (t table) text(statement string) string {
	return strings.NewReplacer("$T", t.name, "$U", strings.ToUpper(t.name)).Replace(statement)
}

func (t table) exec(statement string, args ...any) error {
	_, err := t.db.ExecContext(t.Context(), t.text(statement), args...)
	return err
}

func (t table) must(statement string, args ...any) {
	t.Helper()
	if err := t.exec(statement, args...); err != nil {
		t.Fatal(err)
	}
}

func (t table) expect(query string, want ...[]any) {
	t.Helper()
	if got := griddbtest.Rows(t, t.db, t.text(query)); !reflect.DeepEqual(got, want) {
		t.Errorf("%s gave\n%.2000s, want\n%.2000s", query, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func values(rows, columns int) string {
	return " VALUES " + strings.Repeat(",(?"+strings.Repeat(",?", columns-1)+")", rows)[1:]
}

func TestEveryTypeRoundTrips(t *testing.T) {
	tb := newTable(t, griddbtest.URL(t), `id INTEGER PRIMARY KEY, a STRING, b BOOL, c BYTE, d SHORT, e LONG, f FLOAT,
		g DOUBLE, h TIMESTAMP, i TIMESTAMP(6), j TIMESTAMP(9), k BLOB`)
	at, first := time.Date(9999, 12, 31, 12, 54, 45, 126257999, time.UTC), time.Unix(0, 0).UTC()
	rows := [][]any{
		{int64(1), strings.Repeat("é'\"", 7000), true, int64(-128), int64(32767), int64(math.MinInt64), 1.5, math.Inf(-1),
			at.Truncate(time.Millisecond), at.Truncate(time.Microsecond), at, slices.Repeat([]byte{0, 255}, 100_000)},
		{int64(2), "", false, int64(0), int64(0), int64(0), 0.0, 0.1, first, first, first, []byte{}},
		append([]any{int64(3)}, make([]any, 11)...),
	}
	tb.must("INSERT INTO $T"+values(3, 12), slices.Concat(rows...)...)
	tb.expect("SELECT * FROM $T ORDER BY id", rows...)
	tb.expect("SELECT MAX(j), MAX(id) FROM $T", []any{at, int64(3)})
}

func TestResultsDescribeTheirColumns(t *testing.T) {
	tb := newTable(t, griddbtest.URL(t), `"Id" LONG, "a.b" STRING, at TIMESTAMP(6) NOT NULL, note STRING, PRIMARY KEY ("Id", "a.b")`)
	rows, err := tb.db.Query(tb.text("SELECT * FROM $T LIMIT 0"))
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	var got []string
	for _, column := range types {
		nullable, _ := column.Nullable()
		got = append(got, fmt.Sprint(column.Name(), " ", column.DatabaseTypeName(), " ", nullable))
	}
	if want := []string{"Id LONG false", "a.b STRING false", "at TIMESTAMP(6) false", "note STRING true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	tb.expect(`SELECT COLUMN_NAME FROM "#primary_keys" WHERE TABLE_NAME = '$T' ORDER BY KEY_SEQ`, []any{"Id"}, []any{"a.b"})
}

func TestLargeResultsComeInPagesAndMayBeAbandoned(t *testing.T) {
	const total, perStatement = 3000, 500
	tb, padding := newTable(t, griddbtest.URL(t), "n LONG, padding STRING"), strings.Repeat("x", 500)
	tb.db.SetMaxOpenConns(1)
	var want [][]any
	for n := range int64(total) {
		want = append(want, []any{n, padding})
	}
	for part := range slices.Chunk(want, perStatement) {
		tb.must("INSERT INTO $T"+values(perStatement, 2), slices.Concat(part...)...)
	}
	for from := range 3 {
		var n int
		err := tb.db.QueryRow(tb.text("SELECT n, padding FROM $T WHERE n >= ? ORDER BY n"), from).Scan(&n, new(string))
		if err != nil || n != from {
			t.Fatalf("got %d, %v", n, err)
		}
	}
	tb.expect("SELECT * FROM $T ORDER BY n", want...)
}

func TestFailuresHaveGridDBsCodes(t *testing.T) {
	tb := newTable(t, griddbtest.URL(t), "id INTEGER PRIMARY KEY, small BYTE, name STRING NOT NULL")
	for _, c := range []struct {
		code      int
		statement string
		args      []any
	}{
		{griddb.CodeNoTable, `SELECT * FROM "$U"`, nil},
		{griddb.CodeNoTable, `INSERT INTO missing VALUES (?)`, []any{1}},
		{griddb.CodeNoTable, `DELETE FROM missing WHERE id = ?`, []any{1}},
		{griddb.CodeNoColumn, `SELECT "other" FROM $T`, nil},
		{griddb.CodeSyntax, "SELECT * FROM `$T`", nil},
		{griddb.CodeSyntax, `CREATE TABLE $T_2 (a DECIMAL)`, nil},
		{griddb.CodeSyntax, `CREATE TABLE $T_2 (a LONG DEFAULT 1)`, nil},
		{griddb.CodeBadName, `CREATE TABLE "a b" (a LONG)`, nil},
		{griddb.CodeBadName, `CREATE TABLE $T_2 ("é" LONG)`, nil},
		{griddb.CodeNameTaken, `CREATE TABLE IF NOT EXISTS "$U" (a LONG)`, nil},
		{griddb.CodeBadColumns, `CREATE TABLE $T_2 (a LONG, "A" LONG)`, nil},
		{griddb.CodeKeyNotFirst, `CREATE TABLE $T_2 (a LONG, b LONG, PRIMARY KEY (b))`, nil},
		{griddb.CodeBadColumns, `CREATE TABLE $T_2 (a SHORT, PRIMARY KEY (a))`, nil},
		{griddb.CodeBadColumns, `ALTER TABLE $T ADD small LONG`, nil},
		{griddb.CodeColumnCount, `INSERT INTO $T VALUES (?, ?)`, []any{1, 1}},
		{griddb.CodeOverflow, `INSERT INTO $T VALUES (?, ?, ?)`, []any{1, 128, "a"}},
		{griddb.CodeWrongType, `INSERT INTO $T VALUES (?, ?, ?)`, []any{1, "1", "a"}},
		{griddb.CodeWrongType, `INSERT INTO $T VALUES (?, ?, ?)`, []any{1, 1, nil}},
		{griddb.CodeWrongType, `INSERT INTO $T (id, small, name) VALUES (?, ?, ?)`, []any{1, 1, nil}},
	} {
		if err := tb.exec(c.statement, c.args...); griddb.Code(err) != c.code {
			t.Errorf("%s %v: got %v, want code %d", c.statement, c.args, err, c.code)
		}
	}
}

func TestAFailedInsertKeepsItsEarlierRows(t *testing.T) {
	now, url := time.Now(), griddbtest.URL(t)
	for _, c := range []struct {
		code int
		row  []any
	}{
		{griddb.CodeDuplicateKey, []any{1, "", now}},
		{griddb.CodeBadValue, []any{2, strings.Repeat("x", 31745), now}},
		{griddb.CodeBadValue, []any{2, "", time.UnixMilli(-1)}},
	} {
		tb := newTable(t, url, "id LONG PRIMARY KEY, name STRING, at TIMESTAMP")
		err := tb.exec("INSERT INTO $T"+values(3, 3), slices.Concat([]any{1, strings.Repeat("x", 31744), now}, c.row, []any{3, "", now})...)
		if griddb.Code(err) != c.code {
			t.Errorf("got %v, want code %d", err, c.code)
		}
		tb.expect("SELECT id FROM $T", []any{int64(1)})
	}
}

func TestAPreparedInsertNoticesANewColumn(t *testing.T) {
	url := griddbtest.URL(t)
	tb := newTable(t, url, "id LONG PRIMARY KEY, name STRING")
	other := table{t, griddbtest.Open(t, url), tb.name}
	tb.must("INSERT OR REPLACE INTO $T"+values(2, 2), 1, "first", 1, "last")
	other.must("ALTER TABLE $T ADD a LONG NULL, ADD b STRING")
	if err := tb.exec("INSERT OR REPLACE INTO $T"+values(2, 2), 2, "", 3, ""); griddb.Code(err) != griddb.CodeColumnCount {
		t.Errorf("got %v", err)
	}
	tb.expect("SELECT * FROM $T", []any{int64(1), "last", nil, nil})
}

func TestLoginFailuresNameTheCure(t *testing.T) {
	url := griddbtest.URL(t)
	for wrong, want := range map[string]string{
		url + "?password=wrong":                             "check the user",
		strings.Replace(url, "/public", "/missing", 1):      "check the user",
		strings.Replace(url, "/defaultCluster", "/ours", 1): "check the cluster's name",
	} {
		if err := griddbtest.Open(t, wrong).Ping(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", wrong, err)
		}
	}
	if err := griddbtest.Open(t, url+"?applicationName=test&timeZone=+09:00&sslMode=DISABLED").Ping(); err != nil {
		t.Error(err)
	}
}

// The figures mean something only against a real server.
func BenchmarkInsert(b *testing.B) {
	const rows = 500
	url := griddbtest.URL(b)
	for name, list := range map[string]string{"no column list": "", "column list": " (at, a, b, c, d, e)"} {
		b.Run(name, func(b *testing.B) {
			tb := newTable(b, url, "at TIMESTAMP, a STRING, b STRING, c STRING, d STRING, e STRING")
			args := slices.Repeat([]any{time.UnixMilli(1e12), "D001", "Hall", "Door", "OPEN", "Contact"}, rows)
			for b.Loop() {
				tb.must("INSERT INTO $T"+list+values(rows, 6), args...)
			}
			b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
