//go:build e2e

package mongodb

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/e2e/stack"
	sink "github.com/millrace/millrace/sinks/mongodb"
)

func openSink(t *testing.T, config stack.Props) connector.Sink {
	opened, err := connectortest.Configure(t, sink.Plugin().Sink, config).Open(t.Context(), connectortest.Task(t))
	stack.Check(t, err)
	t.Cleanup(func() { opened.Close() })
	return opened
}

// batchOf returns a tolerant batch of strings, written as a sinkCase has them.
func batchOf(texts ...string) *connector.Batch {
	batch := &connector.Batch{Arena: new(connector.Arena), Tolerant: true}
	for offset, text := range texts {
		record, parsed := &connector.Record{Topic: "t", Origin: connector.Origin{Topic: "t", Offset: int64(offset)}}, parseRecord("t", text)
		if parsed.Key != nil {
			record.Key.Value = connector.Text(parsed.Key)
		}
		if parsed.Value != nil {
			record.Value.Value = connector.Text(parsed.Value)
		}
		batch.Records = append(batch.Records, record)
	}
	return batch
}

// write returns the offsets of the records that were skipped.
func write(t *testing.T, to connector.Sink, texts ...string) (skipped []int) {
	t.Helper()
	batch := batchOf(texts...)
	stack.Check(t, connectortest.Write(t.Context(), to, batch))
	for offset, record := range batch.Records {
		if outcome, _ := record.Outcome(); outcome == connector.Skipped {
			skipped = append(skipped, offset)
		}
	}
	return skipped
}

func TestSinkSuite(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]stack.Props{
		"generated ids": nil,
		"the tutorial":  stack.Merge(ids("KafkaMetaDataStrategy"), writes("UpdateOneTimestampsStrategy")),
		"supplied ids":  partial("Value", "allowlist", "n"),
		"inserts":       stack.Merge(ids("KafkaMetaDataStrategy"), writes("InsertOneDefaultStrategy")),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			connectortest.Sink(t, sink.Plugin(), func(t *testing.T) connectortest.Destination {
				c := newCollection(server)
				run(t, c.Database(), `{"create": "c", "validator": {"n": {"$type": "long"}}}`)
				return connectortest.Destination{
					Config: stack.Merge(at(c), config), Idempotent: config != nil,
					Bad: &connector.Data{Value: connector.String(`{"n": "the server refuses this"}`)},
					Value: func(arena *connector.Arena, n int) connector.Data {
						return connector.Data{Value: connector.Map(append(arena.Fields(1)[:0], connector.Field{Name: "n", Value: connector.Int64(int64(n))}))}
					},
					Holds: func() (numbers []int) {
						for _, document := range read(t, c) {
							numbers = append(numbers, int(document.Lookup("n").Int64()))
						}
						return numbers
					},
				}
			})
		})
	}
}

func TestATaskThatMayHaveASuccessorSendsNothing(t *testing.T) {
	t.Parallel()
	c, late := newCollection(server), batchOf(`{"n": 1}`)
	late.Owned = func(context.Context) bool { return false }
	if err := openSink(t, at(c)).Write(t.Context(), late); !connector.IsTransient(err) {
		t.Errorf("got %v, want a transient error", err)
	}
	if held := read(t, c); len(held) > 0 {
		t.Errorf("the collection holds %v", held)
	}
}

// Inserts stand in for upserts only in bulks of some size, and in ways that
// depend on which ids exist.
func TestLargeBulksLeaveWhatUpsertsInOrderWould(t *testing.T) {
	t.Parallel()
	for _, ordered := range []string{"true", "false"} {
		for _, everyNthExists := range []int{3, 200, 5000} {
			t.Run(fmt.Sprint(ordered, everyNthExists), func(t *testing.T) {
				t.Parallel()
				c := newCollection(server)
				run(t, c.Database(), `{"create": "c", "validator": {"bad": {"$exists": false}}}`)
				var existing, records, want []string
				var bad []int
				for id := range 600 {
					if id%everyNthExists == 0 { // a double, which the look-up does not recognise as the same id
						existing = append(existing, fmt.Sprintf(`{"_id": %d%s, "v": 0}`, id, []string{"", ".0"}[id/400]))
					}
					records = append(records, fmt.Sprintf(`{"_id": %d} => {"v": 1}`, id))
					version := "1"
					switch id % 250 {
					case 70:
						records, version = append(records, fmt.Sprintf(`{"_id": %d} => {"v": 2}`, id)), "2"
					case 71:
						records, version = append(records, fmt.Sprintf(`{"_id": %d} => null`, id), fmt.Sprintf(`{"_id": %d} => {"v": 3}`, id)), "3"
					case 72:
						records, version = append(records, fmt.Sprintf(`{"_id": %d} => null`, id)), ""
					case 170:
						bad, records = append(bad, len(records)), append(records, fmt.Sprintf(`{"_id": "bad%d"} => {"bad": 1}`, id))
					}
					if version != "" {
						want = append(want, fmt.Sprint(id, " ", version))
					}
				}
				insert(t, c, existing...)
				to := openSink(t, stack.Merge(at(c), ids("ProvidedInKeyStrategy"), stack.Props{"bulk.write.ordered": ordered, "delete.on.null.values": "true"}))
				same(t, bad, write(t, to, records...))
				var got []string
				for _, document := range read(t, c) {
					got = append(got, fmt.Sprint(document.Lookup("_id").AsInt64(), document.Lookup("v").AsInt64()))
				}
				same(t, want, got)
			})
		}
	}
}

