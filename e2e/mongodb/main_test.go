//go:build e2e

// Package mongodb tests the MongoDB sink and source against a real server, and
// beside the Java connector.
package mongodb

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/millrace/millrace/e2e/stack"
)

const (
	java       = "com.mongodb.kafka.connect."
	idStrategy = java + "sink.processor.id.strategy."
	writeModel = java + "sink.writemodel.strategy."

	stringConverter = "org.apache.kafka.connect.storage.StringConverter"
	jsonConverter   = "org.apache.kafka.connect.json.JsonConverter"
	bytesConverter  = "org.apache.kafka.connect.converters.ByteArrayConverter"
)

var (
	kafka          *stack.Kafka
	server         *stack.MongoDB
	peer, millrace *stack.Worker
)

func workerProps() stack.Props {
	return stack.Props{"offset.flush.interval.ms": "200", "key.converter": stringConverter, "value.converter": stringConverter}
}

func TestMain(m *testing.M) {
	stack.Main(func(t stack.T) int {
		kafka = stack.StartKafka(t, stack.KafkaOptions{})
		peer = stack.StartConnect(t, kafka, stack.WorkerOptions{Props: workerProps(), NoWait: true})
		server = stack.StartMongoDB(t, stack.MongoDBOptions{})
		millrace = stack.StartMillrace(t, kafka, stack.WorkerOptions{Props: workerProps()})
		peer.WaitReady(t)
		return m.Run()
	})
}

func sinkConfig(layers ...stack.Props) stack.Props {
	return stack.Merge(stack.Props{"connector.class": java + "MongoSinkConnector"}, stack.Merge(layers...))
}

func sourceConfig(layers ...stack.Props) stack.Props {
	return stack.Merge(stack.Props{"connector.class": java + "MongoSourceConnector", "poll.await.time.ms": "500"}, stack.Merge(layers...))
}

// start creates a connector and returns its name.
func start(t *testing.T, worker *stack.Worker, config stack.Props) string {
	name := stack.Unique("connector")
	worker.Put(t, name, config)
	return name
}

// newCollection returns a collection, in a database of its own, that does not exist yet.
func newCollection(on *stack.MongoDB) *mongo.Collection {
	return on.Client.Database(stack.Unique("db")).Collection("c")
}

// at returns the settings that point at a collection of the shared server.
func at(c *mongo.Collection) stack.Props {
	return stack.Props{"connection.uri": server.URI, "database": c.Database().Name(), "collection": c.Name()}
}

// since returns the settings that start a source at this moment.
func since(t *testing.T, on *stack.MongoDB) stack.Props {
	reply, err := on.Client.Database("admin").RunCommand(t.Context(), bson.M{"ping": 1}).Raw()
	stack.Check(t, err)
	seconds, increment := reply.Lookup("operationTime").Timestamp()
	return stack.Props{
		"startup.mode": "timestamp",
		"startup.mode.timestamp.start.at.operation.time": fmt.Sprintf(`{"$timestamp": {"t": %d, "i": %d}}`, seconds, increment+1),
	}
}

// doc reads Extended JSON with the driver's parser.
func doc(t *testing.T, text string) (document bson.Raw) {
	t.Helper()
	stack.Check(t, bson.UnmarshalExtJSON([]byte(text), false, &document))
	return document
}

func insert(t *testing.T, c *mongo.Collection, documents ...string) {
	t.Helper()
	var all []bson.Raw
	for _, text := range documents {
		all = append(all, doc(t, text))
	}
	_, err := c.InsertMany(t.Context(), all)
	stack.Check(t, err)
}

// numbered returns the format filled with each number from up to to.
func numbered(format string, from, to int) (texts []string) {
	for n := from; n < to; n++ {
		texts = append(texts, fmt.Sprintf(format, n))
	}
	return texts
}

func run(t *testing.T, database *mongo.Database, command string) {
	t.Helper()
	stack.Check(t, database.RunCommand(t.Context(), doc(t, command)).Err())
}

// held returns a collection's documents in order of _id, as relaxed Extended JSON.
func held(t *testing.T, c *mongo.Collection) (texts []string) {
	t.Helper()
	for _, document := range read(t, c) {
		text, err := bson.MarshalExtJSON(document, false, false)
		stack.Check(t, err)
		texts = append(texts, string(text))
	}
	return texts
}

func read(t *testing.T, c *mongo.Collection) (all []bson.Raw) {
	t.Helper()
	cursor, err := c.Find(t.Context(), bson.M{}, options.Find().SetSort(bson.M{"_id": 1}))
	stack.Check(t, err)
	stack.Check(t, cursor.All(t.Context(), &all))
	return all
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// awaitCommitted waits until a sink has dealt with n records.
func awaitCommitted(t *testing.T, worker *stack.Worker, name string, n int) {
	t.Helper()
	stack.Eventually(t, func() error {
		committed, err := kafka.Committed(t.Context(), "connect-"+name)
		if err == nil && committed != n {
			checkNotFailed(t, worker, name)
			return fmt.Errorf("%s has committed %d of %d records", name, committed, n)
		}
		return err
	})
}

func checkNotFailed(t *testing.T, worker *stack.Worker, name string) {
	t.Helper()
	status, _ := worker.Status(t.Context(), name) // there may be none yet
	for _, state := range append(status.Tasks, status.Connector) {
		if state.State == "FAILED" {
			t.Fatalf("%s failed: %s", name, state.Trace)
		}
	}
}

type storedOffsets struct {
	Offsets []storedOffset `json:"offsets"`
}

type storedOffset struct {
	Partition map[string]any `json:"partition"`
	Offset    map[string]any `json:"offset"`
}

// awaitOffset waits until a source has stored an offset that satisfies ready.
func awaitOffset(t *testing.T, worker *stack.Worker, name string, ready func(offset map[string]any) bool) (stored storedOffsets) {
	t.Helper()
	stack.Eventually(t, func() error {
		stored = storedOffsets{}
		worker.Must(t, http.MethodGet, "/connectors/"+name+"/offsets", nil).Decode(t, &stored)
		if len(stored.Offsets) == 0 || !ready(stored.Offsets[0].Offset) {
			return fmt.Errorf("%s is at %v", name, stored)
		}
		return nil
	})
	return stored
}

func anyOffset(map[string]any) bool { return true }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func mustContain(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}
