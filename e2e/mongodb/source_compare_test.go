//go:build e2e

package mongodb

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/millrace/millrace/e2e/stack"
)

const richDocument = `{"_id": {"$oid": "59b99db4cfa9a34dcd7885b6"}, "int": 1, "long": {"$numberLong": "2"}, "doubles": [1.5, 1e10, 1e-4, -0.0, 100.0],
	"decimal": {"$numberDecimal": "1.50"}, "dates": [{"$date": {"$numberLong": "1500"}}, {"$date": {"$numberLong": "-1"}}, {"$date": {"$numberLong": "253402300800000"}}, {"$date": {"$numberLong": "0"}}],
	"bytes": {"$binary": {"base64": "AQI=", "subType": "8a"}}, "stamp": {"$timestamp": {"t": 5, "i": 6}}, "nothing": null, "yes": true,
	"text": "a\"\\/\n\u000b\u007f é e\u0301 コーヒー \u2028 \u00a0 😀", "empty": {}, "none": [], "mixed": [1, "a", {"b": 2}, {"$numberDouble": "NaN"}],
	"merged": [{"b": 1, "n": null}, {"a": [{"x": 1}], "n": 2.5, "_id": {"k": 1}}, null], "nested": {"z": {"y": [[1], []]}},
	"rare": {"regex": {"$regularExpression": {"pattern": "^a", "options": "im"}}, "min": {"$minKey": 1}, "max": {"$maxKey": 1}, "symbol": {"$symbol": "s"},
	"code": {"$code": "f()"}, "scoped": {"$code": "f()", "$scope": {"a": 1}}, "undefined": {"$undefined": true},
	"pointer": {"$dbPointer": {"$ref": "c", "$id": {"$oid": "59b99db4cfa9a34dcd7885b6"}}}}}`

const ownSchema = `{"type": "record", "name": "Own", "namespace": "test", "fields": [
	{"name": "operationType", "type": "string"}, {"name": "fullDocument.int", "type": "double"}, {"name": "missing", "type": "int", "default": 7},
	{"name": "clusterTime", "type": {"type": "long", "logicalType": "timestamp-millis"}}, {"name": "documentKey", "type": "bytes"},
	{"name": "ns", "type": ["null", {"type": "map", "values": "string"}]}]}`

// makeChanges makes eight events in the collection c, the last of them an insert.
func makeChanges(t *testing.T, c *mongo.Collection) {
	insert(t, c, richDocument, `{"_id": 2, "int": 2, "list": [1, 2, 3], "gone": 1}`, `{"_id": {"a": "é", "b": 1.0}, "int": 3}`)
	for _, command := range []string{
		`{"update": "c", "updates": [{"q": {"_id": 2}, "u": {"$set": {"list.0": 9}, "$unset": {"gone": 1}}}]}`,
		`{"update": "c", "updates": [{"q": {"_id": 2}, "u": {"int": 4}}]}`,
		`{"insert": "c", "documents": [{"_id": 5, "int": 5}]}`,
		`{"delete": "c", "deletes": [{"q": {"_id": 5}, "limit": 1}]}`,
		`{"insert": "c", "documents": [{"_id": "last", "int": 6}]}`,
	} {
		run(t, c.Database(), command)
	}
}

