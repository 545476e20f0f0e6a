//go:build e2e

// Package registry tests Datagen and the Schema Registry converters on a real
// node and broker, and against Apache's Avro library.
package registry

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace/millrace/e2e/stack"
)

var (
	kafka *stack.Kafka
	node  *stack.Worker
)

func TestMain(m *testing.M) {
	stack.Main(func(t stack.T) int {
		kafka = stack.StartKafka(t, stack.KafkaOptions{})
		node = stack.StartMillrace(t, kafka, stack.WorkerOptions{})
		return m.Run()
	})
}

// flaky is a registry that can be made to refuse every request.
type flaky struct {
	*srfake.Registry
	status, requests atomic.Int32
}

func startRegistry(t *testing.T) *flaky {
	r := &flaky{Registry: srfake.New()}
	t.Cleanup(r.Close)
	r.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		status := r.status.Load()
		if r.requests.Add(1); status != 0 {
			w.WriteHeader(int(status))
		}
		return status != 0
	})
	return r
}

// awaitRetries returns once the node has been refused and has asked again.
func (r *flaky) awaitRetries(t *testing.T) {
	r.requests.Store(0)
	stack.Eventually(t, func() error {
		if n := r.requests.Load(); n < 3 {
			return fmt.Errorf("the registry has had %d requests", n)
		}
		return nil
	})
}

func put(t *testing.T, config ...stack.Props) string {
	name := stack.Unique("registry")
	node.Put(t, name, stack.Merge(config...))
	return name
}

func TestNoRecordIsLostWhileTheRegistryRefuses(t *testing.T) {
	const records = 1000
	for _, c := range []struct {
		converter, tolerance string
		status               int32
	}{
		{"avro.AvroConverter", "all", http.StatusServiceUnavailable},
		{"avro.AvroConverter", "none", http.StatusServiceUnavailable},
		{"protobuf.ProtobufConverter", "all", http.StatusUnauthorized},
		{"json.JsonSchemaConverter", "all", http.StatusTooManyRequests},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			registry, topic, file := startRegistry(t), kafka.NewTopic(t, 1), stack.WriteFile(t, "users", "")
			common := stack.Props{
				"key.converter": "org.apache.kafka.connect.storage.StringConverter", "errors.tolerance": c.tolerance,
				"value.converter": "io.confluent.connect." + c.converter, "value.converter.schema.registry.url": registry.URL(),
			}

			stack.Check(t, registry.SetMode("", sr.ModeReadOnly))
			source := put(t, stack.ExampleConfig(t, "schema-registry/users-to-avro.json"), common, stack.Props{"kafka.topic": topic})
			registry.awaitRetries(t)
			if offsets := node.Must(t, "GET", "/connectors/"+source+"/offsets", nil).Body; strings.Contains(offsets, "current.iteration") {
				t.Fatalf("the source moved on while the registry was read-only: %s", offsets)
			}
			stack.Check(t, registry.SetMode("", sr.ModeReadWrite))
			for i, record := range kafka.Consume(t, topic, records) {
				if got := string(record.Headers[2].Value); got != strconv.Itoa(i) {
					t.Fatalf("record %d is iteration %s", i, got)
				}
			}

			registry.status.Store(c.status)
			sink := put(t, common, stack.Props{"connector.class": "FileStreamSink", "topics": topic, "file": file})
			registry.awaitRetries(t)
			if committed, _ := kafka.Committed(t.Context(), "connect-"+sink); committed > 0 {
				t.Fatalf("the sink committed %d records that it could not read", committed)
			}
			registry.status.Store(0)
			user := regexp.MustCompile(`(?m)^Struct\{registertime=\d+,userid=User_\d,regionid=Region_\d,gender=[A-Z]+\}$`)
			stack.Eventually(t, func() error {
				text, err := os.ReadFile(file)
				if n := len(user.FindAll(text, -1)); n != records {
					return fmt.Errorf("the file has %d users: %.200s", n, text)
				}
				return err
			})
		})
	}
}

func TestAnUnknownSchemaIDIsDeadLetteredWithItsCure(t *testing.T) {
	registry, topic, letters := startRegistry(t), kafka.NewTopic(t, 1), kafka.NewTopic(t, 1)
	kafka.ProduceValues(t, topic, "\x00\x00\x00\x00\x09")
	put(t, stack.Props{
		"connector.class": "FileStreamSink", "topics": topic, "file": stack.WriteFile(t, "out", ""),
		"value.converter": "io.confluent.connect.avro.AvroConverter", "value.converter.schema.registry.url": registry.URL(),
		"errors.tolerance": "all", "errors.deadletterqueue.topic.name": letters, "errors.deadletterqueue.context.headers.enable": "true",
	})
	if headers := fmt.Sprintf("%s", kafka.Consume(t, letters, 1)[0].Headers); !strings.Contains(headers, "no schema with id 9; set value.converter.schema.registry.url") {
		t.Errorf("the dead letter's headers are %s", headers)
	}
}

func TestDatagensExample(t *testing.T) {
	topic := kafka.NewTopic(t, 1)
	put(t, stack.ExampleConfig(t, "datagen/readings.json"), stack.Props{"kafka.topic": topic})
	for _, record := range kafka.Consume(t, topic, 3) {
		if !regexp.MustCompile(`^\{"sensor":"` + string(record.Key) + `","celsius":[12]\d\}$`).Match(record.Value) {
			t.Errorf("got the key %s and the value %s", record.Key, record.Value)
		}
	}
}
