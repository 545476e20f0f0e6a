package parts

import (
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/e2e/shape"
	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/internal/convert/registry"
	"github.com/millrace/millrace/internal/transform"
)

func converters(b *testing.B, t *table) {
	for _, plugin := range registry.Plugins() {
		// Protobuf's compiler allows 31 levels of nested messages.
		takes := func(s shape.Shape) bool { return s.Flat() || !strings.Contains(plugin.Class, "Protobuf") }
		for _, way := range []string{"write", "read"} {
			t.add(b, part{title: path.Ext(plugin.Class)[1:] + ", " + way, takes: takes}, func(b *testing.B, s shape.Shape) cost {
				server := srfake.New()
				b.Cleanup(server.Close)
				converter := connectortest.Configure(b, func(settings *connector.Settings) connector.Converter {
					return plugin.Converter(settings, connector.RoleValue)
				}, stack.Props{"schema.registry.url": server.URL()})
				records := recordsOf(b, s)
				written := make([][]byte, len(records))
				step := func(arena *connector.Arena, way string) int {
					for i := range records {
						var err error
						if way == "write" {
							written[i], err = converter.Encode(b.Context(), arena, "t", records[i].Value)
						} else {
							_, err = converter.Decode(b.Context(), arena, "t", written[i])
						}
						if err != nil {
							b.Fatal(err)
						}
					}
					return len(records)
				}
				step(new(connector.Arena), "write")
				return measure(b, func(arena *connector.Arena) int { return step(arena, way) })
			})
		}
	}
}

const unwrap = "ExtractNewRecordState"

// transforms holds the settings of those that do work on a value. TEXT stands for one
// of its text fields, and TEXTS for all.
func transforms() map[string]stack.Props {
	return map[string]stack.Props{
		"CaseTransform$Value":      {"field.names": "TEXTS", "case": "upper"},
		"ConcatFields$Value":       {"field.names": "TEXTS", "output.field.name": "joined"},
		"ExtractTimestamp$Value":   {"field.name": "id"},
		"ExtractTopic$Value":       {"field.name": "id"},
		"FilterByFieldValue$Value": {"field.name": "TEXT", "field.value.pattern": "[0-9]+$", "field.value.matches": "false"},
		"Hash$Value":               {"field.name": "TEXT", "function": "sha256"},
		"KeyToValue":               {"key.fields": "*"},
		unwrap:                     {"add.fields": "op", "add.headers": "op"},
	}
}

func transformations(b *testing.B, t *table) {
	plugins := slices.Concat(transform.Plugins(), transform.AivenPlugins())
	for _, name := range slices.Sorted(maps.Keys(transforms())) {
		plugin := plugins[slices.IndexFunc(plugins, func(p connector.Plugin) bool { return strings.HasSuffix(p.Class, "."+name) })]
		t.add(b, part{title: strings.TrimSuffix(name, "$Value"), takes: anyShape}, func(b *testing.B, s shape.Shape) cost {
			var texts []string
			for _, field := range s.Fields {
				if field.Type == "string" {
					texts = append(texts, field.Name)
				}
			}
			config, records := transforms()[name], recordsOf(b, s)
			for key, value := range config {
				config[key] = strings.NewReplacer("TEXTS", strings.Join(texts, ","), "TEXT", texts[len(texts)-1]).Replace(value)
			}
			if name == unwrap {
				wrap(records)
			}
			step := connectortest.Configure(b, plugin.Transform, config)
			return measure(b, func(arena *connector.Arena) int {
				var record connector.Record
				for _, record = range records {
					if keep, err := step.Apply(arena, &record); !keep || err != nil {
						b.Fatal("the record was dropped: ", err)
					}
				}
				return len(records)
			})
		})
	}
}

// wrap makes each value the row of one of Debezium's change events.
func wrap(records []connector.Record) {
	row := records[0].Value.Schema
	envelope := &connector.Schema{Kind: connector.KindStruct, Name: "db.t.Envelope", Fields: []connector.SchemaField{
		{Name: "before", Schema: row}, {Name: "after", Schema: row}, {Name: "op", Schema: connector.NewSchema(connector.KindString, false)},
	}}
	for i := range records {
		value := records[i].Value.Value
		records[i].Value = connector.Data{Schema: envelope, Value: connector.Struct([]connector.Field{
			{Name: "before", Value: value}, {Name: "after", Value: value}, {Name: "op", Value: connector.String("u")},
		})}
	}
}
