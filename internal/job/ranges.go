package job

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/kafka"
	"github.com/millrace/millrace/internal/plan"
	"github.com/millrace/millrace/internal/task"
)

// Bound is one end of a job's range, the same for every partition. The zero Bound
// is the partition's own start or end.
type Bound struct {
	offset            *int64
	time              time.Time
	latest, committed bool
	earliest          bool
}

// ParseBound reads an offset, a time, or the word earliest, latest or committed,
// also as DataWorks spells them.
func ParseBound(text string) (Bound, error) {
	switch strings.ToLower(text) {
	case "earliest", "seektobeginning":
		return Bound{earliest: true}, nil
	case "latest", "seektoend":
		return Bound{latest: true}, nil
	case "committed", "seektolast":
		return Bound{committed: true}, nil
	}
	// A larger number is surely a time, and as an offset would give an empty range.
	if offset, err := strconv.ParseInt(text, 10, 64); err == nil && offset >= 0 && offset < 1e12 {
		return Bound{offset: &offset}, nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return Bound{}, errors.New("give an offset, a time such as 2026-01-31T08:00:00Z, earliest, latest or committed")
	}
	return Bound{time: at}, nil
}

// Check refuses a range that cannot be what was meant.
func (j *Job) Check(now time.Time) error {
	from, to := j.From, j.To
	switch {
	case from.offset != nil && to.offset != nil && *from.offset > *to.offset, !to.time.IsZero() && from.time.After(to.time), to.earliest:
		return errors.New("the range ends before it begins")
	case to.time.After(now):
		return fmt.Errorf("the range ends at %s, so some of its records may be yet to come; run the job after that, check the time zone, or end it at latest",
			to.time.Format(time.RFC3339))
	default:
		return nil
	}
}

// log is the partitions of a job's topics, as they were when it began.
type log struct {
	admin        *kafka.AdminClient
	group        string
	topics       []string
	starts, ends kafka.Offsets
}

func (j *Job) ranges(ctx context.Context, admin *kafka.AdminClient, sink *plan.Sink, logger *slog.Logger) ([]task.Range, error) {
	l, err := j.survey(ctx, admin, sink)
	if err != nil {
		return nil, err
	}
	from, err := l.locate(ctx, j.From, l.starts)
	if err != nil {
		return nil, err
	}
	to, err := l.locate(ctx, j.To, l.ends)
	if err != nil {
		return nil, err
	}
	if at, highest := j.From.offset, slices.Max(slices.Collect(maps.Values(l.ends))); at != nil && *at > highest {
		return nil, fmt.Errorf("the range begins at offset %d, but no partition has come further than %d", *at, highest)
	}
	var ranges []task.Range
	for p, end := range l.ends {
		if len(j.Partitions) > 0 && !slices.Contains(j.Partitions, p.Partition) {
			continue
		}
		if j.From.committed && from[p] > end {
			return nil, fmt.Errorf("group %s is at offset %d in topic %s, partition %d, which ends at %d; if the topic was made anew, reset the group's offsets",
				l.group, from[p], p.Topic, p.Partition, end)
		}
		if err := j.checkStart(p, from[p], to[p], l.starts[p], logger); err != nil {
			return nil, err
		}
		first := min(max(from[p], l.starts[p]), end)
		ranges = append(ranges, task.Range{TopicPartition: p, From: first, To: max(first, min(to[p], end))})
	}
	return ranges, j.checkExpiry(ranges, l.starts)
}

// checkStart refuses a start that Kafka has deleted, or may have: a time that finds the
// oldest record says nothing of when the deleted ones were written.
func (j *Job) checkStart(p kafka.TopicPartition, from, to, oldest int64, logger *slog.Logger) error {
	var gap string
	switch {
	case from < min(oldest, to):
		gap = fmt.Sprintf("the range begins at offset %d", from)
	case !j.From.time.IsZero() && oldest > 0 && from <= oldest:
		gap = "the range begins at " + j.From.time.Format(time.RFC3339) + ", with no older record left to show that it is whole"
	default:
		return nil
	}
	gap += fmt.Sprintf(", and Kafka has deleted the records before offset %d in topic %s, partition %d", oldest, p.Topic, p.Partition)
	if !j.SkipDeleted {
		return errors.New(gap + "; to copy what is left, add --skip-deleted")
	}
	logger.Warn(gap)
	return nil
}

