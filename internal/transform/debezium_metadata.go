package transform

import (
	"cmp"
	"strings"

	"github.com/millrace/millrace/connector"
)

// metadata is a part of a change event that is added to its row or headers.
type metadata struct {
	parent, field string // the parent is blank at the top of the event
	name          string
}

func readMetadata(s *connector.Settings, key, what string) []metadata {
	entries := s.List(key, "", "Parts of the event to add as "+what+", such as op, table or source.ts_ms. Write part:name to name one.")
	prefix := s.String(key+".prefix", "__", "What the names of added "+what+" start with.")
	var list []metadata
	for _, entry := range entries {
		path, name, _ := strings.Cut(entry, ":")
		if strings.Contains(name, ":") {
			s.Fail(key, "write %q as part or part:name", entry)
		}
		parent, field, nested := strings.Cut(path, ".")
		if !nested {
			parent, field = usualParent(path), path
		}
		list = append(list, metadata{parent, field, prefix + cmp.Or(name, strings.Replace(path, ".", "_", 1))})
	}
	return list
}

func usualParent(field string) string {
	switch field {
	case "op", "ts_ms", "ts_us", "ts_ns":
		return ""
	case "id", "total_order", "data_collection_order":
		return "transaction"
	default:
		return "source"
	}
}

// located is metadata that the events of one schema have.
type located struct {
	connector.SchemaField
	parent, place int // parent is -1 at the top of the event
}

// locate looks for each part in its parent, then at the top, and leaves out
// what is in neither.
func locate(list []metadata, event *connector.Schema) []located {
	var found []located
	for _, m := range list {
		parent, holder := event.FieldIndex(m.parent), event
		if parent >= 0 && event.Fields[parent].Schema.FieldIndex(m.field) >= 0 {
			holder = event.Fields[parent].Schema
		} else {
			parent = -1
		}
		if place := holder.FieldIndex(m.field); place >= 0 {
			schema := basics(holder.Fields[place].Schema)
			schema.Optional = true
			found = append(found, located{connector.SchemaField{Name: m.name, Schema: schema}, parent, place})
		}
	}
	return found
}

func (l *located) in(event connector.Value) connector.Value {
	if l.parent >= 0 {
		if event = event.Fields()[l.parent].Value; event.IsNull() {
			return event
		}
	}
	return event.Fields()[l.place].Value
}
