package transform

import (
	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

type filter struct{}

func newFilter(*connector.Settings) connector.Transform { return filter{} }

func (filter) Apply(*connector.Arena, *connector.Record) (bool, error) { return false, nil }

type predicate func(*connector.Record) (bool, error)

func (p predicate) Test(record *connector.Record) (bool, error) { return p(record) }

func newHasHeaderKey(s *connector.Settings) connector.Predicate {
	name := s.String("name", "", "The header's name.", connector.Required())
	return predicate(func(record *connector.Record) (bool, error) { return headerIndex(record, name) >= 0, nil })
}

func newRecordIsTombstone(*connector.Settings) connector.Predicate {
	return predicate(func(record *connector.Record) (bool, error) { return record.Value.IsNull(), nil })
}

func newTopicNameMatches(s *connector.Settings) connector.Predicate {
	regex := connector.Parse(s, "pattern", "", "The Java regular expression that a whole topic must match.", java.CompileRegex, connector.Required())
	topics := byTopic[bool]{decide: regex.Matches}
	return predicate(func(record *connector.Record) (bool, error) { return topics.of(record.Topic) })
}