func TestSourcePublishesJavasBytes(t *testing.T) {
	t.Parallel()
	c := newCollection(server)
	database := c.Database().Name()
	run(t, c.Database(), `{"create": "c", "changeStreamPreAndPostImages": {"enabled": true}}`)
	stream := stack.Merge(at(c), since(t, server))
	makeChanges(t, c)
	copied := newCollection(server)
	insert(t, copied, `{"_id": 1, "a": 1}`, `{"_id": "two", "a": 2}`, richDocument)
	copying := stack.Merge(at(copied), stack.Props{"startup.mode": "copy_existing", "topic.namespace.map": `{"*": "all"}`})

	formatter := func(name string) stack.Props {
		return stack.Props{"output.json.formatter": java + "source.json.formatter." + name}
	}
	structs := stack.Props{"output.format.key": "schema", "output.format.value": "schema", "key.converter": jsonConverter, "value.converter": jsonConverter}
	inferred := stack.Merge(structs, stack.Props{"output.schema.infer.value": "true"})
	for name, test := range map[string]struct {
		config  stack.Props
		topic   string // after the prefix; by default the namespace
		records int
	}{
		"default JSON, lookup": {config: stack.Merge(stream, stack.Props{"change.stream.full.document": "updateLookup"}), records: 8},
		"extended JSON, pre-images, token as key": {config: stack.Merge(stream, formatter("ExtendedJson"),
			stack.Props{"change.stream.full.document.before.change": "whenAvailable", "change.stream.document.key.as.key": "false"}), records: 8},
		"simplified JSON, documents and tombstones": {config: stack.Merge(stream, formatter("SimplifiedJson"),
			stack.Props{"publish.full.document.only": "true", "publish.full.document.only.tombstone.on.delete": "true"}), records: 8},
		"BSON from a database, mapped by regex": {config: stack.Merge(stream, stack.Props{
			"collection": "", "output.format.key": "bson", "output.format.value": "bson", "key.converter": bytesConverter, "value.converter": bytesConverter,
			"topic.namespace.map": `{"/db.*\\.c": "x{sep_coll_sep}y"}`, "topic.suffix": "end",
		}), topic: "x.c.y.end", records: 8},
		"a pipeline on the cluster": {config: stack.Merge(stream, stack.Props{
			"database": "", "collection": "", "topic.namespace.map": fmt.Sprintf(`{%q: "mapped"}`, database), "collation": `{locale: 'en', strength: 2}`,
			"pipeline": fmt.Sprintf(`[{$match: {'ns.db': %q, operationType: 'INSERT'}}, {$project: {ns: 1, 'fullDocument.int': 1}}]`, database),
		}), topic: "mapped.c", records: 5},
		"the default schemas": {config: stack.Merge(stream, structs), records: 8},
		"an inferred schema":  {config: stack.Merge(stream, inferred, formatter("SimplifiedJson")), records: 8},
		"an own schema, with dead letters": {config: stack.Merge(stream, structs, stack.Props{
			"output.schema.value": ownSchema, "mongo.errors.tolerance": "all", "mongo.errors.deadletterqueue.topic.name": "TOPIC",
		}), records: 8},
		"a copy": {config: copying, topic: "all", records: 3},
		"a copy with pipelines": {config: stack.Merge(copying, inferred, stack.Props{
			"collection": "", "startup.mode.copy.existing.pipeline": `[{"$match": {"a": {"$exists": true}}}]`, "pipeline": `[{"$set": {"seen": "$ns.coll"}}]`,
		}), topic: "all", records: 2},
		"a copy with a pipeline, as JSON": {config: stack.Merge(copying, stack.Props{"pipeline": `[{"$set": {"seen": "$ns.coll"}}]`}), topic: "all", records: 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if test.topic == "" {
				test.topic = database + ".c"
			}
			var published [2][]string
			for i, worker := range []*stack.Worker{peer, millrace} {
				prefix := stack.Unique("p")
				topic, config := prefix+"."+test.topic, sourceConfig(test.config, stack.Props{"topic.prefix": prefix})
				if key := "mongo.errors.deadletterqueue.topic.name"; config[key] != "" {
					config[key] = topic
				}
				kafka.CreateTopic(t, topic, 1, nil)
				name := start(t, worker, config)
				published[i] = awaitPublished(t, worker, name, topic, test.records)
				worker.Delete(t, name) // every stream that is open costs the server time on each write
			}
			for i, want := range published[0] {
				if got := published[1][i]; got != want {
					t.Errorf("record %d:\nJava:     %s\nMillrace: %s", i, want, got)
				}
			}
		})
	}
}

// awaitPublished returns the first n records of a source's topic, as "key => value".
func awaitPublished(t *testing.T, worker *stack.Worker, name, topic string, n int) (records []string) {
	t.Helper()
	stack.Eventually(t, func() error {
		count, err := kafka.Count(t.Context(), topic)
		if err == nil && count < n {
			checkNotFailed(t, worker, name)
			return fmt.Errorf("%s has %d of %d records", topic, count, n)
		}
		return err
	})
	for _, record := range kafka.Consume(t, topic, n) {
		if record.Value == nil {
			record.Value = []byte("null")
		}
		records = append(records, fmt.Sprintf("%s => %s", record.Key, record.Value))
	}
	return records
}

// takeOver stops a source on one worker and starts it on another, at the offsets it had stored.
func takeOver(t *testing.T, name string, from, to *stack.Worker, config stack.Props, meanwhile func()) string {
	from.Must(t, http.MethodPut, "/connectors/"+name+"/stop", nil)
	from.WaitTasks(t, name, 0, "")
	stored := awaitOffset(t, from, name, anyOffset)
	meanwhile()
	return startAt(t, to, config, stored)
}

