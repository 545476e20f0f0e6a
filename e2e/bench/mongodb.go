package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/millrace/millrace/e2e/stack"
)

const existingKeys = 100_000

func mongoDBPipelines() []pipeline {
	source := stack.Props{
		"connector.class": "com.mongodb.kafka.connect.MongoSourceConnector",
		"key.converter":   stringConverter,
		"value.converter": stringConverter,
		// Java sits out this wait, five seconds by default, as it starts and as it stops.
		"poll.await.time.ms": "100",
	}
	largeBatches := stack.Merge(tunedProducer().config, stack.Props{"poll.max.batch.size": "10000", "batch.size": "10000"})
	sourceTunings := []tuning{tunedProducer(), {"tuned, large batches", largeBatches}}
	return []pipeline{
		{
			name: "mongodb-existing", title: "MongoDB sink, existing keys", records: existingKeys,
			config: stack.Merge(mongoSink(), stack.Props{
				"document.id.strategy": "com.mongodb.kafka.connect.sink.processor.id.strategy.ProvidedInKeyStrategy",
			}),
			tunings: []tuning{tunedConsumer()}, record: keyedOrder, into: filledCollection,
		},
		{
			name: "mongodb-avro", title: "MongoDB sink from Avro (Java with a stand-in converter)", records: 200_000,
			config:  stack.Merge(mongoSink(), stack.Props{"value.converter": "io.confluent.connect.avro.AvroConverter"}),
			tunings: insertTunings(), javaPlugin: avroReader,
			record: avroOrder(), into: collectionBesideRegistry,
		},
		{
			name: "mongodb-stream", title: "MongoDB change stream", records: 150_000,
			config: source, tunings: sourceTunings, fill: fillOplog, into: mappedTopic,
		},
		{
			name: "mongodb-copy", title: "MongoDB copy", records: 300_000,
			config: stack.Merge(source, stack.Props{"startup.mode": "copy_existing"}), tunings: sourceTunings,
			fill: fillCollection, into: mappedTopic,
		},
	}
}

func keyedOrder(i int) *kgo.Record {
	return kgo.KeySliceRecord(fmt.Appendf(nil, `{"_id":%d}`, i), order(300)(i).Value)
}

// orderDocument is the i-th order as a document with i as its _id.
func orderDocument(t stack.T, i int) (document bson.Raw) {
	text := fmt.Appendf(nil, `{"_id":%d,%s`, i, order(300)(i).Value[1:])
	stack.Check(t, bson.UnmarshalExtJSON(text, false, &document))
	return document
}

// filledCollection holds a document for every key already, so it counts the server's updates.
func filledCollection(t stack.T, b *bench) destination {
	to := collection()(t, b)
	c := b.mongo().Client.Database(to.config["database"]).Collection(to.config["collection"])
	fill := func(c *mongo.Collection) {
		insertAll(t, c, b.scaled(existingKeys), func(i int) any { return bson.M{"_id": i} })
	}
	updates := func() int {
		command := bson.D{{Key: "serverStatus", Value: 1}, {Key: "wiredTiger", Value: 0}, {Key: "tcmalloc", Value: 0}}
		status, err := c.Database().RunCommand(t.Context(), command).Raw()
		stack.Check(t, err)
		return int(status.Lookup("metrics", "document", "updated").AsInt64())
	}
	fill(c)
	before := updates()
	to.count = func() int { return updates() - before }
	// Java's best: a retryable write costs the server a third more, and Millrace sends none.
	to.config["connection.uri"] += "&retryWrites=false"
	to.ceiling = func() float64 {
		var statements []bson.Raw
		for _, document := range documents(t, c) {
			statement, err := bson.Marshal(bson.M{"q": bson.M{"_id": document.Lookup("_id")}, "u": document, "upsert": true})
			stack.Check(t, err)
			statements = append(statements, statement)
		}
		again := newCollection(t, b)
		fill(again)
		return commandRate(t, again, "update", "updates", statements)
	}
	return to
}

func insertAll(t stack.T, c *mongo.Collection, n int, document func(int) any) {
	const bulk = 10_000
	for from := 0; from < n; from += bulk {
		var documents []any
		for i := from; i < min(from+bulk, n); i++ {
			documents = append(documents, document(i))
		}
		_, err := c.InsertMany(t.Context(), documents)
		stack.Check(t, err)
	}
}

