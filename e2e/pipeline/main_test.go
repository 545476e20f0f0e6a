//go:build e2e

// Package pipeline_test runs whole pipelines through one Millrace process, real Kafka and real MongoDB.
package pipeline_test

import (
	"fmt"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/millrace/millrace/e2e/stack"
)

// Tests that kill a server start their own.
var (
	kafka   *stack.Kafka
	mongoDB *stack.MongoDB
)

func TestMain(m *testing.M) {
	stack.Main(func(t stack.T) int {
		kafka = stack.StartKafka(t, stack.KafkaOptions{})
		mongoDB = stack.StartMongoDB(t, stack.MongoDBOptions{})
		return m.Run()
	})
}

// jsonSink returns the config of a MongoDB sink of plain JSON, and the new collection that it fills.
func jsonSink(server *stack.MongoDB, topic string) (stack.Props, *mongo.Collection) {
	collection := server.Client.Database("pipeline").Collection(stack.Unique("collection"))
	return stack.Props{
		"connector.class":                "com.mongodb.kafka.connect.MongoSinkConnector",
		"topics":                         topic,
		"connection.uri":                 server.URI,
		"database":                       collection.Database().Name(),
		"collection":                     collection.Name(),
		"value.converter":                "org.apache.kafka.connect.json.JsonConverter",
		"value.converter.schemas.enable": "false",
	}, collection
}

func awaitDocuments(t *testing.T, collection *mongo.Collection, atLeast int) {
	t.Helper()
	stack.Eventually(t, func() error {
		n, err := collection.EstimatedDocumentCount(t.Context())
		if int(n) >= atLeast { // The estimate is cheap, but includes writes that are not yet visible.
			n, err = collection.CountDocuments(t.Context(), bson.D{})
		}
		if err == nil && int(n) < atLeast {
			err = fmt.Errorf("%s has %d of %d documents", collection.Name(), n, atLeast)
		}
		return err
	})
}
