package mongodb

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
	"pgregory.net/rapid"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/jsonvalue"
	"github.com/millrace/millrace/internal/mongodb"
)

// statement returns what a record's strings of JSON are sent as, or the error.
func statement(t *testing.T, given keys, key, value string) string {
	c, s := read(given)
	if len(s.Problems()) > 0 {
		t.Fatal(s.Problems())
	}
	record := connector.Record{Topic: "routed", Partition: 1, Origin: connector.Origin{Topic: "t", Partition: 1, Offset: 2}}
	if key != "" {
		record.Key.Value = connector.String(key)
	}
	if value != "" {
		record.Value.Value = connector.String(value)
	}
	_, op, err := c.common.operation(&message{now: time.UnixMilli(5)}, &record)
	switch {
	case err != nil:
		return err.Error()
	case op.verb == nothing:
		return "nothing"
	default:
		return string(mongodb.Strict.Append(nil, mongodb.Embed(op.appendStatement(nil))))
	}
}

// The tests beside the Java connector cover where the two agree.
func TestStatements(t *testing.T) {
	fromKey := keys{"document.id.strategy": idClass + "ProvidedInKeyStrategy", "delete.on.null.values": "true"}
	stamped := keys{"document.id.strategy": idClass + "KafkaMetaDataStrategy", "writemodel.strategy": writeClass + "UpdateOneTimestampsStrategy"}
	renamed := keys{"post.processor.chain": processorClass + "field.renaming.RenameByMapping", "field.renamer.mapping": `[{oldName: "value.a", newName: "b"}]`}
	events := keys{"change.data.capture.handler": mongodb.JavaPackage + "sink.cdc.mongodb.ChangeStreamHandler", "change.data.capture.handler.remove.null.values": "true"}
	for _, test := range []struct {
		config           keys
		key, value, want string
	}{
		{nil, "not JSON", `{a: 1, _id: 2}`, `{"q": {"_id": 2}, "u": {"_id": 2, "a": 1}, "upsert": true}`},
		{nil, "", `{_id: 1, $set: {a: 1}}`, "a replacement cannot hold"},
		{nil, "k", "", "delete.on.null.values=true"},
		{stamped, "", `{a: 1}`, `{"q": {"_id": "t#1#2"}, "u": {"$set": {"_modifiedTS": {"$date": 5}, "a": 1}, "$setOnInsert": {"_insertedTS": {"$date": 5}}}, "upsert": true}`},
		{stamped, "", `{_insertedTS: 1}`, "which the write strategy sets"},
		{fromKey, `{_id: {$ne: null}}`, "", `{"q": {"_id": {"$eq": {"$ne": null}}}, "limit": 1}`},
		{fromKey, "not JSON", `{a: 1}`, "use the key, which cannot be a document"},
		{keys{"writemodel.strategy": writeClass + "ReplaceOneBusinessKeyStrategy"}, "", `{_id: {}}`, "an arbitrary one"},
		{renamed, "not JSON", `{_id: 1, a: 1, c: 2}`, `"u": {"_id": 1, "c": 2, "b": 1}`},
		{renamed, "", `{a: 1, b: 2}`, "the name is taken"},
		{events, "k", "", "nothing"},
		{events, "", `{operationType: "insert", documentKey: {_id: 1}, fullDocument: {_id: 1, a: null, b: {c: null}}}`, `"u": {"_id": 1, "b": {}}`},
		{
			events, "", `{operationType: "update", documentKey: {_id: 1}, fullDocument: null, updateDescription: {updatedFields: {a: 1, b: null}, removedFields: []}}`,
			`{"q": {"_id": 1}, "u": {"$set": {"a": 1}}}`,
		},
	} {
		if got := statement(t, test.config, test.key, test.value); !strings.Contains(got, test.want) {
			t.Errorf("%s => %s\n got %s\nwant %s", test.key, test.value, got, test.want)
		}
	}
}

func TestARecordCannotChooseASystemCollection(t *testing.T) {
	byField := keys{"namespace.mapper": mongodb.JavaPackage + "sink.namespace.mapping.FieldPathNamespaceMapper", "namespace.mapper.value.collection.field": "to"}
	for _, name := range []string{"system.js", "", `a\u0000`, "$cmd", strings.Repeat("c", 255)} {
		if got := statement(t, byField, "", `{to: "`+name+`"}`); strings.HasPrefix(got, "{") {
			t.Errorf("%q gave %s", name, got)
		}
	}
}

func TestChoosingInsertsKeepsEveryOperationAndTheOrderOfTheOthers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var ops []operation
		var inserts, others []int64
		for i, length := range rapid.SliceOfN(rapid.IntRange(0, 2*worthACommand), 1, 6).Draw(t, "stretches") {
			for range length {
				offset := int64(len(ops))
				if ops = append(ops, operation{record: &connector.Record{Origin: connector.Origin{Offset: offset}}, asInsert: i%2 == 0}); i%2 == 0 {
					inserts = append(inserts, offset)
				} else {
					others = append(others, offset)
				}
			}
		}
		insertsFirst(ops)
		kept := keepLongStretches(ops)
		for i, want := range slices.Concat(inserts, others) {
			if ops[i].record.Origin.Offset != want || ops[i].asInsert != (i < kept) {
				t.Fatalf("operation %d is %+v", i, ops[i])
			}
		}
		if worthIt := len(inserts) >= worthACommand || len(others) == 0; worthIt && kept != len(inserts) || !worthIt && kept != 0 {
			t.Fatalf("kept %d of %d inserts", kept, len(inserts))
		}
	})
}

