package opensearch

import (
	"bytes"
	"context"
	"math"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/millrace/millrace/connector"
)

// A conflict may come from a replay, or from a new record that repeats offsets, as
// after a topic was recreated or a key moved to another partition. A record counts
// as written only if that is proven; in doubt it is written again.

func (b *bulk) resolveConflicts(ctx context.Context, operations []operation, results []refusal) error {
	if !slices.ContainsFunc(results, func(r refusal) bool { return r.isConflict() }) {
		return nil
	}
	if b.streams {
		return b.forgiveCopies(ctx, operations, results)
	}
	// While the task has no successor, the versions just seen cannot be a successor's.
	if err := b.batch.CheckOwner(ctx); err != nil {
		return err
	}
	b.keepLatest(operations, results)
	giveWay(operations, results)
	return nil
}

// versionOfTime falls as time goes on. So the server lets a record replace its own
// document, but refuses a later one that has the same offset in a recreated topic.
// The contents could not tell the two apart: a changed transform changes them too.
func versionOfTime(timestamp int64) int64 { return max(math.MaxInt64/2-timestamp, 0) }

// giveWay moves a record that met an earlier one to an id that also has its time.
func giveWay(operations []operation, results []refusal) {
	for i := range operations {
		switch op, result := &operations[i], &results[i]; {
		case !op.dated || !result.isConflict():
		case op.displaced:
			result.Cause = nil
		default:
			op.displaced, result.displaces = true, true
		}
	}
}

// keepLatest has each document's last record replace a version that its partition
// could have given. One beyond the partition's end stays a conflict: another writer
// is ahead.
func (b *bulk) keepLatest(operations []operation, results []refusal) {
	superseded := map[document]bool{}
	for i := range slices.Backward(operations) {
		op, result := &operations[i], &results[i]
		same, origin := b.documentOf(op), op.record.Origin
		if op.versioned && result.isConflict() {
			switch held, ok := result.heldVersion(); {
			case superseded[same]:
				result.Cause = nil
			case ok && (held == origin.Offset || held < origin.End):
				op.version, op.displaced, result.displaces = held, true, true
			}
		}
		if result.Cause == nil || result.displaces {
			superseded[same] = true
		}
	}
}

// forgiveCopies reads the documents in the way, since in a data stream nothing else
// proves a replay. An id from an offset gives way to one that also has the record's time.
func (b *bulk) forgiveCopies(ctx context.Context, operations []operation, results []refusal) error {
	var doubtful []int
	for i := range operations {
		switch result := &results[i]; {
		case !result.isConflict():
		case operations[i].displaced:
			result.Cause = nil
		default:
			doubtful = append(doubtful, i)
		}
	}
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
	readable := err == nil && len(reply.Docs) == len(doubtful)
	if !readable {
		b.log.Warn("conflicts may be replays, but the documents cannot be read; allow the user _mget", "error", err)
	}
	for n, i := range doubtful {
		switch op := &operations[i]; {
		case readable && sameJSON(reply.Docs[n].Source, bytes.Clone(b.body[op.source:op.end])):
			results[i].Cause = nil
		case op.target.ids == idFromOffset:
			op.displaced, results[i].displaces = true, true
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
