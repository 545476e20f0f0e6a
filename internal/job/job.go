// Package job runs a bounded copy from Kafka to a sink. It reads a DataWorks job
// or a connector file, fixes the range of each partition, and runs the sink loop
// over those ranges.
package job

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace/millrace/internal/health"
	"github.com/millrace/millrace/internal/kafka"
	"github.com/millrace/millrace/internal/plan"
	"github.com/millrace/millrace/internal/runner"
	"github.com/millrace/millrace/internal/task"
)

// Job is what a job file asks for.
type Job struct {
	// Config is a sink connector's.
	Config map[string]string
	// From and To bound each partition: From is read and To is not. Partitions, if
	// there are any, are the only ones read.
	From, To   Bound
	Partitions []int32
	// SkipDeleted accepts a range whose start Kafka has deleted.
	SkipDeleted bool

	// MostBad and MostBadShare limit the records that are skipped. Nil is no limit.
	MostBad        *int64
	MostBadShare   *float64
	BytesPerSecond int

	// Warnings are about settings that have no effect.
	Warnings []string

	terms []string // pairs of a connector's words and the file's own
}

// overwriteKey has a sink replace what its destination holds.
const overwriteKey = "millrace.overwrite"

// Explain returns an error about Config in the terms of the job's file.
func (j *Job) Explain(err error) error {
	return errors.New(strings.NewReplacer(j.terms...).Replace(err.Error()))
}

// Progress is how far a job has come.
type Progress struct {
	health.Report
	// Offsets is how many the ranges hold; LagRecords of them are left.
	Offsets int64
}

// Run copies the job's ranges through p, the plan of its Config. It calls show
// about once a second, and returns the last counts with or without an error.
func (j *Job) Run(ctx context.Context, config runner.Config, p *plan.Plan, show func(Progress)) (Progress, error) {
	progress, err := j.run(ctx, config, p, func(now Progress) {
		now.LastError = plan.Scrub(now.LastError, p.Secrets)
		show(now)
	})
	if err != nil {
		err = j.Explain(errors.New(plan.Scrub(err.Error(), p.Secrets)))
	}
	return progress, err
}

func (j *Job) run(ctx context.Context, config runner.Config, p *plan.Plan, show func(Progress)) (Progress, error) {
	admin, err := config.Clients.AdminAs(kafka.Consumer, p.Consumer) // offsets must be those of the cluster that is read
	if err != nil {
		return Progress{}, err
	}
	defer admin.Close()
	ranges, err := j.ranges(ctx, admin, p.Sink, config.Log)
	if err != nil {
		return Progress{}, err
	}
	tasks, offsets := runner.New(config), task.Span(ranges)
	defer tasks.Close()
	counts, err := tasks.RunJob(ctx, p, task.Job{
		Ranges: ranges, BytesPerSecond: j.BytesPerSecond, Approve: j.approve,
		Progress: func(report health.Report) { show(Progress{report, offsets}) },
	})
	if err == nil && j.From.committed {
		err = saveEnds(context.WithoutCancel(ctx), admin, p.Sink.Group, ranges)
	}
	return Progress{counts, offsets}, err
}

func (j *Job) approve(counts health.Report, final bool) error {
	bad, all := counts.Skipped, counts.Skipped+counts.Records
	switch {
	case j.MostBad != nil && bad > *j.MostBad:
		return fmt.Errorf("%d records are bad, and errorLimit.record allows %d", bad, *j.MostBad)
	case !final || bad == 0:
		return nil
	case bad == all: // or a wrong mapping would replace a table by nothing, and succeed
		return errors.New("every record is bad; the log has the cause")
	case j.MostBadShare != nil && float64(bad) > *j.MostBadShare*float64(all):
		return fmt.Errorf("%d of %d records are bad, and errorLimit.percentage allows %g", bad, all, *j.MostBadShare)
	default:
		return nil
	}
}

// String draws the progress as one line.
func (p Progress) String() string {
	const width = 20
	done := 0.0
	if p.Records+p.Skipped > 0 {
		done = 1 - float64(p.LagRecords)/float64(max(p.Offsets, 1))
	}
	note := fmt.Sprintf("%.0f/s", p.Rate)
	if p.State == health.Retrying || p.State == health.Stalled {
		note = strings.TrimSuffix(fmt.Sprintf("%s: %s", p.State, strings.Join(strings.Fields(p.LastError), " ")), ": ")
	}
	return fmt.Sprintf("[%-*s] %3d%%  %d written, %d skipped, %s", width, strings.Repeat("=", int(done*width)), int(done*100), p.Records, p.Skipped, note)
}
