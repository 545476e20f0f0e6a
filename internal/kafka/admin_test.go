package kafka

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/connector"
)

type fixture struct {
	broker  *kfake.Cluster
	clients *Clients
	admin   *AdminClient
}

func start(t *testing.T, settings values, options ...kfake.Opt) fixture {
	broker, err := kfake.NewCluster(options...)
	check(t, err)
	t.Cleanup(broker.Close)
	clients := clientsOf(t, values{bootstrapKey: strings.Join(broker.ListenAddrs(), ",")}, settings)
	admin, err := clients.Admin(clients.Own())
	check(t, err)
	t.Cleanup(admin.Close)
	return fixture{broker, clients, admin}
}

func (f fixture) client(t *testing.T, options ...kgo.Opt) *kgo.Client {
	config, err := f.clients.Producer(f.clients.Own(), "test")
	check(t, err)
	client, err := kgo.NewClient(append(config.Options, options...)...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func TestNewPartitionsShowAtOnce(t *testing.T) {
	f := start(t, nil)
	check(t, f.admin.EnsureTopic(t.Context(), "t", Topic{Partitions: 2, ReplicationFactor: -1}))
	check(t, f.admin.EnsureTopic(t.Context(), "t", Topic{Partitions: 3, ReplicationFactor: -1}))
	_, err := kadm.NewClient(f.client(t)).CreatePartitions(t.Context(), 7, "t")
	check(t, err)
	for _, names := range [][]string{nil, {"t", "missing"}} {
		if counts, err := f.admin.Topics(t.Context(), names...); err != nil || !maps.Equal(counts, map[string]int{"t": 9}) {
			t.Errorf("got %v, %v", counts, err)
		}
	}
	if ends, err := f.admin.EndOffsets(t.Context(), "t"); err != nil || len(ends) != 9 {
		t.Errorf("got %v, %v", ends, err)
	}
}

func TestStateTopicsAreCompactedAndReplicated(t *testing.T) {
	f := start(t, nil, kfake.SeedTopics(1, "deleting"))
	shape := Topic{Partitions: 1, ReplicationFactor: 3}
	for range 2 {
		check(t, f.admin.EnsureCompacted(t.Context(), "state", shape))
	}
	described, err := kadm.NewClient(f.client(t)).DescribeTopicConfigs(t.Context(), "state")
	check(t, err)
	got := values{}
	for _, config := range described[0].Configs {
		got[config.Key] = config.MaybeValue()
	}
	if got[cleanupKey] != "compact" || got[inSyncKey] != "2" {
		t.Errorf("got %v", got)
	}
	if err := f.admin.EnsureCompacted(t.Context(), "deleting", shape); !connector.IsPermanent(err) {
		t.Errorf("a topic that deletes records: %v", err)
	}
}

func TestGroupOffsetsAreSetReadAndDeleted(t *testing.T) {
	f, ctx := start(t, nil, kfake.SeedTopics(2, "t")), t.Context()
	expect := func(want Offsets) {
		t.Helper()
		if got, err := f.admin.GroupOffsets(ctx, "g"); err != nil || !maps.Equal(got, want) {
			t.Fatalf("got %v, %v, want %v", got, err, want)
		}
	}
	expect(nil)
	check(t, f.admin.DeleteGroup(ctx, "g"))
	check(t, f.admin.AlterGroupOffsets(ctx, "g", Offsets{{"t", 0}: 5, {"t", 1}: 0}))
	expect(Offsets{{"t", 0}: 5, {"t", 1}: 0})
	check(t, f.admin.DeleteGroupOffsets(ctx, "g", []TopicPartition{{"t", 0}}))
	expect(Offsets{{"t", 1}: 0})
	check(t, f.admin.DeleteGroup(ctx, "g"))
	expect(nil)
}

func TestAGroupWithMembersIsDescribedAndKept(t *testing.T) {
	f := start(t, nil, kfake.SeedTopics(1, "t"))
	consumer := f.client(t, kgo.ConsumerGroup("g"), kgo.InstanceID("static"), kgo.ConsumeTopics("t"))
	check(t, consumer.ProduceSync(t.Context(), &kgo.Record{Topic: "t"}).FirstErr())
	check(t, consumer.PollFetches(t.Context()).Err())
	if members, err := f.admin.Members(t.Context(), "g"); err != nil || len(members) != 1 || members[0].InstanceID != "static" {
		t.Errorf("got %v, %v", members, err)
	}
	if err := f.admin.DeleteGroup(t.Context(), "g"); !errors.Is(err, kerr.NonEmptyGroup) {
		t.Errorf("got %v", err)
	}
}

func TestCallsOutliveADroppedConnectionAndAMovedLeader(t *testing.T) {
	f := start(t, nil, kfake.SeedTopics(6, "t"))
	_, err := f.admin.ClusterID(t.Context())
	check(t, err)
	f.broker.ShufflePartitionLeaders()
	f.broker.ControlKey(kmsg.ListOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, errors.New("dropped"), true })
	if ends, err := f.admin.EndOffsets(t.Context(), "t"); err != nil || len(ends) != 6 {
		t.Errorf("got %v, %v", ends, err)
	}
}

func TestAnOutageIsTransient(t *testing.T) {
	f := start(t, nil)
	f.broker.Close()
	admin, err := f.clients.Admin(values{bootstrapKey: f.clients.Own()[bootstrapKey], "default.api.timeout.ms": "100"})
	check(t, err)
	defer admin.Close()
	if _, err := admin.Topics(t.Context()); !connector.IsTransient(err) {
		t.Errorf("got %v", err)
	}
}

func TestRecordsGoToTheirOwnPartitionOrJavas(t *testing.T) {
	producer := start(t, nil, kfake.SeedTopics(100, "t")).client(t)
	for _, c := range []struct {
		key         string
		given, want int32
	}{
		// Kafka's murmur2 gives -790332482 for "foobar" and 479470107 for "abc".
		{"foobar", connector.AnyPartition, (-790332482 & 0x7fffffff) % 100},
		{"abc", connector.AnyPartition, 7},
		{"abc", 0, 0},
		{"abc", 42, 42},
	} {
		record := &kgo.Record{Topic: "t", Key: []byte(c.key), Partition: c.given}
		check(t, producer.ProduceSync(t.Context(), record).FirstErr())
		if record.Partition != c.want {
			t.Errorf("%+v went to %d", c, record.Partition)
		}
	}
}

func TestACoordinatorThatJoinedLaterIsFound(t *testing.T) {
	f := start(t, nil, kfake.NumBrokers(1))
	_, err := f.admin.ClusterID(t.Context())
	check(t, err)
	joined, _, err := f.broker.AddNode(-1, 0)
	check(t, err)
	group := "g"
	for f.broker.CoordinatorFor(group) != joined {
		group += "g"
	}
	_, err = f.admin.Members(t.Context(), group)
	check(t, err)
}
