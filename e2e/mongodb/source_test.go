//go:build e2e

package mongodb

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/e2e/stack"
	source "github.com/millrace/millrace/sources/mongodb"
)

// reader drives a source directly, to stop it at exact places.
type reader struct {
	t        *testing.T
	source   connector.Source
	position *connector.Position
	pending  []string
}

func openSource(t *testing.T, config stack.Props, from *connector.Position) *reader {
	offsets := connectortest.Offsets{}
	if from != nil {
		offsets = offsets.With(*from)
	}
	config = stack.Merge(config, stack.Props{"poll.await.time.ms": "50"})
	settings := connectortest.Configure(t, source.Plugin().Source, config)
	r := &reader{t: t, position: from}
	stack.Eventually(t, func() (err error) {
		r.source, err = settings.Open(t.Context(), connectortest.Task(t), offsets)
		return err
	})
	t.Cleanup(func() { r.source.Close() })
	return r
}

// poll reads one batch, and returns any error that is not transient.
func (r *reader) poll() error {
	batch := connector.SourceBatch{Arena: new(connector.Arena)}
	err := r.source.Read(r.t.Context(), &batch)
	for _, record := range batch.Records {
		r.pending = append(r.pending, record.Value.Text())
	}
	if n := len(batch.Positions); n > 0 {
		r.position = &batch.Positions[n-1]
	}
	if connector.IsTransient(err) {
		return nil
	}
	return err
}

// read returns the values of the next batches, which hold at least n records.
func (r *reader) read(n int) (values []string) {
	r.t.Helper()
	for deadline := time.Now().Add(stack.Patience); len(r.pending) < n; {
		if stack.Check(r.t, r.poll()); time.Now().After(deadline) {
			r.t.Fatalf("read only %.300q of %d records", r.pending, n)
		}
	}
	values, r.pending = r.pending, nil
	return values
}

// summaries returns each event as its type and its document's _id.
func summaries(t *testing.T, events []string) (lines []string) {
	for _, text := range events {
		event := doc(t, text)
		line := event.Lookup("operationType").StringValue()
		if key, ok := event.Lookup("documentKey").DocumentOK(); ok {
			id, err := bson.MarshalExtJSON(key, false, false)
			stack.Check(t, err)
			line += " " + strings.TrimSuffix(strings.TrimPrefix(string(id), `{"_id":`), "}")
		}
		lines = append(lines, line)
	}
	return lines
}

func TestSourceSuite(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"copy", "copy through a pipeline", "stream of one transaction"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			connectortest.Source(t, source.Plugin(), func(t *testing.T, records int) connectortest.Origin {
				c := newCollection(server)
				run(t, c.Database(), `{"create": "c"}`)
				config := stack.Merge(at(c), stack.Props{"poll.max.batch.size": "7", "poll.await.time.ms": "50", "startup.mode": "copy_existing"})
				switch mode {
				case "copy through a pipeline":
					config["pipeline"] = `[{"$match": {"operationType": "insert"}}]`
				case "stream of one transaction": // its events share one cluster time
					config = stack.Merge(config, since(t, server))
				}
				session, err := server.Client.StartSession()
				stack.Check(t, err)
				defer session.EndSession(t.Context())
				_, err = session.WithTransaction(t.Context(), func(ctx context.Context) (any, error) {
					var documents []bson.M
					for n := range records {
						documents = append(documents, bson.M{"_id": n})
					}
					return c.InsertMany(ctx, documents)
				})
				stack.Check(t, err)
				return connectortest.Origin{Config: config, Number: func(record *connector.Record) int {
					return int(doc(t, record.Key.Text()).Lookup("_id").Int32())
				}}
			})
		})
	}
}

