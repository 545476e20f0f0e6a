//go:build e2e

package mongodb

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/millrace/millrace/e2e/stack"
)

// loseFirstReply returns a connection string that leads to the shared server
// over a link that breaks once, after the server has answered a write.
func loseFirstReply(t *testing.T) (uri string, lost *atomic.Bool) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	stack.Check(t, err)
	t.Cleanup(func() { listener.Close() })
	lost = new(atomic.Bool)
	relay := func(client net.Conn) {
		defer client.Close()
		upstream, err := net.Dial("tcp", server.Members[0].Addr)
		if err != nil {
			return
		}
		defer upstream.Close()
		for {
			request := readMessage(client)
			if _, err := upstream.Write(request); request == nil || err != nil {
				return
			}
			reply := readMessage(upstream)
			if bytes.Contains(request, []byte("\x08ordered\x00")) && lost.CompareAndSwap(false, true) {
				return
			}
			if _, err := client.Write(reply); reply == nil || err != nil {
				return
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return "mongodb://" + listener.Addr().String() + "/?directConnection=true&serverMonitoringMode=poll", lost
}

// readMessage returns one message of the wire protocol, or nil.
func readMessage(from io.Reader) []byte {
	message := make([]byte, 4)
	if _, err := io.ReadFull(from, message); err != nil {
		return nil
	}
	message = append(message, make([]byte, binary.LittleEndian.Uint32(message)-4)...)
	if _, err := io.ReadFull(from, message[4:]); err != nil {
		return nil
	}
	return message
}

func TestAWriteWhoseReplyIsLostIsNeitherDoubledNorBlamed(t *testing.T) {
	t.Parallel()
	inserts := writes("InsertOneDefaultStrategy")
	for name, test := range map[string]struct {
		config stack.Props
		format string
	}{
		"object ids":           {nil, `{"n": %d}`},
		"UUIDs":                {ids("UuidStrategy"), `{"n": %d}`},
		"positions":            {ids("KafkaMetaDataStrategy"), `{"n": %d}`},
		"inserts":              {inserts, `{"n": %d}`},
		"inserts with own ids": {inserts, `{"_id": %d}`},
		"rows with no key":     {handler("debezium.rdbms.RdbmsHandler"), `{"op": "c", "after": {"n": %d}}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCollection(server)
			uri, lost := loseFirstReply(t)
			to := openSink(t, stack.Merge(at(c), test.config, stack.Props{"connection.uri": uri}))
			same(t, nil, write(t, to, numbered(test.format, 0, 100)...))
			same(t, true, lost.Load())
			same(t, 100, len(read(t, c)))
		})
	}
}

// mirror returns a source and a sink that keep to equal to from.
func mirror(t *testing.T, from, to stack.Props) (source, sink stack.Props) {
	topic := kafka.NewTopic(t, 1)
	return sourceConfig(from, stack.Props{"startup.mode": "copy_existing", "topic.namespace.map": fmt.Sprintf(`{"*": %q}`, topic)}),
		sinkConfig(to, handler("mongodb.ChangeStreamHandler"), stack.Props{"topics": topic, "errors.tolerance": "all"})
}

func awaitMirrored(t *testing.T, from, to *mongo.Collection) {
	t.Helper()
	want := held(t, from)
	stack.Eventually(t, func() error {
		if got := held(t, to); !slices.Equal(want, got) {
			return fmt.Errorf("the mirror has %d documents, which differ from the %d of the original", len(got), len(want))
		}
		return nil
	})
}

// churn inserts, updates and deletes one document each, trying again in an election.
func churn(t *testing.T, c *mongo.Collection, round int) {
	stack.Eventually(t, func() error {
		_, err := c.BulkWrite(t.Context(), []mongo.WriteModel{
			mongo.NewReplaceOneModel().SetFilter(bson.M{"_id": -1 - round}).SetReplacement(bson.M{"new": true}).SetUpsert(true),
			mongo.NewUpdateOneModel().SetFilter(bson.M{"_id": 2 * round}).SetUpdate(bson.M{"$set": bson.M{"changed": true}}),
			mongo.NewDeleteOneModel().SetFilter(bson.M{"_id": 2*round + 1}),
		})
		return err
	})
}

func TestANodeKilledDuringACopyLosesNoWriteMadeMeanwhile(t *testing.T) {
	t.Parallel()
	const documents = 400
	from, to := newCollection(server), newCollection(server)
	insert(t, from, numbered(`{"_id": %d}`, 0, documents)...)
	link := stack.StartProxy(t, server.Members[0].Addr)
	link.Slow(100 * time.Millisecond)
	slow := stack.Props{"connection.uri": "mongodb://" + link.Addr + "/?directConnection=true", "batch.size": "2", "poll.max.batch.size": "2"}
	source, sink := mirror(t, stack.Merge(at(from), slow), at(to))
	start(t, millrace, sink)
	node := stack.StartMillrace(t, kafka, stack.WorkerOptions{Props: workerProps()})
	name := start(t, node, source)

	awaitOffset(t, node, name, func(offset map[string]any) bool { return offset["millrace.copy.after"] != nil })
	node.Kill()
	for round := range 3 {
		churn(t, from, round)
	}
	link.Heal()
	node.Start(t)
	awaitOffset(t, node, name, func(offset map[string]any) bool { return offset["copy"] == nil })
	awaitMirrored(t, from, to)
}

func TestAStepDownLosesNothingInEitherDirection(t *testing.T) {
	t.Parallel()
	set := stack.StartMongoDB(t, stack.MongoDBOptions{Members: 2})
	from, to, uri := newCollection(set), newCollection(set), stack.Props{"connection.uri": set.URI}
	insert(t, from, numbered(`{"_id": %d}`, 0, 200)...)
	source, sink := mirror(t, stack.Merge(at(from), uri), stack.Merge(at(to), uri))
	names := []string{start(t, millrace, source), start(t, millrace, sink)}
	awaitMirrored(t, from, to)

	for round := range 20 {
		if churn(t, from, round); round == 10 {
			run(t, set.Primary(t).Client.Database("admin"), `{"replSetStepDown": 60, "secondaryCatchUpPeriodSecs": 50}`)
		}
	}
	awaitMirrored(t, from, to)
	for _, name := range names {
		checkNotFailed(t, millrace, name)
		millrace.Delete(t, name)
	}
}
