package mongodb

import (
	"cmp"
	"time"

	"github.com/millrace/millrace/connector"
)

// rules are the settings that can differ from topic to topic. They never change.
type rules struct {
	target  target
	series  series
	build   strategy
	actions []string // the rights that build's operations need

	// hashOrder says that an _id may be cut from anywhere in the value.
	hashOrder bool
	novelty   novelty // of the ids that build gives

	ordered    bool
	batchSize  int
	pause      time.Duration
	pauseEvery int
	tolerance  string // "" leaves the decision to the runtime
	logErrors  bool
}

func readRules(s *connector.Settings, needsDatabase bool) *rules {
	r := &rules{
		target: readTarget(s.Group("Namespace"), needsDatabase),
		series: readSeries(s.Group("Time series")),
	}
	ids := readIDStrategy(s.Group("Ids"))
	processors := readProcessors(s.Group("Post-processing"), ids)
	if r.series.parse != nil {
		processors = append(processors, r.series.convert)
	}
	writes := s.Group("Writes")
	r.build, r.actions = readStrategy(writes, ids, processors, r.series.timeField != "")
	r.hashOrder, r.novelty = ids.name == partialValue, ids.novelty
	if handler := readHandler(s.Group("Change data capture")); handler != nil {
		r.build, r.actions, r.hashOrder, r.novelty = handler, []string{"insert", "update", "remove"}, true, supplied
	}
	r.batchSize = writes.Int("max.batch.size", 0, "The most records in one bulk write; 0 sets no limit.", connector.AtLeast(0))
	r.ordered = writes.Bool("bulk.write.ordered", true,
		"Write records in the topic's order. False keeps only each id's order, which is faster on sharded clusters and when new and old ids are mixed.")
	r.pause = writes.Millis("rate.limiting.timeout", 0, "How long to pause, in milliseconds.", connector.Rare(), connector.As(connector.TypeInt))
	r.pauseEvery = writes.Int("rate.limiting.every.n", 0, "Pause after this many bulk writes; 0 never pauses.", connector.AtLeast(0), connector.Rare())

	errors := s.Group("Errors")
	r.tolerance = cmp.Or(
		errors.OneOf("mongo.errors.tolerance", "", "Stands in for errors.tolerance once a record has reached the connector. Data is the same as all: an outage is never a bad record.",
			[]string{"none", "all", "data"}),
		errors.OneOf("errors.tolerance", "", "Whether the task goes on past a bad record.", []string{"none", "all"}))
	r.logErrors = errors.Bool("mongo.errors.log.enable", false, "Log each record that the connector skips.")
	return r
}
