//go:build e2e

// Package job_test runs millrace job against real Kafka and a fake MaxCompute.
package job_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/sinks/maxcompute/maxcomputetest"
)

var kafka *stack.Kafka

func TestMain(m *testing.M) {
	stack.Main(func(t stack.T) int {
		kafka = stack.StartKafka(t, stack.KafkaOptions{})
		return m.Run()
	})
}

// tutorial is the example's table on a new fake, and a topic of the same name.
type tutorial struct {
	*maxcomputetest.Server
	name string
}

func newTutorial(t *testing.T, partitions int32) tutorial {
	t.Parallel()
	tu := tutorial{maxcomputetest.Start(t), "t" + strings.NewReplacer("-", "_", ".", "_").Replace(stack.Unique("job"))}
	kafka.CreateTopic(t, tu.name, partitions, nil)
	_, columns, _ := strings.Cut(stack.Example(t, "maxcompute/table.sql"), "(")
	tu.CreateTable(tu.name, strings.TrimRight(columns, ");\n"))
	return tu
}

// localize points an example at the test's servers, after pairs of old and new text.
func (tu tutorial) localize(t *testing.T, example string, edits ...string) string {
	return strings.NewReplacer(append(edits,
		"localhost:9092", kafka.Addr, "testkafka", tu.name, "https://service.cn-hangzhou.maxcompute.aliyun.com", tu.URL,
		"my_project", maxcomputetest.Project, "my-access-id", maxcomputetest.AccessID, "my-access-key", maxcomputetest.AccessKey,
	)...).Replace(stack.Example(t, "maxcompute/"+example))
}

func (tu tutorial) start(t *testing.T, edits ...string) *stack.Process {
	return startJob(t, stack.WriteFile(t, "job.json", tu.localize(t, "job.json", edits...)),
		"--datasources", stack.WriteFile(t, "datasources.properties", tu.localize(t, "datasources.properties")))
}

func startJob(t *testing.T, args ...string) *stack.Process {
	return stack.StartProcess(t, "job", exec.Command(stack.Millrace(t), append([]string{"job"}, args...)...), nil)
}

func expectEnd(t *testing.T, job *stack.Process, code int, says string) {
	t.Helper()
	if got := job.Wait(t); got != code || !strings.Contains(job.Log(), says) {
		t.Fatalf("the job ended with %d, want %d and %q", got, code, says)
	}
}

func expectRows(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Fatalf("%d rows %.400s, want %d rows %.400s", len(got), fmt.Sprint(got), len(want), fmt.Sprint(want))
	}
}

func TestTheTutorial(t *testing.T) {
	tu := newTutorial(t, 10)
	now := time.Now()
	var records []*kgo.Record
	var want []string
	for p := range 10 {
		for offset := range p % 6 { // some partitions are empty, some short, some longer than the range
			key, value, fields := []byte(nil), "typed at the console", "NULL|NULL"
			if p%2 == 1 {
				key, value, fields = []byte("k"), fmt.Sprintf(`{"event_id":%d,"tag":{"desc":"测试"}}`, offset), fmt.Sprintf("%d|测试", offset)
			}
			records = append(records, &kgo.Record{Partition: int32(p), Key: key, Value: []byte(value), Timestamp: now})
			if offset < 3 {
				want = append(want, fmt.Sprintf("%s|%s|%d|%d|%d|123|%s", []string{"NULL", "k"}[p%2], value, p, now.UnixMilli(), offset, fields))
			}
		}
	}
	kafka.Produce(t, tu.name, records...)
	for range 2 { // truncate makes a rerun leave the same rows
		job := tu.start(t)
		expectEnd(t, job, 0, fmt.Sprintf("Done: %d written, 0 skipped", len(want)))
		expectRows(t, tu.Rows(tu.name), want)
		if strings.Contains(job.Log(), "WARN") {
			t.Error("the tutorial causes a warning")
		}
	}
}

func TestAJobThatIsKilledOrFailsLeavesTheTableAsItWas(t *testing.T) {
	tu := newTutorial(t, 1)
	values := slices.Repeat([]string{strings.Repeat("x", 1000)}, 4000)
	kafka.ProduceValues(t, tu.name, append(values, `{"event_id":1}`)...)
	expectEnd(t, tu.start(t), 0, "3 written")
	before := tu.Rows(tu.name)

	everything := []string{`"endOffset": "3"`, `"endType": "latest"`, `"compress": false`, `"blockSizeInMB": 1`}
	var blocks atomic.Int32
	tu.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && blocks.Add(1) > 1 {
			maxcomputetest.Refuse(w, http.StatusServiceUnavailable, "ServiceUnavailable")
			return
		}
		next.ServeHTTP(w, r)
	})
	job := tu.start(t, everything...)
	stack.Eventually(t, func() error {
		if blocks.Load() < 2 {
			return fmt.Errorf("%d blocks were sent", blocks.Load())
		}
		return nil
	})
	job.Kill()
	tu.Intercept(nil)
	expectRows(t, tu.Rows(tu.name), before)

	// With no __value__ among the columns, all but the last value are bad.
	expectEnd(t, tu.start(t, append(everything, `"__value__"`, `"body"`, `"record": ""`, `"record": 3999`)...), 1, "errorLimit.record allows 3999")
	expectEnd(t, tu.start(t, `"__value__"`, `"body"`, `"record": ""`, `"record": 0`), 1, "raise setting.errorLimit.record")
	expectEnd(t, tu.start(t, `"tag.desc"`, `"__ofset__"`), 3, "reader.column")
	expectEnd(t, tu.start(t, `"beginOffset": "0"`, `"beginOffset": 9000`, `"3"`, "9001"), 1, "no partition has come further")
	_, err := kafka.Admin.CommitOffsets(t.Context(), tu.name+"-job", kadm.Offsets{tu.name: {0: {Topic: tu.name, At: 9000, LeaderEpoch: -1}}})
	stack.Check(t, err)
	expectEnd(t, tu.start(t, `"beginOffset": "0"`, `"beginOffset": "seekToLast"`), 1, "reset the group's offsets")
	expectRows(t, tu.Rows(tu.name), before)

	expectEnd(t, tu.start(t, everything...), 0, "4001 written")
	if rows := tu.Rows(tu.name); len(rows) != 4001 || len(slices.Compact(rows)) != 4001 {
		t.Errorf("the rerun left %d rows", len(rows))
	}
}

