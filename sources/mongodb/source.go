package mongodb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
)

const (
	// batchBytes bounds the events in a batch: records may point into them,
	// and the batch counts only its arena.
	batchBytes = 1 << 20
	// replyBytes is the size of reply to aim for, in place of the server's 16 MiB.
	replyBytes = 4 << 20
	// firstEvents is how many to ask for while their size is unknown.
	firstEvents  = 4
	closeTimeout = 2 * time.Second
)

// source is the one task of a connector.
type source struct {
	*config
	client *mongodb.Client
	log    *slog.Logger
	writer *writer

	// at follows the last event that was added to a batch, so after any error
	// the cursors are dropped and opened again from it.
	at       position
	reported map[string]any // the offset last given to the runtime
	stream   stream
	copier   copier

	events, bytes int   // taken in this Read
	cursorSize    int32 // how many events to ask for at a time
	beatAt        time.Time
	beatToken     []byte
}

// Open implements [connector.SourceConfig].
func (c *config) Open(ctx context.Context, task connector.Task, offsets connector.Offsets) (connector.Source, error) {
	stored := offsets.Offset(c.partition)
	if stored == nil && !c.named {
		if err := c.checkHosts(offsets); err != nil {
			return nil, err
		}
	}
	at, err := parsePosition(stored)
	if err != nil {
		return nil, connector.Permanent(fmt.Errorf("the stored position is damaged; stop the connector and set or delete its offsets: %w", err))
	}
	at.copying = c.copy != nil && (at.copying || stored == nil)
	client, err := c.connection.Connect()
	if err != nil {
		return nil, err
	}
	s := &source{config: c, client: client, log: task.Log, writer: newWriter(c), at: at, reported: stored, cursorSize: firstEvents}
	if at.token == nil {
		// The starting point is fixed here and stored by the first Read, so a
		// crash before the first event skips nothing.
		if s.at.token, err = c.watch.startingPoint(ctx, client); err != nil {
			client.Close()
			return nil, classify(err)
		}
	}
	return s, nil
}

// checkHosts keeps an edit of the hosts from starting the stream anew, past changes that were never read.
func (c *config) checkHosts(offsets connector.Offsets) error {
	for _, old := range offsets.Positions() {
		if name, _ := old.Partition["ns"].(string); strings.HasSuffix(name, "/"+c.watch.String()) {
			return connector.Permanent(fmt.Errorf("the position is stored for other hosts than connection.uri has; to go on from it, set offset.partition.name=%s, "+
				"or if this is another deployment, stop the connector and delete its offsets", name))
		}
	}
	return nil
}

// Read implements [connector.Source].
func (s *source) Read(ctx context.Context, batch *connector.SourceBatch) error {
	s.events, s.bytes = 0, 0
	read := s.readStream
	if s.at.copying {
		read = s.readCopy
	}
	err := read(ctx, batch)
	if err != nil {
		s.closeCursors()
	}
	if s.events > 0 {
		s.cursorSize = int32(max(replyBytes/(s.bytes/s.events), 1))
	}
	s.advance(batch)
	return err
}

func (s *source) advance(batch *connector.SourceBatch) {
	// Both point into a reply, or into memory that is reused.
	s.at.token, s.at.after.Data = bytes.Clone(s.at.token), bytes.Clone(s.at.after.Data)
	offset := s.at.offset()
	moved := !maps.Equal(offset, s.reported)
	if s.reported = offset; s.beats(batch) {
		record := batch.Add(s.heartbeatTopic)
		record.Key = connector.Data{Value: connector.String(toJSON(mongodb.Relaxed, mongodb.Embed(s.at.token))), Schema: s.writer.text}
		record.Value.Schema = s.writer.heartbeat
		batch.Advance(s.partition, map[string]any{tokenKey: offset[tokenKey], heartbeatKey: "true"})
	} else if moved {
		batch.Advance(s.partition, offset)
	}
}

// beats reports whether a heartbeat is due, and notes that it was sent.
func (s *source) beats(batch *connector.SourceBatch) bool {
	if s.heartbeat == 0 || s.at.copying || len(batch.Records) > 0 || time.Since(s.beatAt) <= s.heartbeat || bytes.Equal(s.at.token, s.beatToken) {
		return false
	}
	s.beatAt, s.beatToken = time.Now(), s.at.token
	return true
}

func (s *source) full(batch *connector.SourceBatch) bool {
	return s.events >= s.pollSize || s.bytes >= batchBytes || batch.Full()
}

// fetchSize returns how many events to ask the server for.
func (s *source) fetchSize() int32 {
	if s.watch.batchSize > 0 {
		return int32(s.watch.batchSize)
	}
	return s.cursorSize
}

// emit adds an event's record, if it has one. After an error the position must
// not pass the event.
func (s *source) emit(batch *connector.SourceBatch, event mongodb.Value) error {
	s.events, s.bytes = s.events+1, s.bytes+len(event.Data)
	parts := s.writer.split(event)
	topic, err := s.writer.topics.of(parts.namespace)
	if topic == "" || !parts.published {
		return err
	}
	key, value, err := s.writer.write(batch.Arena, &parts)
	if err != nil {
		if err = s.unfit(batch, &parts, err); err != nil || s.deadLetterTopic == "" {
			return err
		}
		topic = s.deadLetterTopic
		key, value = s.writer.asJSON(batch.Arena, mongodb.Relaxed, parts.key), s.writer.asJSON(batch.Arena, mongodb.Relaxed, parts.value)
	}
	record := batch.Add(topic)
	record.Key, record.Value = key, value
	return nil
}

// unfit returns nil if the task goes on past an event that does not fit its schema.
func (s *source) unfit(batch *connector.SourceBatch, parts *eventParts, cause error) error {
	err := fmt.Errorf("the event of %.200s in %s does not fit %w", toJSON(mongodb.Relaxed, parts.identity), toJSON(mongodb.Relaxed, parts.namespace), cause)
	switch {
	case !s.tolerant:
		return connector.Permanent(fmt.Errorf("%w; change the schema, or set errors.tolerance=all and errors.deadletterqueue.topic.name", err))
	case s.runtimeTolerant:
		batch.Unfit = append(batch.Unfit, err)
	default:
		s.log.Error("skipped an event", "error", err)
	}
	return nil
}

// The server's codes for a stream that cannot go on.
const (
	codeInvalidToken  = 260
	codeStreamFatal   = 280
	codeHistoryLost   = 286
	codeTooLarge      = 10334
	codeNotReplicaSet = 40573
)

func classify(err error) error {
	switch code := mongodb.Code(err); {
	case code == codeHistoryLost, code == codeStreamFatal && strings.Contains(err.Error(), "token was not found"):
		return connector.Permanent(fmt.Errorf("MongoDB's oplog no longer holds the position to resume from, so changes have been missed. "+
			"To go on, stop the connector, DELETE /connectors/{name}/offsets and resume it: with startup.mode=copy_existing it copies the data again, "+
			"and with latest it accepts the gap. A larger oplog prevents this: %w", err))
	case code == codeNotReplicaSet:
		return fmt.Errorf("change streams need a replica set; start mongod with --replSet, even as its only member: %w", err)
	case errors.Is(err, mongo.ErrMissingResumeToken):
		return connector.Permanent(fmt.Errorf("the pipeline must leave each event's _id as it is: %w", err))
	default:
		return mongodb.Classify(err)
	}
}

func (s *source) closeCursors() {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	s.stream.close(ctx)
	s.copier.close(ctx)
}

// Close implements [connector.Source].
func (s *source) Close() error {
	s.closeCursors()
	return s.client.Close()
}
