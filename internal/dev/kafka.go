package dev

import (
	"fmt"
	"net"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// StartKafka serves the directory's Kafka on the listener, until it is closed.
func (d *Directory) StartKafka(listener net.Listener) (*kfake.Cluster, error) {
	broker, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }),
		kfake.DataDir(d.kafka()),
		kfake.ClusterID("millrace-dev"),
		kfake.DefaultNumPartitions(1),
	)
	if err != nil {
		return nil, fmt.Errorf("cannot load the embedded Kafka from %s (--reset starts afresh): %w", d.Path, err)
	}
	createTopicsOnDemand(broker)
	return broker, nil
}

// createTopicsOnDemand stands in for kfake's own automatic creation, which does
// not save the topic: after a kill its records would be lost.
func createTopicsOnDemand(broker *kfake.Cluster) {
	broker.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if metadata, ok := request.(*kmsg.MetadataRequest); ok && metadata.AllowAutoTopicCreation {
			broker.SleepControl(func() {
				for _, topic := range metadata.Topics {
					if topic.Topic != nil {
						_ = broker.CreateTopic(*topic.Topic, 1, nil) // the reply shows whether it exists
					}
				}
			})
		}
		return nil, nil, false
	})
}