func fillCollection(t stack.T, b *bench, n int) stack.Props {
	return fillWith(t, b, n, func(i int) bson.Raw { return orderDocument(t, i) })
}

func fillWith(t stack.T, b *bench, n int, document func(int) bson.Raw) stack.Props {
	c := newCollection(t, b)
	insertAll(t, c, n, func(i int) any { return document(i) })
	return stack.Props{"connection.uri": b.mongo().URI, "database": c.Database().Name(), "collection": c.Name()}
}

func fillOplog(t stack.T, b *bench, n int) stack.Props {
	return fillOplogWith(t, b, n, func(i int) bson.Raw { return orderDocument(t, i) })
}

// fillOplogWith has the source start at a time before the documents were inserted.
func fillOplogWith(t stack.T, b *bench, n int, document func(int) bson.Raw) stack.Props {
	b.mongo()
	start := stack.Props{"startup.mode": "timestamp", "startup.mode.timestamp.start.at.operation.time": fmt.Sprint(time.Now().Unix())}
	return stack.Merge(fillWith(t, b, n, document), start)
}

func mappedTopic(t stack.T, b *bench) destination {
	to := topic(t, b)
	to.config = stack.Props{"topic.namespace.map": fmt.Sprintf(`{"*": %q}`, to.config["topic"])}
	return to
}

const orderSchema = `{"type":"record","name":"Order","fields":[
	{"name":"id","type":"long"},{"name":"customer","type":"string"},{"name":"email","type":"string"},
	{"name":"created","type":"long"},{"name":"paid","type":"boolean"},
	{"name":"address","type":{"type":"record","name":"Address","fields":[{"name":"city","type":"string"},{"name":"zip","type":"string"}]}},
	{"name":"items","type":{"type":"array","items":{"type":"record","name":"Item","fields":[
		{"name":"sku","type":"string"},{"name":"quantity","type":"long"},{"name":"price","type":"double"}]}}},
	{"name":"note","type":"string"}]}`

// avroOrder returns the 300-byte orders in Confluent's wire format, under schema id 1.
func avroOrder() func(int) *kgo.Record {
	schema := avro.MustParse(orderSchema)
	return func(i int) *kgo.Record {
		record := order(300)(i)
		var fields map[string]any
		err := json.Unmarshal(record.Value, &fields)
		if err == nil {
			record.Value, err = schema.AppendEncode([]byte{0, 0, 0, 0, 1}, fields)
		}
		if err != nil {
			panic(err) // the schema and the orders are both ours
		}
		return record
	}
}

func collectionBesideRegistry(t stack.T, b *bench) destination {
	registry := srfake.New()
	t.Cleanup(registry.Close)
	registry.SeedSchema("orders-value", 1, 1, sr.Schema{Schema: orderSchema})
	to := collection("_id")(t, b)
	to.config["value.converter.schema.registry.url"] = registry.URL()
	return to
}

// avroReader builds testdata/AvroReader.java as a plugin.
func avroReader(t stack.T) (string, stack.Props) {
	plugins := t.TempDir()
	folder, classes := filepath.Join(plugins, "avro"), t.TempDir()
	stack.Check(t, os.CopyFS(folder, os.DirFS(stack.Maven(t, "org.apache.avro:avro:1.12.2"))))
	classPath := filepath.Join(folder, "*") + string(os.PathListSeparator) + filepath.Join(stack.KafkaJars(t), "*")
	source := filepath.Join(stack.Root(t), "e2e", "bench", "testdata", "AvroReader.java")
	stack.Output(t, stack.Tool(t, "javac", "-proc:none", "-cp", classPath, "-d", classes, source))
	services := filepath.Join(classes, "META-INF", "services")
	stack.Check(t, os.MkdirAll(services, 0o750))
	stack.Check(t, os.WriteFile(filepath.Join(services, "org.apache.kafka.connect.storage.Converter"), []byte("AvroReader"), 0o600))
	stack.Output(t, stack.Tool(t, "jar", "cf", filepath.Join(folder, "reader.jar"), "-C", classes, "."))
	return plugins, stack.Props{"value.converter": "AvroReader", "value.converter.schema": orderSchema}
}
