package tdengine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
)

// put writes a row of m for each second, and returns their records.
func (r *rig) put(series string, seconds ...int) (records []string) {
	r.Helper()
	var lines []string
	for _, second := range seconds {
		lines = append(lines, fmt.Sprintf("m,t=%s v=1i64 %d000000000", series, 1700000000+second))
		records = append(records, "td-"+r.db+"-m "+lines[len(lines)-1])
	}
	r.write(lines...)
	return records
}

// await reads until it has all that it wants, and returns what else came.
func (r *reader) await(want ...string) (others []string) {
	r.Helper()
	got := r.readUntil(func(got []string) bool {
		return !slices.ContainsFunc(want, func(record string) bool { return !slices.Contains(got, record) })
	})
	return slices.DeleteFunc(got, func(record string) bool { return slices.Contains(want, record) })
}

// fail reads until the task has to end, which must be before any record.
func (r *reader) fail() (err error) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !connector.IsPermanent(err); {
		batch := connector.SourceBatch{Arena: new(connector.Arena)}
		if err = r.Read(r.Context(), &batch); len(batch.Records) > 0 || time.Now().After(deadline) {
			r.Fatalf("read %d records, with the error %v", len(batch.Records), err)
		}
	}
	return err
}

func TestQueriesReadLateRowsAndRepeatNoOthers(t *testing.T) {
	r := newRig(t, "query")
	source := r.start(settings{"fetch.max.rows": "4"})
	seconds := rand.New(rand.NewPCG(1, 2)).Perm(60)
	for part := range slices.Chunk(seconds, 12) {
		source.expect(r.put("a", part...)...)
	}
	source.expect(r.put("b", 0, 30, 59)...) // at times that have been read
	r.server.Rows(t, "delete from "+r.db+".m where _c0 = 1700000010000000000")
	source.expect(append(r.put("c", 11), r.put("d", 11)...)...)
}

func TestRowsThatCameLateWhileQueriesWereDownAreRead(t *testing.T) {
	r := newRig(t, "query")
	r.config["fetch.max.rows"] = "2"
	source := r.start(nil)
	seconds := rand.New(rand.NewPCG(1, 2)).Perm(64)
	source.expect(r.put("a", seconds...)...)
	stored := connectortest.Offsets{}.With(source.positions...)

	late := r.put("b", 60)
	source = r.open(nil, connectortest.Task(t), stored)
	if repeated := source.await(late...); len(repeated) > 4 {
		t.Errorf("one late row repeated %q", repeated)
	}

	stored, late = stored.With(source.positions...), r.put("b", 9)
	source = r.open(nil, connectortest.Task(t), stored)
	if got := source.read(1); len(got) == 0 || slices.Contains(got, late[0]) {
		t.Fatalf("the task should stop on its way to the late row, but read %q", got)
	}
	r.open(nil, connectortest.Task(t), stored.With(source.positions...)).await(late...)
}

func TestADeleteHidesNoLateRowFromQueries(t *testing.T) {
	r := newRig(t, "query")
	r.config["fetch.max.rows"] = "4"
	remove := func(seconds ...int) {
		for _, second := range seconds {
			r.server.Rows(t, fmt.Sprintf("delete from %s.m where _c0 = %d000000000", r.db, 1700000000+second))
		}
	}
	source := r.start(nil)
	source.expect(r.put("a", rand.New(rand.NewPCG(1, 2)).Perm(32)...)...)
	remove(5)
	source.expect(r.put("b", 29)...)
	remove(13)
	source.expect(r.put("b", 14)...)

	stored := connectortest.Offsets{}.With(source.positions...)
	remove(0, 24, 25) // the first as if it had expired
	late := r.put("b", 26)
	if repeated := r.open(nil, connectortest.Task(t), stored).await(late...); len(repeated) > 8 {
		t.Errorf("one late row repeated %q", repeated)
	}
}

func TestQueriesStartAtAnOffsetThatJavaOrAUserSet(t *testing.T) {
	r := newRig(t, "query")
	records := r.put("a", 1, 2, 3)
	for _, spans := range []any{nil, "[[0,1700000003000000000,3,0]]"} {
		offset := map[string]any{"timestamp_millisecond": int64(1700000001000), "timestamp_nanosecond": int64(0), "rows_read": spans}
		stored := connectortest.Offsets{}.With(connector.Position{Partition: map[string]any{"table": "m"}, Offset: offset})
		r.open(nil, connectortest.Task(t), stored).expect(records[1:]...)
	}
}

func TestColumnsAndTagsAddedLaterAreRead(t *testing.T) {
	eachMethod(t, func(r *rig) {
		r.config["data.precision"] = "ns"
		source := r.start(nil)
		want := r.put("a", 1)
		source.expect(want...)
		for _, line := range []string{
			`m,t=a v=2i64,s="x" 1700000002000000000`,
			`m,t=a,u=it's v=3i64 1700000003000000000`,
			`m,t=a s="` + strings.Repeat("wider", 40) + `" 1700000004000000000`,
		} {
			r.write(line)
			want = append(want, "td-"+r.db+"-m "+line)
			source.expect(want[len(want)-1])
		}
		r.start(settings{"subscription.group.id": "new"}).expect(want...)
	})
}

func TestAColumnAddedToAPlainTableIsRead(t *testing.T) {
	eachMethod(t, func(r *rig) {
		r.config["data.precision"] = "ns"
		run := func(sql string) { r.server.Rows(r, fmt.Sprintf(sql, r.db+".p")) }
		records := func(prefix string) []string {
			return []string{prefix + "-" + r.db + "-p p v=1i32 1700000001000000000", prefix + "-" + r.db + "-p p v=2i32,w=3i32 1700000002000000000"}
		}
		run("create table %s (ts timestamp, v int)")
		run("insert into %s values (1700000001000000000, 1)")
		source := r.start(nil)
		source.expect(records("td")[0])
		run("alter table %s add column w int")
		run("insert into %s values (1700000002000000000, 2, 3)")
		source.expect(records("td")[1])
		r.start(settings{"topic.prefix": "later"}).expect(records("later")...)
	})
}

func TestJavasTopicIsReadUntilItLacksAColumn(t *testing.T) {
	r := newRig(t, "subscription")
	r.config["data.precision"] = "ns"
	first, topic := r.put("a", 1), "`td-"+r.db+"-m`"
	r.server.Rows(t, "create topic if not exists "+topic+" as select * from "+r.db+".m")
	source := r.start(nil)
	source.expect(first...)

	const wider = "m,t=a v=2i64,w=3i64 1700000002000000000"
	r.write(wider)
	err := source.fail()
	if !strings.Contains(err.Error(), "DROP TOPIC "+topic) {
		t.Fatal(err)
	}
	for err != nil { // until the server has seen the consumer leave
		_, err = r.server.Try("drop topic " + topic)
	}
	r.start(nil).expect(first[0], "td-"+r.db+"-m "+wider)
}

func TestWritesThatExpireUnderASubscriptionFailIt(t *testing.T) {
	r := newRig(t, "subscription")
	r.config["data.precision"] = "ns"
	source := r.start(nil)
	source.expect(r.put("a", 0)...)
	for second := 1; second <= 3; second++ { // as if the connector were paused
		r.put("a", second)
		if r.server.Rows(t, "flush database "+r.db); r.server.Real {
			time.Sleep(3 * time.Second)
		}
	}
	r.put("a", 4)
	for range 2 { // a restart does not get past it
		if err := source.fail(); !strings.Contains(err.Error(), "WAL_RETENTION_PERIOD") {
			t.Error(err)
		}
		source = r.start(nil)
	}
}
