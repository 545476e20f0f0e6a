package task

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// hollow reports whether it is certain that the ranges hold no record. Compaction
// or an aborted transaction can leave a partition's tail empty, and the client
// then passes over it in silence, just as if Kafka were slow. So a job that has
// gone quiet looks for itself.
func (s *jobSink) hollow(ranges []Range) bool {
	ctx, cancel := context.WithTimeout(s.running, callTimeout)
	defer cancel()
	for _, r := range ranges {
		empty, err := s.holdsNothing(ctx, r)
		if err != nil && s.running.Err() == nil {
			s.Task.Log.Warn("waiting for Kafka", "topic", r.Topic, "partition", r.Partition, "error", err)
		}
		if !empty {
			return false
		}
	}
	return true
}

func (s *jobSink) holdsNothing(ctx context.Context, r Range) (bool, error) {
	leader, topicID, err := s.leaderOf(ctx, r)
	if err != nil {
		return false, err
	}
	level, _ := s.client.OptValue(kgo.FetchIsolationLevel).(int8)
	isolation := kgo.ReadUncommitted()
	if level != 0 {
		isolation = kgo.ReadCommitted()
	}
	for r.From < r.To {
		partition := kmsg.NewFetchRequestTopicPartition()
		partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = r.Partition, r.From, smallestShare
		request := kmsg.NewPtrFetchRequest()
		request.ReplicaID, request.IsolationLevel = -1, level
		request.Topics = []kmsg.FetchRequestTopic{{Topic: r.Topic, TopicID: topicID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
		response, err := request.RequestWith(ctx, leader)
		if err != nil {
			return false, err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return false, kerr.ErrorForCode(response.ErrorCode) // a quota answers with nothing
		}
		raw := &response.Topics[0].Partitions[0]
		options := kgo.ProcessFetchPartitionOpts{Offset: r.From, IsolationLevel: isolation, Topic: r.Topic, Partition: r.Partition}
		found, next := kgo.ProcessFetchPartition(options, raw, kgo.DefaultDecompressor(), nil)
		switch {
		case found.Err != nil:
			return false, found.Err
		case len(found.Records) > 0:
			return found.Records[0].Offset >= r.To, nil
		case next > r.From:
			r.From = next
		case level != 0 && raw.LastStableOffset < min(r.To, raw.HighWatermark):
			s.waitOnce.Do(func() {
				s.Task.Log.Warn("waiting for an open transaction to end", "topic", r.Topic, "partition", r.Partition)
			})
			return false, nil
		default:
			return len(raw.RecordBatches) == 0 && raw.HighWatermark >= r.To, nil
		}
	}
	return true, nil
}

func (s *jobSink) leaderOf(ctx context.Context, r Range) (leader *kgo.Broker, topicID [16]byte, err error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &r.Topic}}
	response, err := request.RequestWith(ctx, s.client)
	if err != nil {
		return nil, topicID, err
	}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if p.Partition == r.Partition && p.Leader >= 0 {
				return s.client.Broker(int(p.Leader)), topic.TopicID, nil
			}
		}
	}
	return nil, topicID, errors.New("the partition has no leader")
}
