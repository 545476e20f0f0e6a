package letters

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/kafka"
)

// lease is how long a replay that never ends keeps others out. It outlasts any
// that lives, with room for clocks that differ.
const lease = replayTime + StopTimeout + 25*time.Second

// afterName ends the connector's name in a key. No name holds a control character.
const afterName = "\x00"

// entry is one record of the journal. The key of a turn is the connector's name, so
// compaction leaves only the last. One that settles letters has a key of its own, until it is pruned.
type entry struct {
	Replay string `json:"replay"`
	// Begins is the time, in milliseconds, at which the replay asked for its turn.
	Begins int64 `json:"begins,omitempty"`
	// Done is the fingerprints, end to end, of letters that need no further replay.
	Done []byte `json:"done,omitempty"`
	// Discarded says that they were given up on, and not written.
	Discarded bool `json:"discarded,omitempty"`
	// Topic is the dead-letter topic.
	Topic string `json:"topic,omitempty"`
	// Below is where each of its partitions ended. A letter past
	// that is a new failure of its record, as after a reset of the offsets.
	Below []int64 `json:"below,omitempty"`
	Ends  bool    `json:"ends,omitempty"`
}

// journal is a connector's replays and discards. The topic has one partition, so every node
// sees one order, and agrees on whose turn it is.
type journal struct {
	Box
	reader   *kafka.Reader
	producer *kgo.Client
	id       string

	turn    entry                  // the beginning of the replay that is under way, if any
	settled map[fingerprint]*entry // without its Done
	notes   map[string]*entry      // the same, by their keys
}

func (b Box) openJournal() (*journal, error) {
	reader, err := b.Clients.Reader(kafka.Consumer, b.Clients.Own())
	return &journal{Box: b, reader: reader, id: rand.Text(), settled: map[fingerprint]*entry{}, notes: map[string]*entry{}}, err
}

func (j *journal) close() {
	j.reader.Close()
	if j.producer != nil {
		j.producer.Close()
	}
}

func (j *journal) read(ctx context.Context) error {
	extents, err := j.reader.Extents(ctx, j.Journal)
	if err != nil || len(extents) == 0 {
		return err
	}
	return j.reader.Scan(ctx, extents[0], func(record *kgo.Record) bool {
		var e entry
		key := string(record.Key)
		switch name, _, _ := strings.Cut(key, afterName); {
		case name != j.Plan.Name:
		case record.Value == nil:
			delete(j.notes, key)
		case json.Unmarshal(record.Value, &e) == nil:
			j.apply(key, e)
		}
		return true
	})
}

func (j *journal) apply(key string, e entry) {
	outcome := &entry{Discarded: e.Discarded, Topic: e.Topic, Below: e.Below}
	if e.Done != nil {
		j.notes[key] = outcome
	}
	for done := range slices.Chunk(e.Done, len(fingerprint{})) {
		var f fingerprint
		copy(f[:], done)
		j.settled[f] = outcome
	}
	switch {
	case e.Begins > j.turn.Begins+lease.Milliseconds():
		j.turn = e
	case e.Ends && e.Replay == j.turn.Replay:
		j.turn = entry{}
	}
}

// state is what has become of a letter.
type state int

const (
	waits state = iota
	replayed
	discarded
)

func (j *journal) stateOf(e envelope) state {
	switch outcome := j.settled[e.fingerprint()]; {
	case outcome == nil, int(e.partition) >= len(outcome.Below), e.offset >= outcome.Below[e.partition]:
		return waits
	case outcome.Discarded:
		return discarded
	default:
		return replayed
	}
}

// begin takes the connector's turn, or returns [ErrBusy]. Either way end must follow.
func (j *journal) begin(ctx context.Context) error {
	// The lag keeps every turn that could still count, and so their order.
	compacted := map[string]string{"cleanup.policy": "compact", "min.compaction.lag.ms": "3600000"}
	if err := j.reader.EnsureTopic(ctx, j.Journal, kafka.Topic{Partitions: 1, ReplicationFactor: -1, Configs: compacted}); err != nil {
		return err
	}
	options, err := j.Clients.Connection(kafka.Producer, j.Clients.Own(), "millrace-replays")
	if err != nil {
		return err
	}
	if j.producer, err = kgo.NewClient(append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))...); err != nil {
		return err
	}
	if err := j.write(ctx, entry{Begins: time.Now().UnixMilli()}); err != nil {
		return err
	}
	if err := j.read(ctx); err != nil {
		return err
	}
	if j.turn.Replay != j.id {
		return fmt.Errorf("%w; try again when it ends, which is within %v even if its node has died", ErrBusy, lease)
	}
	return nil
}

// end gives up the turn. If that fails, the lease runs out instead.
func (j *journal) end(ctx context.Context) {
	if j.producer != nil {
		_ = j.write(ctx, entry{Ends: true})
	}
}

// prune deletes the entries whose letters have all left the dead-letter topic. It
// waits for none: a tombstone that is lost is sent by the next replay.
func (j *journal) prune(ctx context.Context, extents []kafka.Extent) {
	for key, note := range j.notes {
		gone := note.Topic == j.Plan.Sink.DeadLetters.Topic && len(note.Below) <= len(extents)
		for i, below := range note.Below {
			gone = gone && below <= extents[i].Start
		}
		if gone {
			j.producer.TryProduce(context.WithoutCancel(ctx), &kgo.Record{Topic: j.Journal, Key: []byte(key)}, nil)
		}
	}
}

// write outlives ctx: what was delivered must be noted even if the caller has gone.
func (j *journal) write(ctx context.Context, e entry) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	key := j.Plan.Name
	if e.Replay = j.id; e.Done != nil {
		key += afterName + rand.Text()
	}
	value, err := json.Marshal(e)
	if err != nil {
		return err
	}
	// The client waits past its context for a record that it has sent.
	result := make(chan error, 1)
	j.producer.Produce(ctx, &kgo.Record{Topic: j.Journal, Key: []byte(key), Value: value}, func(_ *kgo.Record, err error) { result <- err })
	select {
	case err = <-result:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return connector.Transient(fmt.Errorf("cannot write to topic %s, which remembers replays: %w", j.Journal, err))
	}
	return nil
}
