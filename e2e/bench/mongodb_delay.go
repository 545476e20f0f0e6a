package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/millrace/millrace/e2e/stack"
)

const (
	delayDocuments = 1_500_000
	// steadyInserts leaves a share of two cores to each of the server, the worker and the broker.
	steadyInserts = 25_000
)

// measureSourceDelay runs the MongoDB tutorial's source while documents are inserted. A delay runs
// from the server's clock at the insert to the broker's at the append.
func measureSourceDelay(t stack.T, b *bench) {
	results := newTable("MongoDB to Kafka, delay in ms", "Inserts a second", "Mean", "p99", "Maximum")
	row := func(name string, worker *stack.Worker, tuning stack.Props, pace float64) {
		stack.Scope(t, func(t stack.T) {
			rate, delays := sourceDelays(t, b, worker, tuning, pace)
			var sum float64
			for _, delay := range delays {
				sum += delay
			}
			results.add(name, rounded(rate), rounded(sum/float64(len(delays))), rounded(delays[len(delays)*99/100]), rounded(slices.Max(delays)))
		})
	}
	millrace := b.startMillrace(t)
	row("Millrace, steady inserts", millrace, nil, steadyInserts)
	row("Millrace, inserts at full speed", millrace, nil, math.Inf(1))
	if !b.alone {
		row("Java, tuned, steady inserts", b.startConnect(t), tunedProducer().config, steadyInserts)
	}
	fmt.Print(results)
}

// sourceDelays returns the rate at which it inserted, and each document's delay, sorted.
func sourceDelays(t stack.T, b *bench, worker *stack.Worker, tuning stack.Props, pace float64) (rate float64, delays []float64) {
	kafka, c, name := b.broker(), newCollection(t, b), stack.Unique("delay")
	kafka.CreateTopic(t, name, partitions, stack.Props{"message.timestamp.type": "LogAppendTime"})
	worker.Put(t, name, stack.Merge(stack.ExampleConfig(t, "mongodb/source.json"), tuning, stack.Props{
		"connection.uri": b.mongo().URI, "database": c.Database().Name(), "collection": c.Name(),
		"topic.prefix": "", "topic.namespace.map": fmt.Sprintf(`{"*": %q}`, name),
		// Java has no Avro converter here.
		"key.converter": stringConverter, "value.converter": jsonConverter, "value.converter.schemas.enable": "false",
	}))
	to := destination{count: func() int {
		n, err := kafka.Count(t.Context(), name)
		stack.Check(t, err)
		return n
	}}
	stack.Eventually(t, func() error { // These open the stream, and do not count.
		if to.count() > 0 {
			return nil
		}
		_, err := c.InsertOne(t.Context(), bson.M{})
		return cmp.Or(err, errors.New("nothing arrives"))
	})

	n := b.scaled(delayDocuments)
	rate = insertUsers(t, c, n, pace)
	for arrived := 0; arrived < n; time.Sleep(100 * time.Millisecond) {
		checkTasks(t, worker, name)
		arrived = to.count()
	}
	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	defer cancel()
	for consumer := kafka.Client(t, kgo.ConsumeTopics(name)); len(delays) < n; {
		fetches := consumer.PollFetches(ctx)
		stack.Check(t, fetches.Err())
		for record := range fetches.RecordsAll() {
			var event struct {
				WallTime     int64
				FullDocument struct{ Name string }
			}
			if stack.Check(t, json.Unmarshal(record.Value, &event)); event.FullDocument.Name != "" {
				delays = append(delays, float64(record.Timestamp.UnixMilli()-event.WallTime))
			}
		}
	}
	worker.Delete(t, name)
	slices.Sort(delays)
	return rate, delays
}

// insertUsers inserts documents like the tutorial's, at most pace a second, and returns the rate.
func insertUsers(t stack.T, c *mongo.Collection, n int, pace float64) float64 {
	const bulk = 500
	users := make([]bson.D, bulk)
	for i := range users {
		users[i] = bson.D{
			{Key: "name", Value: fmt.Sprint("User ", i)}, {Key: "email", Value: fmt.Sprintf("user%d@example.com", i)},
			{Key: "password", Value: rand.Text() + rand.Text()},
		}
	}
	command, err := bson.Marshal(bson.D{{Key: "insert", Value: c.Name()}, {Key: "documents", Value: users}}) // The server adds the ids.
	stack.Check(t, err)
	start, inserted := time.Now(), 0
	for ; inserted < n; inserted += bulk {
		time.Sleep(time.Until(start.Add(time.Duration(float64(inserted) / pace * float64(time.Second)))))
		stack.Check(t, c.Database().RunCommand(t.Context(), bson.Raw(command)).Err())
	}
	return float64(inserted) / time.Since(start).Seconds()
}
