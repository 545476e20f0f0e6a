//go:build e2e

package compare

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/e2e/stack"
)

// These tests send a few chains through whole workers. Package e2e/records
// compares every converter and transform, class by class.

// chainConfig reads key=value words, in which ~ stands for Kafka Connect's package.
func chainConfig(text string) stack.Props {
	config := stack.Props{}
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, "~", "org.apache.kafka.connect.")) {
		key, value, _ := strings.Cut(word, "=")
		config[key] = value
	}
	return config
}

// onBothWorkers starts a connector on each worker, and compares what they give.
func onBothWorkers(t *testing.T, start func() (config stack.Props, output func() []string)) {
	var outputs []func() []string
	for _, worker := range []*stack.Worker{java, millrace} {
		name := stack.Unique("chain")
		config, output := start()
		worker.Put(t, name, config)
		defer worker.Delete(t, name)
		outputs = append(outputs, output)
	}
	if theirs, ours := outputs[0](), outputs[1](); !slices.Equal(theirs, ours) {
		t.Errorf("Kafka Connect gave\n%s\nMillrace gave\n%s", strings.Join(theirs, "\n"), strings.Join(ours, "\n"))
	}
}

func TestASourcesChainLeavesTheSameBytesInTheSamePartitions(t *testing.T) {
	const n = 40
	var lines strings.Builder
	for i := range n {
		fmt.Fprintf(&lines, "order \"%d\" from Zürich 😀\n", i)
	}
	file := stack.WriteFile(t, "orders.txt", lines.String())
	onBothWorkers(t, func() (stack.Props, func() []string) {
		topic := kafka.NewTopic(t, 5)
		config := chainConfig(`connector.class=~file.FileStreamSourceConnector topic=raw.` + topic + `
			transforms=hoist,insert,key,head,tag,route
			transforms.hoist.type=~transforms.HoistField$Value transforms.hoist.field=line
			transforms.insert.type=~transforms.InsertField$Value transforms.insert.static.field=shop! transforms.insert.static.value=12
			transforms.key.type=~transforms.ValueToKey transforms.key.fields=shop,line
			transforms.head.type=~transforms.HeaderFrom$Value transforms.head.fields=shop transforms.head.headers=shop transforms.head.operation=move
			transforms.tag.type=~transforms.InsertHeader transforms.tag.header=version transforms.tag.value.literal=1.5
			transforms.route.type=~transforms.RegexRouter transforms.route.regex=raw\.(.*) transforms.route.replacement=$1
			key.converter=~storage.StringConverter value.converter=~json.JsonConverter`)
		config["file"] = file
		return config, func() (records []string) {
			for _, r := range kafka.Consume(t, topic, n) {
				records = append(records, fmt.Sprintf("%d/%d %s %s %s", r.Partition, r.Offset, r.Key, r.Value, r.Headers))
			}
			slices.Sort(records)
			return records
		}
	})
}

func TestASinksChainWritesTheSameLines(t *testing.T) {
	const n = 20
	const schema = `{"type":"struct","fields":[{"type":"int32","field":"id"},{"type":"string","field":"at"},{"type":"string","field":"card"},` +
		`{"type":"struct","optional":true,"fields":[{"type":"double","field":"price"},{"type":"string","optional":true,"default":"EUR","field":"unit"}],"field":"sum"}]}`
	topic := kafka.NewTopic(t, 1)
	var records []*kgo.Record
	for i := range n {
		records = append(records, &kgo.Record{Key: []byte("deleted")}, &kgo.Record{Value: fmt.Appendf(nil,
			`{"payload":{"id":%d,"at":"2012-07-18 13:54:%02[1]d.126257","card":"4111","sum":{"price":%[1]d.5e6}},"schema":%s}`, i, schema)})
	}
	kafka.Produce(t, topic, records...)
	onBothWorkers(t, func() (stack.Props, func() []string) {
		config := chainConfig(`connector.class=~file.FileStreamSinkConnector topics=` + topic + `
			key.converter=~storage.StringConverter value.converter=~json.JsonConverter
			predicates=gone predicates.gone.type=~transforms.predicates.RecordIsTombstone
			transforms=drop,flat,mask,time,cast,insert,rename
			transforms.drop.type=~transforms.Filter transforms.drop.predicate=gone
			transforms.flat.type=~transforms.Flatten$Value transforms.flat.delimiter=_
			transforms.mask.type=~transforms.MaskField$Value transforms.mask.fields=card transforms.mask.replacement=****
			transforms.time.type=~transforms.TimestampConverter$Value transforms.time.field=at transforms.time.target.type=unix
			transforms.cast.type=~transforms.Cast$Value transforms.cast.spec=id:float32
			transforms.insert.type=~transforms.InsertField$Value transforms.insert.offset.field=offset transforms.insert.topic.field=topic
			transforms.rename.type=~transforms.ReplaceField$Value transforms.rename.renames=sum_price:price`)
		config["transforms.time.format"], config["file"] = "yyyy-MM-dd hh:mm:ss", filepath.Join(t.TempDir(), "out")
		return config, func() (lines []string) {
			stack.Eventually(t, func() error {
				text, err := os.ReadFile(config["file"])
				if lines = strings.Split(string(text), "\n"); err == nil && len(lines) <= n {
					return fmt.Errorf("%d of %d lines", len(lines)-1, n)
				}
				return err
			})
			return lines
		}
	})
}
