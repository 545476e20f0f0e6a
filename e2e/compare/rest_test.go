//go:build e2e

package compare

import (
	"os"
	"strings"
	"testing"

	"github.com/millrace/millrace/e2e/stack"
)

const (
	named      = "/connectors/@NAME"
	oneRunning = `"tasks":[{"id":0,"state":"RUNNING"`
	stopped    = `"state":"STOPPED"`
)

func TestNodeDescribesItself(t *testing.T) {
	s := newScript(t)
	s.same(200, "GET /", "", without("millrace_version"))
	s.same(200, "GET /health", "")
	s.same(404, "GET /nothing", "")
	s.same(405, "DELETE /connectors", "")
	if theirs, ours := s.both("GET /", ""); !strings.Contains(theirs.text, `"version":"4.3.1"`) || !strings.Contains(ours.text, `"version":"4.3.1"`) {
		t.Errorf("the versions differ: %s and %s", theirs.text, ours.text)
	}
}

func TestLifeOfASink(t *testing.T) {
	s, topic := newScript(t), kafka.NewTopic(t, 1)
	kafka.ProduceValues(t, topic, "a", "b", "c")
	create := `{"name":" @NAME ","config":` + fileSink(topic, `"n":1.50`, `"e":1e3`, `"b":true`, `"twice":1`, `"twice":2`) + `}`
	s.same(201, "POST /connectors/", create, without("tasks"))
	s.settles(named+"/status", oneRunning)
	s.same(409, "POST /connectors", create)
	s.same(200, "GET "+named, "")
	s.same(200, "GET "+named+"/config", "")
	s.same(200, "GET "+named+"/tasks", "", each(member("id")))
	s.same(200, "GET "+named+"/tasks/0/status", "")
	s.same(404, "GET "+named+"/tasks/1/status", "")
	s.same(404, "GET "+named+"/tasks/x/status", "")
	s.same(200, "GET /connectors?expand=status&expand=info", "", member("@NAME"))
	s.same(200, "GET /connectors?expand=nothing", "", member("@NAME"))
	s.settles(named+"/topics", topic)
	s.settles(named+"/offsets", `"kafka_offset":3`)
	s.same(202, "PUT "+named+"/topics/reset", "")
	s.settles(named+"/topics", `[]`)

	s.same(202, "POST "+named+"/restart?includeTasks=true&onlyFailed=true", "")
	s.same(202, "POST "+named+"/restart?includeTasks=True", "")
	s.settles(named+"/status", oneRunning)
	s.same(204, "POST "+named+"/restart", "")
	s.same(204, "POST "+named+"/tasks/0/restart", "")
	s.same(404, "POST "+named+"/tasks/7/restart", "")

	s.same(202, "PUT "+named+"/pause", "")
	s.settles(named+"/status", `"id":0,"state":"PAUSED"`)
	s.same(200, "PUT "+named+"/config", fileSink(topic, `"extra":"1"`))
	s.same(200, "PATCH "+named+"/config", `{"extra":null,"more":2}`)
	s.settles(named+"/status", `"id":0,"state":"PAUSED"`)
	s.same(202, "PUT "+named+"/resume", "")
	s.settles(named+"/status", oneRunning)

	s.same(204, "DELETE "+named, "")
	s.settles(named+"/status", "404")
}

func TestUnknownConnector(t *testing.T) {
	s := newScript(t)
	for _, line := range []string{
		"GET ", "DELETE ", "GET /config", "GET /status", "GET /tasks", "GET /tasks/0/status", "POST /tasks/0/restart", "PUT /pause",
		"PUT /resume", "PUT /stop", "POST /restart", "POST /restart?includeTasks=true", "GET /offsets", "DELETE /offsets",
	} {
		s.same(404, strings.Replace(line, " ", " "+named, 1), "")
	}
	s.same(404, "PATCH "+named+"/config", `{"a":"b"}`)
	s.same(404, "PATCH "+named+"/offsets", `{"offsets":[{"partition":{},"offset":null}]}`)
	s.same(200, "GET "+named+"/topics", "")
	s.same(202, "PUT "+named+"/topics/reset", "")
}

func TestFailedTask(t *testing.T) {
	s, topic := newScript(t), kafka.NewTopic(t, 1)
	kafka.ProduceValues(t, topic, "not JSON")
	s.same(201, "PUT "+named+"/config", fileSink(topic, `"value.converter":"JsonConverter"`), without("tasks"))
	s.settles(named+"/status", `"id":0,"state":"FAILED"`)
	s.same(202, "POST "+named+"/restart?onlyFailed=true", "")
	s.same(202, "POST "+named+"/restart?includeTasks=true&onlyFailed=true", "")
	s.same(204, "DELETE "+named, "")
}

