//go:build !e2e

package task_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
)

// broker returns the address of a Kafka. The e2e tag runs the same tests on a real one.
func broker(t *testing.T) string {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster.ListenAddrs()[0]
}
