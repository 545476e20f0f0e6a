package opensearch

import (
	"bytes"
	"context"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/millrace/millrace/connector"
)

// forgiveReplays turns into successes the conflicts of records that were written
// before, by an attempt whose reply was lost or whose offsets were not committed.
func (b *bulk) forgiveReplays(ctx context.Context, operations []operation, results []refusal) error {
	var doubtful []int
	for i, op := range operations {
		switch result := &results[i]; {
		case result.Cause == nil || result.Status != http.StatusConflict:
		case op.versioned:
			// A version that the partition has not reached is from another partition or
			// an earlier life of the topic. The record is then new, and was not stored.
			origin := op.record.Origin
			if held, ok := result.heldVersion(); ok && (held == origin.Offset || held < origin.End) {
				result.Cause = nil
			}
		case op.action == actionCreate && op.target.ids == idFromOffset:
			result.Cause = nil
		case op.action == actionCreate:
			doubtful = append(doubtful, i)
		}
	}
	return b.forgiveCopies(ctx, operations, results, doubtful)
}

// forgiveCopies reads the documents in the way of the doubtful operations, since
// in a data stream nothing else tells a replay from a second record of one key.
func (b *bulk) forgiveCopies(ctx context.Context, operations []operation, results []refusal, doubtful []int) error {
	if len(doubtful) == 0 {
		return nil
	}
	var wanted []object
	for _, i := range doubtful {
		id := operations[i].id
		wanted = append(wanted, object{"_index": results[i].Cause.Index, "_id": jsontext.Value(b.body[id[0]:id[1]])})
	}
	var reply struct {
		Docs []struct {
			Source jsontext.Value `json:"_source"`
		} `json:"docs"`
	}
	err := b.client.exchange(ctx, http.MethodPost, "/_mget", object{"docs": wanted}, &reply)
	if connector.IsTransient(err) {
		return err
	}
	if err != nil || len(reply.Docs) != len(doubtful) {
		b.log.Warn("conflicts may be replays, but the documents cannot be read", "error", err)
		return nil
	}
	for n, i := range doubtful {
		if sameJSON(reply.Docs[n].Source, bytes.Clone(b.body[operations[i].source:operations[i].end])) {
			results[i].Cause = nil
		}
	}
	return nil
}

// sameJSON ignores the order of names, which Aiven's connector shuffles. It
// changes its arguments.
func sameJSON(a, b jsontext.Value) bool {
	sorted := jsontext.ReorderRawObjects(true)
	return a.Format(sorted) == nil && b.Format(sorted) == nil && bytes.Equal(a, b)
}
