package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/health"
	"github.com/millrace/millrace/internal/sample"
)

// preview runs records through a task's chain and keeps what came of each.
type preview struct {
	*task
	viewer sample.Viewer
	source connector.Source

	mu       sync.Mutex // a plugin that hangs is abandoned, and may wake later
	outcomes []sample.Outcome
}

func newPreview(ctx context.Context, spec Spec) *preview {
	impatient := *spec.Plan
	impatient.Errors.RetryTimeout = time.Second
	spec.Plan, spec.Owner = &impatient, soleOwner{func(health.Report) {}}
	for _, plugin := range []any{impatient.Config(), impatient.Key.Converter, impatient.Value.Converter, impatient.Header.Converter} {
		if rehearser, ok := plugin.(connector.Rehearser); ok {
			rehearser.Rehearse()
		}
	}
	return &preview{task: newTask(ctx, spec), viewer: sample.Viewer{Secrets: impatient.Secrets}, outcomes: []sample.Outcome{}}
}

func (p *preview) run(work func() error) ([]sample.Outcome, error) {
	err := p.once(work, func() error {
		if p.source == nil {
			return nil
		}
		return p.source.Close()
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.outcomes), err
}

// note keeps an outcome, or returns a failure that is not the record's fault.
func (p *preview) note(outcome sample.Outcome, failure error) error {
	if bad, ok := asBadRecord(failure); ok {
		outcome.Stage, outcome.Class, outcome.Error = string(bad.stage), bad.class, p.viewer.Text(bad.cause.Error())
	} else if failure != nil {
		return failure
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.outcomes = append(p.outcomes, outcome)
	return nil
}

// PreviewSink shows records as a sink would be given them. The sink is not opened.
func PreviewSink(ctx context.Context, spec Spec, records []*kgo.Record) ([]sample.Outcome, error) {
	p := newPreview(ctx, spec)
	return p.run(func() error {
		for _, fetched := range records {
			var record connector.Record
			outcome := sample.Outcome{Before: p.viewer.Raw(fetched)}
			keep, err := p.chain.decode(new(connector.Arena), fetched, &record)
			if keep {
				outcome.After = new(p.viewer.Decoded(&record))
			}
			if err := p.note(outcome, err); err != nil {
				return err
			}
		}
		return nil
	})
}

// noOffsets starts a source as if it had never run.
type noOffsets struct{}

func (noOffsets) Positions() []connector.Position      { return nil }
func (noOffsets) Offset(map[string]any) map[string]any { return nil }

// PreviewSource shows a source's first records, up to limit, as Kafka would be
// given them. The end of ctx is no error once the source is open.
func PreviewSource(ctx context.Context, spec Spec, limit int) ([]sample.Outcome, error) {
	p := newPreview(ctx, spec)
	return p.run(func() error {
		source, err := p.Plan.Source.Config.Open(p.running, p.Task, noOffsets{})
		if err != nil {
			return fmt.Errorf("opening the source: %w", err)
		}
		p.source = source
		for len(p.outcomes) < limit {
			batch := connector.SourceBatch{Arena: new(connector.Arena)}
			readErr := source.Read(p.running, &batch)
			if err := p.encode(&batch, limit); err != nil {
				return err
			}
			if readErr == io.EOF || p.running.Err() != nil { //nolint:errorlint // a wrapped EOF is a broken connection, not the end
				return nil
			}
			if readErr != nil {
				return fmt.Errorf("reading from the source: %w", readErr)
			}
			// A source that has run dry is not waited for.
			if len(p.outcomes) > 0 && len(batch.Records) == 0 {
				return nil
			}
		}
		return nil
	})
}

func (p *preview) encode(batch *connector.SourceBatch, limit int) (err error) {
	for _, cause := range batch.Unfit[:min(len(batch.Unfit), limit-len(p.outcomes))] {
		err = errors.Join(err, p.note(sample.Outcome{Before: sample.Record{Headers: []sample.Header{}}}, &badRecord{stagePoll, p.Plan.Class, cause}))
	}
	for i := 0; err == nil && i < len(batch.Records) && len(p.outcomes) < limit; i++ {
		var encoded kgo.Record
		record := &batch.Records[i]
		outcome := sample.Outcome{Before: p.viewer.Decoded(record)}
		keep, failure := p.chain.encode(batch.Arena, record, &encoded)
		if keep {
			outcome.After = new(p.viewer.Encoded(record, &encoded))
		}
		err = p.note(outcome, failure)
	}
	return err
}
