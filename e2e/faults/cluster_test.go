//go:build e2e

package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/e2e/stack"
)

const stringConverter = "org.apache.kafka.connect.storage.StringConverter"

// cluster is the nodes of one group.
type cluster struct {
	t     *testing.T
	group string
	etcd  *etcd // nil on the Kafka store
	props stack.Props
	nodes []*node
}

type node struct {
	*stack.Worker
	// toKafka is empty for a node that has no link of its own.
	toKafka []*stack.Proxy
	toEtcd  *stack.Proxy
}

func (n *node) id() string { return strings.TrimPrefix(n.URL, "http://") }

// links returns every proxy between the node and the servers.
func (n *node) links() []*stack.Proxy {
	if n.toEtcd == nil {
		return n.toKafka
	}
	return append([]*stack.Proxy{n.toEtcd}, n.toKafka...)
}

func newCluster(t *testing.T, e *etcd) *cluster {
	return &cluster{t: t, group: stack.Unique("group"), etcd: e, props: stack.Props{
		"key.converter":             stringConverter,
		"value.converter":           stringConverter,
		"offset.storage.partitions": "1",
	}}
}

func (c *cluster) start() *node { return c.launch(&node{}, kafka.Addr) }

// startOnLink starts a node that reaches Kafka through the given link.
func (c *cluster) startOnLink(link int) *node {
	n := &node{toKafka: kafka.Proxies(linkName(link))}
	c.t.Cleanup(func() { each(n.toKafka, (*stack.Proxy).Heal) })
	return c.launch(n, kafka.Bootstrap(linkName(link)))
}

func (c *cluster) launch(n *node, bootstrap string) *node {
	props := stack.Merge(c.props, stack.Props{"bootstrap.servers": bootstrap})
	if c.etcd != nil {
		n.toEtcd = stack.StartProxy(c.t, c.etcd.addr)
		props["millrace.store"], props["millrace.etcd.endpoints"] = "etcd", "http://"+n.toEtcd.Addr
	}
	n.Worker = stack.StartMillrace(c.t, kafka, stack.WorkerOptions{Group: c.group, Props: props})
	c.nodes = append(c.nodes, n)
	return n
}

func each[E any](all []E, do func(E)) {
	for _, e := range all {
		do(e)
	}
}

func (c *cluster) running() []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return !n.Running() })
}

func (n *node) stop(t *testing.T) {
	t.Helper()
	if code := n.Stop(t); code != 0 {
		t.Fatalf("%s exited with code %d", n.id(), code)
	}
}

func (n *node) get(path string, into any) error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	reply, err := n.Try(ctx, http.MethodGet, path, nil)
	if err == nil && reply.Status != http.StatusOK {
		err = fmt.Errorf("GET %s from %s: %d %s", path, n.id(), reply.Status, reply.Body)
	}
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(reply.Body), into)
}

// expanded is one connector in the reply to GET /connectors?expand=status.
type expanded struct {
	Status stack.Status `json:"status"`
}

// settled returns nil if the given nodes are the members, and all show the named
// connectors alike, with every task RUNNING on one of them.
func settled(nodes []*node, connectors ...string) error {
	time.Sleep(100 * time.Millisecond) // Callers poll, and each answer costs the store a request.
	var first map[string]expanded
	for _, n := range nodes {
		var overview struct {
			Members []struct{} `json:"members"`
		}
		if err := n.get("/cluster", &overview); err != nil {
			return err
		}
		if len(overview.Members) != len(nodes) {
			return fmt.Errorf("%s sees %d members, want %d", n.id(), len(overview.Members), len(nodes))
		}
		var all map[string]expanded
		if err := n.get("/connectors?expand=status", &all); err != nil {
			return err
		}
		maps.DeleteFunc(all, func(name string, _ expanded) bool { return !slices.Contains(connectors, name) })
		if first == nil {
			first = all
		} else if !reflect.DeepEqual(all, first) {
			return fmt.Errorf("%s shows %+v, but %s shows %+v", n.id(), all, nodes[0].id(), first)
		}
	}
	for _, name := range connectors {
		status := first[name].Status
		astray := func(task stack.State) bool {
			return task.State != "RUNNING" || !slices.ContainsFunc(nodes, func(n *node) bool { return n.id() == task.Worker })
		}
		if status.Connector.State != "RUNNING" || len(status.Tasks) == 0 || slices.ContainsFunc(status.Tasks, astray) {
			return fmt.Errorf("%s is %+v", name, status)
		}
	}
	return nil
}

func (c *cluster) awaitSettled(connectors ...string) {
	c.t.Helper()
	stack.Eventually(c.t, func() error { return settled(c.running(), connectors...) })
}

// lapses counts the times that a node has failed to renew its lease in time.
func (c *cluster) lapses() (count int) {
	for _, n := range c.nodes {
		count += strings.Count(n.Log(), "the lease could not be renewed")
	}
	return count
}

// logTroubleSince passes on the nodes' warnings and errors.
func (c *cluster) logTroubleSince(since time.Time) {
	start := "time=" + since.Format("2006-01-02T15:04:05")
	for _, n := range c.nodes {
		for line := range strings.Lines(n.Log()) {
			if line >= start && !strings.Contains(line, "level=INFO") {
				c.t.Logf("%s: %s", n.id(), strings.TrimSpace(line))
			}
		}
	}
}

func (c *cluster) stateTopic() string { return "millrace-" + c.group + "-state" }

// compactEagerly has Kafka compact the store's topics all the time, and expire their tombstones.
func (c *cluster) compactEagerly() {
	if c.etcd != nil {
		return
	}
	var changes []kadm.AlterConfig
	for name, value := range (stack.Props{"segment.ms": "2000", "min.cleanable.dirty.ratio": "0", "delete.retention.ms": "500"}) {
		changes = append(changes, kadm.AlterConfig{Name: name, Value: &value})
	}
	replies, err := kafka.Admin.AlterTopicConfigs(c.t.Context(), changes, c.stateTopic(), "millrace-"+c.group+"-status")
	stack.Check(c.t, err)
	for _, reply := range replies {
		stack.Check(c.t, reply.Err)
	}
}

// readAll returns the committed records of a topic's first partition, up to its present end.
func readAll(t *testing.T, topic string) (records []*kgo.Record) {
	t.Helper()
	var end int
	stack.Eventually(t, func() (err error) {
		end, err = kafka.Count(t.Context(), topic)
		return err
	})
	client := kafka.Client(t, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	defer cancel()
	for next := 0; next < end; {
		fetches := client.PollFetches(ctx)
		stack.Check(t, ctx.Err())
		for r := range fetches.RecordsAll() {
			if next = int(r.Offset) + 1; !r.Attrs.IsControl() {
				records = append(records, r)
			}
		}
	}
	return records
}
