package registry

import (
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/millrace/millrace/connector"
)

// source is where a converter gets the schema that it writes with.
type source uint8

const (
	register source = iota // it registers the record's own
	lookUp                 // it finds the record's own in the subject
	latest                 // it takes the subject's latest
	fixed                  // it takes the one with a given id
)

func (s source) describes() bool { return s == register || s == lookUp }

const (
	strategies          = "io.confluent.kafka.serializers.subject."
	topicStrategy       = strategies + "TopicNameStrategy"
	recordStrategy      = strategies + "RecordNameStrategy"
	topicRecordStrategy = strategies + "TopicRecordNameStrategy"
)

// policy is how a converter chooses subjects and schemas for writing.
type policy struct {
	role      connector.Role
	strategy  string
	source    source
	id        int
	normalize bool
	latestTTL time.Duration // negative for ever
	key       func(string) string
}

func readPolicy(s *connector.Settings, role connector.Role) policy {
	rare := connector.Rare()
	p := policy{role: role, key: s.Key}
	auto := s.Bool("auto.register.schemas", true, "Registers the schema of each record that is written.")
	useLatest := s.Bool("use.latest.version", false, "Writes with the subject's latest schema, if auto.register.schemas is false.")
	p.id = s.Int("use.schema.id", -1, "Writes with the schema that has this id, if auto.register.schemas is false.")
	switch {
	case auto && (useLatest || p.id >= 0):
		s.Warn("auto.register.schemas", "is true, so use.latest.version and use.schema.id have no effect; set it to false")
	case auto:
	case p.id >= 0:
		p.source = fixed
	case useLatest:
		p.source = latest
	default:
		p.source = lookUp
	}
	p.normalize = s.Bool("normalize.schemas", false, "Has the registry normalize a schema before it registers or finds it.")
	p.latestTTL = time.Duration(s.Int("latest.cache.ttl.sec", -1, "How many seconds the latest schema is kept; -1 is until the task restarts.", rare)) * time.Second
	for _, part := range []string{"key", "value"} {
		strategy := s.OneOf(part+".subject.name.strategy", topicStrategy, "How a "+part+" converter names its subjects.",
			[]string{topicStrategy, recordStrategy, topicRecordStrategy}, connector.As(connector.TypeClass))
		if part == p.part() {
			p.strategy = strategy
		}
		s.Unsupported(part+".schema.id.serializer", "io.confluent.kafka.serializers.schema.id.PrefixSchemaIdSerializer", "the schema's id always starts the record")
	}
	s.Unsupported("use.schema.guid", "", "set use.schema.id instead")
	s.Unsupported("use.latest.with.metadata", "", "set use.schema.id or use.latest.version instead")
	s.Unsupported("rule.executors", "", "data contract rules are not run")
	s.Unsupported("context.name.strategy", "io.confluent.kafka.serializers.context.NullContextNameStrategy", "end schema.registry.url with /contexts/.NAME instead")
	for _, key := range []string{"latest.compatibility.strict", "id.compatibility.strict"} {
		s.Ignored(key, "each record is checked against the schema that it is written with")
	}
	for _, key := range []string{"schemas.cache.config", "max.schemas.per.subject", "latest.cache.size"} {
		s.Ignored(key, "the caches have a fixed size")
	}
	return p
}

// part is what ends a subject's name. Java treats a header as a value.
func (p policy) part() string {
	if p.role == connector.RoleKey {
		return "key"
	}
	return "value"
}

func (p policy) subject(topic, record string) (string, error) {
	switch {
	case p.strategy == topicStrategy:
		return topic + "-" + p.part(), nil
	case record == "":
		return "", fmt.Errorf("the record's schema has no name, which %s needs; give it one with the SetSchemaMetadata transform", p.key(p.part()+".subject.name.strategy"))
	case p.strategy == recordStrategy:
		return record, nil
	}
	return topic + "-" + record, nil
}

// firstRule returns the name of an active rule of one of the kinds, or "".
func firstRule(schema sr.Schema, kinds []sr.SchemaRuleKind) string {
	if schema.SchemaRuleSet != nil {
		for _, rule := range schema.SchemaRuleSet.DomainRules {
			if !rule.Disabled && slices.Contains(kinds, rule.Kind) {
				return rule.Name
			}
		}
	}
	return ""
}
