package task

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/kafka"
	"github.com/millrace/millrace/internal/names"
	"github.com/millrace/millrace/internal/panics"
	"github.com/millrace/millrace/internal/wait"
)

const instancePrefix = "millrace-"

// instanceID names a task's static member. It has no node in it, so a successor
// takes over the partitions at once, with no rebalance.
func instanceID(connector string, task int) string {
	if !names.Legal(connector, 200) {
		connector = fmt.Sprintf("%x", sha256.Sum256([]byte(connector)))[:32]
	}
	return fmt.Sprintf("%s%s-%d", instancePrefix, connector, task)
}

func (s *groupSink) instanceID() *string { return new(instanceID(s.Task.Connector, s.Task.ID)) }

func (s *groupSink) joinGroup() error {
	var topics []string
	err := s.persist(s.running, func() (err error) {
		if err = s.refuseForeignMembers(); err == nil {
			topics, err = s.topics()
		}
		return err
	})
	if err != nil {
		return err
	}
	session := cmp.Or(s.Consumer.SessionTimeout, 45*time.Second)
	heartbeat := time.Second // how soon the task hears that another wants partitions
	if s.Task.Count == 1 {
		heartbeat = session / 5 // none ever will, and heartbeats are most of an idle task's work
	}
	made := make(chan struct{}) // the client may call back before it is returned
	defer close(made)
	s.client, err = kgo.NewClient(append(slices.Clip(s.Consumer.Options),
		kgo.ConsumerGroup(s.Plan.Sink.Group),
		kgo.ConsumeTopics(topics...),
		kgo.InstanceID(*s.instanceID()),
		kgo.Balancers(kgo.CooperativeStickyBalancer()),
		kgo.SessionTimeout(session),
		kgo.HeartbeatInterval(cmp.Or(s.Consumer.HeartbeatInterval, heartbeat)),
		kgo.RebalanceTimeout(max(s.Consumer.RebalanceTimeout, s.StopTimeout)),
		kgo.DisableAutoCommit(),
		kgo.BlockRebalanceOnPoll(),
		kgo.KeepControlRecords(), // or the lag would never reach zero behind a transaction
		kgo.OnPartitionsAssigned(func(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
			<-made
			s.ledger.assign(partitions)
			s.assigned.Ring()
		}),
		kgo.AdjustFetchOffsetsFn(s.noteOffsets),
		kgo.OnPartitionsRevoked(s.giveUp),
		kgo.OnPartitionsLost(s.lose),
		kgo.WithHooks(groupErrors{s}, &s.expansion),
	)...)
	return err
}

// refuseForeignMembers keeps the task out of a group that Kafka Connect still
// uses: Kafka would split the partitions between the two.
func (s *groupSink) refuseForeignMembers() error {
	members, err := s.Observer.Members(s.running, s.Plan.Sink.Group)
	if err != nil {
		return err
	}
	for _, member := range members {
		if !strings.HasPrefix(member.InstanceID, instancePrefix) {
			return connector.Transient(fmt.Errorf("the consumer group %s is in use by %s, which is not Millrace; stop the connector there",
				s.Plan.Sink.Group, member.ClientID))
		}
	}
	return nil
}

// rebalanceOnce makes sure that no partition goes unread. Taking over a static
// member starts no rebalance, so a partition that the predecessor was giving up,
// or that appeared while nobody ran the task, would stay without an owner.
func (s *groupSink) rebalanceOnce() error {
	if _, err := receive(s.running, s.assigned); err != nil {
		return err
	}
	// Any sooner, and the rebalance would hold back this task's first records.
	if err := wait.For(s.running, time.Second); err != nil {
		return err
	}
	s.client.ForceRebalance()
	return nil
}

func (s *groupSink) noteOffsets(_ context.Context, offsets map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	for topic, partitions := range offsets {
		for partition, offset := range partitions {
			s.ledger.resume(kafka.TopicPartition{Topic: topic, Partition: partition}, offset.EpochOffset().Offset)
		}
	}
	return offsets, nil
}

