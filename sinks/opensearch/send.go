package opensearch

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/millrace/millrace/connector"
)

const (
	largestRequest  = 5 << 20 // half of what the smallest AWS domains take
	smallestRequest = 16 << 10

	bulkPath = "/_bulk?filter_path=errors,items.*.status,items.*.error"
)

// requestSize is how many bytes a request may have. The server does not tell
// its limits, so they are learned from what it refuses.
type requestSize struct {
	mu        sync.Mutex
	now, most int
}

func (s *requestSize) get() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.now
}

// learn takes in what came of a request. A 413 is for good. A server that is
// short of memory or time may never take so much at once, but usually recovers.
func (s *requestSize) learn(size int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err == nil:
		s.now += s.now / 8
	case refusalIn(err).Status == http.StatusRequestEntityTooLarge:
		s.most = min(s.most, size/2)
	case connector.IsTransient(err):
		s.now = min(s.now, max(size/2, smallestRequest))
	}
	s.now = min(s.now, s.most)
}

// send writes operations in order, and stops after a request that leaves any of
// them unsettled.
func (b *bulk) send(ctx context.Context, operations []operation) error {
	for len(operations) > 0 {
		n, limit := 1, b.size.get()
		for n < len(operations) && operations[n].end-operations[0].start <= limit {
			n++
		}
		if err := b.request(ctx, operations[:n]); err != nil {
			return err
		}
		operations = operations[n:]
	}
	return nil
}

func (b *bulk) request(ctx context.Context, operations []operation) error {
	body := b.linesOf(operations)
	err := b.client.call(ctx, http.MethodPost, bulkPath, body, &b.reply)
	b.lent = b.lent || err != nil
	switch {
	case err == nil:
		err = b.readReply(ctx, operations)
	case refusalIn(err).blamesSomeDocument():
		b.size.learn(len(body), err)
		if half := len(operations) / 2; half > 0 {
			if err := b.send(ctx, operations[:half]); err != nil {
				return err
			}
			return b.send(ctx, operations[half:])
		}
		return b.refuse(b.onMalformed, operations[0].record, fmt.Errorf("a document of %d bytes is refused even by itself: %w", len(body), err))
	}
	b.size.learn(len(body), err)
	return err
}

// linesOf copies nothing unless there are gaps between the operations.
func (b *bulk) linesOf(operations []operation) []byte {
	start, end := operations[0].start, operations[0].start
	for i := range operations {
		end += operations[i].end - operations[i].start
	}
	if end == operations[len(operations)-1].end {
		return b.body[start:end]
	}
	lines := make([]byte, 0, end-start)
	for _, op := range operations {
		lines = append(lines, b.body[op.start:op.end]...)
	}
	return lines
}

func (b *bulk) readReply(ctx context.Context, operations []operation) error {
	if bytes.HasPrefix(b.reply.Bytes(), []byte(`{"errors":false,`)) {
		for i := range operations {
			b.batch.Done(operations[i].record)
		}
		return nil
	}
	var reply struct {
		Items []map[action]refusal `json:"items"`
	}
	if err := json.Unmarshal(b.reply.Bytes(), &reply); err != nil || len(reply.Items) != len(operations) {
		return fmt.Errorf("the reply to a bulk request is not OpenSearch's; check connection.url. It starts %.100q", b.reply.Bytes())
	}
	results := make([]refusal, len(operations))
	for i, op := range operations {
		results[i] = reply.Items[i][op.action]
		if results[i].Cause == nil && results[i].Status == 0 {
			return fmt.Errorf("item %d of the reply to a bulk request does not answer its %s", i, op.action)
		}
	}
	if err := b.forgiveReplays(ctx, operations, results); err != nil {
		return err
	}
	return b.settle(ctx, operations, results)
}

// settle marks each record by its item's result. Those that it leaves pending are
// sent again: at once after a race for a mapping, and otherwise by the runtime.
func (b *bulk) settle(ctx context.Context, operations []operation, results []refusal) error {
	type document struct{ index, id string }
	var (
		pending []operation
		failure error
		// When an operation is repeated, those that followed it on its document must
		// follow it again, unless versions keep the order.
		behind = map[document]bool{}
	)
	for i, op := range operations {
		result, same := &results[i], document{op.target.name, string(b.body[op.id[0]:op.id[1]])}
		var stopped error
		switch {
		case behind[same]:
			pending = append(pending, op)
		case result.Cause == nil, op.action == actionDelete && result.is("index_not_found_exception"):
			b.batch.Done(op.record)
		case result.Status == http.StatusConflict && (op.versioned || op.action == actionCreate):
			stopped = b.refuse(b.onConflict, op.record, fmt.Errorf("%w; it is no replay, so behavior.on.version.conflict decides", result))
		case result.blamesDocument() && (op.raced || !result.lostMappingRace()):
			stopped = b.refuse(b.onMalformed, op.record, result)
		default:
			if op.raced = !op.raced && result.lostMappingRace(); !op.raced && failure == nil {
				failure = result.classed()
			}
			behind[same] = !op.versioned && same.id != ""
			pending = append(pending, op)
		}
		if stopped != nil {
			if failure == nil {
				failure = b.send(ctx, pending)
			}
			return cmp.Or(failure, stopped)
		}
	}
	if failure != nil {
		return failure
	}
	return b.send(ctx, pending)
}
