package api

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/internal/control"
)

const running = `"id":0,"state":"RUNNING"`

func (n *node) awaitOpens(want int32) {
	n.Helper()
	n.eventually(func() error {
		if got := n.opens.Load(); got != want {
			return fmt.Errorf("the sink was opened %d times, want %d", got, want)
		}
		return nil
	})
	n.await("/connectors/a/status", running)
}

func TestLifeCycle(t *testing.T) {
	n := startNode(t, nil)
	n.expect(200, "GET /connectors", "", "[]")
	made := n.expect(201, "POST /connectors/", `{"name":" a ","config":`+sink(`"x":1.50`, `"y":1`, `"y":true`)+`}`, `"x":"1.50","y":"true"`, `"type":"sink"`)
	if got := made.header.Get("Location"); got != n.url+"/connectors/a" {
		t.Errorf("Location is %s", got)
	}
	n.expect(409, "POST /connectors", `{"name":"a","config":`+sink()+`}`)
	n.expect(400, "POST /connectors", `{"name":"a","config":`+sink(`"tasks.max":0`, `"errors.tolerance":"x"`)+`}`, "2 error(s)", `\ntasks.max: `, `\nerrors.tolerance: `)
	n.awaitOpens(1)
	n.expect(200, "GET /connectors/a", "", `"tasks":[{"connector":"a","task":0}]`)
	n.expect(200, "GET /connectors/a/tasks", "", `"topics":"t"`)
	n.expect(200, "GET /connectors/a/tasks/0/status", "", running, n.id(), `"version":"1.0.0"`)
	n.expect(404, "GET /connectors/a/tasks/-1/status", "")
	n.expect(200, "GET /connectors?expand=status&expand=info&expand=health", "", `"status":`, `"info":`, `"health":`)
	n.expect(200, "GET /connectors?expand=other", "", `{"a":{}}`)

	n.expect(204, "POST /connectors/a/tasks/0/restart", "")
	n.awaitOpens(2)
	n.expect(202, "POST /connectors/a/restart?includeTasks=True", "", `"id":0,"state":"RESTARTING"`)
	n.awaitOpens(3)

	// None of these restarts the task, as the count after the pause shows.
	n.expect(204, "POST /connectors/a/restart", "")
	n.expect(202, "POST /connectors/a/restart?includeTasks=true&onlyFailed=true", "", running)
	n.expect(200, "PUT /connectors/a/config", n.expect(200, "GET /connectors/a/config", "").body)
	n.expect(202, "PUT /connectors/a/pause", "")
	n.await("/connectors/a/status", `"id":0,"state":"PAUSED"`)
	n.expect(202, "PUT /connectors/a/resume", "")
	n.awaitOpens(3)

	n.expect(204, "PUT /connectors/a/stop", "")
	n.expect(200, "PATCH /connectors/a/config", `{"x":null,"z":"new"}`, `"String","y":"true","z":"new"`, `"tasks":[]`)
	n.await("/connectors/a/status", "STOPPED", `"tasks":[]`)
	n.expect(204, "DELETE /connectors/a", "")
	for _, line := range []string{"DELETE /connectors/a", "GET /connectors/a/status", "PUT /connectors/a/pause", "PATCH /connectors/a/config"} {
		n.expect(404, line, "{}", "Connector a not found")
	}
}

func TestOnlyFailedRestartsAFailedTask(t *testing.T) {
	n := startNode(t, nil)
	n.expect(201, "PUT /connectors/a/config", sink(`"mode":"fail"`))
	n.await("/connectors/a/status", `"connector":{"state":"RUNNING"`, `"id":0,"state":"FAILED"`, "denied")
	n.expect(200, "GET /connectors/a/health", "", `{"tasks":[]}`)
	n.expect(202, "POST /connectors/a/restart?includeTasks=true&onlyFailed=true", "", `"connector":{"state":"RUNNING"`, `"id":0,"state":"RESTARTING"`)
	n.await("/connectors/a/status", `"id":0,"state":"FAILED"`)
	if opens := n.opens.Load(); opens != 2 {
		t.Errorf("the sink was opened %d times", opens)
	}
}

