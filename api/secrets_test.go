package api

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPlantedSecretsAppearNowhere(t *testing.T) {
	n := startNode(t, props{"producer.ssl.key.password": "PLANTED-worker"})
	file := filepath.Join(n.dir, "secrets")
	must(t, os.WriteFile(file, []byte("key=PLANTED-provided"), 0o600))
	provided := `"${file:` + file + `:key}"`
	planted := func(more ...string) string {
		return sink(append([]string{
			`"name":"a"`, `"login":"PLANTED-declared"`, `"url":"db://u:PLANTED-url@h/?password=PLANTED-query"`, `"other.api.key":"PLANTED-named"`,
			`"consumer.override.sasl.jaas.config":"org.apache.kafka.common.security.plain.PlainLoginModule required username=\"u\" password=\"PLANTED-jaas\";"`,
		}, more...)...)
	}
	var seen strings.Builder
	see := func(r response) { seen.WriteString(r.body) }
	look := func() {
		for _, path := range []string{"?expand=info&expand=status&expand=health", "/a", "/a/config", "/a/tasks", "/a/status", "/a/tasks/0/status", "/a/health", "/a/offsets"} {
			see(n.expect(200, "GET /connectors"+path, ""))
		}
	}

	for _, mistake := range []string{`"mode":"refuse"`, `"mode":"panic"`, `"mode":"refuse","url":` + provided, `"tasks.max":` + provided, `"topics":"db://u:PLANTED-x@h"`} {
		see(n.expect(400, "PUT /connectors/a/config", planted(mistake), "1 error(s)"))
		see(n.expect(200, "PUT /connector-plugins/ProbeSink/config/validate?expand=warnings", planted(mistake), `"error_count":1`))
	}
	see(n.expect(400, "PUT /connectors/a/config", `{"login":PLANTED-bare}`))
	see(n.expect(400, "POST /connectors", `{"name":["PLANTED-typed"]}`))

	for _, login := range []string{`"PLANTED-declared"`, provided} {
		see(n.expect(201, "PUT /connectors/a/config", planted(`"mode":"fail"`, `"login":`+login)))
		see(n.await("/connectors/a/status", "denied [hidden] at db://u:[hidden]@h"))
		look()
		n.expect(204, "DELETE /connectors/a", "")
	}
	n.outage.Store(true)
	n.produce(t, "a")
	see(n.expect(201, "POST /connectors", `{"name":"a","config":`+planted()+`}`))
	see(n.await("/connectors/a/health", "no answer from [hidden]"))
	look()

	if log := n.logged(); !strings.Contains(log, "denied") {
		t.Errorf("the log lacks the failure: %s", log)
	}
	for line := range strings.Lines(seen.String() + n.logged()) {
		if i := strings.Index(line, "PLANTED"); i >= 0 {
			t.Errorf("a secret is shown: %s", line[max(0, i-200):min(len(line), i+40)])
		}
	}
}

func TestAMaskSentBackKeepsTheSecret(t *testing.T) {
	n := startNode(t, nil)
	admin := n.startNode(t, props{"millrace.auth": "none"})
	const login, address = `"login":"one"`, `"url":"db://u:two@h"`
	n.expect(201, "POST /connectors", `{"name":"a","initial_state":"STOPPED","config":`+sink(login, address)+`}`)
	masked := n.expect(200, "GET /connectors/a/config", "", `"login":"[hidden]"`, `"url":"db://u:[hidden]@h"`).body

	n.expect(200, "PUT /connector-plugins/ProbeSink/config/validate", masked, `"error_count":0`)
	n.expect(200, "PUT /connectors/a/config", strings.Replace(masked, "{", `{"tasks.max":2,`, 1))
	n.expect(200, "PATCH /connectors/a/config", `{"tasks.max":3,"note":"[hidden] is only text here"}`)
	admin.expect(200, "GET /connectors/a/config", "", login, address, `"tasks.max":"3"`)

	n.expect(400, "PUT /connectors/b/config", sink(`"login":"[hidden]"`), "login: holds the mask")
	n.expect(400, "PUT /connectors/a/config", strings.Replace(masked, "@h", "@elsewhere", 1), "url: holds the mask")
	for _, redirect := range []string{`"url":"db://elsewhere"`, `"proxy.host":"x"`, `"ssl.verify":"false"`, `"anything":"http://x"`} {
		n.expect(400, "PATCH /connectors/a/config", "{"+redirect+"}", "login: must be sent again")
		n.expect(200, "PUT /connector-plugins/ProbeSink/config/validate", strings.Replace(masked, "}", ","+redirect+"}", 1), "login: must be sent again")
	}
	admin.expect(200, "PATCH /connectors/a/config", `{"url":"db://h2"}`, login)
	n.expect(200, "PATCH /connectors/a/config", `{"url":"db://h3","login":"three"}`)
}
