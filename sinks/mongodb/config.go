// Package mongodb is the MongoDB sink.
//
// A record becomes a [message], which post-processors and a write strategy, or
// a change-capture handler, turn into one [operation]. Neighbouring operations
// go to the server as raw commands. Upserts whose ids are new are sent as
// inserts, which leave the same documents for a fifth of the server's work.
package mongodb

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
)

// Plugin returns the sink.
func Plugin() connector.Plugin {
	return connector.Plugin{
		Class:   mongodb.JavaPackage + "MongoSinkConnector",
		Summary: "Writes records to MongoDB collections as documents.",
		Sink:    func(s *connector.Settings) connector.SinkConfig { return readConfig(s) },
	}
}

const overridePrefix = "topic.override."

type config struct {
	connection mongodb.Connection
	topics     []string // nil under topics.regex
	common     *rules
	overridden map[string]*rules
}

func readConfig(s *connector.Settings) *config {
	c := &config{
		topics:     s.List("topics", "", "The topics to read."),
		connection: mongodb.ReadConnection(s, "mongodb://localhost:27017"),
		overridden: map[string]*rules{},
	}
	everyTopicHasDatabase := len(c.topics) > 0 && !slices.ContainsFunc(c.topics, func(topic string) bool {
		return !s.Has(overridePrefix + topic + ".database")
	})
	c.common = readRules(s, !everyTopicHasDatabase)
	for _, topic := range overriddenTopics(s) {
		s.Overlay(overridePrefix+topic+".", func(s *connector.Settings) { c.overridden[topic] = readRules(s, true) })
	}
	declareUnavailable(s.Group("Not available"))
	return c
}

// overriddenTopics finds the topics in keys such as topic.override.a.b.collection.
// Topics and keys both hold dots, so the longest declared key marks the border.
func overriddenTopics(s *connector.Settings) []string {
	topics := map[string]bool{}
	for _, rest := range slices.Sorted(maps.Keys(s.Within(overridePrefix).Rest())) {
		topic := rest
		for _, declared := range s.Definitions() {
			if before, ok := strings.CutSuffix(rest, "."+declared.Key); ok && len(before) < len(topic) {
				topic = before
			}
		}
		if topic == rest {
			s.Warn(overridePrefix+rest, "is ignored: it does not end in a key that can be set for one topic")
		} else {
			topics[topic] = true
		}
	}
	return slices.Sorted(maps.Keys(topics))
}

func declareUnavailable(s *connector.Settings) {
	const noEncryption = "field encryption needs a C library that Millrace is built without"
	s.Unsupported("csfle.enabled", "false", noEncryption)
	for _, key := range []string{"csfle.key.vault.namespace", "csfle.schema.map", "csfle.bypass.query.analysis"} {
		s.Ignored(key, noEncryption)
	}
	s.Secret("csfle.local.master.key", "Ignored: "+noEncryption, connector.Inert())
	for _, key := range []string{"max.num.retries", "retries.defer.timeout"} {
		s.Ignored(key, "an outage is retried until it ends")
	}
}

func (c *config) rules(topic string) *rules {
	if own, ok := c.overridden[topic]; ok {
		return own
	}
	return c.common
}

// ReplacesByPosition implements [connector.Positional].
func (c *config) ReplacesByPosition(topic string) bool {
	rules := c.rules(topic)
	return rules.novelty == positional && slices.Contains(rules.actions, "update")
}

// Check implements [connector.Checker].
func (c *config) Check(ctx context.Context) []connector.Problem {
	topics := c.topics
	if topics == nil {
		topics = []string{""}
	}
	var needs []mongodb.Need
	for _, topic := range topics {
		rules := c.rules(topic)
		needs = append(needs, mongodb.Need{Namespace: rules.target.known(), Actions: rules.actions})
	}
	return slices.Compact(c.connection.Check(ctx, needs...))
}

// Open implements [connector.SinkConfig].
func (c *config) Open(_ context.Context, task connector.Task) (connector.Sink, error) {
	client, err := c.connection.Connect()
	if err != nil {
		return nil, err
	}
	return &sink{config: c, client: client, log: task.Log, session: mongodb.UUID(uuid.NewString())}, nil
}
