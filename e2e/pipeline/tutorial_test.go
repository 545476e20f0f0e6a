//go:build e2e

package pipeline_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/millrace/millrace/e2e/stack"
)

// The tutorial's Datagen pauses between records, so this test waits for two minutes beside the others.
func TestMongoDBTutorialLeavesTheSameDocumentsAsJava(t *testing.T) {
	t.Parallel()
	const records = 10_000
	millrace := stack.StartMillrace(t, kafka, stack.WorkerOptions{})
	millrace.Must(t, http.MethodPost, "/connectors", stack.Example(t, "mongodb/datagen-users.json"))
	millrace.Must(t, http.MethodPost, "/connectors",
		strings.Replace(stack.Example(t, "mongodb/sink.json"), "mongodb://localhost:27017", mongoDB.URI, 1))
	db := mongoDB.Client.Database("kafka")
	for n := records / 4; n <= records; n += records / 4 {
		awaitDocuments(t, db.Collection("datagen"), n)
	}

	java := stack.StartConnect(t, kafka, stack.WorkerOptions{})
	java.Put(t, "java", stack.Merge(stack.ExampleConfig(t, "mongodb/sink.json"),
		stack.Props{"connection.uri": mongoDB.URI, "collection": "java"}))
	awaitDocuments(t, db.Collection("java"), records)

	got, want := timelessDocuments(t, db.Collection("datagen")), timelessDocuments(t, db.Collection("java"))
	if len(got) != records || len(want) != records {
		t.Fatalf("Millrace left %d documents and Java %d, want %d", len(got), len(want), records)
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("Millrace left\n%s\nand Java\n%s", got[i], want[i])
		}
		for _, field := range []string{"_insertedTS", "offsetColumn", "timestampColumn"} {
			if !strings.Contains(got[i], fmt.Sprintf("%q", field)) {
				t.Fatalf("no %s in %s", field, got[i])
			}
		}
	}
}

// timelessDocuments returns canonical JSON, which shows types and field order, without the times of writing.
func timelessDocuments(t *testing.T, collection *mongo.Collection) []string {
	t.Helper()
	cursor, err := collection.Find(t.Context(), bson.D{}, options.Find().SetSort(bson.M{"_id": 1}))
	stack.Check(t, err)
	var documents []bson.D
	stack.Check(t, cursor.All(t.Context(), &documents))
	var texts []string
	for _, document := range documents {
		for i, field := range document {
			if field.Key != "_insertedTS" && field.Key != "_modifiedTS" {
				continue
			}
			if written, ok := field.Value.(bson.DateTime); !ok || time.Since(written.Time()).Abs() > time.Hour {
				t.Fatalf("%s is not a recent date in %v", field.Key, document)
			}
			document[i].Value = nil
		}
		text, err := bson.MarshalExtJSON(document, true, false)
		stack.Check(t, err)
		texts = append(texts, string(text))
	}
	return texts
}
