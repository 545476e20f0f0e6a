//go:build e2e

package jdbc_test

import (
	"fmt"
	"testing"

	"github.com/millrace/millrace/connector"
)

// On these days, the zone's clocks went from 02:00 to 03:00.
func springs() map[string]string {
	return map[string]string{"Europe/Berlin": "2024-03-31", "America/New_York": "2024-03-10"}
}

func TestARowAtATimeThatTheClocksSkippedIsReadOnceAndHidesNoOther(t *testing.T) {
	for zone, day := range springs() {
		for _, mode := range []string{"timestamp", "timestamp+incrementing"} {
			t.Run(zone+"/"+mode, func(t *testing.T) {
				onEach(t, func(t *testing.T, d *database) {
					settings := []string{"mode=" + mode, "db.timezone=" + zone, "timestamp.column.name=ts", "incrementing.column.name=id"}
					insert := func(id int, clock string) { d.exec(fmt.Sprintf("INSERT INTO t VALUES (%d, '%s %s')", id, day, clock)) }
					expectIDs := func(from *reader, want ...int64) {
						from.await(len(want))
						for i, record := range from.records {
							if id := record.Value.Fields()[0].Value.Int(); i >= len(want) || id != want[i] {
								t.Fatalf("record %d is row %d; want the rows %v", i, id, want)
							}
						}
					}
					d.exec("CREATE TABLE t (id BIGINT NOT NULL, ts $STAMP NOT NULL)")
					insert(1, "02:30:00")
					from := d.source(nil, settings...)
					expectIDs(from, 1)
					stored := from.offsets

					insert(2, "02:40:00")
					insert(3, "03:10:00")
					expectIDs(from, 1, 2, 3)
					expectIDs(d.source(stored, settings...), 2, 3)
				})
			})
		}
	}
}

func TestAColumnWithoutAZoneGetsTheTimeThatTheTextHas(t *testing.T) {
	for zone, day := range springs() {
		t.Run(zone, func(t *testing.T) {
			onEach(t, func(t *testing.T, d *database) {
				d.exec("CREATE TABLE t (ts $STAMP PRIMARY KEY, n INT)")
				times := []string{"0001-01-01 00:00:00", day + " 01:30:00", day + " 02:30:00", day + " 03:30:00", "9999-12-31 23:59:59"}
				var texts []string
				for n, text := range times {
					texts = append(texts, fmt.Sprintf(`{"ts":%q,"n":%d}`, text, n))
				}
				d.write(d.sink("db.timezone="+zone, "insert.mode=upsert", "pk.mode=record_value", "pk.fields=ts"), documents(texts...))
				for n, text := range times {
					d.expect("SELECT n FROM t WHERE ts = '"+text+"'", fmt.Sprint(n))
				}
				from := d.source(nil, "mode=bulk", "db.timezone="+zone)
				if from.await(len(times)); len(from.unfit) > 0 {
					t.Error(from.unfit)
				}
			})
		})
	}
}

func TestAColumnWithAZoneTakesTimesAsPostgreSQLReadsThem(t *testing.T) {
	d := postgres().open(t)
	d.exec("CREATE TABLE t (ts TIMESTAMPTZ PRIMARY KEY, n INT)")
	d.write(d.sink("db.timezone=America/New_York", "insert.mode=upsert", "pk.mode=record_value", "pk.fields=ts"), documents(
		`{"ts":"2024-03-10 03:30:00","n":0}`, `{"ts":"2024-03-10 02:30:00","n":1}`, `{"ts":"2024-11-03T01:30","n":2}`))
	d.expect(`SELECT n FROM t WHERE ts IN ('2024-03-10 02:30 America/New_York', '2024-11-03 01:30 America/New_York') ORDER BY ts`, "1", "2")
}

func TestAnArraysTimesKeepAllThatAColumnsWould(t *testing.T) {
	d := postgres().open(t)
	d.exec("CREATE TABLE t (stamps TIMESTAMP[], times TIME[])")
	d.write(d.sink("db.timezone=America/New_York"), documents(`{"stamps":["2024-07-01 12:00:00.123456","2024-03-10 02:30:00"],"times":["12:00:00.123456"]}`))
	d.expect("SELECT stamps::text || times::text FROM t", `{"2024-07-01 12:00:00.123456","2024-03-10 02:30:00"}{12:00:00.123456}`)
}

func TestAMySQLTimestampOnAnotherClockIsRefusedUntilCured(t *testing.T) {
	d := mysql().open(t)
	d.exec("CREATE TABLE t (ts TIMESTAMP NULL, plain DATETIME)")
	eastern := "connection.url=" + d.withSessionVariable("time_zone='+08:00'")
	noon := func() []*connector.Record { return documents(`{"ts":"2024-07-01T12:00:00Z"}`) }
	expectError(t, d.sink(eastern).Write(t.Context(), batchOf(noon()...)), "off by 8h")
	d.source(nil, "mode=bulk", eastern).expectFailure("off by 8h")

	d.write(d.sink(eastern), documents(`{"plain":"2024-07-01 12:00:00"}`))
	d.exec("DELETE FROM t")
	for _, cure := range [][]string{{eastern, "db.timezone=Asia/Shanghai"}, {"connection.url=" + d.withSessionVariable("time_zone='+00:00'")}} {
		d.write(d.sink(cure...), noon())
		d.expect("SELECT UNIX_TIMESTAMP(ts) FROM t", "1719835200")
		d.source(nil, append(cure, "mode=bulk", "poll.interval.ms=60000")...).expect(`{"ts":1719835200000,"plain":null}`)
		d.exec("DELETE FROM t")
	}
}

func TestTheDelayHoldsInTheHourThatComesTwice(t *testing.T) {
	d := mysql().open(t)
	d.exec("CREATE TABLE t (ts DATETIME NOT NULL)", "INSERT INTO t VALUES ('2024-11-03 00:50:00'), ('2024-11-03 01:09:00')")
	stoppedAt0110 := d.withSessionVariable("time_zone='-04:00',timestamp=1730610600")
	from := d.source(nil, "mode=timestamp", "timestamp.column.name=ts", "timestamp.delay.interval.ms=900000",
		"db.timezone=America/New_York", "connection.url="+stoppedAt0110, "millrace.late.commits.wait=false")
	if got := from.await(1); len(got) != 1 {
		t.Errorf("read %s", got)
	}
}
