package main

import (
	"context"
	"errors"
	"math"
	"slices"
	"syscall"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/internal/convert"
	"github.com/millrace/millrace/internal/plan"
	"github.com/millrace/millrace/internal/transform"
)

// pipeline is the counterpart of Driver.java's, on Millrace's plugins.
type pipeline struct{ in, out *plan.Plan }

func newPipeline(t stack.T, j job) (pipeline, error) {
	sink := connector.Plugin{Class: "NoSink", Sink: func(*connector.Settings) connector.SinkConfig { return nil }}
	catalog, err := plan.NewCatalog("test", slices.Concat(convert.Plugins(), transform.Plugins(), []connector.Plugin{sink})...)
	stack.Check(t, err)
	builder, err := plan.NewBuilder(catalog, plan.Worker{})
	stack.Check(t, err)
	base := stack.Props{"name": "records", "connector.class": sink.Class, "topics": "orders"}
	in, inErr := builder.Build(stack.Merge(base, j.In))
	out, outErr := builder.Build(stack.Merge(base, j.Out))
	return pipeline{in, out}, errors.Join(inErr, outErr)
}

func runMillrace(t stack.T, j job) reply {
	p, err := newPipeline(t, j)
	if err != nil {
		return reply{Invalid: err.Error()}
	}
	if j.Stage != "" {
		return reply{Nanos: p.time(t, j)}
	}
	results := make([]result, len(j.Records))
	for i := range j.Records {
		var out wire
		if kept, err := p.run(&connector.Arena{}, &connector.Record{}, &j.Records[i], &out); err != nil {
			results[i].Error = err.Error()
		} else if kept {
			results[i].Record = &out
		}
	}
	return reply{Results: results}
}

func (p pipeline) decode(arena *connector.Arena, w *wire, r *connector.Record) (err error) {
	ctx := context.Background()
	*r = connector.Record{
		Topic: w.Topic, Partition: w.Partition, Timestamp: w.Timestamp, Headers: arena.Headers(len(w.Headers)),
		Origin: connector.Origin{Topic: w.Topic, Partition: w.Partition, Offset: w.Offset},
	}
	if r.Key, err = p.in.Key.Decode(ctx, arena, w.Topic, w.Key); err == nil {
		r.Value, err = p.in.Value.Decode(ctx, arena, w.Topic, w.Value)
	}
	for i := 0; i < len(w.Headers) && err == nil; i++ {
		r.Headers[i].Name = w.Headers[i].Name
		r.Headers[i].Data, err = p.in.Header.Decode(ctx, arena, w.Topic, w.Headers[i].Value)
	}
	return err
}

func (p pipeline) transform(arena *connector.Arena, r *connector.Record) (kept bool, err error) {
	for i := range p.in.Transforms {
		step := &p.in.Transforms[i]
		if step.Predicate != nil {
			if picked, err := step.Predicate.Test(r); err != nil {
				return false, err
			} else if picked == step.Negate {
				continue
			}
		}
		if kept, err = step.Transform.Apply(arena, r); !kept || err != nil {
			return false, err
		}
	}
	return true, nil
}

func (p pipeline) encode(arena *connector.Arena, r *connector.Record, w *wire) (err error) {
	ctx := context.Background()
	*w = wire{Topic: r.Topic, Partition: r.Partition, Offset: r.Origin.Offset, Timestamp: r.Timestamp, Headers: w.Headers[:0]}
	if w.Key, err = p.out.Key.Encode(ctx, arena, r.Topic, r.Key); err == nil {
		w.Value, err = p.out.Value.Encode(ctx, arena, r.Topic, r.Value)
	}
	for i := 0; i < len(r.Headers) && err == nil; i++ {
		w.Headers = append(w.Headers, header{Name: r.Headers[i].Name})
		w.Headers[i].Value, err = p.out.Header.Encode(ctx, arena, r.Topic, r.Headers[i].Data)
	}
	return err
}

func (p pipeline) run(arena *connector.Arena, r *connector.Record, in, out *wire) (kept bool, err error) {
	if err = p.decode(arena, in, r); err == nil {
		if kept, err = p.transform(arena, r); kept {
			err = p.encode(arena, r, out)
		}
	}
	return kept, err
}

// time returns the CPU time of one record in the best of three short spans. The
// job's records are one batch.
func (p pipeline) time(t stack.T, j job) float64 {
	var held, arena connector.Arena
	decoded := make([]connector.Record, len(j.Records))
	for i := range decoded {
		stack.Check(t, p.decode(&held, &j.Records[i], &decoded[i]))
	}
	var record connector.Record
	var out wire
	work := map[string]func(i int) error{
		"decode":    func(i int) error { return p.decode(&arena, &j.Records[i], &record) },
		"encode":    func(i int) error { return p.encode(&arena, &decoded[i], &out) },
		"transform": func(i int) (err error) { record = decoded[i]; _, err = p.transform(&arena, &record); return err },
		"all":       func(i int) (err error) { _, err = p.run(&arena, &record, &j.Records[i], &out); return err },
	}[j.Stage]
	best := math.Inf(1)
	for range 3 {
		start, count := cpuTime(t), 0
		for end := time.Now().Add(j.Span / 4); time.Now().Before(end); count += len(decoded) {
			arena.Reset()
			for i := range decoded {
				if err := work(i); err != nil {
					t.Fatalf("%v", err)
				}
			}
		}
		best = min(best, float64(cpuTime(t)-start)/float64(count))
	}
	return best
}

func cpuTime(t stack.T) int64 {
	var usage syscall.Rusage
	stack.Check(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Utime.Nano() + usage.Stime.Nano()
}
