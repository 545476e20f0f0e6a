//go:build e2e

package mongodb

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/twmb/avro"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace/millrace/e2e/stack"
)

// The tutorial's first two connectors run in e2e/pipeline. These two name no
// converters and assume an Avro worker.
func TestTheTutorialsSourceAndLastSinkRunOnAnAvroWorker(t *testing.T) {
	t.Parallel()
	registry := srfake.New()
	t.Cleanup(registry.Close)
	node := stack.StartMillrace(t, kafka, stack.WorkerOptions{Props: stack.Merge(workerProps(), stack.Props{
		"value.converter": "io.confluent.connect.avro.AvroConverter", "value.converter.schema.registry.url": registry.URL(),
	})})
	post := func(example string) {
		node.Must(t, http.MethodPost, "/connectors", strings.Replace(stack.Example(t, example), "mongodb://localhost:27017", server.URI, 1))
	}
	schemas, err := sr.NewClient(sr.URLs(registry.URL()))
	stack.Check(t, err)
	var header sr.ConfluentHeader
	database := server.Client.Database("kafka")

	post("mongodb/source.json")
	awaitOffset(t, node, "mongo-source-perf", anyOffset)
	insert(t, database.Collection("source-perf-test"), `{"_id": {"$oid": "59b99db4cfa9a34dcd7885b6"}, "name": "Ada", "email": "ada@example.com"}`)
	record := kafka.Consume(t, "mdb.kafka.source-perf-test", 1)[0]
	id, payload, err := header.DecodeID(record.Value)
	stack.Check(t, err)
	registered, err := schemas.SchemaByID(t.Context(), id)
	stack.Check(t, err)
	var event map[string]any
	_, err = avro.MustParse(registered.Schema).Decode(payload, &event)
	stack.Check(t, err)
	same(t, `{"_id": "59b99db4cfa9a34dcd7885b6"}`, string(record.Key))
	same(t, "Ada", event["fullDocument"].(map[string]any)["name"])
	if delay := record.Timestamp.Sub(event["clusterTime"].(time.Time)); delay < 0 || delay > stack.Patience {
		t.Errorf("the event's time is %v, and the record's %v", event["clusterTime"], record.Timestamp)
	}

	// What the tutorial's ksqlDB table writes, with a windowed key that is not JSON.
	const statistics = `{"type": "record", "name": "Row", "fields": [{"name": "AVG", "type": "double"}, {"name": "MAX", "type": "long"}, {"name": "COUNT", "type": "long"}]}`
	subject, err := schemas.CreateSchema(t.Context(), "STATSWINDOW2-value", sr.Schema{Schema: statistics})
	stack.Check(t, err)
	value, err := header.AppendEncode(nil, subject.ID, nil)
	stack.Check(t, err)
	value, err = avro.MustParse(statistics).AppendEncode(value, map[string]any{"AVG": 1.5, "MAX": 3, "COUNT": 2})
	stack.Check(t, err)
	kafka.CreateTopic(t, "STATSWINDOW2", 1, nil)
	now := time.Now()
	kafka.Produce(t, "STATSWINDOW2", &kgo.Record{Key: []byte{0, 0, 0, 1, 0xff}, Value: value, Timestamp: now})
	post("mongodb/statistics-sink.json")
	awaitCommitted(t, node, "MongoSource-SinkPerf", 1)
	row := read(t, database.Collection("sourceStats"))[0]
	same(t, []any{1.5, int64(3), now.UnixMilli()}, []any{row.Lookup("AVG").Double(), row.Lookup("MAX").Int64(), row.Lookup("timestampColumn").DateTime()})
}
