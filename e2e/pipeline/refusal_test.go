//go:build e2e

package pipeline_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/e2e/stack"
)

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	t.Parallel()
	node := stack.StartMillrace(t, kafka, stack.WorkerOptions{})
	sink, _ := jsonSink(mongoDB, "unused")
	for name, test := range map[string]struct {
		body     any
		status   int
		mentions []string
	}{
		"several bad keys": {
			stack.Merge(sink, stack.Props{"tasks.max": "many", "connection.uri": "localhost", "errors.tolerance": "some"}),
			http.StatusBadRequest, []string{"tasks.max", "connection.uri", "errors.tolerance"},
		},
		"too large": {
			stack.Merge(sink, stack.Props{"padding": strings.Repeat("x", 2<<20)}),
			http.StatusRequestEntityTooLarge, []string{"limit of 1 MiB"},
		},
		"too deep": {
			`{"topics":` + nested(100_000) + `}`,
			http.StatusBadRequest, []string{"nested", "limit of 16"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			reply := node.Do(t, http.MethodPut, "/connectors/refused/config", test.body)
			if reply.Status != test.status {
				t.Errorf("status %d, want %d", reply.Status, test.status)
			}
			wantMentions(t, reply.Body, test.mentions...)
		})
	}
	if reply := node.Do(t, http.MethodGet, "/connectors/refused", nil); reply.Status != http.StatusNotFound {
		t.Errorf("a refused connector exists: %s", reply.Body)
	}
}

func TestABadRecordStopsTheTaskAndIsNotLost(t *testing.T) {
	t.Parallel()
	node := stack.StartMillrace(t, kafka, stack.WorkerOptions{})
	topic, name := kafka.NewTopic(t, 2), stack.Unique("sink")
	const enveloped = `{"schema":{"type":"struct","fields":[{"field":"n","type":"int32"}]},"payload":{"n":1}}`
	kafka.Produce(t, topic,
		&kgo.Record{Partition: 1, Value: []byte(enveloped)},
		&kgo.Record{Partition: 1, Value: []byte(enveloped)},
		&kgo.Record{Partition: 1, Value: []byte(`{"plain":true}`)})
	sink, collection := jsonSink(mongoDB, topic)

	node.Put(t, name, stack.Merge(sink, stack.Props{"value.converter.schemas.enable": "true"}))
	wantMentions(t, node.WaitTasks(t, name, 1, "FAILED").Tasks[0].Trace,
		topic, "partition 1", "offset 2", "VALUE_CONVERTER", "value.converter.schemas.enable")

	node.Put(t, name, sink)
	awaitDocuments(t, collection, 3)
	stack.Check(t, collection.FindOne(t.Context(), map[string]any{"plain": true}).Err())
}

func TestRecordsPastALimitGoToTheDeadLetterTopicAlone(t *testing.T) {
	t.Parallel()
	node := stack.StartMillrace(t, kafka, stack.WorkerOptions{})
	topic, deadLetters := stack.Unique("topic"), stack.Unique("dead")
	roomy := stack.Props{"max.message.bytes": "20000000"}
	kafka.CreateTopic(t, topic, 1, roomy)
	kafka.CreateTopic(t, deadLetters, 1, roomy)
	bad := map[string]string{
		`{"deep":` + nested(100_000) + `}`:                "nests more than 1000",
		`{"large":"` + strings.Repeat("x", 17<<20) + `"}`: "limit is 16777216",
	}
	for value := range bad {
		kafka.ProduceValues(t, topic, `{"good":1}`, value, `{"good":2}`)
	}
	sink, collection := jsonSink(mongoDB, topic)
	node.Put(t, stack.Unique("sink"), stack.Merge(sink, stack.Props{
		"errors.tolerance":                              "all",
		"errors.deadletterqueue.topic.name":             deadLetters,
		"errors.deadletterqueue.context.headers.enable": "true",
		"producer.override.max.request.size":            roomy["max.message.bytes"],
	}))

	awaitDocuments(t, collection, 2*len(bad))
	for _, letter := range kafka.Consume(t, deadLetters, len(bad)) {
		cause, found := bad[string(letter.Value)]
		if !found {
			t.Fatalf("unexpected dead letter %.80s", letter.Value)
		}
		delete(bad, string(letter.Value))
		headers := map[string]string{}
		for _, header := range letter.Headers {
			headers[header.Key] = string(header.Value)
		}
		wantMentions(t, headers["__connect.errors.exception.message"], cause)
	}
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func wantMentions(t *testing.T, message string, facts ...string) {
	t.Helper()
	for _, fact := range facts {
		if !strings.Contains(message, fact) {
			t.Errorf("%q is missing from: %.500s", fact, message)
		}
	}
}
