//go:build e2e

package opensearch

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/sinks/opensearch"
)

func TestTheSinkKeepsTheRuntimesRules(t *testing.T) {
	connectortest.Sink(t, opensearch.Plugin(), func(t *testing.T) connectortest.Destination {
		prefix := stack.Unique("suite")
		return connectortest.Destination{
			Config: stack.Props{"connection.url": search.URL, "data.stream.enabled": "true", "data.stream.prefix": prefix},
			Value: func(arena *connector.Arena, n int) connector.Data {
				fields := arena.Fields(1)
				fields[0] = connector.Field{Name: "n", Value: connector.Int64(int64(n))}
				return connector.Data{Value: connector.Map(fields)}
			},
			Holds: func() (numbers []int) {
				for _, document := range search.Documents(t, prefix+"-numbers") {
					var source struct{ N int }
					stack.Check(t, json.Unmarshal(document.Source, &source))
					numbers = append(numbers, source.N)
				}
				return numbers
			},
			Bad:        &connector.Data{Value: connector.String("no object")},
			Idempotent: true,
		}
	})
}

func TestKeysKeepTheirLastValueThroughAReplay(t *testing.T) {
	r := newRig(t, "behavior.on.null.values=delete")
	const odd = "\"}}\n{\"delete\":\\é"
	for range 2 {
		r.next = 0
		r.write(`never null`, `a {"n":1}`, `b {"n":2}`, `a null`, `a {"n":3}`, `b null`, `- null`, odd+` {"n":"4"}`)
		r.expect(stack.Props{"a": `{"n":3}`, odd: `{"n":"4"}`})
	}
}

func TestAVersionBeyondThePartitionsEndIsAConflict(t *testing.T) {
	r := newRig(t)
	r.next = 100
	r.write(`a {"n":1}`)
	r.next = 0
	_, err := r.try(r.batch(`a {"n":2}`))
	expectError(t, err, "behavior.on.version.conflict")

	r.open("behavior.on.version.conflict=ignore")
	if bad, err := r.try(r.batch(`a {"n":2}`, `b {"n":3}`)); err != nil || len(bad) != 1 {
		t.Errorf("error %v, bad records %v", err, bad)
	}
	r.expect(stack.Props{"a": `{"n":1}`, "b": `{"n":3}`})
}

func TestANodeThatMayHaveLostItsTaskReplacesNoNewerVersion(t *testing.T) {
	r := newRig(t)
	r.write(`a {"n":1}`, `a {"n":2}`)
	r.next = 0
	late := r.batch(`a {"n":1}`, `a {"n":2}`)
	asked := 0 // The task is lost while its first request is under way.
	late.Records, late.Owned = late.Records[:1], func(context.Context) bool { asked++; return asked == 1 }
	if err := r.sink.Write(r.Context(), late); !connector.IsTransient(err) {
		t.Errorf("got %v, want a transient error", err)
	}
	r.expect(stack.Props{"a": `{"n":2}`})
}

func TestANodeThatMayHaveLostItsTaskSendsNoUpsert(t *testing.T) {
	r := newRig(t, "index.write.method=upsert")
	r.write(`a {"n":2}`)
	late := r.batch(`a {"n":1}`)
	late.Owned = func(context.Context) bool { return false }
	if err := r.sink.Write(r.Context(), late); !connector.IsTransient(err) {
		t.Errorf("got %v, want a transient error", err)
	}
	r.expect(stack.Props{"a": `{"n":2}`})
}

func TestRecordsThatRepeatOffsetsAreWritten(t *testing.T) {
	r := newRig(t, "behavior.on.null.values=delete")
	r.write(`a {"n":1}`, `b {"n":1}`, `c {"n":1}`, `d {"n":1}`, `e null`)
	r.next = 0
	r.write(`d {"n":2}`, `b {"n":2}`, `d {"n":3}`, `c null`, `e {"n":2}`, `b {"n":3}`, `a {"n":2}`)
	r.expect(stack.Props{"a": `{"n":2}`, "b": `{"n":3}`, "d": `{"n":3}`, "e": `{"n":2}`})

	r = newRig(t, "data.stream.enabled=true", "key.ignore=true")
	for _, life := range []int64{1, 1, 2, 2} { // each with its replay
		r.next = 0
		batch := r.batch(fmt.Sprintf(`- {"n":%d}`, life))
		batch.Records[0].Timestamp = life
		_, err := r.try(batch)
		stack.Check(t, err)
	}
	r.expect(stack.Props{r.topic + "+0+0": `{"n":1,"@timestamp":1}`, r.topic + "+0+0+2": `{"n":2,"@timestamp":2}`})
}

func TestIdsFromOffsetsKeepAnEarlierTopicsDocumentsAndReplaceTheirOwn(t *testing.T) {
	for _, method := range []string{"insert", "upsert"} {
		r := newRig(t, "key.ignore=true", "index.write.method="+method)
		for n, life := range []int64{1, 1, 2, 2} { // each with a replay through another transform
			r.next = 0
			batch := r.batch(fmt.Sprintf(`- {"n":%d}`, n))
			batch.Records[0].Timestamp = life
			_, err := r.try(batch)
			stack.Check(t, err)
		}
		r.expect(stack.Props{r.topic + "+0+0": `{"n":1}`, r.topic + "+0+0+2": `{"n":3}`})
	}
}