func TestEveryNameThatCanBeCreatedCanBeAddressed(t *testing.T) {
	n := startNode(t, nil)
	for _, name := range []string{"a/b", "100%", "%2F", `a\b`, "a b?c#d;e+f", "ü😀", "<b>", "..", "${file:x:y}"} {
		made := n.expect(201, "POST /connectors", `{"initial_state":"Stopped","name":`+strconv.Quote(name)+`,"config":`+sink()+`}`)
		path := strings.TrimPrefix(made.header.Get("Location"), n.url)
		if got := decoded[control.Info](t, n.expect(200, "GET "+path, "")).Name; got != name {
			t.Errorf("%s led to %s", path, got)
		}
		n.expect(204, "DELETE "+path, "")
	}
	for _, name := range []string{" ", "a\nb", "\xff", strings.Repeat("a", 1001)} {
		n.expect(400, "PUT /connectors/"+url.PathEscape(name)+"/config", sink())
	}
}

func TestPatchesThroughTwoNodesLoseNothing(t *testing.T) {
	first := startNode(t, nil)
	nodes := []*node{first, first.startNode(t, nil)}
	first.expect(201, "POST /connectors", `{"name":"a","initial_state":"STOPPED","config":`+sink()+`}`)
	var patches sync.WaitGroup
	var keys []string
	for i := range 20 {
		member := fmt.Sprintf(`"key%d":"x"`, i)
		keys = append(keys, member)
		patches.Go(func() { nodes[i%2].expect(200, "PATCH /connectors/a/config", "{"+member+"}") })
	}
	patches.Wait()
	first.expect(200, "GET /connectors/a/config", "", keys...)
}

func TestASlowCheckHoldsUpNoOtherCall(t *testing.T) {
	n := startNode(t, nil)
	var slow sync.WaitGroup
	slow.Go(func() { n.expect(409, "POST /connectors", `{"name":"a","config":`+sink(`"mode":"wait"`)+`}`) })
	<-n.checked
	n.expect(201, "PUT /connectors/a/config", sink())
	n.checked <- struct{}{}
	slow.Wait()
}

func TestAWarningIsLoggedOnceHoweverOftenItsKeyIsSent(t *testing.T) {
	n := startNode(t, nil)
	n.expect(201, "PUT /connectors/a/config", sink(`"first.slip":1`))
	n.expect(200, "PUT /connectors/a/config", sink(`"first.slip":1`))
	n.expect(200, "PATCH /connectors/a/config", `{"second.slip":1}`)
	if log := n.logged(); strings.Count(log, "first.slip:") != 1 || strings.Count(log, "second.slip:") != 1 {
		t.Errorf("want each key named once: %s", log)
	}
}

func TestASinkFindsItsTopicsWhereItsConsumerConnects(t *testing.T) {
	n := startNode(t, nil)
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, "far"))
	must(t, err)
	t.Cleanup(broker.Close)
	n.expect(201, "PUT /connectors/a/config", `{"connector.class":"ProbeSink","topics.regex":"f.*","value.converter":"String","tasks.max":3,`+
		`"errors.deadletterqueue.topic.name":"dead","consumer.override.bootstrap.servers":"`+broker.ListenAddrs()[0]+`"}`)
	n.await("/connectors/a/status", `"id":2,"state":"RUNNING"`)
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...))
	must(t, err)
	defer client.Close()
	must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "far", Value: []byte("x")}).FirstErr())
	n.await("/connectors/a/topics", `"far"`)
}

func TestAMissingTopicIsNamedInTheLog(t *testing.T) {
	n := startNode(t, nil)
	n.expect(201, "PUT /connectors/a/config", sink(`"topics":"t,slip"`))
	n.await("/connectors/a/status", running)
	if log := n.logged(); !strings.Contains(log, "topic=slip") || strings.Contains(log, "topic=t\n") {
		t.Errorf("want only the missing topic named: %s", log)
	}
}

func TestABodyMeantForPostIsToldApart(t *testing.T) {
	startNode(t, nil).expect(400, "PUT /connectors/a/config", `{"name":"a","config":`+sink()+`}`, "send just that inner object")
}

func TestHealthFollowsAnOutage(t *testing.T) {
	n := startNode(t, nil)
	n.outage.Store(true)
	n.produce(t, "a", "b", "c")
	n.expect(201, "PUT /connectors/a/config", sink())
	n.await("/connectors/a/health", `{"state":"retrying","last_error":"`, "no answer", `"next_try"`, `"lag_records":3`, `"tasks":[{"id":0,`)
	n.outage.Store(false)
	n.await("/connectors?expand=health", `"lag_records":0`, `"records":3`, `"p99_ms"`, `"histogram"`)
	n.await("/connectors/a/topics", `{"a":{"topics":["t"]}}`)
	n.expect(202, "PUT /connectors/a/topics/reset", "")
	n.expect(200, "GET /connectors/a/topics", "", `[]`)
}

