package job

import (
	"log/slog"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/health"
	"github.com/millrace/millrace/internal/kafka"
	"github.com/millrace/millrace/internal/task"
)

var inputs = Inputs{
	Parameters:  map[string]string{"hour": "2026013108", "quote": `a"b`},
	DataSources: map[string]string{"odps_source.project": "p", "odps_source.access_key": "from the file", "other.project": "q"},
	Environment: []string{"MILLRACE_DATASOURCE_ODPS_SOURCE_ACCESS_KEY=a=b"},
}

// example returns the tutorial's job with pairs of old and new text replaced.
func example(t testing.TB, edits ...string) []byte {
	text, err := os.ReadFile("../../examples/maxcompute/job.json")
	if err != nil {
		t.Fatal(err)
	}
	return []byte(strings.NewReplacer(edits...).Replace(string(text)))
}

func parse(t *testing.T, edits ...string) *Job {
	t.Helper()
	j, err := parseDataWorks(example(t, edits...), inputs)
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func TestTheTutorialBecomesASinkAndARange(t *testing.T) {
	j := parse(t)
	for key, want := range map[string]string{
		"topics": "testkafka", "consumer.override.bootstrap.servers": "localhost:9092", "project": "p", "access_key": "a=b",
		"millrace.overwrite": "true", "errors.tolerance": "all",
	} {
		if j.Config[key] != want {
			t.Errorf("%s is %q, want %q", key, j.Config[key], want)
		}
	}
	if *j.From.offset != 0 || *j.To.offset != 3 || j.MostBad != nil || j.Warnings != nil {
		t.Errorf("the job is %+v", j)
	}
	if respelt := parse(t, `"3"`, "3", "true", `"True"`, "ByteArray", "BYTEARRAY", `"10"`, "10, /* */"); !reflect.DeepEqual(respelt, j) {
		t.Errorf("spelt otherwise, the job is %+v", respelt)
	}
}

func TestParametersGiveAnHourlyWindowAndStayText(t *testing.T) {
	j := parse(t, `"beginOffset": "0"`, `"timeZone": "GMT+8", "beginDateTime": "${hour}0000"`, `"endOffset": "3"`, `"endType": "latest"`,
		`"partition": ""`, `"partition": "ds=${hour}"`, "'123'", "'${quote},'")
	if !j.From.time.Equal(time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)) || !j.To.latest || j.Config["millrace.partition"] != "ds=2026013108" ||
		!strings.Contains(j.Config["transforms.columns.columns"], `,"'a""b,'",`) {
		t.Errorf("the job is %+v", j)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{`"endOffset"`, `"endOfset"`, "set exactly one of endOffset"},
		{`"waitTime"`, `"endDateTime"`, "yyyyMMddHHmmss"},
		{`"0"`, `"20260131080000"`, "give an offset"},
		{`"0"`, `"${begin}"`, "--param begin="},
		{`"truncate": true,`, "", "writer.truncate"},
		{`, "tag"]`, "]", "paired by position"},
		{`"odps_source"`, `"typo"`, "MILLRACE_DATASOURCE_TYPO_"},
		{`"odps"`, `"mysql"`, "use its connector file"},
		{`"throttle": false`, `"throttle": true`, "speed.mbps"},
		{`"topic":`, `"topic"`, "line 12"},
	} {
		if _, err := parseDataWorks(example(t, c[0], c[1]), inputs); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s for %s: %v", c[1], c[0], err)
		}
	}
}

