//go:build e2e

package jdbc_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/connector"
)

func TestPostgreSQLsOwnTypesAndViewsTakeText(t *testing.T) {
	t.Parallel()
	d := postgres().open(t)
	d.exec("CREATE SCHEMA shop", "CREATE TYPE mood AS ENUM ('calm')", "CREATE DOMAIN code AS VARCHAR(2)",
		"CREATE TABLE shop.base (id INT PRIMARY KEY, u UUID, m mood, c code, j JSONB, ns INT[], z TIMESTAMPTZ, n NUMERIC(4,-1))",
		"CREATE VIEW shop.t AS SELECT * FROM shop.base")
	const uuid = "00000000-0000-0000-0000-00000000000a"
	d.write(d.sink("table.name.format=SHOP.${topic}", "quote.sql.identifiers=never", "db.timezone=Asia/Tokyo"), documents(
		`{"id":1,"u":"`+uuid+`","m":"calm","c":"ab","j":"text","ns":[1,null],"z":1000,"n":120}`,
		`{"id":2,"m":"angry"}`, `{"id":3,"c":"abc"}`, `{"id":4,"c":"\u0000"}`), 1, 2, 3)
	d.exec("INSERT INTO shop.base (id, z) VALUES (5, 'infinity'), (6, NULL)")
	from := d.source(nil, "mode=incrementing", "incrementing.column.name=id", "table.whitelist=shop.base", "db.timezone=GMT-3")
	from.expect(`{"id":1,"u":"`+uuid+`","m":"calm","c":"ab","j":"\"text\"","ns":[1,null],"z":1000,"n":1.2E+2}`,
		`{"id":6,"u":null,"m":null,"c":null,"j":null,"ns":null,"z":null,"n":null}`)
	if len(from.unfit) != 1 {
		t.Errorf("the unfit rows are %v", from.unfit)
	}
	d.exec("CREATE TABLE loose (id INT)")
	to := d.sink("table.name.format=loose", "insert.mode=upsert", "pk.mode=record_value")
	expectError(t, to.Write(t.Context(), batchOf(documents(`{"id":1}`)...)), "unique index")
}

func TestPostgreSQLTakesNothingFromTheNodesEnvironment(t *testing.T) {
	d := postgres().open(t)
	d.exec("CREATE TABLE t (n INT, who TEXT DEFAULT current_user || current_setting('work_mem'))")
	for name, value := range map[string]string{
		"PGUSER": "stranger", "PGOPTIONS": "-c work_mem=77MB", "PGSSLMODE": "verify-full", "PGSSLROOTCERT": t.TempDir() + "/missing",
		"PGTARGETSESSIONATTRS": "standby", "PGREQUIREAUTH": "password",
	} {
		t.Setenv(name, value)
	}
	to := d.sink()
	d.write(to, documents(`{"n":1}`))
	d.expect("SELECT who FROM t", "postgres4MB")
}

func TestMySQLsOwnTypes(t *testing.T) {
	t.Parallel()
	d := mysql().open(t)
	d.exec("CREATE TABLE t (id INT UNSIGNED PRIMARY KEY, big BIGINT UNSIGNED, b BIT(1), y YEAR, e ENUM('a'), day DATE NOT NULL DEFAULT '0000-00-00', s LONGTEXT)")
	d.write(d.sink(), documents(
		`{"id":4294967295,"big":1,"b":true,"y":2020,"e":"a"}`, `{"id":1,"big":18446744073709551615}`,
		`{"id":2,"e":"b"}`, `{"id":-1}`, `{"id":3,"s":"`+strings.Repeat("x", 2<<20)+`"}`), 2, 3, 4)
	from := d.source(nil, "mode=incrementing", "incrementing.column.name=id", "connection.zeroDateTimeBehavior=CONVERT_TO_NULL")
	from.expect(`{"id":4294967295,"big":1,"b":1,"y":2020,"e":"a","day":null,"s":null}`)
	if len(from.unfit) != 1 {
		t.Errorf("the unfit rows are %v", from.unfit)
	}
}

func TestAnInsertIntoATableWithoutTransactionsIsNeverRepeated(t *testing.T) {
	t.Parallel()
	d := mysql().open(t)
	d.exec("CREATE TABLE t (n INT NOT NULL, v VARCHAR(1)) ENGINE=MyISAM")
	to := d.sink()
	d.write(to, documents(`{"n":1}`, `{"n":null}`, `{"n":2}`), 1)
	err := to.Write(t.Context(), batchOf(documents(`{"n":3}`, `{"n":4,"v":"long"}`, `{"n":5}`)...))
	if !connector.IsPermanent(err) {
		t.Errorf("Write gave %v", err)
	}
	d.expect("SELECT n FROM t", "1", "2", "3")
}

func TestRowsAreCommittedWhetherOrNotTheirBatchHasATableWithoutTransactions(t *testing.T) {
	t.Parallel()
	d := mysql().open(t)
	d.exec("CREATE TABLE t (n INT CHECK (n > 0))", "CREATE TABLE plain (n INT) ENGINE=MyISAM")
	to := d.sink()
	for _, want := range []string{"4", "8"} { // The second time, both tables are known.
		d.write(to, documents(`{"n":1}`, `{"n":0}`, `{"n":1}`), 1)
		d.write(to, documents(`{"n":1}`))
		mixed := documents(`{"n":1}`, `{"n":1}`)
		mixed[0].Topic = "plain"
		d.write(to, mixed)
		d.expect("SELECT COUNT(*) FROM t", want)
	}
}