func TestUpsertsMergeAndDeletesAlwaysApply(t *testing.T) {
	r := newRig(t, "index.write.method=UPSERT", "behavior.on.null.values=delete")
	for range 2 {
		r.next = 0
		r.write(`b {"x":1}`, `b null`, `a {"x":1}`, `a {"y":2}`)
		r.expect(stack.Props{"a": `{"x":1,"y":2}`})
	}
}

func TestIgnoredKeysGiveOtherIds(t *testing.T) {
	r := newRig(t, "topic.key.ignore=TOPIC", "behavior.on.null.values=delete")
	batch := r.batch(`a {"n":1}`, `a null`, `- {"n":2}`)
	batch.Records[2].Origin = connector.Origin{Topic: "merged"}
	_, err := r.try(batch)
	stack.Check(t, err)
	r.expect(stack.Props{r.topic + "+0+0": `{"n":1}`, "merged+0+0": `{"n":2}`})

	r.open("key.ignore=true", "key.ignore.id.strategy=none")
	r.write(`a {"n":3}`, `a {"n":3}`)
	if held := holdings(t, r.topic); len(held) != 4 {
		t.Errorf("the index holds %v", held)
	}
}

func TestABadRecordCostsOnlyItself(t *testing.T) {
	lines := []string{
		`a {"n":1}`, `b {"n":"secret"}`, strings.Repeat("k", 513) + ` {"n":2}`, ` {"n":3}`, `c "text"`,
		`d {"mixed":[1,1.5]}`, `e {"_id":"x"}`, `f {"big":"` + strings.Repeat("x", 600<<10) + `"}`, `- {"n":4}`,
		`g ` + strings.Repeat(`{"a":`, connector.MaxDepth) + `1` + strings.Repeat(`}`, connector.MaxDepth),
		`h {"` + strings.Repeat("n", 60_000) + `":1}`, `i {"":1}`, strings.Repeat("k", 512) + ` {"n":5}`,
	}
	for _, method := range []string{"insert", "upsert"} {
		r := newRig(t, "index.write.method="+method, "behavior.on.malformed.documents=warn", "drop.invalid.message=true")
		bad, err := r.try(r.batch(lines...))
		stack.Check(t, err)
		for i, want := range map[int]string{
			1: "mapper_parsing_exception", 2: "513 bytes", 3: "0 bytes", 4: "must be an object",
			5: "cannot be changed", 6: "_id", 7: "413", 8: "not null", 9: "400", 10: "400", 11: "400",
		} {
			expectError(t, bad[i], want)
		}
		if strings.Contains(bad[1], "secret") {
			t.Errorf("the error quotes the record: %s", bad[1])
		}
		r.expect(stack.Props{"a": `{"n":1}`, strings.Repeat("k", 512): `{"n":5}`})
	}
}

func TestToleranceDecidesUnlessTheSinksOwnKeyIsSet(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		setting         string
		tolerant, stops bool
	}{
		{"behavior.on.malformed.documents=", false, true},
		{"behavior.on.malformed.documents=", true, false},
		{"behavior.on.malformed.documents=fail", true, true},
		{"behavior.on.malformed.documents=ignore", false, false},
	} {
		r.open(c.setting)
		batch := r.batch(`a {"n":1}`, `b {"n":"x"}`)
		batch.Tolerant = c.tolerant
		if bad, err := r.try(batch); connector.IsPermanent(err) != c.stops || len(bad) != 1 || bad[1] == "" {
			t.Errorf("%+v: error %v, bad records %v", c, err, bad)
		}
	}
	r.open("behavior.on.null.values=fail")
	_, err := r.try(r.batch(`a null`))
	expectError(t, err, "tombstone")
}

const typed = `{"schema":{"type":"struct","fields":[
	{"field":"small","type":"int8","optional":true,"default":7},
	{"field":"name","type":"string"},
	{"field":"price","type":"bytes","name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},
	{"field":"at","type":"int64","name":"org.apache.kafka.connect.data.Timestamp"},
	{"field":"tags","type":"map","keys":{"type":"string"},"values":{"type":"boolean"}},
	{"field":"ranks","type":"map","keys":{"type":"int32"},"values":{"type":"array","items":{"type":"float"}}}
]},"payload":{"name":"Ada","price":"BOI=","at":1700000000000,"tags":{"new":true},"ranks":[[1,[0.5]]]}}`

// mappingOf returns the properties of the only index that name stands for.
func mappingOf(t *testing.T, name string) map[string]any {
	var indices map[string]struct {
		Mappings struct{ Properties map[string]any }
	}
	search.Must(t, http.MethodGet, "/"+name+"/_mapping", nil).Decode(t, &indices)
	return slices.Collect(maps.Values(indices))[0].Mappings.Properties
}

