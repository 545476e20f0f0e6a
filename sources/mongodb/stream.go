package mongodb

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
)

// watchConfig describes the change stream. With no collection it watches a
// database, and with neither the cluster.
type watchConfig struct {
	mongodb.Namespace
	pipeline     []mongodb.Value
	collation    mongodb.Value
	fullDocument string
	preImage     string
	expanded     bool
	batchSize    int
	await        time.Duration
	startAt      *bson.Timestamp
}

func readWatch(s *connector.Settings) watchConfig {
	w := watchConfig{
		Namespace: mongodb.Namespace{
			Database:   s.String("database", "", "The database to watch; by default all of them."),
			Collection: s.String("collection", "", "The collection to watch; by default all in the database."),
		},
		pipeline:  connector.Parse(s, "pipeline", "[]", "A JSON array of aggregation stages that the server applies to each event.", mongodb.ParseDocuments),
		collation: connector.Parse(s, "collation", "", "A JSON document: the collation of the pipeline's comparisons.", mongodb.ParseDocument, connector.Rare()),
		fullDocument: s.OneOf("change.stream.full.document", "", "Whether an update's event holds the whole document.",
			[]string{"default", "updateLookup", "whenAvailable", "required"}),
		preImage: s.OneOf("change.stream.full.document.before.change", "", "Whether an event holds the document as it was; the collection must keep pre-images.",
			[]string{"default", "off", "whenAvailable", "required"}),
		expanded:  s.Bool("change.stream.show.expanded.events", false, "Also publish events such as createIndexes."),
		batchSize: s.Int("batch.size", 0, "How many events to fetch at a time; 0 fetches about 4 MiB.", connector.AtLeast(0)),
		await: min(time.Second, s.Millis("poll.await.time.ms", 5*time.Second,
			"The longest wait for an event before the position is refreshed; over a second counts as a second.", connector.AtLeast(1), connector.Rare())),
	}
	if w.Database == "" && w.Collection != "" {
		s.Fail("collection", "needs database to be set")
	}
	return w
}

func (w *watchConfig) open(ctx context.Context, client *mongodb.Client, settings *options.ChangeStreamOptionsBuilder, last ...any) (*mongo.ChangeStream, error) {
	settings.SetMaxAwaitTime(w.await)
	if w.fullDocument != "" {
		settings.SetFullDocument(options.FullDocument(w.fullDocument))
	}
	if w.preImage != "" && w.preImage != "default" {
		settings.SetFullDocumentBeforeChange(options.FullDocument(w.preImage))
	}
	if w.expanded {
		settings.SetShowExpandedEvents(true)
	}
	if w.collation.Type != 0 {
		settings.SetCustom(bson.M{"collation": bson.Raw(w.collation.Data)})
	}
	pipeline := append(stages(w.pipeline), last...)
	switch {
	case w.Database == "":
		return client.Watch(ctx, pipeline, settings)
	case w.Collection == "":
		return client.Database(w.Database).Watch(ctx, pipeline, settings)
	default:
		return client.Database(w.Database).Collection(w.Collection).Watch(ctx, pipeline, settings)
	}
}

func stages(pipeline []mongodb.Value) bson.A {
	list := bson.A{}
	for _, stage := range pipeline {
		list = append(list, bson.Raw(stage.Data))
	}
	return list
}

// startingPoint returns a token for now, or for the configured time. An empty
// first batch carries one.
func (w *watchConfig) startingPoint(ctx context.Context, client *mongodb.Client) ([]byte, error) {
	cursor, err := w.open(ctx, client, options.ChangeStream().SetBatchSize(0).SetStartAtOperationTime(w.startAt))
	if err != nil {
		return nil, err
	}
	defer cursor.Close(ctx)
	if cursor.ResumeToken() == nil {
		return nil, errors.New("the server gave no position to start from; MongoDB 4.4 or later is needed")
	}
	return cursor.ResumeToken(), nil
}