func TestACommandStaysWithinTheServersLimit(t *testing.T) {
	b := bulk{sink: &sink{client: &mongodb.Client{}}, buffers: &buffers{}, rules: &rules{}}
	ops := slices.Repeat([]operation{{verb: insert, body: make([]byte, 4<<20)}}, 5)
	sent, _ := oneCommand(ops)
	if size := len(b.appendCommand(nil, sent)); len(sent) != 3 || size > mongodb.MaxDocumentBytes {
		t.Errorf("%d operations took %d bytes", len(sent), size)
	}
}

func TestNoStatementIsLargerThanItsEstimate(t *testing.T) {
	id := mongodb.Field{Name: mongodb.ID, Value: mongodb.Embed(mongodb.Fields{{Name: "$ne", Value: mongodb.Embed(make([]byte, 500))}}.Append(nil))}
	body := mongodb.Fields{id, {Name: insertedField, Value: mongodb.Value{Type: bsoncore.TypeDateTime, Data: make([]byte, 8)}}}.Append(nil)
	for does := insert; does <= remove; does++ {
		for _, filter := range [][]byte{nil, mongodb.Fields{id}.Append(nil)} {
			op := operation{verb: does, filter: filter, body: body}
			entry := op.appendStatement(mongodb.AppendIndex(nil, bsoncore.TypeEmbeddedDocument, maxStatements-1))
			if len(entry) > op.statementSize() {
				t.Errorf("verb %d, filter of %d bytes: %d bytes, estimated at %d", does, len(filter), len(entry), op.statementSize())
			}
		}
	}
}

func TestTheRateLimitPausesAfterEveryNthBulk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := read(keys{"rate.limiting.every.n": "2", "rate.limiting.timeout": "1000"})
		s, start := &sink{config: c}, time.Now()
		var seconds []int
		for range 5 {
			if err := s.pace(context.Background(), c.common); err != nil {
				t.Fatal(err)
			}
			seconds = append(seconds, int(time.Since(start).Seconds()))
		}
		if !slices.Equal(seconds, []int{0, 0, 1, 1, 2}) || s.Limits().Records != javaPoll {
			t.Errorf("bulks began after %v seconds, with %+v", seconds, s.Limits())
		}
	})
}

func FuzzNoRecordPanicsOrSpoilsItsCommand(f *testing.F) {
	configs := []keys{
		{"document.id.strategy": idClass + "PartialValueStrategy", "value.projection.type": "allowlist", "value.projection.list": "a.*,b*", "writemodel.strategy": writeClass + "UpdateOneBusinessKeyTimestampStrategy"},
		{"document.id.strategy": idClass + "FullKeyStrategy", "key.projection.list": "a.b", "post.processor.chain": processorClass + "BlockListKeyProjector," + processorClass + "NullFieldValueRemover"},
	}
	for _, name := range []string{"mongodb.ChangeStreamHandler", "debezium.mongodb.MongoDbHandler", "debezium.rdbms.RdbmsHandler", "qlik.rdbms.RdbmsHandler"} {
		configs = append(configs, keys{"change.data.capture.handler": mongodb.JavaPackage + "sink.cdc." + name})
	}
	var all []*rules
	for _, given := range configs {
		c, _ := read(given)
		all = append(all, c.common)
	}
	f.Add(`{id: "1", a: {b: 1}}`, `{a: {c: [{d: null}]}, op: "u", patch: "{$set: {a: 1}}", after: {a: 1}, headers: {operation: "UPDATE"}, data: {a: 1},
		operationType: "update", documentKey: {_id: 1}, updateDescription: {updatedFields: {}, removedFields: ["a"], truncatedArrays: [{field: "b", newSize: 1}]}}`)
	f.Fuzz(func(t *testing.T, key, value string) {
		record := connector.Record{Topic: "t"}
		record.Key.Value, record.Value.Value = connector.String(strings.ToValidUTF8(key, "?")), connector.String(strings.ToValidUTF8(value, "?"))
		for _, rules := range all {
			if _, op, err := rules.operation(&message{}, &record); err == nil && op.verb != nothing {
				if err := mongodb.Validate(op.appendStatement(nil)); err != nil && !strings.Contains(err.Error(), "deeper") {
					t.Fatal(err)
				}
			}
		}
	})
}

func BenchmarkRecordToCommand(b *testing.B) {
	const text = `{"id":1,"customer":"c-123456","email":"user123456@example.com","created":1700000000000,"paid":true,"address":{"city":"Lisbon","zip":"12345"},` +
		`"items":[{"sku":"0A1B2C3D","quantity":3,"price":12.5},{"sku":"0A1B2C3E","quantity":1,"price":99.95}],"note":"abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqr"}`
	tree, err := new(jsonvalue.Reader).Read(new(connector.Arena), []byte(text))
	if err != nil {
		b.Fatal(err)
	}
	for _, value := range []connector.Value{tree, connector.String(text)} {
		for _, strategy := range []string{"DefaultWriteModelStrategy", "UpdateOneTimestampsStrategy"} {
			b.Run(fmt.Sprint(value.Kind(), "/", strategy), func(b *testing.B) {
				c, _ := read(keys{"writemodel.strategy": writeClass + strategy})
				record := connector.Record{Topic: "t", Value: connector.Data{Value: value}}
				var m message
				var command []byte
				for b.Loop() {
					m.kept.Reset()
					_, op, _ := c.common.operation(&m, &record)
					op.asInsert = true
					command = op.appendStatement(command[:0])
				}
			})
		}
	}
}
