package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/createtopics"
	"github.com/segmentio/kafka-go/protocol/describeconfigs"
	"github.com/segmentio/kafka-go/protocol/incrementalalterconfigs"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"github.com/segmentio/kafka-go/protocol/metadata"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/millrace/millrace/connector"
)

// Topic is the shape of a topic to create; -1 follows the broker.
type Topic struct {
	Partitions, ReplicationFactor int
	Configs                       map[string]string
}

// TopicPartition names one partition.
type TopicPartition struct {
	Topic     string
	Partition int32
}

// Offsets holds an offset for each of some partitions.
type Offsets map[TopicPartition]int64

// freshMetadata is a metadata request that kafka-go does not recognise, and so
// sends to a broker instead of answering it from its cache.
type freshMetadata metadata.Request

func (*freshMetadata) ApiKey() protocol.ApiKey { return protocol.Metadata } //nolint:staticcheck // kafka-go's name

func (r *freshMetadata) Split(protocol.Cluster) ([]protocol.Message, protocol.Merger, error) {
	return []protocol.Message{(*metadata.Request)(r)}, new(freshMetadataReply), nil
}

// freshMetadataReply hides the reply too: kafka-go takes it for granted that its
// own type of reply answers its own type of request.
type freshMetadataReply struct{ *metadata.Response }

func (r *freshMetadataReply) Merge(_ []protocol.Message, results []any) (protocol.Message, error) {
	reply, err := protocol.Result(results[0])
	r.Response, _ = reply.(*metadata.Response)
	return r, err
}

// leaderOffsets is a request for partitions of one leader. kafka-go would split
// its own type into a request, and a connection, for each partition.
type leaderOffsets listoffsets.Request

func (*leaderOffsets) ApiKey() protocol.ApiKey { return protocol.ListOffsets } //nolint:staticcheck // kafka-go's name

func (r *leaderOffsets) Broker(cluster protocol.Cluster) (protocol.Broker, error) {
	return (*listoffsets.Request)(r).Broker(cluster)
}

// ClusterID returns the Kafka cluster's id.
func (a *AdminClient) ClusterID(ctx context.Context) (id string, err error) {
	err = a.call(ctx, "reach Kafka", func(ctx context.Context) error {
		response, err := send[*freshMetadataReply](ctx, a, &freshMetadata{TopicNames: []string{}})
		if err == nil {
			id = response.ClusterID
		}
		return err
	})
	return id, err
}

// Topics returns the current partition counts of those named topics that exist.
// With no names it returns all but Kafka's internal ones. It costs one request.
func (a *AdminClient) Topics(ctx context.Context, names ...string) (counts map[string]int, err error) {
	if len(names) == 0 {
		names = nil // an empty list would ask for none
	}
	err = a.call(ctx, "list topics", func(ctx context.Context) error {
		response, err := send[*freshMetadataReply](ctx, a, &freshMetadata{TopicNames: names})
		if err != nil {
			return err
		}
		counts = map[string]int{}
		for _, topic := range response.Topics {
			if topic.ErrorCode == kerr.UnknownTopicOrPartition.Code || topic.IsInternal && names == nil {
				continue
			}
			if err := refused(topic.ErrorCode, "topic %s", topic.Name); err != nil {
				return err
			}
			counts[topic.Name] = len(topic.Partitions)
		}
		return nil
	})
	return counts, err
}

// EndOffsets returns the high watermark of each partition of the topics, which
// must exist.
func (a *AdminClient) EndOffsets(ctx context.Context, topics ...string) (Offsets, error) {
	const latest = -1
	return a.listOffsets(ctx, topics, latest)
}

// StartOffsets returns the first offset of each partition of the topics, which
// must exist.
func (a *AdminClient) StartOffsets(ctx context.Context, topics ...string) (Offsets, error) {
	const earliest = -2
	return a.listOffsets(ctx, topics, earliest)
}

// OffsetsAt returns, for each partition of the topics, the offset of the first
// record whose timestamp is not before at, or -1 if there is none.
func (a *AdminClient) OffsetsAt(ctx context.Context, at time.Time, topics ...string) (Offsets, error) {
	return a.listOffsets(ctx, topics, max(0, at.UnixMilli()))
}

func (a *AdminClient) listOffsets(ctx context.Context, topics []string, timestamp int64) (offsets Offsets, err error) {
	err = a.call(ctx, "list offsets", func(ctx context.Context) error {
		requests, err := a.requestsByLeader(ctx, topics, timestamp)
		if err != nil {
			return err
		}
		offsets = Offsets{}
		for _, request := range requests {
			response, err := send[*listoffsets.Response](ctx, a, request)
			if err != nil {
				return err
			}
			for _, topic := range response.Topics {
				for _, p := range topic.Partitions {
					if err := refused(p.ErrorCode, "topic %s, partition %d", topic.Topic, p.Partition); err != nil {
						return err
					}
					offsets[TopicPartition{topic.Topic, p.Partition}] = p.Offset
				}
			}
		}
		return nil
	})
	return offsets, err
}