// giveUp hands partitions to another task. It waits for the writes under way and
// commits them; what was only fetched is dropped, and the new owner reads it.
func (s *groupSink) giveUp(client context.Context, _ *kgo.Client, partitions map[string][]int32) {
	claims := s.ledger.close(partitions)
	s.revoked.Ring()
	defer s.ledger.drop(claims)
	if len(claims) == 0 || s.leaving.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(s.committing, s.StopTimeout*7/10)
	defer cancel()
	defer context.AfterFunc(client, cancel)()
	slow := time.AfterFunc(s.StopTimeout*5/10, s.interruptWrites)
	err := s.gate.drain(ctx)
	slow.Stop()
	if err == nil {
		err = panics.Contain(func() error { return s.commit(ctx) })
	}
	if ctx.Err() == nil {
		s.fail(err)
	}
}

// lose is giveUp when the partitions may have a new owner already.
func (s *groupSink) lose(_ context.Context, _ *kgo.Client, partitions map[string][]int32) {
	if claims := s.ledger.close(partitions); len(claims) > 0 {
		s.ledger.drop(claims)
		s.revoked.Ring()
		s.interruptWrites()
	}
}

func (s *groupSink) interruptWrites() {
	for _, lane := range s.lanes {
		lane.interrupt()
	}
}

// groupErrors hears of the group's errors even while nobody is polling.
type groupErrors struct{ *groupSink }

func (g groupErrors) OnGroupManageError(err error) {
	switch {
	case errors.Is(err, kerr.FencedInstanceID):
		g.fail(ErrFenced) // left open, the client would fight its successor for the id
	case errors.Is(err, kerr.UnknownMemberID), errors.Is(err, kerr.IllegalGeneration), errors.Is(err, kerr.RebalanceInProgress), connector.IsTransient(kafka.Classify(err)):
		g.Task.Log.Warn("rejoining the consumer group", "error", err)
	default:
		g.fail(fmt.Errorf("joining the consumer group %s: %w", g.Plan.Sink.Group, err))
	}
}

// stillMember asks the group whether a successor has taken this task's place. It
// lets a sink flow on while the cluster's store is away.
func (s *groupSink) stillMember(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group, request.InstanceID = s.Plan.Sink.Group, s.instanceID()
	request.MemberID, request.Generation = s.client.GroupMetadata()
	response, err := request.RequestWith(ctx, s.client)
	return err == nil && (response.ErrorCode == 0 || response.ErrorCode == kerr.RebalanceInProgress.Code)
}

// leaveGroup closes the client. Only a successor inherits the membership: left
// in place otherwise, it would keep its partitions idle until it timed out.
func (s *groupSink) leaveGroup() {
	var memberID string
	if s.client != nil {
		s.leaving.Store(true)
		memberID, _ = s.client.GroupMetadata()
		s.closeClient()
	}
	if s.fenced() || errors.Is(context.Cause(s.running), ErrMoving) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.StopTimeout/10)
	defer cancel()
	if err := removeMember(ctx, s.Consumer, s.Plan.Sink.Group, *s.instanceID(), memberID); err != nil {
		s.Task.Log.Warn("leaving the consumer group failed", "error", err)
	}
}

// RemoveSink takes a task whose owner died, and that will have no successor, out
// of its consumer group.
func RemoveSink(ctx context.Context, consumer kafka.ConsumerConfig, group, connector string, task int) error {
	return removeMember(ctx, consumer, group, instanceID(connector, task), "")
}

// removeMember removes a static member; given a member id, only if it still has it.
func removeMember(ctx context.Context, consumer kafka.ConsumerConfig, group, instanceID, memberID string) error {
	client, err := kgo.NewClient(consumer.Options...)
	if err != nil {
		return err
	}
	defer client.Close()
	request := kmsg.NewPtrLeaveGroupRequest()
	request.Group, request.MemberID = group, memberID
	request.Members = []kmsg.LeaveGroupRequestMember{{InstanceID: &instanceID, MemberID: memberID}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	code := response.ErrorCode
	for _, member := range response.Members {
		code = cmp.Or(code, member.ErrorCode)
	}
	if code == kerr.UnknownMemberID.Code || code == kerr.GroupIDNotFound.Code {
		return nil
	}
	return kerr.ErrorForCode(code)
}
