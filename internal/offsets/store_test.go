package offsets

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/kafka"
)

type failer interface {
	Helper()
	Fatal(...any)
}

func check(t failer, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type fixture struct {
	*testing.T
	broker  *kfake.Cluster
	clients *kafka.Clients
}

func start(t *testing.T) fixture {
	broker, err := kfake.NewCluster()
	check(t, err)
	t.Cleanup(broker.Close)
	s := connector.NewSettings(map[string]string{"bootstrap.servers": broker.ListenAddrs()[0]}, connector.Files{})
	return fixture{t, broker, kafka.ReadClients(s, connector.Files{})}
}

// node returns the store of one more node.
func (f fixture) node() *Store {
	store, err := NewTopicStore(f.clients, "offsets", kafka.Topic{Partitions: 5, ReplicationFactor: -1}, slog.New(slog.DiscardHandler))
	check(f, err)
	f.Cleanup(store.Close)
	return store
}

func (f fixture) open(store *Store, name, ownTopic string) *Ledger {
	own := f.clients.Own()
	ledger, err := store.Open(Source{Connector: name, Topic: ownTopic, Consumer: own, Producer: own, Admin: own})
	check(f, err)
	f.Cleanup(ledger.Close)
	return ledger
}

func (f fixture) load(store *Store, name, ownTopic string) *Ledger {
	ledger := f.open(store, name, ownTopic)
	check(f, ledger.Load(f.Context()))
	return ledger
}

func (f fixture) producer(options ...kgo.Opt) *kgo.Client {
	config, err := f.clients.Producer(f.clients.Own(), "test")
	check(f, err)
	client, err := kgo.NewClient(append(config.Options, options...)...)
	check(f, err)
	f.Cleanup(client.Close)
	return client
}

func (f fixture) plant(entries ...entry) {
	f.load(f.node(), "", "") // creates the topic
	check(f, f.producer().ProduceSync(f.Context(), records("offsets", entries)...).FirstErr())
}

func (f fixture) expect(ledger *Ledger, want ...connector.Position) {
	f.Helper()
	check(f, ledger.Load(f.Context()))
	if got := ledger.Positions(); !reflect.DeepEqual(got, want) {
		f.Fatalf("got %v, want %v", got, want)
	}
}

func at(partition string, offset int64) connector.Position {
	return connector.Position{Partition: flat{"p": partition}, Offset: flat{"n": offset}}
}

func (f fixture) write(ledger *Ledger, positions ...connector.Position) {
	f.Helper()
	check(f, ledger.Write(f.Context(), positions))
}

func TestEveryNodeReadsTheLastWrite(t *testing.T) {
	f := start(t)
	file, err := NewFileStore(f.clients, filepath.Join(t.TempDir(), "offsets"), kafka.Topic{}, nil)
	check(t, err)
	defer file.Close()
	for _, nodes := range [][]*Store{{f.node(), f.node()}, {file}} {
		model := map[string]map[string]flat{"a": {}, "b": {}}
		partitions := []flat{nil, {}, {"x": int64(1)}, {"x": "1"}, {"x": 1.0, "y": true}}
		rapid.Check(t, func(t *rapid.T) {
			name := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "connector")
			positions := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) connector.Position {
				return connector.Position{
					Partition: rapid.SampledFrom(partitions).Draw(t, "partition"),
					Offset:    rapid.OneOf(flatMaps(), rapid.Just[flat](nil)).Draw(t, "offset"),
				}
			}), 0, 4).Draw(t, "positions")
			f.write(f.load(nodes[rapid.IntRange(0, len(nodes)-1).Draw(t, "writer")], name, ""), positions...)
			for _, position := range positions {
				model[name][Key(position.Partition)] = position.Offset
			}
			reader := f.load(nodes[0], name, "")
			for _, partition := range partitions {
				if got, want := reader.Offset(partition), model[name][Key(partition)]; !reflect.DeepEqual(got, want) {
					t.Fatalf("partition %v: got %v, want %v", partition, got, want)
				}
			}
		})
	}
}

