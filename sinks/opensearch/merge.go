package opensearch

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/millrace/millrace/connector"
)

// worthMerging is how many operations must be spared to pay for a look at the index's settings.
const worthMerging = 100

// A replacement says that a later record of the same partition overwrites or
// deletes all that an operation would write.
type replacement struct {
	operation
	by *connector.Record
}

// sendLatest is [bulk.send], but spares the server the documents that would not
// outlive the request. Those count as written once their replacement is; if that is
// refused, they are sent after all.
func (b *bulk) sendLatest(ctx context.Context) error {
	latest, replaced := b.findReplaced(b.operations)
	if len(replaced) < worthMerging || !b.storesAsSent(ctx) {
		return b.send(ctx, b.operations)
	}
	err := b.sendAgain(ctx, latest)
	var unreplaced []operation
	for _, r := range replaced {
		if outcome, _ := r.by.Outcome(); outcome == connector.Written {
			b.batch.Done(r.record)
		} else {
			unreplaced = append(unreplaced, r.operation)
		}
	}
	if err != nil && !connector.IsPermanent(err) {
		return err
	}
	return cmp.Or(b.sendAgain(ctx, unreplaced), err)
}

// findReplaced keeps the order of the operations. With none replaced it returns nothing.
func (b *bulk) findReplaced(operations []operation) (latest []operation, replaced []replacement) {
	if len(operations) <= worthMerging || b.routing == routeByValue { // One id may then name several documents.
		return nil, nil
	}
	type history struct {
		document
		topic     string
		partition int32
	}
	historyOf := func(op *operation) history {
		return history{b.documentOf(op), op.record.Origin.Topic, op.record.Origin.Partition}
	}
	last, versioned := map[history]*connector.Record{}, 0
	for i := range operations {
		if op := &operations[i]; op.versioned {
			last[historyOf(op)] = op.record
			versioned++
		}
	}
	if len(last) == versioned {
		return nil, nil
	}
	for _, op := range operations {
		if by := last[historyOf(&op)]; op.versioned && by != op.record {
			replaced = append(replaced, replacement{op, by})
		} else {
			latest = append(latest, op)
		}
	}
	return latest, replaced
}

// storesAsSent reports whether the indices are known to have no ingest pipeline,
// which could drop a document or give it another id or index.
func (b *bulk) storesAsSent(ctx context.Context) bool {
	if b.noPipelines {
		return true
	}
	var asked []*target
	for _, op := range b.operations {
		if slices.Contains(asked, op.target) {
			continue
		}
		asked = append(asked, op.target)
		var pipelines map[string]any
		path := "/" + url.PathEscape(op.target.name) + "/_settings?filter_path=**.*_pipeline"
		if err := b.client.exchange(ctx, http.MethodGet, path, nil, &pipelines); err != nil || len(pipelines) > 0 {
			return false
		}
	}
	b.noPipelines = true
	return true
}