func TestSinkOffsets(t *testing.T) {
	s, topic := newScript(t), kafka.NewTopic(t, 2)
	kafka.ProduceValues(t, topic, "a", "b", "c")
	at := func(partition, offset string) string {
		return `{"offsets":[{"partition":{"kafka_topic":"` + topic + `","kafka_partition":` + partition + `},"offset":` + offset + `}]}`
	}
	alter, sorted := "PATCH "+named+"/offsets", []view{member("offsets"), each()}
	s.same(201, "POST /connectors", `{"name":"@NAME","initial_state":"stopped","config":`+fileSink(topic)+`}`)
	s.settles(named+"/status", stopped)
	s.same(200, "GET "+named+"/offsets", "")
	s.same(200, alter, at("0", `{"kafka_offset":2}`))
	s.same(200, alter, at(`"1"`, `{"kafka_offset":"0"}`))
	s.same(200, "GET "+named+"/offsets", "", sorted...)
	s.same(400, alter, `{"offsets":[]}`)
	s.same(400, alter, `{"offsets":[{"partition":{"topic":"x"},"offset":null}]}`)
	s.same(400, alter, at("0", `{"kafka_offset":"x"}`))
	s.same(400, alter, at("0", `{}`))
	s.differs("A negative offset", 500, 400, alter, at("0", `{"kafka_offset":-1}`))

	s.same(202, "PUT "+named+"/resume", "")
	s.settles(named+"/offsets", `"kafka_offset":3`, sorted...)
	for _, side := range s.sides {
		if lines, err := os.ReadFile(side.file); string(lines) != "c\n" {
			t.Errorf("%s wrote %q (%v), and not just the record at offset 2", side.worker.URL, lines, err)
		}
	}
	s.same(400, alter, at("0", "null"))
	s.same(400, "DELETE "+named+"/offsets", "")

	s.same(204, "PUT "+named+"/stop", "")
	s.settles(named+"/status", stopped)
	s.same(200, "GET "+named+"/tasks", "")
	s.same(200, alter, at("1", "null"))
	s.same(200, "GET "+named+"/offsets", "")
	s.differs("An entry with no `offset`", 200, 400, alter, strings.Replace(at("0", "null"), `,"offset":null`, "", 1))
	s.same(200, "DELETE "+named+"/offsets", "")
	s.same(200, "DELETE "+named+"/offsets", "")
	s.settles(named+"/offsets", `[]`)
	s.same(204, "DELETE "+named, "")
}

func TestSourceOffsets(t *testing.T) {
	s := newScript(t)
	for _, side := range s.sides {
		stack.Check(t, os.WriteFile(side.file, []byte("one\ntwo\n"), 0o600))
		kafka.CreateTopic(t, side.name, 1, nil)
	}
	at := func(offset string) string {
		return `{"offsets":[{"partition":{"filename":"@FILE"},"offset":` + offset + `}]}`
	}
	alter := "PATCH " + named + "/offsets"
	s.same(201, "PUT "+named+"/config", fileSource("@NAME"), without("tasks"))
	s.documented("`millrace.checksum`")
	s.settles(named+"/offsets", `"position":8`, member("offsets"), each(func(entry any) any {
		without("millrace.checksum")(member("offset")(entry))
		return entry
	}))
	s.same(400, alter, at("null"))
	s.same(204, "PUT "+named+"/stop", "")
	s.settles(named+"/status", stopped)
	s.differs("one that the connector refuses", 500, 400, alter, at(`{"position":"x"}`))
	s.same(200, "DELETE "+named+"/offsets", "")
	s.same(200, "GET "+named+"/offsets", "")
	s.same(200, alter, at(`{"position":4,"millrace.checksum":"4:f817a89f"}`))
	s.same(200, "GET "+named+"/offsets", "")
	s.same(202, "PUT "+named+"/resume", "")
	for _, side := range s.sides {
		if again := kafka.Consume(t, side.name, 3)[2]; string(again.Value) != "two" {
			t.Errorf("%s resumed with %q", side.worker.URL, again.Value)
		}
	}
	s.same(204, "DELETE "+named, "")
}

func TestLoggers(t *testing.T) {
	s := newScript(t)
	const logger = "/admin/loggers/@NAME"
	s.same(404, "GET "+logger, "")
	s.same(200, "PUT "+logger, `{"level":"debug"}`)
	s.same(200, "GET "+logger, "", without("last_modified"))
	s.same(200, "GET /admin/loggers/", "", member("@NAME"), member("level"))
	s.same(200, "PUT "+logger+"?scope=other", `{"level":"WARN"}`)
	s.same(204, "PUT "+logger+"?scope=cluster", `{"level":"ERROR"}`)
	s.settles(logger, "ERROR", member("level"))
	s.same(400, "PUT "+logger, `{}`)
	s.same(404, "PUT "+logger, `{"level":"LOUD"}`)
	s.same(404, "PUT "+logger+"?scope=cluster", `{"level":"LOUD"}`)
}
