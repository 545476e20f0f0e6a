package stack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// REST is a client of the Kafka Connect API, whichever product serves it.
type REST struct {
	URL string
	// HTTP replaces [http.DefaultClient], to add TLS or a login.
	HTTP *http.Client
}

// Reply is a complete HTTP response.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Status is the reply of GET /connectors/NAME/status.
type Status struct {
	Connector State   `json:"connector"`
	Tasks     []State `json:"tasks"`
}

// State is the state of a connector or of one task.
type State struct {
	ID     int    `json:"id"`
	State  string `json:"state"`
	Worker string `json:"worker_id"`
	Trace  string `json:"trace"`
}

// Try sends one request. A body is nil, a string that is sent as it is, or a value that is sent as JSON.
func (r *REST) Try(ctx context.Context, method, path string, body any) (Reply, error) {
	var payload []byte
	switch body := body.(type) {
	case nil:
	case string:
		payload = []byte(body)
	default:
		var err error
		if payload, err = json.Marshal(body); err != nil {
			return Reply{}, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, r.URL+path, bytes.NewReader(payload))
	if err != nil {
		return Reply{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true // A pooled connection may lead to a node that has since been killed.
	response, err := cmp.Or(r.HTTP, http.DefaultClient).Do(request)
	if err != nil {
		return Reply{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Reply{Status: response.StatusCode, Header: response.Header, Body: string(text)}, err
}

// Do is [REST.Try] that ends t if no reply comes.
func (r *REST) Do(t T, method, path string, body any) Reply {
	t.Helper()
	reply, err := r.Try(t.Context(), method, path, body)
	Check(t, err)
	return reply
}

// Must is [REST.Do] that also ends t unless the call succeeds. It waits out Kafka Connect's rebalances.
func (r *REST) Must(t T, method, path string, body any) Reply {
	t.Helper()
	var reply Reply
	Eventually(t, func() error {
		reply = r.Do(t, method, path, body)
		if reply.rebalancing() {
			return reply.err()
		}
		return nil
	})
	if err := reply.err(); err != nil {
		t.Fatalf("%s %s: %v", method, path, err)
	}
	return reply
}

// Decode parses the body as JSON.
func (r Reply) Decode(t T, into any) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.Body), into); err != nil {
		t.Fatalf("%v in %s", err, r.Body)
	}
}

func (r Reply) err() error {
	if r.Status >= http.StatusMultipleChoices {
		return fmt.Errorf("status %d: %s", r.Status, r.Body)
	}
	return nil
}

func (r Reply) rebalancing() bool {
	return r.Status >= http.StatusConflict && (strings.Contains(r.Body, "rebalanc") || strings.Contains(r.Body, "stale configuration"))
}

// Healthy returns nil if GET /health succeeds.
func (r *REST) Healthy() error {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	reply, err := r.Try(ctx, http.MethodGet, "/health", nil)
	return cmp.Or(err, reply.err())
}

// Put creates a connector or replaces its config.
func (r *REST) Put(t T, name string, config Props) {
	t.Helper()
	r.Must(t, http.MethodPut, connectorPath(name)+"/config", config)
}

// Delete removes a connector.
func (r *REST) Delete(t T, name string) {
	t.Helper()
	r.Must(t, http.MethodDelete, connectorPath(name), nil)
}

// Status returns the state of a connector and its tasks.
func (r *REST) Status(ctx context.Context, name string) (Status, error) {
	var status Status
	reply, err := r.Try(ctx, http.MethodGet, connectorPath(name)+"/status", nil)
	if err := cmp.Or(err, reply.err()); err != nil {
		return status, err
	}
	err = json.Unmarshal([]byte(reply.Body), &status)
	return status, err
}

// WaitTasks waits until a connector has exactly n tasks, all in the given state, such as RUNNING.
func (r *REST) WaitTasks(t T, name string, n int, state string) Status {
	t.Helper()
	var status Status
	Eventually(t, func() (err error) {
		if status, err = r.Status(t.Context(), name); err != nil {
			return err
		}
		differs := func(task State) bool { return task.State != state }
		if len(status.Tasks) != n || slices.ContainsFunc(status.Tasks, differs) {
			return fmt.Errorf("%s should have %d tasks %s, but is %+v", name, n, state, status)
		}
		return nil
	})
	return status
}

func connectorPath(name string) string { return "/connectors/" + url.PathEscape(name) }