func TestCopyResumesAtEveryDocumentAndMissesNoWrite(t *testing.T) {
	t.Parallel()
	first := newCollection(server)
	second := first.Database().Collection("d")
	ids := []string{`null`, `1`, `2.5`, `"a"`, `{"k":1}`, `{"$oid":"59b99db4cfa9a34dcd7885b6"}`, `true`} // in the server's order
	var want []string
	for _, id := range ids {
		want = append(want, "insert "+id)
	}
	for _, id := range slices.Backward(ids) {
		insert(t, first, `{"_id":`+id+`}`)
	}
	insert(t, second, `{"_id": 0}`)
	want = append(want, "insert 0", "delete 1", "insert -1", "update 2.5")

	config := stack.Merge(at(first), stack.Props{"collection": "", "startup.mode": "copy_existing", "poll.max.batch.size": "1"})
	var got []string
	var position *connector.Position
	for len(got) < len(want) {
		r := openSource(t, config, position)
		got, position = append(got, summaries(t, r.read(1))...), r.position
		if len(got) == 3 { // behind the copy, where only the stream can see them
			run(t, first.Database(), `{"delete": "c", "deletes": [{"q": {"_id": 1}, "limit": 1}]}`)
			insert(t, first, `{"_id": -1}`)
			run(t, first.Database(), `{"update": "c", "updates": [{"q": {"_id": 2.5}, "u": {"$set": {"a": 1}}}]}`)
		}
	}
	same(t, want, got)
}

func TestCopyFollowsCollectionsThatAreRenamedBehindIt(t *testing.T) {
	t.Parallel()
	for _, restarts := range []bool{false, true} {
		c := newCollection(server)
		insert(t, c, `{"_id": 0}`)
		insert(t, c.Database().Collection("d"), numbered(`{"_id": %d}`, 1, 3)...)
		insert(t, c.Database().Collection("e"), `{"_id": 3}`)
		config := stack.Merge(at(c), stack.Props{"collection": "", "startup.mode": "copy_existing", "poll.max.batch.size": "1"})
		r := openSource(t, config, nil)
		got := r.read(1)
		for _, names := range [][2]string{{"d", "x"}, {"x", "a"}, {"e", "b"}} {
			run(t, server.Client.Database("admin"), fmt.Sprintf(`{"renameCollection": "%[1]s.%[2]s", "to": "%[1]s.%[3]s"}`, c.Database().Name(), names[0], names[1]))
		}
		want := append(numbered("insert %d", 0, 4), "rename", "rename", "rename")
		for len(got) < len(want) {
			if restarts {
				r = openSource(t, config, r.position)
			}
			got = append(got, r.read(1)...)
		}
		same(t, want, summaries(t, got))
	}
}

func TestCopyStartsAgainWhereItCannotResume(t *testing.T) {
	t.Parallel()
	c := newCollection(server)
	insert(t, c, numbered(`{"_id": %d}`, 0, 3)...)
	config := stack.Merge(at(c), stack.Props{"startup.mode": "copy_existing", "poll.max.batch.size": "2"})
	t.Run("a pipeline that reorders", func(t *testing.T) {
		config := stack.Merge(config, stack.Props{"startup.mode.copy.existing.pipeline": `[{"$sort": {"_id": -1}}]`})
		r := openSource(t, config, nil)
		r.read(2)
		same(t, []string{"insert 2", "insert 1", "insert 0"}, summaries(t, openSource(t, config, r.position).read(3)))
	})
	t.Run("Java's offset", func(t *testing.T) {
		r := openSource(t, config, nil)
		r.read(2)
		r.position.Offset = map[string]any{"_id": `{"_id": 1, "copyingData": true}`, "copy": "true"}
		same(t, numbered("insert %d", 0, 3), summaries(t, openSource(t, config, r.position).read(3)))
	})
}

func TestNothingIsLostBeforeTheFirstEvent(t *testing.T) {
	t.Parallel()
	c := newCollection(server)
	r := openSource(t, at(c), nil)
	stack.Check(t, r.poll())
	insert(t, c, `{"_id": 1}`)
	same(t, []string{"insert 1"}, summaries(t, openSource(t, at(c), r.position).read(1)))
}

func TestNothingIsLostAfterADropOrRename(t *testing.T) {
	t.Parallel()
	c := newCollection(server)
	config := stack.Merge(at(c), since(t, server))
	insert(t, c, `{"_id": 1}`)
	stack.Check(t, c.Drop(t.Context()))
	insert(t, c, `{"_id": 2}`)
	run(t, server.Client.Database("admin"), fmt.Sprintf(`{"renameCollection": "%[1]s.c", "to": "%[1]s.old"}`, c.Database().Name()))
	insert(t, c, `{"_id": 3}`)

	same(t, []string{"insert 1", "drop", "insert 2", "rename", "insert 3"}, summaries(t, openSource(t, config, nil).read(5)))
	for _, size := range []string{"0", "1"} {
		filtered := stack.Merge(config, stack.Props{"pipeline": `[{"$match": {"operationType": "insert"}}]`, "batch.size": size})
		same(t, numbered("insert %d", 1, 4), summaries(t, openSource(t, filtered, nil).read(3)))
	}
}