func TestKeysGoBackAsTheyWereFound(t *testing.T) {
	f := start(t)
	const first, second = `["c",{"b":1,"a":2}]`, `["c", {"a":2, "b":1}]`
	f.plant(entry{first, []byte(`{"n":1}`)})
	time.Sleep(2 * time.Millisecond) // Kafka's timestamps count milliseconds
	f.plant(entry{second, []byte(`{"n":2}`)})
	ledger, position := f.load(f.node(), "c", ""), connector.Position{Partition: flat{"a": int64(2), "b": int64(1)}, Offset: flat{"n": int64(2)}}
	f.expect(ledger, position)
	if got := ledger.Records([]connector.Position{position}); len(got) != 2 || string(got[0].Key) != first || string(got[1].Key) != second {
		t.Errorf("got %v", got)
	}
	f.write(ledger, connector.Position{Partition: position.Partition})
	f.expect(ledger)
}

func TestAMalformedRecordHarmsOnlyItsConnector(t *testing.T) {
	f := start(t)
	f.plant(entry{"junk", []byte("junk")}, entry{`["bad",{"p":"a"}]`, []byte(`{"n":`)}, entry{`["good",{"p":"a"}]`, []byte(`{"n":1}`)})
	node := f.node()
	f.expect(f.open(node, "good", ""), at("a", 1))
	bad := f.open(node, "bad", "")
	if err := bad.Load(t.Context()); !errors.Is(err, ErrDamaged) || !connector.IsPermanent(err) {
		t.Fatalf("got %v", err)
	}
	f.write(bad, bad.Positions()...)
	f.expect(bad)
}

func TestAConnectorsOwnTopicLiesOverTheWorkers(t *testing.T) {
	f := start(t)
	node := f.node()
	worker, own := f.load(node, "c", ""), f.load(node, "c", "own")
	f.write(worker, at("a", 1), at("b", 1))
	f.write(own, at("b", 2))
	f.expect(own, at("a", 1), at("b", 2))
	f.write(own, connector.Position{Partition: flat{"p": "b"}})
	f.expect(own, at("a", 1))
}

func TestLoadWaitsOutAnOpenTransaction(t *testing.T) {
	f := start(t)
	ledger, producer := f.load(f.node(), "c", ""), f.producer(kgo.TransactionalID("id"))
	for i, outcome := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort} {
		check(t, producer.BeginTransaction())
		check(t, producer.ProduceSync(t.Context(), ledger.Records([]connector.Position{at("a", int64(i))})...).FirstErr())
		soon, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		if err := ledger.Load(soon); err == nil {
			t.Fatal("it did not wait")
		}
		cancel()
		check(t, producer.EndTransaction(t.Context(), outcome))
		f.expect(ledger, at("a", 0))
	}
}

func TestATopicThatWasCompactedOrMadeAnewIsReadRight(t *testing.T) {
	f := start(t)
	ledger := f.load(f.node(), "c", "")
	for n := range int64(3) {
		f.write(ledger, at("a", n))
	}
	f.broker.Compact()
	f.expect(ledger, at("a", 2))
	_, err := kadm.NewClient(f.producer()).DeleteTopic(t.Context(), "offsets")
	check(t, err)
	f.expect(ledger)
	if err := ledger.Write(t.Context(), []connector.Position{at("a", 3)}); connector.IsTransient(err) {
		f.write(ledger, at("a", 3))
	}
	f.expect(ledger, at("a", 3))
}

func TestTheFileOutlivesItsNodeAndServesOneAtATime(t *testing.T) {
	f, path := start(t), filepath.Join(t.TempDir(), "offsets")
	first, err := NewFileStore(f.clients, path, kafka.Topic{}, nil)
	check(t, err)
	f.write(f.load(first, "c", ""), at("<a>\u2028", 1<<62+1))
	if _, err := NewFileStore(f.clients, path, kafka.Topic{}, nil); err == nil || !strings.Contains(err.Error(), "another process") {
		t.Errorf("got %v", err)
	}
	first.Close()
	second, err := NewFileStore(f.clients, path, kafka.Topic{}, nil)
	check(t, err)
	defer second.Close()
	f.expect(f.open(second, "c", ""), at("<a>\u2028", 1<<62+1))
}

func TestAFileThatCannotBeReadIsNeverAFreshStart(t *testing.T) {
	for content, want := range map[string]string{
		"\xac\xed\x00\x05sr": "millrace migrate move",
		`{"format":2}`:       "format 2",
		`{"format":1,"offs`:  "damaged",
		`{"format":1,"offsets":[{"key":1,"value":{}}]}`: "damaged",
	} {
		path := filepath.Join(t.TempDir(), "offsets")
		check(t, os.WriteFile(path, []byte(content), 0o600))
		if _, err := openFile(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
