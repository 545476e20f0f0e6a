package cluster_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace/millrace/cluster"
)

// contents is what a store holds, and how many writes it has taken.
type contents struct {
	mu            sync.Mutex
	state, status map[string]string
	writes        int
}

func (w *world) spy() *contents {
	c := &contents{state: map[string]string{}, status: map[string]string{}}
	keep := func(into map[string]string, entries []cluster.Entry) {
		for _, e := range entries {
			c.writes++
			into[e.Name] = string(e.Value)
		}
		maps.DeleteFunc(into, func(_, value string) bool { return value == "" })
	}
	go func() {
		_ = w.store.Follow(w.Context(), func(changes cluster.Changes) {
			c.mu.Lock()
			defer c.mu.Unlock()
			keep(c.state, changes.State)
			keep(c.status, changes.Status)
		})
	}()
	return c
}

// Whatever a release has stored must open in every later one: add cases here, and change none.
func TestFormat1OpensAndFieldsFromLaterReleasesSurvive(t *testing.T) {
	simulate(t, func(w *world) {
		for name, value := range map[string]string{
			"connector/c": `{"format":1,"name":"c","incarnation":"I","config":{"tasks":"1"},"target":"paused",
				"restarts":{"connector":1,"all_tasks":2,"failed_tasks":3,"task":{"0":4}},"topic_resets":1,"later":[1]}`,
			"assignment/c": `{"format":1,"incarnation":"I","type":"sink","config":{"tasks":"1"},"topics":["t"],"topic_resets":1,
				"tasks":[{"home":"gone","owner":"gone","ended":"moved","later":[2]}],"later":[3]}`,
			"settings":   `{"format":1,"drained":["P"],"leaving":["Q"],"log_levels":[{"serial":1,"logger":"root","level":"WARN"}],"later":[4]}`,
			"later/kind": `not even JSON`,
		} {
			w.check(w.store.Swap(w.Context(), name, 0, []byte(value)))
		}
		stored, a := w.spy(), w.start("a")
		w.wantStatus(a, "c", "PAUSED PAUSED@a")
		if view, _ := a.Connector("c"); fmt.Sprint(view.Restarts, view.Topics) != "{1 2 3 map[0:4]} [t]" {
			w.Fatalf("the connector is %+v", view)
		}
		w.put(a, "c", 2)
		a.stop()
		for i, name := range []string{"connector/c", "assignment/c", "assignment/c", "settings"} {
			if field := fmt.Sprintf(`"later":[%d]`, i+1); !strings.Contains(stored.state[name], field) {
				w.Errorf("%s has lost %s: %s", name, field, stored.state[name])
			}
		}
	})
}

func TestANewerFormatStopsTheNode(t *testing.T) {
	simulate(t, func(w *world) {
		running := w.start("running")
		w.check(w.store.Swap(w.Context(), "connector/c", 0, []byte(`{"format":2,"config":"in another shape"}`)))
		for _, n := range []*node{running, w.start("starting")} {
			live := n.Live()
			if n.stop(); !errors.Is(n.err, cluster.ErrNewerFormat) || live == nil || !strings.Contains(n.err.Error(), "connector/c") {
				w.Errorf("%s ended with %v, and Live gave %v", n.worker, n.err, live)
			}
		}
	})
}

func TestHealthReachesOtherNodesAndAnIdleClusterWritesNothing(t *testing.T) {
	simulate(t, func(w *world) {
		stored, a := w.spy(), w.start("a")
		w.put(a, "c", 1)
		b := w.start("b")
		w.task().Report(json.RawMessage(`{"rate":5}`))
		pass(time.Second)
		if view, _ := b.Connector("c"); string(view.Tasks[0].Health) != `{"rate":5}` {
			w.Fatalf("the health is %s", view.Tasks[0].Health)
		}
		before := stored.writes
		w.task().Report(json.RawMessage(`{"rate":5}`))
		if pass(time.Hour); stored.writes != before {
			w.Fatalf("an idle hour took %d writes", stored.writes-before)
		}
	})
}

func TestALateStatusFromAnEarlierProcessIsRepaired(t *testing.T) {
	simulate(t, func(w *world) {
		stored, a := w.spy(), w.start("a")
		w.put(a, "c", 1)
		old := maps.Clone(stored.status)
		a.stop()
		a = w.start("a")
		for name, value := range old {
			w.check(w.store.Publish(w.Context(), []cluster.Entry{{Name: name, Value: []byte(value)}}))
		}
		w.wantStatus(a, "c", "RUNNING UNASSIGNED@a")
		pass(time.Second)
		w.wantStatus(a, "c", "RUNNING RUNNING@a")
	})
}

func TestNothingIsLeftOfConnectorsAndNodesThatHaveGone(t *testing.T) {
	simulate(t, func(w *world) {
		stored, a, b := w.spy(), w.start("a"), w.start("b")
		for i := range 20 {
			w.put(a, fmt.Sprint("c", i), 2)
		}
		b.link.cut(true)
		for i := range 20 {
			w.check(a.Delete(w.Context(), fmt.Sprint("c", i)))
		}
		if pass(time.Minute); len(stored.state)+len(stored.status) > 0 {
			w.Fatalf("the store still holds %v and %v", stored.state, stored.status)
		}
	})
}

func TestAConnectorPastTheSizeLimitIsRefused(t *testing.T) {
	simulate(t, func(w *world) {
		_, err := w.start("a").Update(context.Background(), "c", func(c *cluster.Connector) error {
			c.Config["big"] = strings.Repeat("x", cluster.MaxRecordBytes/2)
			return nil
		})
		if !errors.Is(err, cluster.ErrTooLarge) {
			w.Fatalf("got %v", err)
		}
	})
}
