package mongodb

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
	"github.com/millrace/millrace/internal/mongodb"
)

// topicConfig names the topic of a namespace.
type topicConfig struct {
	prefix, suffix, separator string
	namespaceMap
}

// namespaceMap is topic.namespace.map.
type namespaceMap struct {
	exact    map[string]string // by database.collection, by database, and under * for all others
	patterns []topicPattern
}

type topicPattern struct {
	namespaces *java.Regex
	template   string
}

func readTopics(s *connector.Settings) topicConfig {
	mongodb.Class(s, "topic.mapper", "DefaultTopicMapper", "How topics are named.", "source.topic.mapping", []string{"DefaultTopicMapper"})
	return topicConfig{
		prefix:    s.String("topic.prefix", "", "What comes before the database and collection in a topic's name."),
		suffix:    s.String("topic.suffix", "", "What comes after them."),
		separator: s.String("topic.separator", ".", "What stands between the parts."),
		namespaceMap: connector.Parse(s, "topic.namespace.map", "",
			`A JSON document from "db.coll", "db", "/regex" or "*", tried in that order, to what stands in for the database and collection. `+
				"After a regex it may hold {db}, {coll}, {sep}, {sep_coll}, {coll_sep} and {sep_coll_sep}.", parseNamespaceMap),
	}
}

func parseNamespaceMap(text string) (namespaceMap, error) {
	m := namespaceMap{exact: map[string]string{}}
	document, err := mongodb.ParseDocument(text)
	if err != nil {
		return m, err
	}
	for name, value := range mongodb.Elements(document.Data) {
		topic := mongodb.Text(value)
		pattern, isPattern := strings.CutPrefix(name, "/")
		switch {
		case value.Type != bsoncore.TypeString:
			return m, errors.New("every value must be a string")
		case topic == "":
		case !isPattern && strings.Contains(name, "/"):
			return m, fmt.Errorf("%q holds a /, which may only start a regular expression", name)
		case !isPattern:
			m.exact[name] = topic
		case strings.ContainsAny(expand(topic, mongodb.Namespace{}, ""), "{}"):
			return m, fmt.Errorf("%q may use only {db}, {coll}, {sep}, {sep_coll}, {coll_sep} and {sep_coll_sep}", topic)
		default:
			namespaces, err := java.CompileRegex(pattern)
			if err != nil {
				return m, err
			}
			m.patterns = append(m.patterns, topicPattern{namespaces, topic})
		}
	}
	return m, nil
}

func expand(template string, n mongodb.Namespace, separator string) string {
	beside := separator
	if n.Collection == "" {
		beside = ""
	}
	return strings.NewReplacer("{db}", n.Database, "{coll}", n.Collection, "{sep}", separator, "{sep_coll}", beside+n.Collection,
		"{coll_sep}", n.Collection+beside, "{sep_coll_sep}", beside+n.Collection+beside).Replace(template)
}

func (t *topicConfig) join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), t.separator)
}

func (t *topicConfig) middle(n mongodb.Namespace) (string, error) {
	if topic, ok := t.exact[n.String()]; ok {
		return topic, nil
	}
	if topic, ok := t.exact[n.Database]; ok {
		return t.join(topic, n.Collection), nil
	}
	for _, pattern := range t.patterns {
		if matches, err := pattern.namespaces.Matches(n.String()); matches || err != nil {
			return expand(pattern.template, n, t.separator), err
		}
	}
	if topic, ok := t.exact["*"]; ok {
		return topic, nil
	}
	return t.join(n.Database, n.Collection), nil
}

// namespaceOf reads a collection's name as events have it.
func namespaceOf(ns mongodb.Value) mongodb.Namespace {
	return mongodb.Namespace{Database: mongodb.Text(mongodb.Get(ns, "db")), Collection: mongodb.Text(mongodb.Get(ns, "coll"))}
}

// topicNames is a task's cache of them, by the bytes of an event's ns.
type topicNames struct {
	*topicConfig
	known connector.Cache[string, string]
}

// of returns "" for an event with no database, such as invalidate.
func (t *topicNames) of(ns mongodb.Value) (string, error) {
	if topic, ok := t.known.Get(connector.Text(ns.Data).Text()); ok {
		return topic, nil
	}
	n := namespaceOf(ns)
	if n.Database == "" {
		return "", nil
	}
	middle, err := t.middle(n)
	if err != nil {
		return "", fmt.Errorf("topic.namespace.map: %w", err)
	}
	topic := strings.Clone(t.join(t.prefix, middle, t.suffix))
	t.known.Put(string(ns.Data), topic)
	return topic, nil
}