const splitStage = "$changeStreamSplitLargeEvent"

func isSplitStage(stage mongodb.Value) bool { return mongodb.Get(stage, splitStage).Type != 0 }

// stream is the state of an open change stream.
type stream struct {
	cursor *mongo.ChangeStream
	// splitting is set once an event has proved too large for a reply. The stage
	// is not used before: it costs the server time, and older ones lack it.
	splitting bool
	fragments mongodb.Fields // of the event that is being put together
}

func (s *stream) close(ctx context.Context) {
	if s.cursor != nil {
		_ = s.cursor.Close(ctx) // the server ends an abandoned cursor by itself
	}
	s.cursor, s.fragments = nil, nil
}

func (s *source) readStream(ctx context.Context, batch *connector.SourceBatch) error {
	st := &s.stream
	if st.cursor == nil {
		var last []any
		if st.splitting {
			last = append(last, bson.M{splitStage: bson.M{}})
		}
		// Unlike resumeAfter, startAfter goes on past a drop or a rename.
		cursor, err := s.watch.open(ctx, s.client, options.ChangeStream().SetStartAfter(bson.Raw(s.at.token)).SetBatchSize(s.fetchSize()), last...)
		if err != nil {
			return s.reopenAfter(err)
		}
		st.cursor = cursor
	}
	st.cursor.SetBatchSize(s.fetchSize())
	for st.cursor.TryNext(ctx) {
		if event, whole := st.join(mongodb.Embed(st.cursor.Current)); whole {
			if s.events == 0 {
				batch.EventTime = eventTime(event)
			}
			if err := s.emit(batch, event); err != nil {
				return err
			}
			s.at.token = st.cursor.ResumeToken()
		}
		if st.cursor.RemainingBatchLength() == 0 || s.full(batch) {
			return nil
		}
	}
	if err := st.cursor.Err(); err != nil {
		return s.reopenAfter(err)
	}
	if st.fragments == nil {
		// The server says how far it has searched, which keeps the position of a
		// quiet collection inside the oplog.
		s.at.token = st.cursor.ResumeToken()
	}
	if st.cursor.ID() == 0 { // what it watched was dropped or renamed
		st.close(ctx)
	}
	return nil
}

// reopenAfter returns nil for an error that opening the stream again will cure.
func (s *source) reopenAfter(err error) error {
	code := mongodb.Code(err)
	// A position that was stored at a split event needs the stage too.
	needsSplitting := code == codeTooLarge || code == codeStreamFatal && strings.Contains(err.Error(), splitStage)
	switch {
	case needsSplitting && !s.stream.splitting && !slices.ContainsFunc(s.watch.pipeline, isSplitStage):
		s.stream.splitting = true
	case code == codeInvalidToken && s.stream.cursor != nil: // the driver's own retry used resumeAfter
	default:
		return classify(err)
	}
	s.closeCursors()
	return nil
}

// join returns the event, or keeps it if it is a fragment that more will follow.
func (s *stream) join(event mongodb.Value) (_ mongodb.Value, whole bool) {
	if !s.splitting {
		return event, true
	}
	split := mongodb.Get(event, "splitEvent")
	if split.Type == 0 {
		return event, true
	}
	for name, value := range mongodb.Elements(event.Data) {
		if name != "splitEvent" {
			s.fragments.Set(name, value)
		}
	}
	if !mongodb.Get(split, "fragment").Equal(mongodb.Get(split, "of")) {
		return mongodb.Value{}, false
	}
	event, s.fragments = mongodb.Embed(s.fragments.Append(nil)), nil
	return event, true
}

func eventTime(event mongodb.Value) time.Time {
	if at, ok := mongodb.Get(event, "wallTime").TimeOK(); ok {
		return at
	}
	if seconds, _, ok := mongodb.Get(event, "clusterTime").TimestampOK(); ok {
		return time.Unix(int64(seconds), 0)
	}
	return time.Time{}
}