func (a *AdminClient) requestsByLeader(ctx context.Context, topics []string, timestamp int64) (map[int32]*leaderOffsets, error) {
	response, err := send[*freshMetadataReply](ctx, a, &freshMetadata{TopicNames: append([]string{}, topics...)})
	if err != nil {
		return nil, err
	}
	requests := map[int32]*leaderOffsets{}
	for _, topic := range response.Topics {
		if err := refused(topic.ErrorCode, "topic %s", topic.Name); err != nil {
			return nil, err
		}
		led := map[int32][]listoffsets.RequestPartition{}
		for _, p := range topic.Partitions {
			led[p.LeaderID] = append(led[p.LeaderID], listoffsets.RequestPartition{Partition: p.PartitionIndex, CurrentLeaderEpoch: -1, Timestamp: timestamp})
		}
		for leader, partitions := range led {
			if requests[leader] == nil {
				requests[leader] = &leaderOffsets{ReplicaID: -1}
			}
			requests[leader].Topics = append(requests[leader].Topics, listoffsets.RequestTopic{Topic: topic.Name, Partitions: partitions})
		}
	}
	return requests, nil
}

// EnsureTopic creates a topic unless it exists, which needs no right to create
// topics. It waits until a new topic has leaders: a client that meets it sooner
// backs off for seconds.
func (a *AdminClient) EnsureTopic(ctx context.Context, name string, topic Topic) error {
	existing, err := a.Topics(ctx, name)
	if err != nil || existing[name] > 0 {
		return err
	}
	_, err = a.create(ctx, name, topic)
	return err
}

// EnsureCompacted is [AdminClient.EnsureTopic] for a topic that holds state: it is
// created compacted, with two replicas in sync if it has three, and an existing
// one is refused if it may delete records.
func (a *AdminClient) EnsureCompacted(ctx context.Context, name string, topic Topic) error {
	existing, err := a.Topics(ctx, name)
	if err != nil {
		return err
	}
	if existing[name] > 0 {
		return a.checkCompacted(ctx, name)
	}
	configs := map[string]string{}
	maps.Copy(configs, topic.Configs)
	configs[cleanupKey] = "compact"
	topic.Configs = configs
	replicas, err := a.create(ctx, name, topic)
	if err != nil || replicas < 3 || configs[inSyncKey] != "" {
		return err
	}
	// Only now is the broker's default replication factor known.
	return a.requireTwoInSync(ctx, name)
}

const (
	cleanupKey    = "cleanup.policy"
	inSyncKey     = "min.insync.replicas"
	topicResource = 2
)

// create returns the new topic's replication factor, or 0 if another client
// made the topic first.
func (a *AdminClient) create(ctx context.Context, name string, topic Topic) (replicas int, err error) {
	wanted := createtopics.RequestTopic{
		Name:              name,
		NumPartitions:     int32(topic.Partitions),
		ReplicationFactor: int16(topic.ReplicationFactor),
	}
	for _, key := range slices.Sorted(maps.Keys(topic.Configs)) {
		wanted.Configs = append(wanted.Configs, createtopics.RequestConfig{Name: key, Value: topic.Configs[key]})
	}
	request := &createtopics.Request{Topics: []createtopics.RequestTopic{wanted}, TimeoutMs: 10_000}
	err = a.call(ctx, "create topic "+name, func(ctx context.Context) error {
		response, err := send[*createtopics.Response](ctx, a, request)
		if err != nil {
			return err
		}
		for _, created := range response.Topics {
			if created.ErrorCode != kerr.TopicAlreadyExists.Code {
				replicas = int(created.ReplicationFactor)
				return refused(created.ErrorCode, "%s", created.ErrorMessage)
			}
		}
		return nil
	})
	if err == nil {
		_, err = a.EndOffsets(ctx, name)
	}
	return replicas, err
}

func (a *AdminClient) requireTwoInSync(ctx context.Context, name string) error {
	request := &incrementalalterconfigs.Request{Resources: []incrementalalterconfigs.RequestResource{{
		ResourceType: topicResource, ResourceName: name,
		Configs: []incrementalalterconfigs.RequestConfig{{Name: inSyncKey, Value: "2"}},
	}}}
	return a.call(ctx, "set "+inSyncKey, func(ctx context.Context) error {
		response, err := send[*incrementalalterconfigs.Response](ctx, a, request)
		if err != nil {
			return err
		}
		for _, resource := range response.Responses {
			if resource.ErrorCode != kerr.TopicAuthorizationFailed.Code { // then the broker's default stands
				return refused(resource.ErrorCode, "topic %s", name)
			}
		}
		return nil
	})
}

func (a *AdminClient) checkCompacted(ctx context.Context, name string) error {
	err := a.call(ctx, "read a topic's settings", func(ctx context.Context) error {
		response, err := send[*describeconfigs.Response](ctx, a, &describeconfigs.Request{
			Resources: []describeconfigs.RequestResource{{ResourceType: topicResource, ResourceName: name, ConfigNames: []string{cleanupKey}}},
		})
		if err != nil {
			return err
		}
		for _, resource := range response.Resources {
			if err := refused(resource.ErrorCode, "topic %s", name); err != nil {
				return err
			}
			for _, entry := range resource.ConfigEntries {
				if entry.ConfigName == cleanupKey && entry.ConfigValue != "compact" {
					return connector.Permanent(fmt.Errorf("topic %s has %s=%s and would lose state; set it to compact", name, cleanupKey, entry.ConfigValue))
				}
			}
		}
		return nil
	})
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return nil // as in Java, the right to describe configs is optional
	}
	return err
}
