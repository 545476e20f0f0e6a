//go:build e2e

package jdbc_test

import (
	"fmt"
	"testing"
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