func TestEventsOver16MBArriveWhole(t *testing.T) {
	t.Parallel()
	c := newCollection(server)
	run(t, c.Database(), `{"create": "c", "changeStreamPreAndPostImages": {"enabled": true}}`)
	before, after := strings.Repeat("b", 9<<20), strings.Repeat("a", 9<<20)
	_, err := c.InsertOne(t.Context(), bson.M{"_id": 1, "text": before})
	stack.Check(t, err)
	config := stack.Merge(at(c), since(t, server), stack.Props{"change.stream.full.document.before.change": "required"})
	_, err = c.ReplaceOne(t.Context(), bson.M{"_id": 1}, bson.M{"text": after})
	stack.Check(t, err)

	r := openSource(t, config, nil)
	event := r.read(1)[0]
	if !strings.Contains(event, before) || !strings.Contains(event, after) || strings.Contains(event, "splitEvent") {
		t.Errorf("the event has %d bytes and starts %.300s", len(event), event)
	}
	insert(t, c, `{"_id": 2}`)
	same(t, []string{"insert 2"}, summaries(t, openSource(t, config, r.position).read(1)))

	// Unless the server has searched further, the position is that of the event's last fragment.
	atFragment := connector.Position{Partition: r.position.Partition, Offset: map[string]any{"_id": doc(t, event).Lookup("_id").String()}}
	same(t, []string{"insert 2"}, summaries(t, openSource(t, config, &atFragment).read(1)))
}

func TestAnUnfitEventStopsTheSourceJustBeforeIt(t *testing.T) {
	t.Parallel()
	c := newCollection(server)
	config := stack.Merge(at(c), since(t, server), stack.Props{"publish.full.document.only": "true"})
	insert(t, c, `{"_id": 1}`, `{"_id": 3000000000}`)
	r := openSource(t, stack.Merge(config, stack.Props{
		"output.format.value": "schema", "output.schema.value": `{"type": "record", "name": "r", "fields": [{"name": "_id", "type": "int"}]}`,
	}), nil)
	err := r.failure()
	if mustContain(t, err, "field _id"); !connector.IsPermanent(err) || len(r.pending) != 1 {
		t.Errorf("got %v after %d records", err, len(r.pending))
	}
	same(t, []string{`{"_id": {"$numberLong": "3000000000"}}`}, openSource(t, config, r.position).read(1))
}

// failure reads until the source fails.
func (r *reader) failure() (failure error) {
	stack.Eventually(r.t, func() error {
		if failure = r.poll(); failure == nil {
			return fmt.Errorf("the source goes on, and has read %q", r.pending)
		}
		return nil
	})
	return failure
}

func TestAQuietCollectionOutlivesTheOplogAndLostHistoryIsLoud(t *testing.T) {
	t.Parallel()
	small := stack.StartMongoDB(t, stack.MongoDBOptions{Args: []string{"--oplogSize", "1", "--syncdelay", "1"}})
	quiet, busy := newCollection(small), newCollection(small)
	config := stack.Merge(at(quiet), stack.Props{"connection.uri": small.URI, "errors.tolerance": "all"})
	r := openSource(t, config, nil)
	insert(t, quiet, `{"_id": 1}`)
	r.read(1)
	stale := r.position

	stack.Eventually(t, func() error {
		_, err := busy.InsertOne(t.Context(), bson.M{"filler": strings.Repeat("x", 100_000)})
		stack.Check(t, err)
		stack.Check(t, r.poll())
		oldest, err := small.Client.Database("local").Collection("oplog.rs").FindOne(t.Context(), bson.M{}).Raw()
		if err == nil && oldest.Lookup("ns").StringValue() != busy.Database().Name()+".c" {
			return fmt.Errorf("the oplog still starts with %.200s", oldest)
		}
		return err
	})
	insert(t, quiet, `{"_id": 2}`)
	same(t, []string{"insert 2"}, summaries(t, openSource(t, config, r.position).read(1)))

	err := openSource(t, config, stale).failure()
	if mustContain(t, err, "DELETE /connectors/{name}/offsets"); !connector.IsPermanent(err) {
		t.Errorf("the task would restart after %v", err)
	}
}
