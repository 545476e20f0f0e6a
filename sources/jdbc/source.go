package jdbc

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/millrace/millrace/connector"
)

// source hands on the pages of a poller. That runs by itself, because a query or
// a wait for a transaction may take far longer than a Read may.
type source struct {
	handover
	stop    context.CancelFunc
	stopped chan struct{}
}

// handover passes pages and errors from the poller to Read.
type handover struct {
	full, empty chan *page
	failures    chan error
}

// page is some rows of one input.
type page struct {
	topic    string
	schema   *connector.Schema
	rows     []connector.Value
	arena    connector.Arena
	unfit    []error
	position connector.Position // zero if it has not moved
	oldest   time.Time
}

func (c *config) Open(_ context.Context, task connector.Task, offsets connector.Offsets) (connector.Source, error) {
	const pages = 2 // one fills while the other waits for Read
	s := &source{handover: handover{make(chan *page, pages), make(chan *page, pages), make(chan error)}, stopped: make(chan struct{})}
	for range pages {
		s.empty <- &page{}
	}
	p := &poller{config: c, task: task, offsets: offsets, handover: s.handover, known: map[string]*input{}}
	if share := task.Share[dealKey]; share != "" {
		if err := json.Unmarshal([]byte(share), &p.deal); err != nil {
			return nil, fmt.Errorf("the task's share of the tables: %w", err)
		}
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	go func() {
		defer close(s.stopped)
		p.run(ctx)
	}()
	return s, nil
}

func (s *source) Close() error {
	s.stop()
	<-s.stopped
	return nil
}

func (s *source) Read(ctx context.Context, batch *connector.SourceBatch) error {
	select {
	case p := <-s.full:
		p.moveTo(batch)
		p.reset()
		s.empty <- p
	case err := <-s.failures:
		return err
	case <-time.After(time.Second):
	case <-ctx.Done():
	}
	return nil
}

func (p *page) reset() {
	p.arena.Reset()
	*p = page{rows: p.rows[:0], arena: p.arena}
}

// moveTo gives the batch the rows with their arena, and takes its empty one.
func (p *page) moveTo(batch *connector.SourceBatch) {
	*batch.Arena, p.arena = p.arena, *batch.Arena
	for _, row := range p.rows {
		batch.Add(p.topic).Value = connector.Data{Value: row, Schema: p.schema}
	}
	batch.Unfit, batch.EventTime = append(batch.Unfit, p.unfit...), p.oldest
	if p.position.Offset != nil {
		batch.Advance(p.position.Partition, p.position.Offset)
	}
}
