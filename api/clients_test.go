package api

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"testing"

	"github.com/millrace/millrace/cluster"
)

// These tests hold the API to what other people's tools rely on.

func TestKcctlHabits(t *testing.T) {
	n := startNode(t, nil)
	about := decoded[props](t, n.expect(200, "GET /", ""))
	if !regexp.MustCompile(`^4\.\d+\.`).MatchString(about["version"]) || about["millrace_version"] != "1.0.0" {
		t.Errorf("features are switched on by Kafka's version, but got %v", about)
	}
	n.expect(400, "PUT /connector-plugins/NoSuch/config/validate", `{"connector.class":"a.NoSuch"}`, `"message":"Failed to find any class that implements Connector`)
	// The schema requires a definition beside each error, here of a key that nothing declares.
	n.expect(200, "PUT /connector-plugins/ProbeSinkConnector/config/validate", sink(`"name":"a"`, `"other":null`), `"error_count":1`, `"definition":{"name":"other"`)
}

func TestStrimziAndTerraformReadBackWhatTheySent(t *testing.T) {
	n := startNode(t, props{"millrace.auth": "none"})
	sent := sink(`"login":" secret "`, `"url":"db://u:p@h"`, `"unknown":""`)
	n.expect(201, "PUT /connectors/a/config", sent)
	want := decoded[props](t, response{body: sent})
	want["name"] = "a"
	if got := decoded[props](t, n.expect(200, "GET /connectors/a/config", "")); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	n.expect(200, "GET /connectors/a/status", "")
	n.expect(204, "DELETE /connectors/a", "")
	n.expect(404, "GET /connectors/a/status", "")
	for _, probe := range []string{"/health", "/health/live", "/health/ready"} {
		n.expect(200, "GET "+probe, "", `"status":"healthy"`)
	}
}

func TestConsolesCanBuildAForm(t *testing.T) {
	n := startNode(t, nil)
	n.expect(200, "GET /connector-plugins", "", `{"class":"test.ProbeSinkConnector","type":"sink","version":"1.0.0"}`)
	for _, plugin := range decoded[[]props](t, n.expect(200, "GET /connector-plugins?connectorsOnly=false", "", `"type":"header_converter"`)) {
		n.expect(200, "GET /connector-plugins/"+plugin["class"]+"/config?version=latest", "")
	}
	n.expect(200, "GET /connector-plugins/ProbeSink/config?version=%5B1,2)", "", `"name":"topics.regex"`, `"name":"login","type":"PASSWORD"`)
	n.expect(400, "GET /connector-plugins/ProbeSink/config?version=2", "")
	n.expect(404, "GET /connector-plugins/ProbeSnk/config", "", "did you mean ProbeSink?")
	n.expect(200, "PUT /connector-plugins/ProbeSink/config/validate?expand=warnings", `{"connector.class":"ProbeSink","topicz":"t"}`,
		`"groups":["Common","Transforms","Predicates","Error Handling"]`, `"recommended_values":["none","all"]`,
		`{"name":"tasks.max","value":"1"`, `name: is required`, "did you mean topics?")
	n.expect(200, "GET /openapi.yaml", "", "openapi: 3")
}

// BenchmarkList times the calls that consoles poll, on 1,000 connectors.
func BenchmarkList(b *testing.B) {
	n := newWorld(b).startNode(b, nil)
	config := decoded[props](b, response{body: sink(`"login":"x"`, `"url":"db://u:p@h/?a=b"`, `"tasks.max":"4"`, `"errors.tolerance":"all"`)})
	for i := range 1000 {
		_, err := n.member.Update(b.Context(), fmt.Sprint("connector-", i), func(c *cluster.Connector) error {
			c.Config, c.Target = config, cluster.TargetStopped
			return nil
		})
		must(b, err)
	}
	for _, query := range []string{"expand=status", "expand=status&expand=info&expand=health"} {
		b.Run(query, func(b *testing.B) {
			for b.Loop() {
				reply, err := n.client.Get(n.url + "/connectors?" + query)
				must(b, err)
				_, err = io.Copy(io.Discard, reply.Body)
				must(b, errors.Join(err, reply.Body.Close()))
			}
		})
	}
}
