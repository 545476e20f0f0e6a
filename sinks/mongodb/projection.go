package mongodb

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
)

// projection drops some of a document's fields, reusing the slice it is given.
type projection func(*message, mongodb.Fields) mongodb.Fields

// projectionKeys is one pair of projection.type and projection.list.
type projectionKeys struct {
	side  string
	kind  string
	paths []string
}

func readProjectionKeys(s *connector.Settings, prefix, side string) projectionKeys {
	fallback, use := "none", "a projector or a partial id strategy"
	if prefix != "" {
		fallback, use = "", "the partial id strategy, in place of the plain "+side+".projection key"
	}
	return projectionKeys{
		side: side,
		kind: s.OneOf(prefix+side+".projection.type", fallback, "Whether a partial id strategy keeps or drops the listed fields of the "+side+".",
			[]string{"none", "allowlist", "blocklist", "whitelist", "blacklist"}),
		paths: s.List(prefix+side+".projection.list", "", "Dotted paths in the "+side+", with *, ** and prefix* as wildcards, for "+use+".",
			connector.As(connector.TypeString)),
	}
}

func (k projectionKeys) or(plain projectionKeys) projectionKeys {
	if k.kind == "" {
		k.kind = plain.kind
	}
	if k.paths == nil {
		k.paths = plain.paths
	}
	return k
}

func (k projectionKeys) projection() projection {
	if k.kind == "allowlist" || k.kind == "whitelist" {
		return allow(k.paths)
	}
	return block(k.paths)
}

// allow keeps the listed paths and their ancestors. As in Java, a listed
// document keeps only those members that are listed too.
func allow(paths []string) projection {
	if slices.ContainsFunc(paths, func(path string) bool { return path == "**" || strings.HasPrefix(path, "**.") }) {
		return func(_ *message, fields mongodb.Fields) mongodb.Fields { return fields }
	}
	var list allowList
	for _, path := range paths {
		list.paths = append(list.paths, strings.Split(path, "."))
		if first, _, _ := strings.Cut(path, "."); first != "*" && strings.HasSuffix(first, "*") {
			list.prefixes = append(list.prefixes, first[:len(first)-1])
		}
	}
	return func(m *message, fields mongodb.Fields) mongodb.Fields {
		var room [8]string
		return list.keep(m, fields, room[:0])
	}
}

type allowList struct {
	paths    [][]string
	prefixes []string // of top-level names, which are kept whole
}

func (l *allowList) keep(m *message, fields mongodb.Fields, parent []string) mongodb.Fields {
	kept := fields[:0]
	for _, field := range fields {
		path := slices.AppendSeq(parent, strings.SplitSeq(field.Name, "."))
		listed, whole := l.match(path, field.Value)
		if !listed {
			continue
		}
		if !whole {
			field.Value = m.within(field.Value, func(inner mongodb.Fields) mongodb.Fields { return l.keep(m, inner, path) })
		}
		kept = append(kept, field)
	}
	return kept
}

func (l *allowList) match(path []string, value mongodb.Value) (listed, whole bool) {
	if slices.ContainsFunc(l.prefixes, func(prefix string) bool { return strings.HasPrefix(path[0], prefix) }) {
		return true, true
	}
	for _, pattern := range l.paths {
		if len(pattern) < len(path) {
			continue
		}
		head, tail := pattern[:len(path)], pattern[len(path):]
		listed = listed || slices.EqualFunc(head, path, func(want, name string) bool { return want == name || want == "*" })
		whole = whole || len(tail) > 0 && tail[0] == "**" && slices.Equal(head, path) && mongodb.IsDocument(value)
	}
	return listed, whole
}

// block drops the listed paths.
func block(paths []string) projection {
	return func(m *message, fields mongodb.Fields) mongodb.Fields {
		for _, path := range paths {
			fields = drop(m, fields, path)
		}
		return fields
	}
}

// drop removes one path. As in Java, * removes every member that is not a
// document, even in the middle of a path, and leaves the documents.
func drop(m *message, fields mongodb.Fields, path string) mongodb.Fields {
	head, tail, nested := strings.Cut(path, ".")
	prefix, wild := strings.CutSuffix(head, "*")
	kept := fields[:0]
	for _, field := range fields {
		switch {
		case head == "**", head == "*" && !mongodb.IsDocument(field.Value):
			continue
		case nested && (head == "*" || head == field.Name):
			field.Value = m.within(field.Value, func(inner mongodb.Fields) mongodb.Fields { return drop(m, inner, tail) })
		case !nested && head != "*" && (head == field.Name || wild && strings.HasPrefix(field.Name, prefix)):
			continue
		}
		kept = append(kept, field)
	}
	return kept
}

// within applies change to a document, or to each document in an array.
func (m *message) within(v mongodb.Value, change func(mongodb.Fields) mongodb.Fields) mongodb.Value {
	switch v.Type {
	case bsoncore.TypeEmbeddedDocument:
		return m.seal(change(open(v)))
	case bsoncore.TypeArray:
		items := open(v)
		for i, item := range items {
			if mongodb.IsDocument(item.Value) {
				items[i].Value = m.within(item.Value, change)
			}
		}
		v.Data = m.seal(items).Data
	}
	return v
}
