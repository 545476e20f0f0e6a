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

// send writes operations, which are neighbours in the body, in order. It stops after
// a request that leaves any of them unsettled.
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
	if err := b.batch.CheckOwner(ctx); err != nil {
		return err
	}
	body := b.body[operations[0].start:operations[len(operations)-1].end]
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

// sendAgain encodes operations anew, as they may have changed.
func (b *bulk) sendAgain(ctx context.Context, operations []operation) error {
	for i := range operations {
		if err := b.appendOperation(&operations[i]); err != nil {
			return err
		}
	}
	return b.send(ctx, operations)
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
	if err := b.resolveConflicts(ctx, operations, results); err != nil {
		return err
	}
	return b.settle(ctx, operations, results)
}

// settle marks each record by its item's result. Those that it leaves pending are
// sent again: at once if they were displaced or lost a race for a mapping, and
// otherwise by the runtime.
func (b *bulk) settle(ctx context.Context, operations []operation, results []refusal) error {
	var (
		pending []operation
		failure error
		// When an operation is repeated, those that followed it on its document must
		// follow it again.
		behind = map[document]bool{}
	)
	for i, op := range operations {
		result, same := &results[i], b.documentOf(&op)
		var stopped error
		switch {
		case behind[same], result.displaces:
			behind[same] = true
			pending = append(pending, op)
		case result.Cause == nil, op.action == actionDelete && result.is("index_not_found_exception"):
			b.batch.Done(op.record)
		case result.isConflict() && (op.versioned || op.action == actionCreate):
			stopped = b.refuse(b.onConflict, op.record, fmt.Errorf("%w; it is no replay, so behavior.on.version.conflict decides", result))
		case result.blamesDocument() && (op.raced || !result.lostMappingRace()):
			stopped = b.refuse(b.onMalformed, op.record, result)
		default:
			if op.raced = !op.raced && result.lostMappingRace(); !op.raced && failure == nil {
				failure = result.classed()
			}
			behind[same] = same.id != ""
			pending = append(pending, op)
		}
		if stopped != nil {
			if failure == nil {
				failure = b.sendAgain(ctx, pending)
			}
			return cmp.Or(failure, stopped)
		}
	}
	if failure != nil {
		return failure
	}
	return b.sendAgain(ctx, pending)
}
