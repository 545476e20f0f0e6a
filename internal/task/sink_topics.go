package task

import (
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/plan"
)

// Subscription returns, sorted, the topics that a sink reads, given the cluster's
// topics and their partition counts.
func Subscription(sink *plan.Sink, partitions map[string]int) ([]string, error) {
	var topics []string
	for _, topic := range sink.Topics {
		if _, exists := partitions[topic]; exists {
			topics = append(topics, topic)
		}
	}
	if sink.Matches != nil {
		for topic := range partitions {
			if matches, err := sink.Matches(topic); err != nil {
				return nil, fmt.Errorf("topics.regex: %w", err)
			} else if matches {
				topics = append(topics, topic)
			}
		}
	}
	slices.Sort(topics)
	return slices.Compact(topics), nil
}

// topics returns what the task subscribes to. It matches topics.regex itself,
// as the client knows only Go's patterns.
func (s *groupSink) topics() ([]string, error) {
	if s.Plan.Sink.Matches == nil {
		return s.Plan.Sink.Topics, nil
	}
	all, err := s.Observer.Topics(s.running)
	if err != nil {
		return nil, err
	}
	return Subscription(s.Plan.Sink, all)
}

// followInput has the client look again when topics or partitions come and go,
// which it would otherwise notice only when its metadata ages.
func (s *groupSink) followInput(seen string) error {
	for {
		changed := s.Owner.Changed()
		if input := s.Owner.Input(); input != seen {
			seen = input
			if err := s.persist(s.running, s.resubscribe); err != nil {
				return err
			}
		}
		if _, err := receive(s.running, changed); err != nil {
			return err
		}
	}
}

func (s *groupSink) resubscribe() error {
	topics, err := s.topics()
	if err != nil {
		return err
	}
	gone := slices.DeleteFunc(s.client.GetConsumeTopics(), func(topic string) bool { return slices.Contains(topics, topic) })
	s.client.PurgeTopicsFromConsuming(gone...)
	s.client.AddConsumeTopics(topics...)
	s.client.ForceMetadataRefresh()
	return nil
}

// checkIdentity keeps a topic that was made anew from a sink whose keys are positions.
// Kafka deletes a group's offsets with their topic, so only the owner can remember it.
func (s *sinkTask) checkIdentity(topic kgo.FetchTopic) error {
	sink, ok := s.Plan.Sink.Config.(connector.Positional)
	if !ok || topic.TopicID == [16]byte{} || !sink.ReplacesByPosition(topic.Topic) ||
		s.Owner.Pin(topic.Topic, base64.RawURLEncoding.EncodeToString(topic.TopicID[:])) {
		return nil
	}
	return connector.Permanent(fmt.Errorf("topic %s was made anew, so its records would replace those that the old one had at the same offsets; "+
		"give the connector another table or collection, or move the old data away, then reset its topics (PUT /connectors/NAME/topics/reset) and restart its tasks", topic.Topic))
}
