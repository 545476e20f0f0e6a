package kafkastore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/cluster"
	"github.com/millrace/millrace/cluster/storetest"
)

// broker is kfake, which `millrace dev` runs on. Package e2e/faults repeats the suite on real Kafka.
type broker struct {
	*kfake.Cluster
	client *kgo.Client
}

func startBroker(t *testing.T, options ...kfake.Opt) broker {
	fake, err := kfake.NewCluster(options...)
	check(t, err)
	t.Cleanup(fake.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...))
	check(t, err)
	t.Cleanup(client.Close)
	return broker{fake, client}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b broker) ensureTopic(ctx context.Context, name string, configs map[string]string) error {
	values := map[string]*string{}
	for key, value := range configs {
		values[key] = &value
	}
	_, err := kadm.NewClient(b.client).CreateTopic(ctx, 1, -1, values, name)
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	return err
}

func (b broker) config(group string) Config {
	return Config{Group: group, Client: []kgo.Opt{kgo.SeedBrokers(b.ListenAddrs()...)}, EnsureTopic: b.ensureTopic}
}

func (b broker) open(t *testing.T, group string) cluster.Store {
	store, err := Open(t.Context(), b.config(group))
	check(t, err)
	t.Cleanup(store.Close)
	return store
}

func TestStore(t *testing.T) {
	t.Parallel()
	storetest.Run(t, startBroker(t).open)
}

func TestABrokerThatForbidsShortSessionsIsNamed(t *testing.T) {
	store := startBroker(t, kfake.GroupMinSessionTimeout(10*time.Second)).open(t, "g")
	_, err := store.Join(t.Context(), cluster.Member{}, func([]cluster.Member) {})
	if !errors.Is(err, cluster.ErrRefused) || !strings.Contains(err.Error(), "group.min.session.timeout.ms") {
		t.Fatalf("got %v, want a refusal that names the broker's setting", err)
	}
}

func TestANewerKeyFormatIsRefusedAndAStrayRecordIsNot(t *testing.T) {
	b := startBroker(t)
	store := b.open(t, "g")
	for _, key := range []string{"typed into a console producer", "2/1/op/1/connector/a"} {
		record := &kgo.Record{Topic: "millrace-g-state", Key: []byte(key), Value: []byte("{}")}
		check(t, b.client.ProduceSync(t.Context(), record).FirstErr())
	}
	err := store.Follow(t.Context(), func(cluster.Changes) {})
	if !errors.Is(err, cluster.ErrNewerFormat) || !strings.Contains(err.Error(), "2/1/op") {
		t.Fatalf("got %v, want the newer record refused", err)
	}
}

func TestTheLeaderClearsAllButOneRecordOfEachName(t *testing.T) {
	t.Parallel()
	b := startBroker(t)
	store := b.open(t, "g").(*Store)
	go func() { _ = store.Follow(t.Context(), func(cluster.Changes) {}) }()
	for revision := range int64(20) {
		check(t, store.Swap(t.Context(), "a", revision, fmt.Append(nil, revision)))
	}
	_, err := store.Join(t.Context(), cluster.Member{}, func([]cluster.Member) {})
	check(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	reader, err := kgo.NewClient(kgo.SeedBrokers(b.ListenAddrs()...), kgo.ConsumeTopics("millrace-g-state"))
	check(t, err)
	defer reader.Close()
	live := map[string]string{}
	for live[endKey] == "" {
		fetches := reader.PollFetches(ctx)
		check(t, fetches.Err())
		for r := range fetches.RecordsAll() {
			if live[string(r.Key)] = string(r.Value); r.Value == nil {
				delete(live, string(r.Key))
			}
		}
	}
	delete(live, endKey)
	for _, value := range live {
		if value != "19" || len(live) != 1 {
			t.Fatalf("compaction would leave %v", live)
		}
	}
	if len(live) == 0 {
		t.Fatal("compaction would leave nothing")
	}
}
