// Package migrate checks and moves connectors between clusters of Kafka Connect
// and Millrace, using nothing but the REST API that both serve.
package migrate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// patience bounds each wait. Kafka Connect gives up on a request after 90 s.
	patience     = 2 * time.Minute
	pollInterval = 100 * time.Millisecond
	largestReply = 256 << 20
)

// Cluster is the REST API of either product.
type Cluster struct{ url *url.URL }

// NewCluster takes an http or https URL, which may hold a user and password.
func NewCluster(address string) (Cluster, error) {
	parsed, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return Cluster{}, errors.New("write the address of a REST API like http://localhost:8083")
	}
	return Cluster{parsed}, nil
}

// String returns the URL without its password.
func (c Cluster) String() string { return c.url.Redacted() }

// refusal is a reply that is not a success.
type refusal struct {
	status  int
	Message string `json:"message"`
}

func (r refusal) Error() string { return fmt.Sprintf("status %d: %s", r.status, r.Message) }

// passing reports whether the same call may succeed once a rebalance or outage is over.
func (r refusal) passing() bool {
	rebalancing := strings.Contains(r.Message, "rebalanc") || strings.Contains(r.Message, "stale configuration")
	return r.status == http.StatusServiceUnavailable || r.status >= http.StatusConflict && rebalancing
}

func isNotFound(err error) bool {
	r, ok := errors.AsType[refusal](err)
	return ok && r.status == http.StatusNotFound
}

// call sends a request, again while it is refused for a passing reason, and
// decodes the reply into result unless that is nil.
func (c Cluster) call(ctx context.Context, method, path string, body, result any) error {
	err := await(ctx, func(ctx context.Context) (bool, error) {
		err := c.send(ctx, method, path, body, result)
		r, refused := errors.AsType[refusal](err)
		return !refused || !r.passing(), err
	})
	if err != nil {
		return fmt.Errorf("%s %s%s: %w", method, c, path, err)
	}
	return nil
}

func (c Cluster) send(ctx context.Context, method, path string, body, result any) (err error) {
	var payload []byte
	if body != nil {
		if payload, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url.String()+path, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.Unwrap(err) // the caller names the URL
	}
	defer response.Body.Close()
	reply := json.NewDecoder(io.LimitReader(response.Body, largestReply))
	if response.StatusCode >= http.StatusMultipleChoices {
		r := refusal{status: response.StatusCode, Message: http.StatusText(response.StatusCode)}
		_ = reply.Decode(&r) // a proxy's error page is not JSON
		return r
	}
	if result == nil {
		return nil
	}
	if err := reply.Decode(result); err != nil {
		return fmt.Errorf("the reply is not one of Kafka Connect's API: %w", err)
	}
	return nil
}

// await calls attempt until it is done or patience runs out, and returns its last error.
func await(ctx context.Context, attempt func(context.Context) (done bool, err error)) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		done, err := attempt(ctx)
		if done {
			return err
		}
		if late := sleep(ctx, pollInterval); late != nil {
			return errors.Join(err, late)
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
