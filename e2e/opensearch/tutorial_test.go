//go:build e2e

package opensearch

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace/millrace/e2e/stack"
)

func TestTheTutorialFillsThreeDataStreams(t *testing.T) {
	const (
		notJSON = `EventId=5000`
		noTime  = `{"EventId":5000}`
		each    = 300
	)
	events := []string{`5000`, `4999`, `"5000"`, `50000`, `null`}
	want := map[string]stack.Props{}
	for _, topic := range []string{"topic1-json", "topic2-json", "topic3-json"} {
		want[topic] = stack.Props{}
		var values []string
		for i := range each {
			event := events[i%len(events)]
			values = append(values, fmt.Sprintf(`{"EventId":%s,"TimeStamp":"2024-03-01T10:00:%02dZ","Message":"%s %d"}`, event, i%60, topic, i))
			if event == `5000` || event == `"5000"` {
				want[topic][fmt.Sprintf("%s+0+%d", topic, i)] = values[i]
			}
		}
		kafka.CreateTopic(t, topic, 1, nil)
		kafka.ProduceValues(t, topic, values...)
	}
	kafka.ProduceValues(t, "topic1-json", notJSON)
	kafka.ProduceValues(t, "topic2-json", noTime)

	const name = "opensearch-sink"
	node := stack.StartMillrace(t, kafka, stack.WorkerOptions{})
	node.Put(t, name, stack.Merge(stack.ExampleConfig(t, "opensearch/sink.json"),
		stack.Props{"connection.url": search.URL, "bootstrap.servers": kafka.Addr}))
	awaitCommitted(t, name, 3*each+2)
	node.WaitTasks(t, name, 3, "RUNNING")

	for topic, documents := range want {
		search.Must(t, http.MethodGet, "/_data_stream/pct-"+topic, nil)
		if diff := cmp.Diff(documents, holdings(t, "pct-"+topic)); diff != "" {
			t.Errorf("pct-%s (-want +got):\n%s", topic, diff)
		}
	}
	var letters []string
	for _, record := range kafka.Consume(t, "dlq-topic-json", 2) {
		letters = append(letters, string(record.Value))
	}
	slices.Sort(letters)
	if n, err := kafka.Count(t.Context(), "dlq-topic-json"); n != 2 || !slices.Equal(letters, []string{notJSON, noTime}) {
		t.Errorf("%d dead letters (%v), starting %q", n, err, letters)
	}
}

func awaitCommitted(t *testing.T, connector string, want int) {
	t.Helper()
	stack.Eventually(t, func() error {
		if n, err := kafka.Committed(t.Context(), "connect-"+connector); n != want {
			return fmt.Errorf("%d of %d records are committed (%v)", n, want, err) //nolint:errorlint // It may be nil.
		}
		return nil
	})
}
