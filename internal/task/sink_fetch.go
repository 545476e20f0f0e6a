package task

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/kafka"
)

// fetchedRun is one partition's part of a fetch.
type fetchedRun struct {
	claim   *claim
	records []*kgo.Record
	end     int64
	more    bool // Kafka has later records that no open transaction holds back
}

// errRefused stops the reading after a bad record. Whoever reaches the record
// fails the task, once it has written those before it.
var errRefused = errors.New("stopped at a bad record")

// fetchLoop decodes what Kafka sends and hands it to the lanes. A lane takes a
// batch only when it is free, so a slow destination slows the fetch.
func (s *sinkTask) fetchLoop() error {
	partitionBytes, _ := s.client.OptValue(kgo.FetchMaxPartitionBytes).(int32)
	share := func(bytes int) int { return s.Memory.share(s.Task.Connector, bytes) }
	for {
		fetchBytes := share(s.Consumer.FetchSize(s.ledger.width()))
		s.client.UpdateFetchMaxBytes(s.expansion.shrink(int32(fetchBytes)), partitionBytes)
		runs, err := s.poll(s.expansion.helping(fetchBytes))
		if err == nil {
			err = s.dispatch(runs, share(s.limits.Bytes))
		}
		if err != nil {
			return err
		}
	}
}

// topUpWait is how long a batch that has room waits for the rest of a backlog.
const topUpWait = 2 * farAway

// poll waits for up to so many records and ties them to their claims. No rebalance can come
// between the two, and none has to wait for more than that.
func (s *sinkTask) poll(most int) (runs []fetchedRun, err error) {
	ctx := s.running
	if s.lanes[0].filling != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, topUpWait)
		defer cancel()
	}
	fetches := s.client.PollRecords(ctx, most)
	defer s.client.AllowRebalance()
	if err := s.running.Err(); err != nil {
		return nil, err
	}
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			if err := s.checkIdentity(topic); err != nil {
				return nil, err
			}
			for _, p := range topic.Partitions {
				if err := s.checkFetch(topic.Topic, p); err != nil {
					return nil, err
				}
				if len(p.Records) == 0 {
					continue
				}
				partition := kafka.TopicPartition{Topic: topic.Topic, Partition: p.Partition}
				if claim := s.ledger.fetched(partition, topic.TopicID, p.Records[0].Offset, p.HighWatermark); claim != nil {
					last := p.Records[len(p.Records)-1].Offset
					runs = append(runs, fetchedRun{claim, p.Records, p.HighWatermark, last+1 < p.LastStableOffset})
					s.Owner.Carried(topic.Topic)
					s.reportExpired(claim, p)
					if last >= claim.last {
						s.client.PauseFetchPartitions(map[string][]int32{topic.Topic: {p.Partition}})
					}
				}
			}
		}
	}
	s.fetched.Ring()
	return runs, nil
}

// reportExpired tells of records that Kafka deleted unread, which the client passes over
// in silence. To fail would bring none back, and let more expire.
func (s *sinkTask) reportExpired(c *claim, p kgo.FetchPartition) {
	start := min(p.LogStartOffset, p.Records[0].Offset)
	if lost := s.ledger.expired(c, start, p.Records[len(p.Records)-1].Offset+1); lost > 0 {
		s.Task.Log.Error("Kafka deleted records before the sink read them; raise the topic's retention, or set consumer.override.auto.offset.reset=none to fail here",
			"topic", c.Topic, "partition", c.Partition, "from", start-lost, "to", start)
	}
}

// checkFetch returns the errors that the client will not get over by itself.
func (s *sinkTask) checkFetch(topic string, p kgo.FetchPartition) error {
	var (
		session *kgo.ErrGroupSession
		loss    *kgo.ErrDataLoss
	)
	switch {
	case topic == "" && errors.Is(p.Err, context.DeadlineExceeded): // topUpWait is over
		return nil
	case p.Err == nil, errors.As(p.Err, &session): // see OnGroupManageError
		return nil
	case errors.As(p.Err, &loss), kerr.IsRetriable(p.Err) && !errors.Is(p.Err, kerr.UnknownTopicID) && !errors.Is(p.Err, kerr.CorruptMessage):
		s.Task.Log.Warn("reading from Kafka", "topic", topic, "partition", p.Partition, "error", p.Err)
		return nil
	default:
		return fmt.Errorf("reading topic %s, partition %d: %w", topic, p.Partition, p.Err)
	}
}