func TestAMySQLUpsertThatCouldOnlyAppendIsRefused(t *testing.T) {
	t.Parallel()
	d := mysql().open(t)
	d.exec("CREATE TABLE t (n INT)")
	to := d.sink("insert.mode=upsert", "pk.mode=record_value", "pk.fields=n")
	expectError(t, to.Write(t.Context(), batchOf(documents(`{"n":1}`)...)), "unique index")
	d.expect("SELECT n FROM t")
}

func TestPostgreSQLIsToldToEndTheTransactionOfAFrozenNode(t *testing.T) {
	t.Parallel()
	d := postgres().open(t)
	d.exec("CREATE TABLE t (n INT, patience TEXT DEFAULT current_setting('idle_in_transaction_session_timeout'))")
	d.write(d.sink(), documents(`{"n":1}`))
	d.expect("SELECT patience FROM t", "10s")
}

func TestMySQLIsToldToGiveUpOnALockBeforeTheSinkDoes(t *testing.T) {
	t.Parallel()
	d := mysql().open(t)
	d.exec("CREATE TABLE t (for_table INT, for_row INT)",
		"CREATE TRIGGER patience BEFORE INSERT ON t FOR EACH ROW SET NEW.for_table = @@lock_wait_timeout, NEW.for_row = @@innodb_lock_wait_timeout")
	d.write(d.sink(), documents(`{"for_row":0}`))
	d.expect("SELECT * FROM t", "25|25")
}

// A refused row shows the order: the server's verdict comes first only if the check follows the statement.
func TestInsertsThatMayOverwriteCheckTheirOwnerOnceTheyHoldTheirLocks(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (k INT PRIMARY KEY, n INT CHECK (n > 0))")
		checksFirst := func(settings ...string) bool {
			late := batchOf(documents(counting(`# => {"n":#}`)...)...)
			late.Tolerant, late.Owned = false, func(context.Context) bool { return false }
			return connector.IsTransient(d.sink(append(settings, "pk.mode=record_key", "pk.fields=k")...).Write(t.Context(), late))
		}
		if !checksFirst() {
			t.Error("plain inserts took a transaction")
		}
		if checksFirst("delete.enabled=true") {
			t.Error("inserts that could undo a delete took no transaction")
		}
		if d.audit("INSERT"); checksFirst() {
			t.Error("inserts that set off a trigger took no transaction")
		}
		d.expect("SELECT n FROM t")
	})
}

func TestMySQLGetsEveryUpsertThatCouldLeaveATrace(t *testing.T) {
	t.Parallel()
	d := mysql().open(t)
	upsert := func(pattern string, settings ...string) {
		d.write(d.upserter(settings...), documents(counting(pattern)...))
	}
	d.exec("CREATE TABLE t (k INT AUTO_INCREMENT PRIMARY KEY, n INT)")
	upsert(`0 => {"n":#}`)
	d.expect("SELECT COUNT(*) FROM t", fmt.Sprint(backlog))

	d.exec("DROP TABLE t", "CREATE TABLE t (k INT, n INT PRIMARY KEY)")
	upsert(`1 => {"n":#}`)
	d.expect("SELECT COUNT(*) FROM t", fmt.Sprint(backlog))

	d.exec("DROP TABLE t", "CREATE TABLE t (k INT PRIMARY KEY, n INT UNIQUE)", "INSERT INTO t VALUES (2, 7)")
	d.write(d.upserter(), documents(counting(`1 => {"n":#}`)...), 7)

	d.exec("DROP TABLE t", "CREATE TABLE t (k INT PRIMARY KEY, n INT, at DATETIME ON UPDATE NOW())")
	d.write(d.upserter(), documents(append(counting(`1 => {"n":#}`), `1 => {"n":0}`)...))
	d.expect("SELECT at IS NOT NULL FROM t", "1")

	d.exec("CREATE USER unseeing", "GRANT SELECT, INSERT, UPDATE ON "+d.Name+".* TO unseeing", "DROP TABLE t", "CREATE TABLE t (k INT PRIMARY KEY, n INT)")
	d.audit("UPDATE")
	upsert(`1 => {"n":#}`, "connection.user=unseeing")
	d.expect("SELECT COUNT(*) FROM log", fmt.Sprint(backlog-1))

	d.exec("DROP TRIGGER audit", "GRANT TRIGGER ON t TO unseeing", "ALTER TABLE t ADD CHECK (n != 7)")
	upsert(`1 => {"n":#}`, "connection.user=unseeing")
}

func TestMySQLCommitsInsertsThoughItsSessionsBeginWithoutAutocommit(t *testing.T) {
	t.Parallel()
	d := mysql().open(t)
	d.exec("CREATE TABLE t (n INT)")
	d.write(d.sink("connection.sessionVariables=autocommit=0"), documents(counting(`{"n":#}`)...))
	d.expect("SELECT COUNT(*) FROM t", fmt.Sprint(backlog))
}

func TestAPartitionsTriggerSeesEachUpsertHoweverItsKeyIsSpelt(t *testing.T) {
	t.Parallel()
	d := postgres().open(t)
	d.exec("CREATE TABLE whole (k NUMERIC PRIMARY KEY, n INT) PARTITION BY RANGE (k)", "CREATE TABLE t PARTITION OF whole DEFAULT")
	d.audit("INSERT OR UPDATE")
	d.write(d.upserter("table.name.format=whole"), documents(`"1" => {"n":1}`, `"1.0" => {"n":2}`, `"1.0" => {"n":3}`))
	d.expect("SELECT n FROM log", "1", "2", "3")
}