func TestABackfillIntoAnotherSink(t *testing.T) {
	t.Parallel()
	topic, hour := kafka.NewTopic(t, 2), time.Now().Add(-10*time.Hour).Truncate(time.Hour)
	for n := range 6 {
		kafka.Produce(t, topic, &kgo.Record{Partition: int32(n % 2), Value: fmt.Append(nil, n), Timestamp: hour.Add(time.Duration(n) * time.Hour)})
	}
	at := func(hours int) string { return hour.Add(time.Duration(hours) * time.Hour).Format(time.RFC3339) }
	backfill := func(want string, flags ...string) {
		t.Helper()
		out := filepath.Join(t.TempDir(), "out")
		file := stack.WriteFile(t, "sink.properties", fmt.Sprintf("name=%[1]s\nconnector.class=FileStreamSink\ntopics=%[1]s\nfile=%s\n"+
			"value.converter=org.apache.kafka.connect.storage.StringConverter\n", topic, out))
		expectEnd(t, startJob(t, append(flags, file, "--set", "bootstrap.servers="+kafka.Addr)...), 0, "Done")
		written, err := os.ReadFile(out)
		stack.Check(t, err)
		expectRows(t, strings.Fields(string(written)), strings.Fields(want))
	}
	backfill("1 2 3 4", "--from", at(1), "--to", at(5))
	backfill("3 5", "--from", "1", "--partition", "1")
	backfill("0 1", "--from", "committed", "--to", "1")
	backfill("2 3 4 5", "--from", "committed")
	backfill("", "--from", "committed")
}

func TestTheSinkCommitsOffsetsOnlyAfterTheTunnel(t *testing.T) {
	tu := newTutorial(t, 1)
	tu.CreateTable("events", "topic string, partition bigint, offset bigint, key string, value string", "pt")
	var refused atomic.Int32
	tu.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && r.URL.Query().Has("uploadid") {
			refused.Add(1)
			maxcomputetest.Refuse(w, http.StatusTooManyRequests, "FlowExceeded")
			return
		}
		next.ServeHTTP(w, r)
	})
	kafka.ProduceValues(t, tu.name, "a", "b")
	var example struct{ Config stack.Props }
	stack.Check(t, json.Unmarshal([]byte(tu.localize(t, "sink.json")), &example))
	stack.StartMillrace(t, kafka, stack.WorkerOptions{Props: stack.Props{"offset.flush.interval.ms": "100"}}).Put(t, tu.name, example.Config)
	await := func(refusals int32, offset int) {
		t.Helper()
		stack.Eventually(t, func() error {
			seen := refused.Load()
			committed, err := kafka.Committed(t.Context(), "connect-"+tu.name)
			if err == nil && (seen < refusals || committed != offset) {
				err = fmt.Errorf("the offset is %d after %d refused commits", committed, seen)
			}
			return err
		})
	}
	await(3, 0)
	tu.Intercept(nil)
	await(3, 2)
	expectRows(t, tu.Rows("events"), []string{tu.name + "|0|0|NULL|a", tu.name + "|0|1|NULL|b"})
}

func TestTheFakeServesAlibabasJavaSDK(t *testing.T) {
	t.Parallel()
	fake := maxcomputetest.Start(t)
	fake.CreateTable("t", "s string, i bigint, b boolean, d double, n decimal(5,2), dt datetime, ts timestamp, none string", "pt")
	jars := stack.Maven(t, "com.aliyun.odps:odps-sdk-core:0.57.1-public")
	said := stack.Output(t, stack.Java(t, []string{jars}, "testdata/Upload.java", fake.URL, maxcomputetest.Project, maxcomputetest.AccessID, maxcomputetest.AccessKey))
	if !strings.Contains(said, "SignatureNotMatch") {
		t.Errorf("of a wrong key, Java said %q", said)
	}
	const rest = "|-5|true|-2.25|3.14|2023-11-14T22:13:20Z|2023-11-14T22:13:20.000000007Z|NULL"
	expectRows(t, fake.Rows("t"), []string{"overwritten é" + rest, "streamed" + rest})
}
