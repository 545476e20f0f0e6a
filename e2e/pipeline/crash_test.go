//go:build e2e

package pipeline_test

import (
	"context"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/millrace/millrace/e2e/stack"
)

func TestKillingTheNodeLosesNothing(t *testing.T) {
	t.Parallel()
	s := startStream(t, kafka, mongoDB, eagerCommits())
	s.survive(t, s.node.Process)
}

func TestKillingMongoDBLosesNothing(t *testing.T) {
	t.Parallel()
	server := stack.StartMongoDB(t, stack.MongoDBOptions{})
	startStream(t, kafka, server, eagerCommits()).survive(t, server.Members[0].Process)
}

func TestKillingTheBrokerLosesNothing(t *testing.T) {
	t.Parallel()
	cluster := stack.StartKafka(t, stack.KafkaOptions{})
	startStream(t, cluster, mongoDB, eagerCommits()).survive(t, cluster.Brokers[0].Process)
}

func TestACleanStopRepeatsNothing(t *testing.T) {
	t.Parallel()
	// A stop is clean only if the writes under way end in time, which a busy machine cannot promise.
	s := startStream(t, kafka, mongoDB, stack.Props{"task.shutdown.graceful.timeout.ms": "120000"})
	for range 3 {
		s.awaitFlow(t)
		if code := s.node.Stop(t); code != 0 {
			t.Fatalf("exit code %d after SIGTERM", code)
		}
		s.node.Start(t)
	}
	s.awaitFlow(t)
	written := s.finish(t)
	s.node.Stop(t)
	stored, err := s.collection.CountDocuments(t.Context(), bson.D{})
	stack.Check(t, err)
	if int(stored) != written {
		t.Errorf("%d records became %d documents", written, stored)
	}
}

// eagerCommits give a wrong commit the chance to do harm before a crash.
func eagerCommits() stack.Props { return stack.Props{"offset.flush.interval.ms": "100"} }

// A stream carries numbered records without pause from a growing file, through Kafka, into MongoDB.
// Each write makes a new document, so a repeat shows.
type stream struct {
	node        *stack.Worker
	collection  *mongo.Collection
	written     atomic.Int64
	stopWriting func()
}

func startStream(t *testing.T, cluster *stack.Kafka, server *stack.MongoDB, props stack.Props) *stream {
	t.Helper()
	topic, path := cluster.NewTopic(t, 4), stack.WriteFile(t, "numbers", "")
	sink, collection := jsonSink(server, topic)
	node := stack.StartMillrace(t, cluster, stack.WorkerOptions{Props: props})
	node.Put(t, stack.Unique("sink"), stack.Merge(sink, stack.Props{"tasks.max": "2"}))
	node.Put(t, "source", stack.Props{
		"connector.class": "org.apache.kafka.connect.file.FileStreamSourceConnector",
		"file":            path,
		"topic":           topic,
		"value.converter": "org.apache.kafka.connect.storage.StringConverter",
	})

	ctx, cancel := context.WithCancel(t.Context())
	var writer sync.WaitGroup
	s := &stream{node: node, collection: collection, stopWriting: func() { cancel(); writer.Wait() }}
	t.Cleanup(s.stopWriting)
	writer.Go(func() {
		if err := s.write(ctx, path); err != nil {
			t.Error(err)
		}
	})
	return s
}

func (s *stream) write(ctx context.Context, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		var lines []byte
		for range 10 {
			lines = fmt.Appendf(lines, `{"n":%d}`+"\n", s.written.Add(1))
		}
		if _, err := file.Write(lines); err != nil {
			return err
		}
	}
	return nil
}

// survive kills victim while records flow, starts it again, and expects every record with no further help.
func (s *stream) survive(t *testing.T, victim *stack.Process) {
	t.Helper()
	s.awaitFlow(t)
	victim.Kill()
	time.Sleep(time.Second) // Long enough for writes and commits to be tried, and to fail.
	victim.Start(t)
	s.awaitFlow(t)
	s.finish(t)
}

func (s *stream) awaitFlow(t *testing.T) {
	t.Helper()
	awaitDocuments(t, s.collection, int(s.written.Load())+2000)
}

// finish stops the writer, waits until each record has arrived, and returns their number.
func (s *stream) finish(t *testing.T) int {
	t.Helper()
	s.stopWriting()
	written := int(s.written.Load())
	stack.Eventually(t, func() error {
		var numbers []int64
		if err := s.collection.Distinct(t.Context(), "n", bson.D{}).Decode(&numbers); err != nil {
			return err
		}
		if len(numbers) != written {
			return fmt.Errorf("%d of %d records have arrived", len(numbers), written)
		}
		return nil
	})
	return written
}
