package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/millrace/millrace/e2e/shape"
	"github.com/millrace/millrace/e2e/stack"
)

// searchPipelines need Aiven's connector 3 and transforms in -plugins: Maven Central has neither.
func searchPipelines() []pipeline {
	fullBulks := stack.Merge(tunedConsumer().config, stack.Props{
		"batch.size": "2000", "linger.ms": "100", "max.buffered.records": "20000", "read.timeout.ms": "60000",
	})
	tunings := []tuning{{"tuned", fullBulks}}
	return []pipeline{
		{
			name: "opensearch-tutorial", title: "OpenSearch tutorial's sink", records: 60_000,
			example: "opensearch/sink.json", tunings: tunings,
			// Java refuses the tutorial's upsert, and wants three brokers for its dead letters.
			config: stack.Props{"index.write.method": "insert", "errors.deadletterqueue.topic.replication.factor": "1"},
			record: event, into: searchIndex,
		},
		{
			name: "opensearch-keyed", title: "OpenSearch sink, 300 B JSON by key", records: 60_000,
			config: stack.Props{
				"connector.class":                "io.aiven.kafka.connect.opensearch.OpensearchSinkConnector",
				"tasks.max":                      "2",
				"key.converter":                  stringConverter,
				"value.converter":                jsonConverter,
				"value.converter.schemas.enable": "false",
				"schema.ignore":                  "true",
				// On a cold server Java's bulks time out, and it would die of its own repeats.
				"behavior.on.version.conflict": "ignore",
			},
			tunings: tunings, record: order(300), into: searchIndex,
		},
	}
}

// event returns a record that passes the tutorial's filter, so that records and documents are as many.
func event(i int) *kgo.Record {
	record := order(250)(i)
	at := time.UnixMilli(1700000000000 + 37*int64(i)).UTC().Format(time.RFC3339Nano)
	record.Value = fmt.Appendf(nil, `{"EventId":5000,"TimeStamp":%q,%s`, at, record.Value[1:])
	return record
}

// search returns the shared OpenSearch, which starts on the first call.
func (b *bench) search() *stack.OpenSearch {
	if b.openSearch == nil {
		b.openSearch = stack.StartOpenSearch(b.owner, stack.OpenSearchOptions{Benchmark: true})
		stack.Scope(b.owner, b.warmSearch)
	}
	return b.openSearch
}

// warmSearch keeps the server indexing while its JVM compiles, which makes it several times faster.
func (b *bench) warmSearch(t stack.T) {
	var backlogs [][]stack.Document
	for _, s := range shape.All() {
		if !s.Flat() {
			continue
		}
		documents := make([]stack.Document, int(10_000/s.Cost))
		for i := range documents {
			documents[i] = stack.Document{ID: fmt.Sprint(i), Version: 1, Source: s.JSON(i)}
		}
		backlogs = append(backlogs, documents)
	}
	for i, start := 0, time.Now(); time.Since(start) < 3*b.warmUp; i++ {
		bulkRate(t, b.openSearch, backlogs[i%len(backlogs)])
		b.openSearch.Must(t, http.MethodDelete, "/ceiling", nil)
	}
}

// searchIndex is whatever index or data stream a connector creates on the empty server.
func searchIndex(t stack.T, b *bench) destination {
	server := b.search()
	t.Cleanup(func() {
		settle(t, server.Process) // Java's bulks outlive a run that is cut short, and would count towards the next.
		api := stack.REST{URL: server.URL}
		for _, path := range []string{"/_data_stream/*", "/_index_template/*", "/_all"} {
			if reply, err := api.Try(context.Background(), http.MethodDelete, path, nil); err != nil || reply.Status != http.StatusOK {
				t.Logf("deleting %s: %v %s", path, err, reply.Body)
			}
		}
	})
	var held []stack.Document
	return destination{
		config: stack.Props{"connection.url": server.URL},
		server: server.Process,
		count:  func() int { return server.Indexed(t, "") },
		digest: func() (d digest) {
			held = server.Documents(t, "*")
			for _, document := range held {
				source := jsontext.Value(slices.Clone(document.Source))
				stack.Check(t, source.Canonicalize())
				d.add(b.combine(b.hash(fmt.Append(nil, document.ID, " ", document.Version)), b.hash(source)))
			}
			return d
		},
		ceiling: func() float64 { return bulkRate(t, server, held) },
	}
}

// bulkRate times a bare loop of bulk requests that are encoded beforehand. As in
// a run, the index exists and has its mapping before the clock starts.
func bulkRate(t stack.T, server *stack.OpenSearch, all []stack.Document) float64 {
	const writers, requestBytes = 4, 2 << 20
	documents := min(2000, requestBytes/len(all[0].Source)+1)
	action := `{"index":{"_id":%q,"version_type":"external","version":%d}}`
	if strings.HasPrefix(all[0].Index, ".ds-") {
		action = `{"create":{"_id":%[1]q}}`
		server.Must(t, http.MethodPut, "/_index_template/ceiling", `{"index_patterns":["ceiling"],"data_stream":{"timestamp_field":{"name":"TimeStamp"}}}`)
	}
	encode := func(part []stack.Document) string {
		var body []byte
		for _, document := range part {
			body = fmt.Appendf(fmt.Appendf(body, action, document.ID, document.Version), "\n%s\n", document.Source)
		}
		return string(body)
	}
	send := func(body string) error {
		api := stack.REST{URL: server.URL}
		reply, err := api.Try(t.Context(), http.MethodPost, "/ceiling/_bulk?filter_path=errors", body)
		if reply.Body != `{"errors":false}` {
			return cmp.Or(err, fmt.Errorf("a bulk request failed: %s", reply.Body))
		}
		return nil
	}
	stack.Check(t, send(encode(all[:1])))
	var bodies []string
	for part := range slices.Chunk(all[1:], documents) {
		bodies = append(bodies, encode(part))
	}
	var group errgroup.Group
	group.SetLimit(writers)
	start := time.Now()
	for _, body := range bodies {
		group.Go(func() error { return send(body) })
	}
	stack.Check(t, group.Wait())
	return float64(len(all)-1) / time.Since(start).Seconds()
}