func TestTopicTrackingCanBeOff(t *testing.T) {
	n := startNode(t, props{"topic.tracking.allow.reset": "false"})
	n.expect(200, "GET /connectors/a/topics", "")
	n.expect(403, "PUT /connectors/a/topics/reset", "")
	n.startNode(t, props{"topic.tracking.enable": "false"}).expect(403, "GET /connectors/a/topics", "")
}

func TestSinkOffsetsChangeOnlyWhileStopped(t *testing.T) {
	n := startNode(t, nil)
	at := func(offset string) string {
		return `{"offsets":[{"partition":{"kafka_topic":"t","kafka_partition":"0"},"offset":` + offset + `}]}`
	}
	n.produce(t, "a", "b", "c")
	n.expect(201, "PUT /connectors/a/config", sink())
	n.await("/connectors/a/offsets", `"kafka_offset":3`)
	n.expect(400, "PATCH /connectors/a/offsets", at("null"), "STOPPED")
	n.expect(204, "PUT /connectors/a/stop", "")
	n.expect(200, "PATCH /connectors/a/offsets", at(`{"kafka_offset":1}`))
	for _, bad := range []string{`{"kafka_offset":-1}`, `{"kafka_offset":1.5}`, `{"kafka_offset":[1]}`, `{}`, `7`} {
		n.expect(400, "PATCH /connectors/a/offsets", at(bad))
	}
	n.expect(200, "GET /connectors/a/offsets", "", `"kafka_offset":1`)
	n.expect(200, "DELETE /connectors/a/offsets", "")
	n.expect(200, "GET /connectors/a/offsets", "", `[]`)
}

func TestSourceResumesFromTheLastRequestedOffset(t *testing.T) {
	n := startNode(t, nil)
	file := filepath.Join(n.dir, "lines")
	must(t, os.WriteFile(file, []byte("1\n2\n3\n4\n"), 0o600))
	at := func(offset string) string {
		return `{"offsets":[{"partition":{"filename":"` + file + `"},"offset":` + offset + `}]}`
	}
	n.expect(201, "PUT /connectors/a/config", `{"connector.class":"FileStreamSource","topic":"t","file":"`+file+`"}`)
	n.await("/connectors/a/offsets", `"position":8`)
	n.expect(204, "PUT /connectors/a/stop", "")
	n.expect(200, "DELETE /connectors/a/offsets", "")
	n.expect(200, "GET /connectors/a/offsets", "", `[]`)
	n.expect(400, "PATCH /connectors/a/offsets", at(`{"position":"x"}`), "refuses")
	n.expect(200, "PATCH /connectors/a/offsets", at(`{"position":9007199254740993}`))
	n.expect(200, "GET /connectors/a/offsets", "", `9007199254740993`)
	n.expect(200, "PATCH /connectors/a/offsets", at(`{"position":6}`))
	n.expect(202, "PUT /connectors/a/resume", "")
	n.await("/connectors/a/offsets", `"position":8`)
	n.await("/connectors/a/health", `"records":1,`)
}

func TestARecreatedTopicFailsOnlyASinkThatKeysByPosition(t *testing.T) {
	n := startNode(t, nil)
	n.produce(t, "old")
	for name, mode := range map[string]string{"a": "positional", "b": "keyed"} {
		n.expect(201, "PUT /connectors/"+name+"/config", sink(`"mode":"`+mode+`"`))
		n.await("/connectors/"+name+"/topics", `["t"]`)
		n.expect(204, "PUT /connectors/"+name+"/stop", "")
		n.await("/connectors/"+name+"/status", `"tasks":[]`)
	}
	admin := n.admin(t)
	_, err := admin.DeleteTopic(t.Context(), "t")
	must(t, err)
	_, err = admin.CreateTopic(t.Context(), 1, 1, nil, "t")
	must(t, err)
	n.produce(t, "new", "newer")
	n.expect(202, "PUT /connectors/a/resume", "")
	n.expect(202, "PUT /connectors/b/resume", "")
	n.await("/connectors/b/offsets", `"kafka_offset":2`)
	n.await("/connectors/a/status", "FAILED", "topic t was made anew")

	n.expect(202, "PUT /connectors/a/topics/reset", "")
	n.expect(204, "POST /connectors/a/tasks/0/restart", "")
	n.await("/connectors/a/offsets", `"kafka_offset":2`)
}