func startAt(t *testing.T, worker *stack.Worker, config stack.Props, stored storedOffsets) string {
	name := stack.Unique("connector")
	worker.Must(t, http.MethodPost, "/connectors", map[string]any{"name": name, "config": config, "initial_state": "STOPPED"})
	stack.Eventually(t, func() error { // Java refuses until it has seen the connector stop
		if reply := worker.Do(t, http.MethodPatch, "/connectors/"+name+"/offsets", stored); reply.Status != http.StatusOK {
			return fmt.Errorf("setting offsets: %v", reply)
		}
		return nil
	})
	worker.Must(t, http.MethodPut, "/connectors/"+name+"/resume", nil)
	return name
}

// documentsTo returns the settings that publish bare documents to a new topic.
func documentsTo(t *testing.T) (config stack.Props, topic string) {
	topic = kafka.NewTopic(t, 1)
	return stack.Props{"publish.full.document.only": "true", "topic.namespace.map": fmt.Sprintf(`{"*": %q}`, topic)}, topic
}

func TestEitherSideResumesTheOthersPosition(t *testing.T) {
	t.Parallel()
	c := newCollection(server)
	output, topic := documentsTo(t)
	// Two hosts out of order, and options: the partition's name has to match Java's.
	address := server.Members[0].Addr
	uri := stack.Props{"connection.uri": "mongodb://" + strings.Replace(address, "127.0.0.1", "localhost", 1) + "," + address + "/?replicaSet=rs0"}
	config := sourceConfig(at(c), uri, output)
	first := stack.Merge(config, since(t, server))
	insert(t, c, `{"_id": 0}`)
	name := start(t, peer, first)
	awaitOffset(t, peer, name, anyOffset)

	// With no start time, only the position can bring what is written meanwhile.
	name = takeOver(t, name, peer, millrace, config, func() { insert(t, c, `{"_id": 1}`) })
	awaitPublished(t, millrace, name, topic, 2)
	for range 2 { // The first new offset may have been on its way already.
		seen := awaitOffset(t, millrace, name, anyOffset).Offsets[0].Offset["_id"]
		awaitOffset(t, millrace, name, func(offset map[string]any) bool {
			insert(t, c.Database().Collection("other"), `{}`)
			return offset["_id"] != seen
		})
	}
	name = takeOver(t, name, millrace, peer, config, func() { insert(t, c, `{"_id": 2}`) })
	same(t, numbered(`{"_id": %[1]d} => {"_id": %[1]d}`, 0, 3), awaitPublished(t, peer, name, topic, 3))
	peer.Delete(t, name)
}

func TestJavaTakesOverACopyByStartingItAgain(t *testing.T) {
	t.Parallel()
	c := newCollection(server)
	insert(t, c, numbered(`{"_id": %d}`, 0, 5)...)
	output, topic := documentsTo(t)
	config := stack.Merge(at(c), output, stack.Props{"startup.mode": "copy_existing", "poll.max.batch.size": "2"})
	r := openSource(t, config, nil)
	r.read(2)

	var stored storedOffsets
	stored.Offsets = append(stored.Offsets, storedOffset{r.position.Partition, r.position.Offset})
	name := startAt(t, peer, sourceConfig(config), stored)
	same(t, numbered(`{"_id": %[1]d} => {"_id": %[1]d}`, 0, 5), awaitPublished(t, peer, name, topic, 5))
	peer.Delete(t, name)
}

func TestHeartbeatsLookLikeJavas(t *testing.T) {
	t.Parallel()
	c := newCollection(server)
	insert(t, c, `{"_id": 0}`)
	var shapes [2]string
	for i, worker := range []*stack.Worker{peer, millrace} {
		topic := kafka.NewTopic(t, 1)
		name := start(t, worker, sourceConfig(at(c), stack.Props{"heartbeat.interval.ms": "1", "heartbeat.topic.name": topic}))
		beat := awaitPublished(t, worker, name, topic, 1)[0]
		stored := awaitOffset(t, worker, name, func(offset map[string]any) bool { return offset["HEARTBEAT"] != nil })
		shapes[i] = regexp.MustCompile(`82[0-9A-F]{20,}`).ReplaceAllString(fmt.Sprint(beat, stored), "TOKEN")
		worker.Delete(t, name)
	}
	same(t, shapes[0], shapes[1])
}
