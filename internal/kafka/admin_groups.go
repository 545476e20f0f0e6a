package kafka

import (
	"context"
	"errors"

	"github.com/segmentio/kafka-go/protocol/deletegroups"
	"github.com/segmentio/kafka-go/protocol/describegroups"
	"github.com/segmentio/kafka-go/protocol/offsetcommit"
	"github.com/segmentio/kafka-go/protocol/offsetdelete"
	"github.com/segmentio/kafka-go/protocol/offsetfetch"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/millrace/millrace/connector"
)

// Member is a member of a consumer group. InstanceID is empty unless it is static.
type Member struct{ ID, InstanceID, ClientID, Host string }

// Members returns a group's members; none if there is no such group.
func (a *AdminClient) Members(ctx context.Context, group string) (members []Member, err error) {
	err = a.call(ctx, "describe group "+group, func(ctx context.Context) error {
		response, err := send[*describegroups.Response](ctx, a, &describegroups.Request{Groups: []string{group}})
		if err != nil {
			return err
		}
		for _, described := range response.Groups {
			if err := kerr.ErrorForCode(described.ErrorCode); err != nil {
				return err
			}
			for _, m := range described.Members {
				members = append(members, Member{m.MemberID, m.GroupInstanceID, m.ClientID, m.ClientHost})
			}
		}
		return nil
	})
	return members, unlessNoGroup(err)
}

// GroupOffsets returns a group's committed offsets; none if there is no such group.
func (a *AdminClient) GroupOffsets(ctx context.Context, group string) (Offsets, error) {
	offsets := Offsets{}
	err := a.call(ctx, "read the offsets of group "+group, func(ctx context.Context) error {
		response, err := send[*offsetfetch.Response](ctx, a, &offsetfetch.Request{GroupID: group})
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				if err := refused(p.ErrorCode, "topic %s, partition %d", topic.Name, p.PartitionIndex); err != nil {
					return err
				}
				if p.CommittedOffset >= 0 {
					offsets[TopicPartition{topic.Name, p.PartitionIndex}] = p.CommittedOffset
				}
			}
		}
		return kerr.ErrorForCode(response.ErrorCode)
	})
	return offsets, unlessNoGroup(err)
}

// AlterGroupOffsets commits offsets for a group. While the group has members it
// fails with [kerr.UnknownMemberID].
func (a *AdminClient) AlterGroupOffsets(ctx context.Context, group string, offsets Offsets) error {
	byTopic := map[string][]offsetcommit.RequestPartition{}
	for p, offset := range offsets {
		byTopic[p.Topic] = append(byTopic[p.Topic], offsetcommit.RequestPartition{PartitionIndex: p.Partition, CommittedOffset: offset, CommittedLeaderEpoch: -1})
	}
	request := &offsetcommit.Request{GroupID: group, GenerationID: -1, RetentionTimeMs: -1}
	for topic, partitions := range byTopic {
		request.Topics = append(request.Topics, offsetcommit.RequestTopic{Name: topic, Partitions: partitions})
	}
	return a.call(ctx, "set the offsets of group "+group, func(ctx context.Context) error {
		response, err := send[*offsetcommit.Response](ctx, a, request)
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				err = errors.Join(err, refusedForGood(p.ErrorCode, topic.Name, p.PartitionIndex))
			}
		}
		return err
	})
}

// DeleteGroupOffsets forgets a group's offsets in some partitions.
func (a *AdminClient) DeleteGroupOffsets(ctx context.Context, group string, partitions []TopicPartition) error {
	byTopic := map[string][]offsetdelete.RequestPartition{}
	for _, p := range partitions {
		byTopic[p.Topic] = append(byTopic[p.Topic], offsetdelete.RequestPartition{PartitionIndex: p.Partition})
	}
	request := &offsetdelete.Request{GroupID: group}
	for topic, partitions := range byTopic {
		request.Topics = append(request.Topics, offsetdelete.RequestTopic{Name: topic, Partitions: partitions})
	}
	return unlessNoGroup(a.call(ctx, "delete offsets of group "+group, func(ctx context.Context) error {
		response, err := send[*offsetdelete.Response](ctx, a, request)
		if err != nil {
			return err
		}
		err = kerr.ErrorForCode(response.ErrorCode)
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				err = errors.Join(err, refusedForGood(p.ErrorCode, topic.Name, p.PartitionIndex))
			}
		}
		return err
	}))
}

// DeleteGroup deletes a group with its offsets, if it exists. While the group
// has members it fails with [kerr.NonEmptyGroup].
func (a *AdminClient) DeleteGroup(ctx context.Context, group string) error {
	return unlessNoGroup(a.call(ctx, "delete group "+group, func(ctx context.Context) error {
		response, err := send[*deletegroups.Response](ctx, a, &deletegroups.Request{GroupIDs: []string{group}})
		if err != nil {
			return err
		}
		for _, deleted := range response.Responses {
			err = errors.Join(err, kerr.ErrorForCode(deleted.ErrorCode))
		}
		return err
	}))
}

// refusedForGood is [refused] for a partition that a user named: if it is
// unknown, waiting will not help.
func refusedForGood(code int16, topic string, partition int32) error {
	err := refused(code, "topic %s, partition %d", topic, partition)
	if code == kerr.UnknownTopicOrPartition.Code {
		return connector.Permanent(err)
	}
	return err
}

func unlessNoGroup(err error) error {
	if errors.Is(err, kerr.GroupIDNotFound) {
		return nil
	}
	return err
}