func TestRecordsThatKafkaDeletedUnreadAreReported(t *testing.T) {
	n := startNode(t, nil)
	deleteBefore := func(offset int64) {
		_, err := n.admin(t).DeleteRecords(t.Context(), kadm.Offsets{"t": {0: {Topic: "t", At: offset}}})
		must(t, err)
	}
	n.produce(t, "0", "1")
	deleteBefore(1) // a new sink has missed nothing
	for name, reset := range map[string]string{"a": "earliest", "b": "none"} {
		n.expect(201, "POST /connectors", `{"name":"`+name+`","initial_state":"STOPPED","config":`+sink(`"consumer.override.auto.offset.reset":"`+reset+`"`)+`}`)
	}
	n.expect(200, "PATCH /connectors/b/offsets", `{"offsets":[{"partition":{"kafka_topic":"t","kafka_partition":0},"offset":{"kafka_offset":0}},`+
		`{"partition":{"kafka_topic":"t","kafka_partition":1},"offset":{"kafka_offset":0}}]}`)
	n.expect(202, "PUT /connectors/b/resume", "")
	n.await("/connectors/b/status", "FAILED", "OFFSET_OUT_OF_RANGE")

	n.expect(202, "PUT /connectors/a/resume", "")
	n.await("/connectors/a/offsets", `"kafka_offset":2`)
	n.expect(204, "PUT /connectors/a/stop", "")
	n.await("/connectors/a/status", `"tasks":[]`)
	n.produce(t, "2", "3", "4")
	deleteBefore(4)
	n.expect(202, "PUT /connectors/a/resume", "")
	n.await("/connectors/a/offsets", `"kafka_offset":5`)
	if log := n.logged(); strings.Count(log, "Kafka deleted records") != 1 || !strings.Contains(log, "from=2 to=4") {
		t.Errorf("the log is %s", log)
	}
}

func TestASourceThatBecomesASinkStartsAllItsTasks(t *testing.T) {
	n := startNode(t, nil)
	n.expect(201, "POST /connectors", `{"name":"a","initial_state":"STOPPED","config":{"connector.class":"FileStreamSource","topic":"t"}}`)
	n.expect(200, "DELETE /connectors/a/offsets", "")
	n.expect(200, "PUT /connectors/a/config", sink(`"tasks.max":2`))
	n.expect(202, "PUT /connectors/a/resume", "")
	n.await("/connectors/a/status", `"id":1,"state":"RUNNING"`)
}

func TestDrainMovesTasksAndCanBeUndone(t *testing.T) {
	first := startNode(t, nil)
	second := first.startNode(t, nil)
	first.expect(201, "PUT /connectors/a/config", sink(`"tasks.max":2`))
	awaitTasksOnFirst := func(want int) {
		second.eventually(func() error {
			view := decoded[control.Cluster](t, second.expect(200, "GET /cluster", "", `"store":"memory"`))
			for i, member := range view.Members {
				if member.Worker == first.id() && len(member.Tasks) == want && len(view.Members[1-i].Tasks) == 2-want && member.Drained == (want == 0) {
					return nil
				}
			}
			return fmt.Errorf("want %d tasks on %s: %+v", want, first.id(), view)
		})
	}
	awaitTasksOnFirst(1)
	second.expect(202, "PUT /cluster/members/"+first.id()+"/drain", "")
	awaitTasksOnFirst(0)
	second.expect(202, "DELETE /cluster/members/"+first.id()+"/drain", "")
	awaitTasksOnFirst(1)
	second.expect(404, "PUT /cluster/members/nobody:1/drain", "", "GET /cluster")
}

func TestLogLevelsReachOneNodeOrAll(t *testing.T) {
	first := startNode(t, nil)
	second := first.startNode(t, nil)
	first.expect(200, "GET /admin/loggers/", "", `"root":{"level":"DEBUG","last_modified":null}`)
	first.expect(200, "PUT /admin/loggers/connector.a", `{"level":"warn"}`, `["connector.a"]`)
	second.expect(404, "GET /admin/loggers/connector.a", "")
	first.expect(404, "PUT /admin/loggers/connector.a?scope=cluster", `{"level":"LOUD"}`)
	first.expect(400, "PUT /admin/loggers/connector.a", `{}`)
	first.expect(204, "PUT /admin/loggers/connector.a?scope=cluster", `{"level":"ERROR"}`)
	second.await("/admin/loggers/connector.a", "ERROR")
}
