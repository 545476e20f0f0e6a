package kafka

import (
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
)

// ProducerConfig is a producer's settings, read.
type ProducerConfig struct {
	// Options make a client that sends a record to its Partition, or chooses one
	// if that is [connector.AnyPartition]. Beware that the zero value is partition 0.
	Options []kgo.Opt
	// TransactionTimeout is for the task to apply, if it uses transactions.
	TransactionTimeout time.Duration
}

// Producer reads a producer's settings. clientID applies unless they name one.
func (c *Clients) Producer(values map[string]string, clientID string) (ProducerConfig, error) {
	s := connector.NewSettings(values, connector.Files{})
	config := readProducer(s)
	if err := invalid(Producer, s); err != nil {
		return ProducerConfig{}, err
	}
	options, err := c.Connection(Producer, values, clientID)
	config.Options = append(options, config.Options...)
	return config, err
}

// requestHeadroom is what a request may hold beside the largest batch. The client
// keeps its buffers, so requests with a full batch for each partition would cost
// tens of megabytes, and are no faster than several in flight.
const requestHeadroom = 64 << 10

func readProducer(s *connector.Settings) ProducerConfig {
	rare := connector.Rare()
	largest := min(s.Int("max.request.size", 1<<20, "The largest batch, and so the largest record, in bytes.", connector.AtLeast(512)), 1<<29)
	buffer := s.Int64("buffer.memory", 32<<20, "The most bytes that wait to be sent.", connector.AtLeast(0), rare)
	linger := s.Millis("linger.ms", 0, "How long a batch waits for more records.", connector.AtMost(time.Minute.Milliseconds()), rare)
	compression := map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}[s.OneOf("compression.type", "none", "How batches are compressed.", []string{"none", "gzip", "snappy", "lz4", "zstd"})]

	options := append(readDelivery(s),
		kgo.AllowAutoTopicCreation(),
		kgo.RecordPartitioner(readPartitioner(s)),
		kgo.ProducerLinger(linger),
		kgo.ProducerBatchCompression(compression),
		kgo.ProducerBatchMaxBytes(int32(largest)),
		kgo.BrokerMaxWriteBytes(int32(max(largest, 1<<20)+requestHeadroom)),
		kgo.MaxBufferedBytes(max(int(buffer), largest)),
		kgo.MaxBufferedRecords(math.MaxInt32), // bytes are the bound
	)
	ignore(s, "batches grow up to max.request.size while the one before is in flight", "batch.size")
	ignore(s, "each codec's default level is used", "compression.gzip.level", "compression.lz4.level", "compression.zstd.level")
	ignore(s, "a record is retried, in order, until it is stored or the task stops",
		"retries", "delivery.timeout.ms", "max.block.ms", "max.in.flight.requests.per.connection", "metadata.max.idle.ms")
	ignore(s, "converters write the bytes", "key.serializer", "value.serializer")
	ignore(s, "each task has its own, as in Kafka Connect", "transactional.id")
	ignore(s, "Java classes cannot be loaded", "interceptor.classes")
	return ProducerConfig{
		Options: options,
		TransactionTimeout: s.Millis("transaction.timeout.ms", time.Minute, "How long an exactly-once source's transaction may stay open.",
			connector.AtLeast(1), connector.AtMost(math.MaxInt32), rare),
	}
}

func readDelivery(s *connector.Settings) []kgo.Opt {
	idempotent := s.Bool("enable.idempotence", true, "Whether brokers drop a batch that was sent twice. It needs acks=all.", connector.Rare())
	switch s.OneOf("acks", "all", "How many replicas must have a record before it counts as stored.", []string{"all", "-1", "1", "0"}) {
	case "0":
		return []kgo.Opt{kgo.RequiredAcks(kgo.NoAck()), kgo.DisableIdempotentWrite()}
	case "1":
		return []kgo.Opt{kgo.RequiredAcks(kgo.LeaderAck()), kgo.DisableIdempotentWrite()}
	}
	if !idempotent {
		return []kgo.Opt{kgo.DisableIdempotentWrite()}
	}
	return nil
}

func readPartitioner(s *connector.Settings) kgo.Partitioner {
	const (
		roundRobin = "org.apache.kafka.clients.producer.RoundRobinPartitioner"
		byDefault  = "org.apache.kafka.clients.producer.internals.DefaultPartitioner"
		// Records without a key stay on one partition for this many bytes.
		stickyBytes = 64 << 10
	)
	rare := connector.Rare()
	keys := !s.Bool("partitioner.ignore.keys", false, "Whether to spread records without regard to their keys.", rare)
	ignore(s, "records without a key go to partitions chosen at random",
		"partitioner.adaptive.partitioning.enable", "partitioner.availability.timeout.ms")
	if s.OneOf("partitioner.class", "", "How records that name no partition are spread; by Java's murmur2 of the key if blank.",
		[]string{roundRobin, byDefault}, rare) == roundRobin {
		return explicitFirst{kgo.RoundRobinPartitioner()}
	}
	return explicitFirst{kgo.UniformBytesPartitioner(stickyBytes, false, keys, nil)}
}

// explicitFirst leaves a record that names its partition there.
type explicitFirst struct{ otherwise kgo.Partitioner }

func (p explicitFirst) ForTopic(topic string) kgo.TopicPartitioner {
	inner := p.otherwise.ForTopic(topic)
	backup, _ := inner.(kgo.TopicBackupPartitioner)
	return &topicPartitioner{inner, backup}
}

type topicPartitioner struct {
	kgo.TopicPartitioner
	backup kgo.TopicBackupPartitioner // the same, if it wants to be called that way
}

func (p *topicPartitioner) RequiresConsistency(r *kgo.Record) bool {
	return r.Partition >= 0 || p.TopicPartitioner.RequiresConsistency(r)
}

func (p *topicPartitioner) PartitionByBackup(r *kgo.Record, n int, backlog kgo.TopicBackupIter) int {
	switch {
	case r.Partition >= 0:
		return int(r.Partition)
	case p.backup != nil:
		return p.backup.PartitionByBackup(r, n, backlog)
	}
	return p.Partition(r, n)
}
