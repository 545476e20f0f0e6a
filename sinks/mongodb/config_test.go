package mongodb

import (
	"maps"
	"strings"
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/mongodb"
)

const (
	idClass        = mongodb.JavaPackage + "sink.processor.id.strategy."
	writeClass     = mongodb.JavaPackage + "sink.writemodel.strategy."
	processorClass = mongodb.JavaPackage + "sink.processor."
)

type keys = map[string]string

func read(given keys) (*config, *connector.Settings) {
	values := keys{"topics": "t", "database": "db"}
	maps.Copy(values, given)
	s := connector.NewSettings(values, connector.Files{})
	return readConfig(s), s
}

func TestAWrongSettingIsNamed(t *testing.T) {
	for key, given := range map[string]keys{
		"database":                        {"database": "a.b"},
		"collection":                      {"collection": "system.users"},
		"document.id.strategy":            {"document.id.strategy": idClass + "PartialKeyStrategy"},
		"writemodel.strategy":             {"writemodel.strategy": "com.example.Mine"},
		"post.processor.chain":            {"post.processor.chain": "com.example.Mine"},
		"change.data.capture.handler":     {"change.data.capture.handler": "com.example.Mine"},
		"field.value.transformer":         {"field.value.transformer": "com.example.Mine"},
		"csfle.enabled":                   {"csfle.enabled": "true"},
		"delete.on.null.values":           {"delete.on.null.values": "true"},
		"field.renamer.mapping":           {"field.renamer.mapping": `[{"oldName": "value.a"}]`},
		"field.renamer.regexp":            {"field.renamer.regexp": `[{"regexp": "(", "pattern": "", "replace": ""}]`},
		"namespace.mapper":                {"namespace.mapper": mongodb.JavaPackage + "sink.namespace.mapping.FieldPathNamespaceMapper"},
		"timeseries.timefield":            {"timeseries.metafield": "m"},
		"topic.override.t.max.batch.size": {"topic.override.t.max.batch.size": "-1"},
	} {
		if _, s := read(given); len(s.Problems()) != 1 || s.Problems()[0].Key != key {
			t.Errorf("%v: got %v", given, s.Problems())
		}
	}
}

func TestOverridesReachTopicsWithDotsInTheirNames(t *testing.T) {
	c, s := read(keys{
		"topics": "a,a.b", "database": "",
		"topic.override.a.database": "one", "topic.override.a.b.database": "two", "topic.override.a.b.mongo.errors.tolerance": "DATA",
		"topic.override.a.colection": "typo",
	})
	if len(s.Problems()) > 0 || len(s.Warnings()) != 1 || !strings.HasSuffix(s.Warnings()[0].Key, "colection") {
		t.Errorf("got %v and %v", s.Problems(), s.Warnings())
	}
	if a, ab := c.rules("a"), c.rules("a.b"); a.target.fallback.Database != "one" || a.tolerance != "" || ab.target.fallback.Database != "two" || ab.tolerance != "data" {
		t.Errorf("got %+v and %+v", a, ab)
	}
}

func TestTheConnectorsToleranceWins(t *testing.T) {
	for own, want := range map[string]bool{"": true, "none": false, "data": true} {
		c, _ := read(keys{"errors.tolerance": "all", "mongo.errors.tolerance": own})
		if got := c.common.tolerates(&connector.Batch{Tolerant: true}); got != want {
			t.Errorf("mongo.errors.tolerance=%s: got %v", own, got)
		}
	}
}

func TestOnlyUpsertsByKafkaMetaDataReplaceByPosition(t *testing.T) {
	c, _ := read(keys{
		"document.id.strategy":                      idClass + "KafkaMetaDataStrategy",
		"topic.override.added.writemodel.strategy":  writeClass + "InsertOneDefaultStrategy",
		"topic.override.keyed.document.id.strategy": idClass + "FullKeyStrategy",
	})
	for topic, want := range map[string]bool{"t": true, "added": false, "keyed": false} {
		if c.ReplacesByPosition(topic) != want {
			t.Errorf("topic %s: want %v", topic, want)
		}
	}
}