func TestSchemasShapeMappingsAndDocuments(t *testing.T) {
	const (
		text   = `{"type":"text","fields":{"keyword":{"type":"keyword","ignore_above":256}}}`
		source = `{"small":7,"name":"Ada","price":%s,"at":1700000000000,"tags":%s,"ranks":%s}`
		ranks  = `[{"key":1,"value":[0.5]}]`
	)
	r := newRig(t, "compact.map.entries=false", "behavior.on.null.values=delete")
	r.write(`gone null`, `a `+typed) // The tombstone comes first, and has no schema.
	r.expect(stack.Props{"a": fmt.Sprintf(source, "12.5", `[{"key":"new","value":true}]`, ranks)})
	expectJSON(t, mappingOf(t, r.topic), `{
		"small":{"type":"byte","null_value":7},"name":`+text+`,"price":{"type":"double"},"at":{"type":"date"},
		"tags":{"properties":{"key":`+text+`,"value":{"type":"boolean"}}},
		"ranks":{"properties":{"key":{"type":"integer"},"value":{"type":"float"}}}}`)

	r = newRig(t, "data.stream.enabled=true", "data.stream.timestamp.field=at")
	r.write(`a ` + typed)
	r.expect(stack.Props{"a": fmt.Sprintf(source, "12.5", `{"new":true}`, ranks)})
	expectJSON(t, mappingOf(t, r.topic)["price"], `{"type":"double"}`)

	r = newRig(t, "topic.schema.ignore=TOPIC")
	r.write(`a ` + strings.Replace(typed, "[[1,[0.5]]]", "[]", 1))
	r.expect(stack.Props{"a": fmt.Sprintf(source, `"BOI="`, `{"new":true}`, "[]")})
	expectJSON(t, mappingOf(t, r.topic)["at"], `{"type":"long"}`)
}

func TestADataStreamTellsAReplayFromASecondRecordOfAKey(t *testing.T) {
	r := newRig(t, "data.stream.enabled=true", "data.streams.existing.index.template.name=TOPIC-own")
	for range 2 {
		r.next = 0
		r.write(`a {"n":1}`, `b {}`, `c {"@timestamp":"2024-01-01T00:00:00Z"}`)
	}
	_, err := r.try(r.batch(`a {"n":2}`))
	expectError(t, err, "behavior.on.version.conflict")
	r.expect(stack.Props{
		"a": `{"n":1,"@timestamp":1700000000000}`, "b": `{"@timestamp":1700000000001}`, "c": `{"@timestamp":"2024-01-01T00:00:00Z"}`,
	})
	search.Must(t, http.MethodGet, "/_index_template/"+r.topic+"-own", nil)
}

func TestExistingResourcesAreUsedAndNeverCreated(t *testing.T) {
	r := newRig(t, "existing.resource.type=index_alias", "topic.to.existing.resource.mapping=TOPIC:TOPIC-alias")
	_, err := r.try(r.batch(`a {"n":1}`))
	expectError(t, err, "does not exist")

	search.Must(t, http.MethodPut, "/"+r.topic, `{"aliases":{"`+r.topic+`-alias":{}},"mappings":{"properties":{"name":{"type":"keyword"}}}}`)
	r.write(`a ` + typed)
	expectJSON(t, mappingOf(t, r.topic)["name"], `{"type":"keyword"}`)

	r.topic = "unmapped"
	_, err = r.try(r.batch(`a {"n":1}`))
	expectError(t, err, "is not in topic.to.existing.resource.mapping")
}

func TestAWrongKindOfTargetDropsNothing(t *testing.T) {
	r := newRig(t, "data.stream.enabled=true")
	r.write(`a {}`)
	r.open("behavior.on.malformed.documents=ignore")
	if bad, err := r.try(r.batch(`b {}`)); err == nil || len(bad) > 0 {
		t.Errorf("an index request to a data stream: error %v, bad records %v", err, bad)
	}

	r = newRig(t, "behavior.on.malformed.documents=ignore")
	search.Must(t, http.MethodPut, "/"+r.topic+"-1", `{"aliases":{"`+r.topic+`":{"is_write_index":false}}}`)
	if bad, err := r.try(r.batch(`b {}`)); err == nil || len(bad) > 0 {
		t.Errorf("an alias with no index to write to: error %v, bad records %v", err, bad)
	}
}

func TestRoutingComesFromTheKeyOrTheValue(t *testing.T) {
	r := newRig(t, "routing.type=key")
	r.write(`a {}`)
	r.open("routing.type=value", "routing.type.record.value.path=/to/0/a~1b", "drop.invalid.message=true")
	if bad, err := r.try(r.batch(`b {"to":[{"a/b":12}]}`, `c {"to":[]}`)); err != nil || len(bad) != 1 {
		t.Errorf("error %v, bad records %v", err, bad)
	}
	routes := map[string]any{}
	for _, document := range search.Documents(t, r.topic) {
		routes[document.ID] = document.Routing
	}
	expectJSON(t, routes, `{"a":"a","b":"12"}`)
}