// checkExpiry keeps the rerun of an old job from replacing its rows with nothing.
// Kafka cannot say whether a range before its first record ever held any.
func (j *Job) checkExpiry(ranges []task.Range, starts kafka.Offsets) error {
	replaces, _ := strconv.ParseBool(j.Config[overwriteKey])
	fixed := j.From.offset != nil || !j.From.time.IsZero()
	trimmed := slices.ContainsFunc(ranges, func(r task.Range) bool { return starts[r.TopicPartition] > 0 })
	reached := slices.ContainsFunc(ranges, func(r task.Range) bool { return r.To > starts[r.TopicPartition] })
	if replaces && fixed && trimmed && !reached {
		return errors.New("the range lies before the first record that Kafka still has, so the job would replace the rows with nothing; " +
			"choose a later range, or switch truncate (" + overwriteKey + ") off")
	}
	return nil
}

func (j *Job) survey(ctx context.Context, admin *kafka.AdminClient, sink *plan.Sink) (*log, error) {
	counts, err := admin.Topics(ctx, sink.Topics...)
	if err != nil {
		return nil, err
	}
	for _, topic := range sink.Topics {
		if counts[topic] == 0 {
			return nil, fmt.Errorf("there is no topic %s", topic)
		}
	}
	l := &log{admin: admin, group: sink.Group}
	if l.topics, err = task.Subscription(sink, counts); err != nil {
		return nil, err
	}
	if len(l.topics) == 0 {
		return nil, errors.New("no topic matches topics.regex")
	}
	for _, topic := range l.topics {
		if i := slices.IndexFunc(j.Partitions, func(p int32) bool { return p < 0 || int(p) >= counts[topic] }); i >= 0 {
			return nil, fmt.Errorf("topic %s has no partition %d: it has %d, numbered from 0", topic, j.Partitions[i], counts[topic])
		}
	}
	if j.From.committed {
		members, err := admin.Members(ctx, l.group)
		if err != nil {
			return nil, err
		}
		if len(members) > 0 {
			return nil, fmt.Errorf("the consumer group %s is in use, so the job could not save its end there; stop its members, or name another group", l.group)
		}
	}
	if l.starts, err = admin.StartOffsets(ctx, l.topics...); err != nil {
		return nil, err
	}
	l.ends, err = admin.EndOffsets(ctx, l.topics...)
	return l, err
}

// locate returns a bound's offset in every partition; edge is that of the zero Bound.
func (l *log) locate(ctx context.Context, b Bound, edge kafka.Offsets) (kafka.Offsets, error) {
	switch {
	case b.earliest:
		return l.starts, nil
	case b.latest:
		return l.ends, nil
	case b.committed:
		saved, err := l.admin.GroupOffsets(ctx, l.group)
		return overlay(l.starts, saved), err
	case !b.time.IsZero():
		found, err := l.admin.OffsetsAt(ctx, b.time, l.topics...)
		return overlay(l.ends, found), err
	case b.offset != nil:
		same := kafka.Offsets{}
		for p := range edge {
			same[p] = *b.offset
		}
		return same, nil
	default:
		return edge, nil
	}
}

func overlay(fallback, found kafka.Offsets) kafka.Offsets {
	all := maps.Clone(fallback)
	for p, offset := range found {
		if offset >= 0 {
			all[p] = offset
		}
	}
	return all
}

// saveEnds lets the next job that starts at the group's offsets go on from here.
func saveEnds(ctx context.Context, admin *kafka.AdminClient, group string, ranges []task.Range) error {
	ends := kafka.Offsets{}
	for _, r := range ranges {
		ends[r.TopicPartition] = r.To
	}
	if err := admin.AlterGroupOffsets(ctx, group, ends); err != nil {
		return fmt.Errorf("the records are written, but the next run will read them again, as the group's offsets were not saved: %w", err)
	}
	return nil
}
