// Package mongodb is the MongoDB source: a change stream, after an optional
// copy of what the collections hold already.
package mongodb

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
)

// Plugin returns the source.
func Plugin() connector.Plugin {
	return connector.Plugin{
		Class:   mongodb.JavaPackage + "MongoSourceConnector",
		Summary: "Publishes the changes of a MongoDB collection, database or cluster.",
		Source:  func(s *connector.Settings) connector.SourceConfig { return readConfig(s) },
	}
}

type config struct {
	connection mongodb.Connection
	partition  map[string]any
	named      bool // the user chose the partition's name
	watch      watchConfig
	copy       *copyConfig // nil unless the source starts with a copy
	output     outputConfig
	topics     topicConfig

	pollSize       int
	heartbeat      time.Duration
	heartbeatTopic string

	tolerant, runtimeTolerant bool
	deadLetterTopic           string
}

func readConfig(s *connector.Settings) *config {
	c := &config{
		connection: mongodb.ReadConnection(s, "mongodb://localhost:27017,localhost:27018,localhost:27019"),
		watch:      readWatch(s.Group("Change stream")),
		output:     readOutput(s.Group("Output")),
		topics:     readTopics(s.Group("Topics")),
	}
	if c.output.documentOnly {
		c.watch.fullDocument = "updateLookup"
	}
	c.readStart(s.Group("Start"))
	c.readErrors(s.Group("Errors"))

	s = s.Group("Position")
	name := s.String("offset.partition.name", "", "The name under which the position is stored. By default it holds the hosts; after editing them, give the old name here.")
	c.partition = map[string]any{"ns": cmp.Or(name, c.connection.Servers()+"/"+c.watch.String())}
	c.named = name != ""
	c.heartbeat = s.Millis("heartbeat.interval.ms", 0, "Publish a heartbeat this often while nothing changes; 0 never does. The position stays fresh without them.")
	c.heartbeatTopic = s.String("heartbeat.topic.name", "__mongodb_heartbeats", "The topic of heartbeats.")
	c.pollSize = s.Group("Change stream").Int("poll.max.batch.size", 1000, "The most events between two positions.", connector.AtLeast(1))
	return c
}

func (c *config) readStart(s *connector.Settings) {
	mode := s.OneOf("startup.mode", "", "Where to start when no position is stored; by default latest.", []string{"latest", "timestamp", "copy_existing"})
	const timeKey = "startup.mode.timestamp.start.at.operation.time"
	at := connector.Parse(s, timeKey, "", `For the mode timestamp: seconds since the epoch, an ISO 8601 instant, or {"$timestamp": {"t": 30, "i": 0}}.`, parseOperationTime)
	switch {
	case mode == "timestamp" && at == nil:
		s.Warn(timeKey, "is not set, so startup.mode=timestamp starts from now")
	case mode == "timestamp":
		c.watch.startAt = at
	case at != nil:
		s.Warn(timeKey, "is ignored unless startup.mode is timestamp")
	}
	copies := s.Bool("copy.existing", false, "The older form of startup.mode=copy_existing.", connector.Rare())
	if copying := readCopy(s); mode == "copy_existing" || mode == "" && copies {
		c.copy = &copying
	}
}

func parseOperationTime(text string) (*bson.Timestamp, error) {
	if value, err := mongodb.ParseValue(text); err == nil {
		if t, i, ok := value.TimestampOK(); ok {
			return &bson.Timestamp{T: t, I: i}, nil
		}
	}
	seconds, err := strconv.ParseInt(text, 10, 64)
	if instant, ok := mongodb.ParseTime(text); ok {
		seconds, err = instant.Unix(), nil
	}
	if err != nil || seconds < 0 || seconds > math.MaxUint32 {
		return nil, errors.New(`use seconds (not milliseconds) since the epoch, an instant such as 2026-01-31T12:00:00Z, or {"$timestamp": {"t": 30, "i": 0}}`)
	}
	return &bson.Timestamp{T: uint32(seconds)}, nil
}

func (c *config) readErrors(s *connector.Settings) {
	choices := []string{"none", "all"}
	own := s.OneOf("mongo.errors.tolerance", "", "Stands in for errors.tolerance when an event does not fit the output schema.", choices)
	common := s.OneOf("errors.tolerance", "none", "Whether the task goes on past a bad record.", choices)
	c.tolerant, c.runtimeTolerant = cmp.Or(own, common) == "all", common == "all"
	const topicKey = "errors.deadletterqueue.topic.name"
	c.deadLetterTopic = cmp.Or(
		s.String("mongo."+topicKey, "", "Stands in for "+topicKey+"."),
		s.String(topicKey, "", "The topic that takes, as strings of JSON, tolerated events that do not fit the output schema."))
	s.Bool("mongo.errors.log.enable", false, "Has no effect: an event that is skipped is always logged or counted.", connector.Rare())
}

// Check implements [connector.Checker].
func (c *config) Check(ctx context.Context) []connector.Problem {
	return c.connection.Check(ctx, mongodb.Need{Namespace: c.watch.Namespace, Actions: []string{"changeStream", "find"}})
}

// CheckOffset implements [connector.OffsetChecker].
func (c *config) CheckOffset(given connector.Position) error {
	if _, ok := given.Partition["ns"].(string); !ok || len(given.Partition) != 1 {
		return errors.New(`a partition has the one key "ns", as the connector's offsets show it`)
	}
	_, err := parsePosition(given.Offset)
	return err
}

// ResumesExactly implements [connector.Resumer].
func (c *config) ResumesExactly() error {
	if c.copy != nil && !keepsIDs(c.copy.pipeline) {
		return errors.New("the copy's pipeline may change or reorder _id, so an interrupted copy repeats documents; use only $match and stages that leave _id alone")
	}
	return nil
}
