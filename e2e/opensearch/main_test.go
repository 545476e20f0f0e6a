//go:build e2e

package opensearch

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/sinks/opensearch"
)

var (
	kafka  *stack.Kafka
	search *stack.OpenSearch
)

func TestMain(m *testing.M) {
	stack.Main(func(t stack.T) int {
		// The limits are low enough for a full batch to meet them.
		search = stack.StartOpenSearch(t, stack.OpenSearchOptions{Props: stack.Props{
			"http.max_content_length": "512kb", "indexing_pressure.memory.limit": "256kb",
		}})
		kafka = stack.StartKafka(t, stack.KafkaOptions{})
		return m.Run()
	})
}

// rig is a sink without a node, and the one partition that feeds it.
type rig struct {
	*testing.T
	sink  connector.Sink
	topic string
	next  int64 // offset
}

// newRig takes settings as key=value, in which TOPIC stands for the rig's topic.
func newRig(t *testing.T, settings ...string) *rig {
	r := &rig{T: t, topic: stack.Unique("topic")}
	r.open(settings...)
	return r
}

func (r *rig) open(settings ...string) {
	config := stack.Props{"connection.url": search.URL}
	for _, setting := range settings {
		key, value, _ := strings.Cut(strings.ReplaceAll(setting, "TOPIC", r.topic), "=")
		config[key] = value
	}
	sink, err := connectortest.Configure(r, opensearch.Plugin().Sink, config).Open(r.Context(), connectortest.Task(r))
	stack.Check(r, err)
	r.Cleanup(func() { stack.Check(r, sink.Close()) })
	r.sink = sink
}

// batch makes the next records of lines such as `key {"n":1}`. A value is JSON,
// plain or in an envelope, and the key - is null.
func (r *rig) batch(lines ...string) *connector.Batch {
	batch := &connector.Batch{Arena: new(connector.Arena)}
	end := r.next + int64(len(lines))
	for _, line := range lines {
		key, value, _ := strings.Cut(line, " ")
		record := &connector.Record{
			Topic: r.topic, Timestamp: 1700000000000 + r.next, Value: r.decode(value),
			Origin: connector.Origin{Topic: r.topic, Offset: r.next, End: end},
		}
		if key != "-" {
			record.Key.Value = connector.String(key)
		}
		batch.Records = append(batch.Records, record)
		r.next++
	}
	return batch
}

func (r *rig) decode(value string) connector.Data {
	settings := connector.NewSettings(stack.Props{"schemas.enable": fmt.Sprint(strings.HasPrefix(value, `{"schema"`))}, connector.Files{})
	for _, plugin := range convert.Plugins() {
		if strings.HasSuffix(plugin.Class, ".JsonConverter") {
			data, err := plugin.Converter(settings, connector.RoleValue).Decode(r.Context(), new(connector.Arena), r.topic, []byte(value))
			stack.Check(r, err)
			return data
		}
	}
	panic("there is no JsonConverter")
}

// try writes a batch, and returns the causes of its bad records by their place.
func (r *rig) try(batch *connector.Batch) (map[int]string, error) {
	err, bad := connectortest.Write(r.Context(), r.sink, batch), map[int]string{}
	for i, record := range batch.Records {
		if _, cause := record.Outcome(); cause != nil {
			bad[i] = cause.Error()
		}
	}
	return bad, err
}

// write insists that every record is taken.
func (r *rig) write(lines ...string) {
	r.Helper()
	if bad, err := r.try(r.batch(lines...)); err != nil || len(bad) > 0 {
		r.Fatalf("error %v, bad records %v", err, bad)
	}
}

// expect checks the source of each id in the index or data stream of the topic.
func (r *rig) expect(want stack.Props) {
	r.Helper()
	if diff := cmp.Diff(want, holdings(r, r.topic)); diff != "" {
		r.Errorf("the documents differ (-want +got):\n%.2000s", diff)
	}
}

func holdings(t stack.T, name string) stack.Props {
	held := stack.Props{}
	for _, document := range search.Documents(t, name) {
		if _, twice := held[document.ID]; twice {
			t.Fatalf("%s holds %s twice", name, document.ID)
		}
		held[document.ID] = string(document.Source)
	}
	return held
}

func expectJSON(t *testing.T, got any, want string) {
	t.Helper()
	var wanted any
	stack.Check(t, json.Unmarshal([]byte(want), &wanted))
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func expectError(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %v; want an error with %q", got, want)
	}
}

// front returns a server, not yet started, that stands before OpenSearch.
func front(t *testing.T, serve func(w http.ResponseWriter, r *http.Request, behind http.Handler)) *httptest.Server {
	target, err := url.Parse(search.URL)
	stack.Check(t, err)
	behind := httputil.NewSingleHostReverseProxy(target)
	behind.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, behind) }))
	t.Cleanup(server.Close)
	return server
}

// beforeBulks returns the URL of a front that passes all but bulk requests on.
func beforeBulks(t *testing.T, serve func(w http.ResponseWriter, r *http.Request, behind http.Handler)) string {
	server := front(t, func(w http.ResponseWriter, r *http.Request, behind http.Handler) {
		if r.URL.Path == "/_bulk" {
			serve(w, r, behind)
		} else {
			behind.ServeHTTP(w, r)
		}
	})
	server.Start()
	return server.URL
}
