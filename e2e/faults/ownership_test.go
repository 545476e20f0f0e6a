//go:build e2e

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace/millrace/e2e/stack"
)

// takeOver gives all of a lone node's pipeline to a new node, by way of disable.
// It returns the last number that the old owner can have seen while it was one.
func takeOver(p *pipeline, disable func()) int64 {
	successor := p.start()
	p.nodes[0].Must(p.t, http.MethodPut, "/cluster/members/"+successor.ID()+"/drain", nil)
	stack.Eventually(p.t, func() error {
		for _, name := range p.connectors() {
			if status := successor.WaitTasks(p.t, name, 1, "RUNNING"); status.Tasks[0].Worker == successor.ID() {
				return fmt.Errorf("%s is still on the drained node", name)
			}
		}
		return nil
	})
	p.awaitFlow()
	disable()
	stack.Eventually(p.t, func() error { return settled([]*node{successor}, p.connectors()...) })
	p.awaitArrival(p.fed.Load() + 1)
	return p.fed.Load()
}

// wantOffsetsOnlyRise fails if the old owner wrote a source offset after its successor had.
func wantOffsetsOnlyRise(p *pipeline) {
	p.t.Helper()
	each(p.running(), func(n *node) { n.stop(p.t) })
	var last int
	for _, record := range kafka.ReadAll(p.t, "millrace-"+p.group+"-offsets") {
		var offset struct{ Position int }
		if err := json.Unmarshal(record.Value, &offset); err != nil || offset.Position < last {
			p.t.Fatalf("the offset %s follows position %d (%v)", record.Value, last, err)
		}
		last = offset.Position
	}
	if last == 0 {
		p.t.Fatal("no offset was stored")
	}
}

func TestAFrozenOwnerStandsDownWhenItWakes(t *testing.T) {
	onEachStore(t, func(_ *testing.T, c *cluster) {
		old := c.start()
		p := startPipeline(c, 1, 1)
		moved := takeOver(p, old.Freeze)
		old.Thaw()
		p.awaitFlow()
		p.finish()
		p.wantNoRepeatsAfter(moved)
		wantOffsetsOnlyRise(p)
	})
}

// The state topic is put on a broker that does not coordinate the group, and the
// node is cut off from that broker alone.
func TestAnOwnerThatCanHeartbeatButNotReadTheStoreStandsDown(t *testing.T) {
	t.Parallel()
	c := newCluster(t, nil)
	var coordinator int32
	stack.Eventually(t, func() error {
		found := kafka.Admin.FindGroupCoordinators(t.Context(), "millrace-"+c.group)["millrace-"+c.group]
		coordinator = found.NodeID
		return found.Err
	})
	unreadable := (coordinator + 1) % int32(len(kafka.Brokers))
	createCompactedOn(t, c.stateTopic(), unreadable)

	old := c.startOnLink(0)
	p := startPipeline(c, 1, 1)
	moved := takeOver(p, old.toKafka[unreadable].Cut)
	if !strings.Contains(old.Log(), "gives up its lease") {
		t.Fatal("the node lost its lease for some other reason")
	}
	old.toKafka[unreadable].Reset()
	old.toKafka[unreadable].Heal()
	p.awaitFlow()
	p.finish()
	p.wantNoRepeatsAfter(moved)
	wantOffsetsOnlyRise(p)
}

func createCompactedOn(t *testing.T, topic string, broker int32) {
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: topic, NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{broker, (broker + 1) % 3, (broker + 2) % 3}}},
		Configs:           []kmsg.CreateTopicsRequestTopicConfig{{Name: "cleanup.policy", Value: new("compact")}},
	}}
	resp, err := req.RequestWith(t.Context(), kafka.Client(t))
	stack.Check(t, err)
	stack.Check(t, kerr.ErrorForCode(resp.Topics[0].ErrorCode))
}

func TestARestartStormEndsWithOneCopyOfEachTaskOnTheNewestConfig(t *testing.T) {
	onEachStore(t, func(t *testing.T, c *cluster) {
		const tasks, rounds = 3, 6
		steady, bouncing := c.start(), c.start()
		// This node's status, and all else that it writes to the store, arrives late.
		var slow []*stack.Proxy
		if c.etcd != nil {
			slow = c.start().links()
		} else {
			slow = c.startOnLink(1).links()
		}
		each(slow, func(p *stack.Proxy) { p.Slow(100 * time.Millisecond) })

		name, topic, dir := stack.Unique("sink"), kafka.NewTopic(t, tasks), t.TempDir()
		file := func(round int) string { return filepath.Join(dir, fmt.Sprint(round)) }
		for round := range rounds {
			bouncing.Signal(syscall.SIGTERM)
			steady.Put(t, name, fileSink(file(round), tasks-(rounds-1-round)%2, "topics", topic))
			steady.Must(t, http.MethodPost, "/connectors/"+name+"/restart?includeTasks=true", nil)
			bouncing.Wait(t)
			bouncing.Start(t)
			bouncing.Must(t, http.MethodPost, "/connectors/"+name+"/restart?includeTasks=true", nil)
		}
		stack.Eventually(t, func() error {
			var running []struct{ Config stack.Props }
			if err := steady.Get("/connectors/"+name+"/tasks", &running); len(running) != tasks || running[0].Config["file"] != file(rounds-1) {
				return errors.Join(err, fmt.Errorf("the tasks run %v", running))
			}
			return nil
		})
		c.awaitSettled(name)
		awaitGroup(t, name, tasks, tasks)

		wantDelivered(t, file(rounds-1), produceToEach(t, topic, 0, tasks))
		for round := range rounds - 1 {
			if stale := lines(t, file(round)); len(stale) > 0 {
				t.Errorf("a task on the config of round %d wrote %v", round, stale)
			}
		}
		each(slow, (*stack.Proxy).Heal)
		c.awaitSettled(name)
	})
}

// The sink writes to a pipe that nobody reads, so it blocks in the kernel, where no context reaches.
func TestAHungTaskHarmsNothingElse(t *testing.T) {
	t.Parallel()
	c := newCluster(t, nil)
	n := c.start()
	p := startPipeline(c, 1, 1)
	name, topic, pipe := stack.Unique("hung"), kafka.NewTopic(t, 1), filepath.Join(t.TempDir(), "pipe")
	stack.Check(t, syscall.Mkfifo(pipe, 0o600))
	record := strings.Repeat("x", 200_000)
	kafka.ProduceValues(t, topic, record)
	n.Put(t, name, fileSink(pipe, 1, "topics", topic))
	stack.Eventually(t, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		reply, err := n.Try(ctx, http.MethodGet, "/connectors/"+name+"/health", nil)
		if !strings.Contains(reply.Body, `"stalled"`) {
			return errors.Join(err, fmt.Errorf("the hung task's health is %s", reply.Body))
		}
		return nil
	})
	p.awaitFlow()

	file := filepath.Join(t.TempDir(), "output")
	n.Put(t, name, fileSink(file, 1, "topics", topic))
	p.awaitFlow()
	stack.Eventually(t, func() error {
		if !slices.Equal(lines(t, file), []string{record}) {
			return errors.New("the new config has not delivered the record")
		}
		return nil
	})
	p.finish()
	p.wantNoRepeatsAfter(0)
	n.stop(t)
}
