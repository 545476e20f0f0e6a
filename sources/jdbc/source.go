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
	values   []connector.Value // row after row
	arena    connector.Arena
	unfit    []error
	position connector.Position // zero if it has not moved
	oldest   time.Time
}

func (c *config) Open(_ context.Context, task connector.Task, offsets connector.Offsets) (connector.Source, error) {
	const pages = 2 // one fills while the other is copied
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
		p.copyTo(batch)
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
	*p = page{values: p.values[:0], arena: p.arena}
}

func (p *page) copyTo(batch *connector.SourceBatch) {
	for values := p.values; len(values) > 0; values = values[len(p.schema.Fields):] {
		fields := batch.Arena.Fields(len(p.schema.Fields))
		for i := range fields {
			fields[i] = connector.Field{Name: p.schema.Fields[i].Name, Value: copyValue(values[i], batch.Arena)}
		}
		batch.Add(p.topic).Value = connector.Data{Value: connector.Struct(fields), Schema: p.schema}
	}
	batch.Unfit, batch.EventTime = append(batch.Unfit, p.unfit...), p.oldest
	if p.position.Offset != nil {
		batch.Advance(p.position.Partition, p.position.Offset)
	}
}

func copyValue(v connector.Value, arena *connector.Arena) connector.Value {
	switch v.Kind() {
	case connector.KindString:
		return connector.Text(copyBytes(v, arena))
	case connector.KindBytes:
		return connector.Bytes(copyBytes(v, arena))
	case connector.KindDecimal:
		return connector.Decimal(copyBytes(v, arena), v.Scale())
	case connector.KindArray:
		items := arena.Values(len(v.Items()))
		for i, item := range v.Items() {
			items[i] = copyValue(item, arena)
		}
		return connector.Array(items)
	}
	return v
}

func copyBytes(v connector.Value, arena *connector.Arena) []byte {
	return append(arena.Bytes(len(v.Bytes()))[:0], v.Bytes()...)
}
