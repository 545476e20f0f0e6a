//go:build e2e

package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/millrace/millrace/e2e/stack"
)

const (
	clients = 3
	// The clients move on to a new connector after so many rounds, or so many calls
	// of unknown outcome: each of those doubles the checker's work.
	roundsPerName, unknownsPerName = 200, 5
	roundInterval                  = 400 * time.Millisecond
)

// history is what clients saw when they raced to create, patch, read and delete
// one connector through different nodes. Each client patches a key of its own,
// so a lost update shows in the others'.
type history struct {
	mu    sync.Mutex
	calls []porcupine.Operation
	// unknowns counts calls of unknown outcome, by connector.
	unknowns map[string]int
	// stop returns once the last call has.
	stop func()
}

type call struct {
	name, method string
	client       int
	value        string
}

// answer has status 0 if the outcome is unknown.
type answer struct {
	status int
	keys   [clients]string
}

func recordHistory(c *cluster, seed uint64) *history {
	h := &history{unknowns: map[string]int{}}
	random, nodes := rand.New(rand.NewPCG(seed, 1)), slices.Clone(c.nodes)
	methods := []string{"POST", "POST", "PATCH", "PATCH", "PATCH", "PATCH", "GET", "GET", "DELETE"}
	ctx, cancel := context.WithCancel(c.t.Context())
	var running sync.WaitGroup
	h.stop = func() { cancel(); running.Wait() }
	running.Go(func() {
		var name string
		for round := 0; ctx.Err() == nil; round++ {
			h.mu.Lock()
			if round%roundsPerName == 0 || h.unknowns[name] >= unknownsPerName {
				name = fmt.Sprint("contested-", round)
			}
			h.mu.Unlock()
			var racing sync.WaitGroup
			for client := range clients {
				n, in := nodes[random.IntN(len(nodes))], call{name, methods[random.IntN(len(methods))], client, fmt.Sprint(1 + round%roundsPerName)}
				racing.Go(func() { h.send(n, in) })
			}
			racing.Wait()
			time.Sleep(roundInterval)
		}
	})
	return h
}

// keyOf returns a setting that takes any number.
func keyOf(client int) string {
	return [clients]string{"tasks.max", "errors.retry.timeout", "errors.retry.delay.max.ms"}[client]
}

func (h *history) send(n *node, in call) {
	path, key := "/connectors/"+in.name, keyOf(in.client)
	var body any
	switch in.method {
	case http.MethodPost: // Stopped, so that it has no tasks to move others.
		config := stack.Props{"connector.class": "FileStreamSink", "topics": "none", key: in.value}
		path, body = "/connectors", map[string]any{"name": in.name, "config": config, "initial_state": "STOPPED"}
	case http.MethodPatch:
		path, body = path+"/config", stack.Props{key: in.value}
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	op := porcupine.Operation{ClientId: in.client, Input: in, Call: now()}
	reply, err := n.Try(ctx, in.method, path, body)
	op.Return = now()

	h.mu.Lock()
	defer h.mu.Unlock()
	out := answer{status: reply.Status}
	if unknown := err != nil || reply.Status >= http.StatusInternalServerError; unknown {
		if in.method == http.MethodGet || errors.Is(err, syscall.ECONNREFUSED) {
			return
		}
		out.status, op.Return = 0, math.MaxInt64
		h.unknowns[in.name]++
	}
	var info struct{ Config stack.Props }
	if json.Unmarshal([]byte(reply.Body), &info) == nil {
		for client := range out.keys {
			out.keys[client] = info.Config[keyOf(client)]
		}
	}
	op.Output = out
	h.calls = append(h.calls, op)
}

var epoch = time.Now()

// now is on the monotonic clock.
func now() int64 { return int64(time.Since(epoch)) }

type register struct {
	exists bool
	keys   [clients]string
}

// apply is what one node with no faults would do.
func (r register) apply(in call) (register, answer) {
	switch {
	case in.method == http.MethodPost && r.exists:
		return r, answer{status: http.StatusConflict}
	case in.method == http.MethodPost:
		r.exists, r.keys[in.client] = true, in.value
		return r, answer{http.StatusCreated, r.keys}
	case !r.exists:
		return r, answer{status: http.StatusNotFound}
	case in.method == http.MethodDelete:
		return register{}, answer{status: http.StatusNoContent}
	case in.method == http.MethodPatch:
		r.keys[in.client] = in.value
	}
	return r, answer{http.StatusOK, r.keys}
}

// check finds whether one order of the calls explains every answer. A call of
// unknown outcome never returns, so it can be put last, where it changes nothing.
func check(calls []porcupine.Operation) porcupine.CheckResult {
	return porcupine.CheckOperationsTimeout(porcupine.Model{
		Partition: func(all []porcupine.Operation) [][]porcupine.Operation {
			byName := map[string][]porcupine.Operation{}
			for _, op := range all {
				name := op.Input.(call).name
				byName[name] = append(byName[name], op)
			}
			return slices.Collect(maps.Values(byName))
		},
		Init: func() any { return register{} },
		Step: func(state, in, out any) (bool, any) {
			next, want := state.(register).apply(in.(call))
			return out.(answer).status == 0 || out == want, next
		},
	}, calls, stack.Patience)
}

func (h *history) wantLinearizable(t *testing.T, leastWrites int) {
	writes, unknowns := 0, 0
	for _, op := range h.calls {
		switch status := op.Output.(answer).status; {
		case status == 0:
			unknowns++
		case status < http.StatusMultipleChoices && op.Input.(call).method != http.MethodGet:
			writes++
		}
	}
	t.Logf("%d calls: %d acknowledged writes, %d of unknown outcome", len(h.calls), writes, unknowns)
	if writes < leastWrites {
		t.Errorf("only %d writes were acknowledged, want at least %d", writes, leastWrites)
	}
	if result := check(h.calls); result != porcupine.Ok {
		for _, op := range h.calls {
			t.Logf("%d to %d: %+v gave %+v", op.Call, op.Return, op.Input, op.Output)
		}
		t.Errorf("the history is %s", result)
	}
}

func TestTheHistoryCheckerCatchesALostUpdate(t *testing.T) {
	calls := []porcupine.Operation{
		{Call: 0, Return: 1, Input: call{"c", "POST", 0, "a"}, Output: answer{201, [clients]string{"a"}}},
		{Call: 2, Return: 5, Input: call{"c", "PATCH", 1, "b"}, Output: answer{200, [clients]string{"a", "b"}}},
		{Call: 3, Return: 4, Input: call{"c", "PATCH", 2, "c"}, Output: answer{200, [clients]string{"a", "", "c"}}},
	}
	if before, after := check(calls[:2]), check(calls); before != porcupine.Ok || after != porcupine.Illegal {
		t.Fatalf("without the lost update the history is %s, and with it %s", before, after)
	}
}