func commands(t *testing.T, database *mongo.Database, name string) int {
	n, err := database.Collection("system.profile").CountDocuments(t.Context(), bson.M{"op": name})
	stack.Check(t, err)
	return int(n)
}

func TestNewIdsAreInsertedAndAReplayKeepsTheTimeOfInsertion(t *testing.T) {
	t.Parallel()
	for name, format := range map[string]string{"positions": `{"n": %d}`, "supplied": `{"_id": %d}`} {
		t.Run(name, func(t *testing.T) {
			c := newCollection(server)
			run(t, c.Database(), `{"profile": 2}`)
			to := openSink(t, stack.Merge(at(c), ids("KafkaMetaDataStrategy"), writes("UpdateOneTimestampsStrategy")))
			write(t, to, numbered(format, 0, 100)...)
			same(t, 0, commands(t, c.Database(), "update"))
			first := read(t, c)
			write(t, to, numbered(format, 0, 100)...)
			same(t, 100, commands(t, c.Database(), "update"))
			for i, again := range read(t, c) {
				same(t, first[i].Lookup("_insertedTS").DateTime(), again.Lookup("_insertedTS").DateTime())
			}
		})
	}
}

func TestLimitsOfSizeAndDepthCostOnlyTheirOwnRecord(t *testing.T) {
	t.Parallel()
	c := newCollection(server)
	sized := func(id, megabytes int) string {
		return fmt.Sprintf(`{"_id": %d, "text": %q}`, id, strings.Repeat("x", megabytes<<20))
	}
	nested := func(id, depth int) string {
		return fmt.Sprintf(`{"_id": %d, "a": %s%s}`, id, strings.Repeat("[", depth), strings.Repeat("]", depth))
	}
	same(t, []int{2, 4, 5, 6}, write(t, openSink(t, at(c)), sized(0, 9), sized(1, 9), sized(2, 16), nested(3, 170), nested(4, 181), nested(5, 100_000), `{"_id": [6]}`, `{"_id": 7}`))
	n, err := c.CountDocuments(t.Context(), bson.M{})
	stack.Check(t, err)
	same(t, 4, n)
}

func TestRecordsCannotActAsQueriesOrOperators(t *testing.T) {
	t.Parallel()
	c := newCollection(server)
	insert(t, c, `{"_id": 1, "name": "kept"}`)
	byID := openSink(t, stack.Merge(at(c), ids("ProvidedInKeyStrategy"), stack.Props{"delete.on.null.values": "true"}))
	write(t, byID, `{"_id": {"$ne": null}} => null`, `{"_id": {"$gt": 0}} => {"name": "lost"}`, `{"_id": 1} => {"$set": {"name": "lost"}}`)
	byKey := openSink(t, stack.Merge(at(c), writes("DeleteOneBusinessKeyStrategy")))
	write(t, byKey, `{"_id": {"name": {"$ne": null}}}`, `{"_id": {"name": /k/}}`, `{"_id": {"$expr": true}}`, `{"_id": {}}`)
	same(t, []string{`{"_id":1,"name":"kept"}`}, held(t, c))
}

func TestTheConnectionStringsWriteConcernIsSent(t *testing.T) {
	t.Parallel()
	config := at(newCollection(server))
	config["connection.uri"] += "&w=5"
	batch := batchOf(`{"a": 1}`)
	mustContain(t, openSink(t, config).Write(t.Context(), batch), "UnsatisfiableWriteConcern")
	if outcome, cause := batch.Records[0].Outcome(); outcome != connector.Pending {
		t.Errorf("the record is %v: %v", outcome, cause)
	}
}

func TestAPlainCollectionIsNotTakenForATimeSeries(t *testing.T) {
	t.Parallel()
	c := newCollection(server)
	insert(t, c, `{"_id": 1}`)
	to := openSink(t, stack.Merge(at(c), stack.Props{"timeseries.timefield": "t"}))
	mustContain(t, to.Write(t.Context(), batchOf(`{"t": {"$date": 1}}`)), "is not a time series")
}

func TestChangeEventsShortenArrays(t *testing.T) {
	t.Parallel()
	from, to := newCollection(server), newCollection(server)
	r := openSource(t, at(from), nil)
	long := strings.Repeat(`"padding that makes the server log a difference",`, 20)
	insert(t, from, `{"_id": 1, "list": [`+long+`1, 2, 3]}`)
	run(t, from.Database(), `{"update": "c", "updates": [{"q": {}, "u": [{"$set": {"list": [`+long+`9]}}]}]}`)
	events := r.read(2)
	if !strings.Contains(events[1], "newSize") {
		t.Fatalf("the server truncated nothing: %s", events[1])
	}
	same(t, nil, write(t, openSink(t, stack.Merge(at(to), handler("mongodb.ChangeStreamHandler"))), events...))
	same(t, held(t, from), held(t, to))
}
