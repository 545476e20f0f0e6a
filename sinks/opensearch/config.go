package opensearch

import (
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/millrace/millrace/connector"
)

// The ways to make a document's id.
const (
	idFromKey    = "record.key"
	idFromOffset = "topic.partition.offset"
	idFromServer = "none"
)

// The values of routing.type.
const (
	routeByID    = "none"
	routeByKey   = "key"
	routeByValue = "value"
)

type config struct {
	connection connection
	limits     connector.Limits

	ignoreKey, ignoreSchema topicChoice
	idStrategy              string // where the key is ignored
	upsert, compactMaps     bool
	routing                 string
	routingPath             []string

	streams                bool
	prefix, template, time string            // of data streams
	existing               map[string]string // by topic; nil if the sink creates its own indices

	onNull                             string
	onInvalid, onMalformed, onConflict behavior
}

// topicChoice is a switch that is on for all topics or for some.
type topicChoice struct {
	all    bool
	topics []string
}

func (c topicChoice) covers(topic string) bool { return c.all || slices.Contains(c.topics, topic) }

func (c topicChoice) coversAny() bool { return c.all || len(c.topics) > 0 }

func readConfig(s *connector.Settings) connector.SinkConfig {
	c := &config{connection: readConnection(s)}
	c.readBatching(s.Group("Batching"))
	c.readDocuments(s.Group("Documents"))
	c.readTargets(s.Group("Indices and data streams"))
	c.readBehaviors(s.Group("Bad records"))
	c.crossCheck(s)
	return c
}

func (c *config) readBatching(s *connector.Settings) {
	c.limits = connector.Limits{
		Records: s.Int("batch.size", 2000, "The most documents in a bulk request.", connector.AtLeast(1)),
		Bytes:   1 << 20, // a whole fetch, so that the next one, of another partition, goes out beside it
		Writers: s.Int("max.in.flight.requests", 5, "The most bulk requests of a task at a time. Records of one id and partition are never in two.",
			connector.AtLeast(1), connector.AtMost(1000)),
		Timeout: time.Minute + min(c.connection.readTimeout, time.Hour),
	}
	retries := s.Int("max.retries", -1, "Fails the task after so many retries in a row; -1 never does. A reply of 429 does not count.", connector.AtLeast(0))
	backoff := s.Millis("retry.backoff.ms", 100*time.Millisecond, "With max.retries, the task also holds on for this long, doubled for each retry.", connector.Rare())
	if retries >= 0 {
		const longest = 365 * 24 * time.Hour // keeps the doubling from overflowing
		c.limits.Attempts = retries + 1
		c.limits.HoldOut = time.Duration(min(float64(backoff)*(math.Exp2(float64(min(retries, 62)))-1), float64(longest)))
	}
	s.Ignored("max.buffered.records", "memory is bounded in bytes, and a slow server slows the consumer")
	s.Ignored("linger.ms", "a bulk request never waits, and grows under a backlog")
	s.Ignored("flush.timeout.ms", "offsets follow what is written, so nothing waits for a flush")
}

func (c *config) readDocuments(s *connector.Settings) {
	c.ignoreKey = topicChoice{
		s.Bool("key.ignore", false, "Whether ids come from key.ignore.id.strategy, and not from the record's key."),
		s.List("topic.key.ignore", "", "The topics for which key.ignore is true.", connector.Rare()),
	}
	c.idStrategy = s.OneOf("key.ignore.id.strategy", idFromOffset, "The id where the key is ignored. With none the server picks it, and a replay stores the document twice.",
		[]string{idFromOffset, idFromKey, idFromServer})
	c.ignoreSchema = topicChoice{
		s.Bool("schema.ignore", false, "Whether the server infers the mapping even for records that have a schema."),
		s.List("topic.schema.ignore", "", "The topics for which schema.ignore is true.", connector.Rare()),
	}
	c.compactMaps = s.Bool("compact.map.entries", true, "Whether a map with string keys is an object, and not a list of objects with key and value.", connector.Rare())
	c.upsert = s.OneOf("index.write.method", "insert", "Whether a record replaces its document or is merged into it.", []string{"insert", "upsert"}) == "upsert"
	c.routing = s.OneOf("routing.type", routeByID, "What picks a document's shard in place of its id.", []string{routeByID, routeByKey, routeByValue}, connector.Rare())
	c.routingPath = connector.Parse(s, "routing.type.record.value.path", "", "A JSON Pointer to the string or number that routing.type=value uses.", parsePointer, connector.Rare())
	for _, key := range []string{"type.name", "topic.index.map"} {
		s.Ignored(key, "Aiven's connector ignores it too")
	}
}

