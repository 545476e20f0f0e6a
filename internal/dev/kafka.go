package dev

import (
	"fmt"
	"net"

	"github.com/twmb/franz-go/pkg/kfake"
)

// StartKafka serves the directory's Kafka on the listener, until it is closed.
func (d *Directory) StartKafka(listener net.Listener) (*kfake.Cluster, error) {
	broker, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }),
		kfake.DataDir(d.kafka()),
		kfake.ClusterID("millrace-dev"),
		kfake.AllowAutoTopicCreation(),
		kfake.DefaultNumPartitions(1),
	)
	if err != nil {
		return nil, fmt.Errorf("cannot load the embedded Kafka from %s (--reset starts afresh): %w", d.Path, err)
	}
	return broker, nil
}
