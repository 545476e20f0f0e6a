package letters

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/internal/kafka"
)

// The limits of one replay or discard.
const (
	mostLetters = 10_000
	mostBytes   = 32 << 20
	replayTime  = 45 * time.Second
)

// choice is the letters that one replay or discard acts on.
type choice struct {
	*journal
	waiting []envelope
	chosen  map[fingerprint]int // the index in waiting
	size    int

	ends            []int64 // of the dead-letter topic, past every chosen letter
	next            string
	alreadyReplayed int
}

// withChoice takes the connector's turn, and calls act with the letters that have
// the ids or, if those are nil, with the first that wait from after on.
func (b Box) withChoice(ctx context.Context, ids []string, after string, act func(context.Context, *choice) error) error {
	places, err := placesOf(ids, after)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, replayTime)
	defer cancel()
	j, err := b.openJournal()
	if err != nil {
		return err
	}
	defer j.close()
	defer j.end(ctx)
	if err := j.begin(ctx); err != nil {
		return err
	}
	c := &choice{journal: j, chosen: map[fingerprint]int{}}
	if err := c.choose(ctx, places, after); err != nil {
		return err
	}
	return act(ctx, c)
}

func (c *choice) choose(ctx context.Context, places []place, after string) error {
	reader, err := c.openTopic()
	if err != nil {
		return err
	}
	defer reader.Close()
	if len(places) == 0 {
		c.next, err = c.search(ctx, reader, after, func(e envelope) bool { return !c.owns(e) || c.stateOf(e) != waits || c.add(e) })
	} else {
		err = c.pick(ctx, reader, places)
	}
	if err != nil {
		return err
	}
	extents, err := reader.Extents(ctx, c.Plan.Sink.DeadLetters.Topic)
	for _, extent := range extents {
		c.ends = append(c.ends, extent.End)
	}
	if err == nil {
		c.prune(ctx, extents)
	}
	return err
}

// settle notes in the journal that some of the chosen letters wait no more.
func (c *choice) settle(ctx context.Context, letters []envelope, as state) error {
	if len(letters) == 0 {
		return nil
	}
	note := entry{Discarded: as == discarded, Topic: c.Plan.Sink.DeadLetters.Topic, Below: c.ends}
	for _, e := range letters {
		f := e.fingerprint()
		note.Done = append(note.Done, f[:]...)
	}
	return c.write(ctx, note)
}

// placesOf returns the chosen places in the order of the topic, which keeps a key's order.
func placesOf(ids []string, after string) ([]place, error) {
	if ids != nil && (len(ids) == 0 || len(ids) > mostLetters || after != "") {
		return nil, fmt.Errorf("%w: ids lists from 1 to %d letters, and does not go with after", ErrInvalid, mostLetters)
	}
	places := make([]place, len(ids))
	for i, id := range ids {
		var err error
		if places[i], err = parsePlace(id); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(places, func(a, b place) int {
		return cmp.Or(cmp.Compare(a.partition, b.partition), cmp.Compare(a.offset, b.offset))
	})
	return slices.Compact(places), nil
}

// add takes a letter on, and reports false if there is no room for it.
func (c *choice) add(e envelope) bool {
	if i, repeated := c.chosen[e.fingerprint()]; repeated {
		c.waiting[i].stopped = e.stopped // the last word on the record
		return true
	}
	if len(c.waiting) == mostLetters || c.size >= mostBytes {
		return false
	}
	e.detach()
	e.context, c.size = nil, c.size+e.size()
	c.chosen[e.fingerprint()], c.waiting = len(c.waiting), append(c.waiting, e)
	return true
}

// pick takes on the letters at the places, all of which must be the connector's.
func (c *choice) pick(ctx context.Context, reader *kafka.Reader, places []place) error {
	extents, err := reader.Extents(ctx, c.Plan.Sink.DeadLetters.Topic)
	for room := true; err == nil && len(places) > 0; {
		first := places[0]
		if int(first.partition) < len(extents) && first.offset >= extents[first.partition].Start {
			extent := extents[first.partition]
			extent.Start = first.offset
			err = reader.Scan(ctx, extent, func(record *kgo.Record) bool {
				if e := open(record); e.place == places[0] && !c.foreign(e) {
					if places = places[1:]; c.stateOf(e) == replayed {
						c.alreadyReplayed++
					} else {
						room = c.add(e)
					}
				}
				const near = 1000 // offsets, beyond which a new fetch is quicker than reading on
				return room && len(places) > 0 && places[0].partition == record.Partition &&
					places[0].offset > record.Offset && places[0].offset < record.Offset+near
			})
		}
		if !room {
			return fmt.Errorf("%w: the chosen letters hold more than %d MiB; choose fewer", ErrInvalid, mostBytes>>20)
		}
		if err == nil && len(places) > 0 && places[0] == first {
			return fmt.Errorf("%w: the connector has no dead letter %s; nothing was changed", ErrInvalid, first)
		}
	}
	return err
}