func TestARangeMayNotRunBackwardsOrIntoTheFuture(t *testing.T) {
	now := time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)
	for text, valid := range map[string]bool{
		"3 3": true, "4 3": false, "0 2026-01-31T08:00:00+08:00": true, "0 2026-01-31T00:00:01Z": false, "2026-01-02T00:00:00Z 2026-01-01T00:00:00Z": false,
	} {
		from, to, _ := strings.Cut(text, " ")
		var j Job
		j.From, _ = ParseBound(from)
		j.To, _ = ParseBound(to)
		if err := j.Check(now); (err == nil) != valid {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestAStartThatMayBeDeletedIsRefusedUnlessTheJobAcceptsIt(t *testing.T) {
	const noon = "2026-01-31T12:00:00Z"
	for _, c := range []struct {
		bound            string
		from, to, oldest int64
		gap              bool
	}{
		{"2", 2, 9, 5, true}, {"committed", 2, 9, 5, true}, {"5", 5, 9, 5, false}, {"earliest", 5, 9, 5, false},
		{noon, 5, 9, 5, true}, {noon, 5, 5, 5, true}, {noon, 6, 9, 5, false}, {noon, 0, 9, 0, false},
	} {
		for reset, accepts := range map[string]bool{"none": false, "earliest": true} {
			j := parse(t, `"waitTime"`, `"autoOffsetReset": "`+reset+`", "waitTime"`)
			j.From, _ = ParseBound(c.bound)
			var logged strings.Builder
			err := j.checkStart(kafka.TopicPartition{Topic: "t"}, c.from, c.to, c.oldest, slog.New(slog.NewTextHandler(&logged, nil)))
			if (err != nil) != (c.gap && !accepts) || (logged.Len() > 0) != (c.gap && accepts) {
				t.Errorf("%+v with %s: %v, with the log %q", c, reset, err, &logged)
			}
		}
	}
}

func TestAnExpiredRangeDoesNotEmptyTheTable(t *testing.T) {
	for _, c := range []struct {
		truncate  string
		start, to int64
		passes    bool
	}{{"true", 9, 9, false}, {"false", 9, 9, true}, {"true", 2, 3, true}, {"true", 0, 0, true}} {
		used, unused := kafka.TopicPartition{Partition: 0}, kafka.TopicPartition{Partition: 1}
		ranges := []task.Range{{TopicPartition: used, From: c.start, To: c.to}, {TopicPartition: unused}}
		if err := parse(t, "true", c.truncate).checkExpiry(ranges, kafka.Offsets{used: c.start}); (err == nil) != c.passes {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestTheErrorLimitDecides(t *testing.T) {
	for _, c := range []struct {
		limit     string
		good, bad int64
		passes    bool
	}{
		{`"record": ""`, 1, 99, true}, {`"record": ""`, 0, 1, false}, {`"record": 2`, 1, 2, true}, {`"record": "2"`, 9, 3, false},
		{`"percentage": 0.1`, 9, 1, true}, {`"percentage": 0.1`, 8, 1, false}, {`"record": 5, "percentage": 0.1`, 1, 5, true},
	} {
		j := parse(t, `"record": ""`, c.limit)
		if err := j.approve(health.Report{Records: c.good, Skipped: c.bad}, true); (err == nil) != c.passes || j.Config["errors.tolerance"] != "all" {
			t.Errorf("%+v: %v", c, err)
		}
	}
	for _, limit := range []string{"", `"record": 0`} {
		if parse(t, `"record": ""`, limit).Config["errors.tolerance"] != "" {
			t.Errorf("{%s} tolerates bad records", limit)
		}
	}
}

func TestProgressShowsTheShareDoneAndAnyOutage(t *testing.T) {
	p := Progress{health.Report{State: health.Retrying, LastError: "no\nroute", Records: 49, Skipped: 1, LagRecords: 150}, 200}
	if want := "[=====               ]  25%  49 written, 1 skipped, retrying: no route"; p.String() != want {
		t.Errorf("%q, want %q", p, want)
	}
}

func FuzzDataWorksJob(f *testing.F) {
	f.Add(example(f))
	f.Fuzz(func(t *testing.T, text []byte) {
		if j, err := parseDataWorks(text, inputs); err == nil && j.Config["table"] == "" {
			t.Error("a job with no table was accepted")
		}
	})
}
