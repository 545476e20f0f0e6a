package kafka

import (
	"cmp"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
)

// ConsumerConfig is a consumer's settings, read.
type ConsumerConfig struct {
	// Options say how to connect and fetch, but not what, nor in which group.
	Options []kgo.Opt

	// The task applies these. Each is zero unless the user set it.
	MaxPollRecords    int
	SessionTimeout    time.Duration
	HeartbeatInterval time.Duration
	RebalanceTimeout  time.Duration

	fetchBytes int
}

// Consumer reads a consumer's settings. clientID applies unless they name one.
func (c *Clients) Consumer(values map[string]string, clientID string) (ConsumerConfig, error) {
	s := connector.NewSettings(values, connector.Files{})
	config := readConsumer(s)
	if err := invalid(Consumer, s); err != nil {
		return ConsumerConfig{}, err
	}
	options, err := c.Connection(Consumer, values, clientID)
	config.Options = append(options, config.Options...)
	return config, err
}

const (
	usualFetch = 1 << 20
	// largestFetch keeps a fetch within what franz-go reads from a broker at once.
	largestFetch = 64 << 20
)

// FetchSize returns the bytes to ask for from so many partitions. A broker looks
// into each of them for every fetch, however few of them fill it.
func (c ConsumerConfig) FetchSize(partitions int) int {
	const perPartition = 8 << 10
	return cmp.Or(c.fetchBytes, min(max(partitions*perPartition, usualFetch), 4*usualFetch))
}

func readConsumer(s *connector.Settings) ConsumerConfig {
	rare := connector.Rare()
	size := func(key string, fallback int, doc string) int32 {
		return int32(min(s.Int(key, fallback, doc, connector.AtLeast(0), rare), largestFetch))
	}
	span := func(key, doc string) time.Duration {
		return min(s.Millis(key, 0, doc+" 0 leaves it to the task.", connector.AtLeast(100), rare), math.MaxInt32*time.Millisecond)
	}
	isolation := kgo.ReadCommitted()
	if s.OneOf("isolation.level", "read_committed", "Whether records of open and aborted transactions are held back.",
		[]string{"read_committed", "read_uncommitted"}) == "read_uncommitted" {
		isolation = kgo.ReadUncommitted()
	}
	start := map[string]kgo.Offset{
		"earliest": kgo.NewOffset().AtStart(),
		"latest":   kgo.NewOffset().AtEnd(),
		"none":     kgo.NewOffset().AtCommitted(),
	}[readReset(s)]
	wait := s.Millis("fetch.max.wait.ms", 5*time.Second, "How long a broker holds a fetch that has too little to return.", rare)
	fetch := size("fetch.max.bytes", 0, "The most fetched from one broker at a time; less if the records are compressed or small. "+
		"A larger batch still gets through. 0 means 1 MiB, and up to 4 MiB for a task with hundreds of partitions.")

	config := ConsumerConfig{
		Options: []kgo.Opt{
			kgo.FetchIsolationLevel(isolation),
			kgo.ConsumeResetOffset(start),
			kgo.FetchMaxWait(min(max(wait, 10*time.Millisecond), time.Hour)),
			kgo.FetchMinBytes(size("fetch.min.bytes", 1, "The least that a broker returns before fetch.max.wait.ms is over.")),
			kgo.FetchMaxBytes(cmp.Or(fetch, usualFetch)),
			kgo.FetchMaxPartitionBytes(size("max.partition.fetch.bytes", 1<<20, "The most fetched from one partition at a time.")),
		},
		fetchBytes:        int(fetch),
		MaxPollRecords:    s.Int("max.poll.records", 0, "The most records in one write. 0 leaves it to the sink.", connector.AtLeast(1)),
		SessionTimeout:    span("session.timeout.ms", "How long the group waits for a silent member."),
		HeartbeatInterval: span("heartbeat.interval.ms", "How often the consumer tells its group that it is alive."),
		RebalanceTimeout:  span("max.poll.interval.ms", "How long a rebalance waits for this consumer."),
	}
	s.String("group.id", "", "The consumer group, in place of connect-<name>.")
	ignore(s, "tasks are static members of a classic group with cooperative assignment",
		"group.instance.id", "group.protocol", "group.remote.assignor", "partition.assignment.strategy")
	ignore(s, "offsets are committed only for records that were delivered", "enable.auto.commit", "auto.commit.interval.ms")
	ignore(s, "converters read the bytes", "key.deserializer", "value.deserializer")
	ignore(s, "a sink never creates its topics, always checks CRCs and leaves internal topics out of topics.regex",
		"allow.auto.create.topics", "check.crcs", "exclude.internal.topics")
	ignore(s, "calls are retried until the task stops", "default.api.timeout.ms")
	ignore(s, "Java classes cannot be loaded", "interceptor.classes")
	return config
}

func readReset(s *connector.Settings) string {
	return s.OneOf("auto.offset.reset", "earliest", "Where to start in a partition that has no valid offset.", []string{"earliest", "latest", "none"})
}

// StartsAtEnd reports whether a consumer with these settings passes over what a
// partition holds before its group has an offset there.
func StartsAtEnd(values map[string]string) bool {
	return readReset(connector.NewSettings(values, connector.Files{})) == "latest"
}