// dispatch decodes one fetch into batches and hands them over. Under a backlog, a sink that
// waits for each write (and so has a stride) keeps the last one for the next fetch to fill.
func (s *sinkTask) dispatch(runs []fetchedRun, limit int) error {
	backlog := false
	for _, fetched := range runs {
		lane := s.laneOf(fetched.claim)
		backlog = backlog || fetched.more
		for len(fetched.records) > 0 && !fetched.claim.closed.Load() {
			if lane.filling == nil {
				lane.filling = s.Memory.sinkBatches.get()
			}
			batchBytes := s.stride.scale(limit)
			used, err := s.fill(lane.filling, fetched, batchBytes)
			if errors.Is(err, errRefused) {
				if err := s.haltAt(fetched.claim); err != nil {
					return err
				}
				break
			} else if err != nil {
				return err
			}
			fetched.records = fetched.records[used:]
			if lane.filling.full = s.full(lane.filling, batchBytes); lane.filling.full {
				if err := lane.handOver(s.running); err != nil {
					return err
				}
			}
		}
	}
	if backlog && s.stride != nil {
		return nil
	}
	return s.handOverAll()
}

func (s *sinkTask) handOverAll() error {
	for _, lane := range s.lanes {
		if err := lane.handOver(s.running); err != nil {
			return err
		}
	}
	return nil
}

// haltAt waits for the claim's bad record to fail the task. If the partition is given
// up first, no lane will reach the record, and the others must be read on.
func (s *sinkTask) haltAt(c *claim) error {
	if err := s.handOverAll(); err != nil {
		return err
	}
	for !c.closed.Load() {
		if _, err := receive(s.running, s.revoked); err != nil {
			return err
		}
	}
	return nil
}

// laneOf keeps a claim in one lane, which keeps its records in order.
func (s *sinkTask) laneOf(c *claim) *lane {
	return s.lanes[c.serial%len(s.lanes)]
}

// full also counts the decoded values, which can take many times the room of
// their bytes.
func (s *sinkTask) full(batch *sinkBatch, batchBytes int) bool {
	decoded := batch.arena.Size() + len(batch.items)*int(unsafe.Sizeof(item{}))
	return len(batch.items) >= s.limits.Records || batch.bytes >= batchBytes || decoded >= 2*batchBytes
}

// fill decodes records into the batch until it is full, and returns how many it
// used up: at least one, as the limit may have shrunk since the batch was begun.
func (s *sinkTask) fill(batch *sinkBatch, fetched fetchedRun, batchBytes int) (used int, err error) {
	step := s.meter.Begin(time.Time{})
	defer step.End()
	verdicts := connector.Batch{Tolerant: s.Plan.Errors.Tolerant}
	from := len(batch.items)
	for err == nil && used < len(fetched.records) && (used == 0 || !s.full(batch, batchBytes)) {
		record := fetched.records[used]
		used++
		if record.Attrs.IsControl() || record.Offset > fetched.claim.last {
			continue // it ends a transaction or lies past the claim: only its offset counts
		}
		batch.bytes += size(record)
		batch.items = slices.Grow(batch.items, 1)[:len(batch.items)+1]
		item := &batch.items[len(batch.items)-1]
		item.fetched = record
		keep, failure := s.chain.decode(&batch.arena, record, &item.record)
		item.record.Origin.End = min(fetched.end-1, fetched.claim.last) + 1
		if failure == nil {
			item.finished = !keep
			continue
		}
		if _, bad := asBadRecord(failure); !bad {
			return 0, fmt.Errorf("at %s: %w", item.record.Origin, failure)
		}
		if verdicts.Reject(&item.record, failure) != nil {
			err = errRefused
		}
	}
	batch.runs = append(batch.runs, run{fetched.claim, from, len(batch.items), after(fetched.records[used-1])})
	return used, err
}

// size is about how many bytes a record takes in Kafka, uncompressed.
func size(record *kgo.Record) int {
	bytes := len(record.Key) + len(record.Value)
	for _, header := range record.Headers {
		bytes += len(header.Key) + len(header.Value)
	}
	return bytes
}
