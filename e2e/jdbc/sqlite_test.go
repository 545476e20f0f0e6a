//go:build !e2e

package jdbc_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/e2e/stack"
	sink "github.com/millrace/millrace/sinks/jdbc"
)

func systems() []system {
	return []system{{
		name:      "SQLite",
		words:     strings.NewReplacer("$SERIAL PRIMARY KEY", "INTEGER PRIMARY KEY AUTOINCREMENT", "$STAMP", "TIMESTAMP", "$NOW", "CURRENT_TIMESTAMP", "$BYTES", "BLOB"),
		qualifier: func(*stack.SQLDatabase) string { return "" },
		create: func(t stack.T) *stack.SQLDatabase {
			path := filepath.Join(t.TempDir(), "a #1.db")
			db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(60000)&_pragma=synchronous(0)")
			stack.Check(t, err)
			t.Cleanup(func() { _ = db.Close() })
			return &stack.SQLDatabase{DB: db, Name: path, Config: stack.Props{"connection.url": "jdbc:sqlite:" + path}}
		},
	}}
}

func TestAQueryReachesNoOtherFile(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (a INT)")
		other := filepath.Join(t.TempDir(), "other.db")
		for query, refusal := range map[string]string{
			"ATTACH '" + other + "' AS o":             "not authorized",
			"SELECT 1; ATTACH '" + other + "' AS o":   "not authorized",
			"VACUUM INTO '" + other + "'":             "authoriz",
			"PRAGMA temp_store_directory = '.'":       "not authorized",
			"SELECT load_extension('" + other + "')":  "not authorized",
			"SELECT writefile('" + other + "', 'hi')": "no such function",
			"INSERT INTO t VALUES (1) RETURNING a":    "readonly",
		} {
			r := d.source(nil, "mode=bulk", "topic.prefix=q", "query="+query)
			r.expectFailure(refusal)
		}
		if _, err := os.Stat(other); err == nil {
			t.Error("a query made a file")
		}
	})
}

func TestSQLiteNeverRoundsOrNullsANumber(t *testing.T) {
	onEach(t, func(_ *testing.T, d *database) {
		d.exec("CREATE TABLE t (n NUMERIC, f REAL)")
		records := documents(`{"n":"1234567890.1234567891"}`, `{"f":"NaN"}`, `{"n":9007199254740993}`)
		// A table that Java made holds its timestamps in NUMERIC columns.
		records = append(records, structOf("t", member{name: "n", value: connector.Int(connector.KindTimestamp, 1500)}))
		d.write(d.sink(), records, 0, 1)
		d.expect("SELECT n FROM t", "9007199254740993", "1500")
	})
}

func TestIDsThatSQLiteGivesOutAgainAreRefused(t *testing.T) {
	onEach(t, func(_ *testing.T, d *database) {
		d.exec(`CREATE TABLE reused (id INTEGER PRIMARY KEY /* no AUTOINCREMENT */ CHECK (id != 'autoincrement'))`,
			"CREATE TABLE counted (id integer, primary key (id autoincrement))", "CREATE TABLE given (id INTEGER PRIMARY KEY) WITHOUT ROWID",
			"INSERT INTO reused VALUES (1)", "INSERT INTO counted VALUES (2)", "INSERT INTO given VALUES (3)")
		d.source(nil, "mode=incrementing", "table.whitelist=reused").expectFailure("lacks AUTOINCREMENT")
		d.source(nil, "mode=incrementing", "table.whitelist=reused", "millrace.late.commits.wait=false").expect(`{"id":1}`)
		d.source(nil, "mode=incrementing", "table.blacklist=reused").expect(`{"id":2}`, `{"id":3}`)
	})
}

func TestAStartFromNowIsStoredBeforeTheFirstRow(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (ts TIMESTAMP NOT NULL)", "INSERT INTO t VALUES ('2020-01-01 00:00:00')")
		settings := []string{"mode=timestamp", "timestamp.column.name=ts", "timestamp.initial=-1"}
		first := d.source(nil, settings...)
		stack.Eventually(t, func() error {
			if stack.Check(t, first.once()); len(first.offsets) == 0 {
				return errors.New("no position is stored")
			}
			return nil
		})
		d.exec("CREATE TABLE later (ts TIMESTAMP NOT NULL)", "INSERT INTO later VALUES ($NOW)", "INSERT INTO t VALUES ($NOW)")
		// Rows are read once they are a second old, so "now" has moved on when these have come.
		offsets := first.offsets
		first.await(2)
		if got := d.source(offsets, settings...).await(2); len(got) != 2 || strings.Contains(fmt.Sprint(got), "1577836800000") {
			t.Errorf("read %v after the restart", got)
		}
	})
}

func TestOnlyAnUpsertByKafkasKeyReplacesByPosition(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		for settings, want := range map[string]bool{"pk.mode=kafka insert.mode=upsert": true, "pk.mode=kafka": false, "pk.mode=record_value insert.mode=upsert": false} {
			config := connectortest.Configure(t, sink.Plugin().Sink, d.config(strings.Fields(settings)...))
			if config.(connector.Positional).ReplacesByPosition("t") != want {
				t.Errorf("%s: want %v", settings, want)
			}
		}
	})
}
