//go:build e2e

package mongodb

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/millrace/millrace/e2e/stack"
)

func TestSinkLeavesWhatJavaLeaves(t *testing.T) {
	t.Parallel()
	text := textCases()
	maps.Copy(text, changeCases())
	schemaless := stack.Props{
		"key.converter": jsonConverter, "key.converter.schemas.enable": "false",
		"value.converter": jsonConverter, "value.converter.schemas.enable": "false",
	}
	t.Run("text", func(t *testing.T) { compareSinks(t, nil, text) })
	t.Run("schemaless", func(t *testing.T) { compareSinks(t, schemaless, schemalessCases()) })
	t.Run("struct", func(t *testing.T) { compareSinks(t, stack.Props{"value.converter": jsonConverter}, structCases()) })
	t.Run("bson", func(t *testing.T) { compareSinks(t, stack.Props{"value.converter": bytesConverter}, bsonCases()) })
}

// compareSinks runs all the cases in one connector on each side, through
// per-topic overrides, and compares the documents and the dead letters.
func compareSinks(t *testing.T, converters stack.Props, cases map[string]sinkCase) {
	t.Parallel()
	config := sinkConfig(converters, stack.Props{
		"connection.uri": server.URI, "topics": strings.Join(sortedKeys(cases), ","), "errors.tolerance": "all",
		"errors.deadletterqueue.topic.replication.factor": "1", "errors.deadletterqueue.context.headers.enable": "true",
	})
	_, err := kafka.Admin.CreateTopics(t.Context(), 1, -1, nil, sortedKeys(cases)...)
	stack.Check(t, err)
	var records []*kgo.Record
	for topic, c := range cases {
		for key, value := range c.config {
			config["topic.override."+topic+"."+key] = value
		}
		for _, text := range c.records {
			records = append(records, parseRecord(topic, text))
		}
	}
	kafka.Produce(t, "", records...)

	var outcomes [2]map[string][]string
	for i, worker := range []*stack.Worker{peer, millrace} {
		database, deadLetters := server.Client.Database(stack.Unique("db")), kafka.NewTopic(t, 1)
		if _, ok := cases["business-delete"]; ok {
			insert(t, database.Collection("business-delete"), numbered(`{"_id": %[1]d, "seed": %[1]d}`, 1, 4)...)
		}
		name := start(t, worker, stack.Merge(config, stack.Props{"database": database.Name(), "errors.deadletterqueue.topic.name": deadLetters}))
		awaitCommitted(t, worker, name, len(records))
		outcomes[i] = sinkOutcome(t, database, deadLetters, cases, converters["key.converter"] == jsonConverter)
	}
	for topic := range cases {
		if len(outcomes[0][topic]) == 0 {
			t.Errorf("Java left nothing for %s", topic)
		}
		if !slices.Equal(outcomes[0][topic], outcomes[1][topic]) {
			t.Errorf("%s:\nJava:\n%s\nMillrace:\n%s", topic, strings.Join(outcomes[0][topic], "\n"), strings.Join(outcomes[1][topic], "\n"))
		}
	}
}

func parseRecord(topic, text string) *kgo.Record {
	record := &kgo.Record{Topic: topic, Value: []byte(text)}
	if key, value, keyed := strings.Cut(text, " => "); keyed {
		record.Key, record.Value = []byte(key), []byte(value)
	}
	if string(record.Value) == "null" {
		record.Value = nil
	}
	return record
}

// sinkOutcome returns a line for each document and dead letter, by topic.
func sinkOutcome(t *testing.T, database *mongo.Database, deadLetters string, cases map[string]sinkCase, anyOrder bool) map[string][]string {
	lines := map[string][]string{}
	collections, err := database.ListCollectionSpecifications(t.Context(), bson.M{"name": bson.M{"$not": bson.Regex{Pattern: "^system"}}})
	stack.Check(t, err)
	for _, collection := range collections {
		topic, _, _ := strings.Cut(collection.Name, ".")
		for _, document := range read(t, database.Collection(collection.Name)) {
			text := describe(t, document, cases[topic].varying, anyOrder || cases[topic].anyOrder || collection.Type == "timeseries")
			lines[topic] = append(lines[topic], fmt.Sprint(collection.Name, " ", collection.Options, " ", text))
		}
	}
	n, err := kafka.Count(t.Context(), deadLetters)
	stack.Check(t, err)
	for _, record := range kafka.Consume(t, deadLetters, n) {
		headers := map[string]string{}
		for _, header := range record.Headers {
			headers[header.Key] = string(header.Value)
		}
		topic := headers["__connect.errors.topic"]
		lines[topic] = append(lines[topic], "dead letter "+headers["__connect.errors.offset"])
	}
	for _, sorted := range lines {
		slices.Sort(sorted)
	}
	return lines
}

// describe prints a document with its types. Even with anyOrder, the order
// within the _id counts.
func describe(t *testing.T, document bson.Raw, varying []string, anyOrder bool) string {
	elements, err := document.Elements()
	stack.Check(t, err)
	var fields []string
	for _, element := range elements {
		text := fmt.Sprint(element, " ", element.Value().Type)
		if slices.Contains(varying, element.Key()) {
			text = fmt.Sprintf("%s: %s of %d bytes", element.Key(), element.Value().Type, len(element.Value().Value))
		}
		fields = append(fields, text)
	}
	if anyOrder {
		slices.Sort(fields)
	}
	return strings.Join(fields, ", ")
}
