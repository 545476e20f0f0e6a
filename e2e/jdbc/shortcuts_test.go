package jdbc_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/e2e/stack"
)

// backlog is enough records for the sink to look for shortcuts.
const backlog = 300

// counting returns a backlog of records, in which # stands for each one's place.
func counting(pattern string) (texts []string) {
	for n := range backlog {
		texts = append(texts, strings.ReplaceAll(pattern, "#", fmt.Sprint(n)))
	}
	return texts
}

func (d *database) upserter(settings ...string) connector.Sink {
	return d.sink(append([]string{"insert.mode=upsert", "pk.mode=record_key", "pk.fields=k"}, settings...)...)
}

// audit has a trigger copy n from t to the table log.
func (d *database) audit(event string) {
	const copies = "INSERT INTO log VALUES (NEW.n);"
	action := "BEGIN " + copies + " END"
	if d.name == "PostgreSQL" {
		d.exec("CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN " + copies + " RETURN NEW; END'")
		action = "EXECUTE FUNCTION audit()"
	}
	d.exec("CREATE TABLE log (n INT)", "CREATE TRIGGER audit AFTER "+event+" ON t FOR EACH ROW "+action)
}

func TestABacklogLeavesWhatItsRecordsWouldOneByOne(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		random, texts := rand.New(rand.NewPCG(3, 4)), []string{}
		for n := range 3 * backlog {
			value := fmt.Sprintf(`{"n":%d,"m":%[1]d}`, n)
			if n%backlog == backlog-20 {
				value = []string{`null`, `{"m":-1}`}[n/backlog%2]
			}
			texts = append(texts, fmt.Sprintf(`%q => %s`, []string{"a", "A", "b", "c"}[random.IntN(4)], value))
		}
		for _, table := range []string{"t", "single"} { // MySQL's collation makes one key of a and A.
			d.exec("CREATE TABLE " + table + " (k VARCHAR(9) PRIMARY KEY, n INT, m INT)")
		}
		for _, mode := range []string{"upsert", "update"} {
			settings := []string{"delete.enabled=true", "insert.mode=" + mode}
			d.write(d.upserter(settings...), documents(texts...))
			single := d.upserter(append(settings, "table.name.format=single")...)
			for _, text := range texts {
				d.write(single, documents(text))
			}
			d.expect("SELECT * FROM t ORDER BY k", d.rows("SELECT * FROM single ORDER BY k")...)
			slices.Reverse(texts)
		}
	})
}

func TestTheDatabaseIsSparedTheRowsBetweenAKeysFirstAndLast(t *testing.T) {
	onEach(t, func(_ *testing.T, d *database) {
		d.exec("CREATE TABLE t (k VARCHAR(9) PRIMARY KEY, m INT CHECK (m != 7))")
		d.write(d.upserter(), documents(counting(`"a" => {"m":#}`)...))
		d.expect("SELECT m FROM t", fmt.Sprint(backlog-1))
	})
}

func TestARefusedRowSupersedesNone(t *testing.T) {
	onEach(t, func(_ *testing.T, d *database) {
		d.exec("CREATE TABLE t (k VARCHAR(9) PRIMARY KEY, n INT CHECK (n >= 0))")
		d.write(d.upserter(), documents(append(counting(`"a" => {"n":#}`), `"a" => {"n":-1}`)...), backlog)
		d.expect("SELECT n FROM t", fmt.Sprint(backlog-1))
	})
}

func TestATriggerSeesEachUpsertSoonAfterItIsMade(t *testing.T) {
	onEach(t, func(t *testing.T, d *database) {
		d.exec("CREATE TABLE t (k VARCHAR(9) PRIMARY KEY, n INT)")
		to := d.upserter()
		d.write(to, documents(counting(`"a" => {"n":#}`)...))
		d.audit("UPDATE")
		stack.Within(t, 30*time.Second, func() error {
			d.exec("DELETE FROM log")
			d.write(to, documents(counting(`"a" => {"n":#}`)...))
			if seen := len(d.rows("SELECT n FROM log")); seen != backlog {
				return fmt.Errorf("the trigger saw %d rows", seen)
			}
			return nil
		})
	})
}

func TestATriggerSeesUpsertsInTheirOrder(t *testing.T) {
	onEach(t, func(_ *testing.T, d *database) {
		d.exec("CREATE TABLE t (k INT PRIMARY KEY, n INT)", "INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)")
		d.audit("UPDATE")
		d.write(d.upserter(), documents(`3 => {"n":1}`, `2 => {"n":2}`, `3 => {"n":3}`, `1 => {"n":4}`, `1 => {"n":5}`))
		d.write(d.upserter("insert.mode=update"), documents(`1 => {"n":6}`, `1 => {"n":7}`))
		d.expect("SELECT n FROM log", "1", "2", "3", "4", "5", "6", "7")
	})
}

func TestABacklogOfInsertsLosesOnlyItsBadRow(t *testing.T) {
	onEach(t, func(_ *testing.T, d *database) {
		d.exec("CREATE TABLE t (n INT PRIMARY KEY CHECK (n != 200))")
		d.write(d.sink(), documents(counting(`{"n":#}`)...), 200)
		d.expect("SELECT COUNT(*) FROM t", fmt.Sprint(backlog-1))
	})
}

func TestATriggerSeesEachUpdateOfAKeyOfSeveralColumns(t *testing.T) {
	onEach(t, func(_ *testing.T, d *database) {
		d.exec("CREATE TABLE t (a INT, b INT, n INT, PRIMARY KEY (a, b))", "INSERT INTO t VALUES (1, 32, 0), (2, 1, 0)")
		d.audit("UPDATE")
		d.write(d.sink("insert.mode=update", "pk.mode=record_value", "pk.fields=a,b"),
			documents(`{"a":1,"b":32,"n":1}`, `{"a":2,"b":1,"n":2}`, `{"a":1,"b":32,"n":3}`))
		d.expect("SELECT n FROM log ORDER BY n", "1", "2", "3")
	})
}