func parsePointer(text string) ([]string, error) {
	if !jsontext.Pointer(text).IsValid() {
		return nil, errors.New("use a JSON Pointer such as /customer/id")
	}
	return slices.Collect(jsontext.Pointer(text).Tokens()), nil
}

func (c *config) readTargets(s *connector.Settings) {
	const mappingKey = "topic.to.existing.resource.mapping"
	c.streams = s.Bool("data.stream.enabled", false, "Whether each topic goes to a data stream, and not to an index.")
	c.prefix = s.String("data.stream.prefix", "", "A data stream's name is this, a hyphen and the topic.")
	c.time = s.String("data.stream.timestamp.field", defaultTimeField, "The field that holds a document's time. Only @timestamp, if missing, is filled from the record.")
	c.template = s.String("data.streams.existing.index.template.name", "", "The index template of the data streams. It is created if it is missing.", connector.Rare())
	kind := s.OneOf("existing.resource.type", "none", "What "+mappingKey+" names. With any but none, nothing is created.",
		[]string{"none", "index", "index_alias", "data_stream"})
	pairs := s.List(mappingKey, "", "Where each topic goes, as topic:name.")
	if kind == "none" {
		return
	}
	c.streams, c.existing = kind == "data_stream", map[string]string{}
	if len(pairs) == 0 {
		s.Fail(mappingKey, "is required with existing.resource.type=%s", kind)
	}
	for _, pair := range pairs {
		topic, name, _ := strings.Cut(pair, ":")
		topic, name = strings.TrimSpace(topic), strings.TrimSpace(name)
		if _, repeated := c.existing[topic]; repeated || topic == "" || checkName(name) != nil {
			s.Fail(mappingKey, "invalid entry %q: name each topic once, as topic:name, with a name that an index may have", pair)
		}
		c.existing[topic] = name
	}
}

func (c *config) readBehaviors(s *connector.Settings) {
	c.onNull = s.OneOf("behavior.on.null.values", "ignore", "What a tombstone does.", []string{"ignore", "delete", "fail"})
	c.onMalformed = readBehavior(s, "behavior.on.malformed.documents", "a document that OpenSearch cannot index")
	c.onConflict = readBehavior(s, "behavior.on.version.conflict", "a version conflict that is not a replay's")
	if s.Bool("drop.invalid.message", false, "Whether to skip a record whose key, time or routing is unusable, whatever errors.tolerance says.") {
		c.onInvalid = skip
	}
}

func readBehavior(s *connector.Settings, key, what string) behavior {
	doc := "What to do about " + what + ". All but fail skip it, count it, and send it to the dead-letter topic if there is one. If it is not set, errors.tolerance decides."
	choice, given := s.OneOf(key, "fail", doc, []string{"fail", "ignore", "warn", "report"}), s.Given()
	if choice == "report" && given["errors.deadletterqueue.topic.name"] == "" && !strings.EqualFold(strings.TrimSpace(given["errors.log.enable"]), "true") {
		s.Fail(key, "report needs errors.deadletterqueue.topic.name or errors.log.enable=true")
	}
	switch {
	case strings.TrimSpace(given[key]) == "":
		return askTolerance
	case choice == "fail":
		return stop
	case choice == "warn":
		return skipAndWarn
	default:
		return skip
	}
}

// crossCheck refuses settings that cannot work together.
func (c *config) crossCheck(s *connector.Settings) {
	deletes := c.onNull == "delete"
	if c.upsert && c.ignoreKey.coversAny() && c.idStrategy == idFromServer {
		s.Fail("index.write.method", "upsert needs an id; choose another key.ignore.id.strategy")
	}
	if deletes && c.ignoreKey.coversAny() && c.idStrategy != idFromKey {
		s.Warn("behavior.on.null.values", "a tombstone deletes nothing where the key is ignored")
	}
	if c.routing == routeByValue && c.routingPath == nil {
		s.Fail("routing.type.record.value.path", "is required with routing.type=value")
	}
	if c.routing == routeByValue && deletes {
		s.Fail("routing.type", "a tombstone has no value to route its delete by; route by key, or change behavior.on.null.values")
	}
	if !c.streams {
		return
	}
	if c.upsert && (!c.ignoreKey.all || c.idStrategy == idFromKey) {
		s.Fail("index.write.method", "a data stream cannot update a document; use insert, or key.ignore=true with ids from topic, partition and offset")
	}
	if c.routing != routeByID {
		s.Fail("routing.type", "a data stream takes no routing; use none")
	}
	if deletes {
		s.Warn("behavior.on.null.values", "a data stream cannot delete a document, so a tombstone is a malformed one")
	}
	if err := checkName(c.prefix); c.prefix != "" && err != nil {
		s.Fail("data.stream.prefix", "%v", err)
	}
	if c.time == "" {
		s.Fail("data.stream.timestamp.field", "name a field, or remove the key")
	}
}
