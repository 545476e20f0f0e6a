package tdengine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/panics"
	"github.com/millrace/millrace/internal/tdengine"
	"github.com/millrace/millrace/internal/wait"
)

// request holds encoded records on their way to one database. Every point in it
// has a timestamp, so sending any part again is harmless.
type request struct {
	sink     *sink
	database database
	batch    *connector.Batch
	// body is not from the batch's arena: after a failure, net/http may go on reading it.
	body   []byte
	parts  []part
	failed atomic.Bool
}

// part is one record's span of the body.
type part struct {
	record     *connector.Record
	start, end int
	times      period
}

func (s *sink) newRequest(db database, batch *connector.Batch) *request {
	r, reused := s.spare.Get().(*request)
	if !reused {
		r = &request{sink: s}
	}
	r.database, r.batch = db, batch
	return r
}

// release offers the request's memory to a later one.
func (r *request) release() {
	if !r.failed.Load() {
		clear(r.parts)
		r.batch, r.body, r.parts = nil, r.body[:0], r.parts[:0]
		r.sink.spare.Put(r)
	}
}

// add takes the body with a record's points appended, if it has any.
func (r *request) add(record *connector.Record, body []byte, times period) {
	if len(body) > len(r.body) {
		r.parts = append(r.parts, part{record, len(r.body), len(body), times})
	}
	r.body = body
}

// sendAll stores every part. taosAdapter parses a request on one core, so a large
// one goes as two at once where their order cannot matter.
func (r *request) sendAll(ctx context.Context) error {
	if cut := independentCut(r.parts, r.coarseness()); cut > 0 {
		first, second := panics.Both(
			func() error { return r.post(ctx, r.parts[:cut]) },
			func() error { return r.post(ctx, r.parts[cut:]) })
		if first == nil && second == nil {
			r.done(r.parts)
			return nil
		}
	}
	return r.send(ctx, r.parts)
}

// coarseness is the unit to which the points' times are cut.
func (r *request) coarseness() tdengine.Precision {
	if r.sink.format == formatJSON {
		return max(r.database.precision, tdengine.Micros)
	}
	return r.database.precision
}

func (r *request) done(parts []part) {
	for _, part := range parts {
		r.batch.Done(part.record)
	}
}

// raceRetries is how often a lone record is sent again while its refusal may be
// due to another writer's change of the table.
const raceRetries = 8

// send stores parts. The server does not say which point it refused, so they
// are halved, in order, until the bad records stand alone.
func (r *request) send(ctx context.Context, parts []part) error {
	if len(parts) == 0 {
		return nil
	}
	err := r.post(ctx, parts)
	for retry := 0; retry < raceRetries && len(parts) == 1 && tdengine.Refusal(err).MayBeRace(); retry++ {
		wait.Sleep(ctx, 50*time.Millisecond+rand.N(150*time.Millisecond))
		err = r.post(ctx, parts)
	}
	switch refusal := tdengine.Refusal(err); {
	case err == nil:
		r.done(parts)
		return nil
	case refusal.Code == tdengine.CodeNoDatabase:
		r.sink.forget(r.database.name)
		return err
	case !refusal.BlamesData():
		return err
	case len(parts) == 1:
		return r.batch.Reject(parts[0].record, explain(refusal))
	}
	if err := r.send(ctx, parts[:len(parts)/2]); err != nil {
		return err
	}
	return r.send(ctx, parts[len(parts)/2:])
}

func (r *request) post(ctx context.Context, parts []part) (err error) {
	points := r.body[parts[0].start : parts[len(parts)-1].end-1] // without the last separator
	if r.sink.format == formatJSON {
		err = r.sink.client.WriteJSON(ctx, r.database.name, slices.Concat([]byte("["), points, []byte("]")))
	} else {
		err = r.sink.client.WriteLines(ctx, r.database.name, points)
	}
	if err != nil {
		r.failed.Store(true)
	}
	return err
}

func explain(refusal tdengine.Error) error {
	switch {
	case refusal.Code == tdengine.CodeTimeOutOfRange:
		return fmt.Errorf("%w; check that data.precision is the unit of the timestamp, and that the database's KEEP reaches back that far", refusal)
	case refusal.Code == tdengine.CodeCompositeKey:
		return fmt.Errorf("%w; the measurement must not name a table with a composite key", refusal)
	case refusal.MayBeRace():
		return fmt.Errorf("%w; check that each value has the type of its column", refusal)
	default:
		return fmt.Errorf("%w; check the point against the format in db.schemaless and TDengine's limits", refusal)
	}
}
