//go:build !e2e

package task_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Only the fake compacts on demand.
func TestARangeEndsWhereCompactionLeftAGap(t *testing.T) {
	t.Parallel()
	cluster := must(kfake.NewCluster(kfake.NumBrokers(1)))
	t.Cleanup(cluster.Close)
	r := newRigAt(t, cluster.ListenAddrs()[0], 1, map[string]string{"cleanup.policy": "compact"})
	d := r.sinkInto(&destination{})
	for n, key := range []string{"a", "b", "c", "c", "c", "c"} {
		r.check(r.client.ProduceSync(r.Context(), &kgo.Record{Topic: r.name, Key: []byte(key), Value: []byte(numbers(n, n+1)[0])}).FirstErr())
	}
	cluster.Compact()
	r.check(r.runJob(r.span(0, 0, 4)))
	r.expect("the destination", d.holds(), []string{"0", "1"})
}
