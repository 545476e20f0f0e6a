package mongodb

import (
	"maps"
	"strings"
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/internal/mongodb"
)

type keys = map[string]string

func read(given keys) (*config, *connector.Settings) {
	s := connector.NewSettings(given, connector.Files{})
	return readConfig(s), s
}

func parsed(t testing.TB, text string) mongodb.Value {
	t.Helper()
	v, err := mongodb.ParseValue(text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestAWrongSettingIsNamed(t *testing.T) {
	for _, wrong := range [][2]string{
		{"collection", "without a database"},
		{"pipeline", `{$match: {}}`},
		{"topic.mapper", "com.example.Mine"},
		{"output.json.formatter", "com.example.Mine"},
		{"topic.namespace.map", `{"/a": "{database}"}`},
		{"topic.namespace.map", `{"a": 1}`},
		{"output.schema.value", `"string"`},
		{"output.schema.value", `{"type": "record", "name": "r", "fields": [{"name": "a", "type": ["int", "string"]}]}`},
		{"output.schema.value", `{"type": "record", "name": "r", "fields": [{"name": "a", "type": ["null", "r"]}]}`},
		{"startup.mode.timestamp.start.at.operation.time", "1700000000000"},
	} {
		if _, s := read(keys{wrong[0]: wrong[1]}); len(s.Problems()) != 1 || s.Problems()[0].Key != wrong[0] {
			t.Errorf("%v: got %v", wrong, s.Problems())
		}
	}
}

func TestTheStartTimeHasThreeForms(t *testing.T) {
	for _, text := range []string{"30", "1970-01-01T00:00:30Z", `{"$timestamp": {"t": 30, "i": 0}}`} {
		if at, err := parseOperationTime(text); err != nil || at.T != 30 {
			t.Errorf("%s: got %v, %v", text, at, err)
		}
	}
}

func TestTheNewerCopyKeysWin(t *testing.T) {
	c, _ := read(keys{
		"copy.existing": "true", "copy.existing.namespace.regex": "old", "copy.existing.allow.disk.use": "false",
		"copy.existing.pipeline": "[{$limit: 1}]", "startup.mode.copy.existing.pipeline": "[{$match: {}}, {$match: {}}]",
	})
	if c.copy.namespaces.String() != "old" || c.copy.diskUse || len(c.copy.pipeline) != 2 {
		t.Errorf("got %+v", c.copy)
	}
	if c, _ = read(keys{"copy.existing": "true", "startup.mode": "latest"}); c.copy != nil {
		t.Error("copy.existing won over startup.mode")
	}
}

func TestOnlyACopyThatKeepsIdsResumesExactly(t *testing.T) {
	for pipeline, want := range map[string]bool{
		`[{$match: {_id: 1}}, {$unset: "a"}, {$project: {user_id: 1}}]`: true,
		`[{$set: {_id: "$a"}}]`: false,
		`[{$unwind: "$a"}]`:     false,
	} {
		if c, _ := read(keys{"startup.mode": "copy_existing", "startup.mode.copy.existing.pipeline": pipeline}); (c.ResumesExactly() == nil) != want {
			t.Errorf("%s: %v", pipeline, c.ResumesExactly())
		}
	}
}

func TestTopicsFollowTheNamespaceMapInOrder(t *testing.T) {
	c, _ := read(keys{"topic.prefix": "p", "topic.separator": "-", "topic.namespace.map": `{"*": "rest", "/r.*": "{coll_sep}{db}", "r1": "db", "r1.a": "exact"}`})
	names := topicNames{topicConfig: &c.topics}
	for ns, want := range map[string]string{
		`{db: "r1", coll: "a"}`: "p-exact", `{db: "r1", coll: "b"}`: "p-db-b", `{db: "r2", coll: "b"}`: "p-b-r2", `{db: "r2"}`: "p-r2",
		`{db: "x", coll: "b"}`: "p-rest", `{}`: "",
	} {
		if got, err := names.of(parsed(t, ns)); got != want || err != nil {
			t.Errorf("%s: got %q, %v", ns, got, err)
		}
	}
}

func TestAPositionSurvivesItsOffset(t *testing.T) {
	copying := position{
		token: parsed(t, `{_data: "82"}`).Data, copying: true,
		namespace: mongodb.Namespace{Database: "db", Collection: "a.b"}, after: parsed(t, `NumberLong(1)`),
		renames: parsed(t, `{_data: "83"}`).Data,
	}
	want := map[string]any{
		"_id": `{"_id": 1, "copyingData": true}`, "copy": "true",
		"millrace.copy.token": `{"_data": "82"}`, "millrace.copy.ns": "db.a.b", "millrace.copy.after": `{"$numberLong": "1"}`,
		"millrace.copy.renames": `{"_data": "83"}`,
	}
	again, err := parsePosition(copying.offset())
	if err != nil || !maps.Equal(again.offset(), want) || again.namespace != copying.namespace {
		t.Errorf("got %v, %v", again.offset(), err)
	}
}

func TestOffsetsFromUsersAreVetted(t *testing.T) {
	c, _ := read(nil)
	for _, test := range []struct {
		given connector.Position
		valid bool
	}{
		{connector.Position{Partition: c.partition}, true},
		{connector.Position{Partition: c.partition, Offset: map[string]any{"_id": `{"_data": "82"}`, "HEARTBEAT": "true"}}, true},
		{connector.Position{Partition: c.partition, Offset: map[string]any{"_id": "82"}}, false},
		{connector.Position{Partition: c.partition, Offset: map[string]any{"token": `{"_data": "82"}`}}, false},
		{connector.Position{Partition: map[string]any{"db": "a"}}, false},
	} {
		if err := c.CheckOffset(test.given); (err == nil) != test.valid {
			t.Errorf("%v: %v", test.given, err)
		}
	}
}

func TestOtherHostsDoNotStartTheStreamAnew(t *testing.T) {
	old, _ := read(keys{"connection.uri": "mongodb://localhost:1", "database": "shop"})
	stored := connectortest.Offsets{}.With(connector.Position{Partition: old.partition, Offset: map[string]any{"_id": `{"_data": "82"}`}})
	const moved, name = "mongodb://localhost:1,localhost:2", "mongodb://localhost:1/shop"
	c, _ := read(keys{"connection.uri": moved, "database": "shop"})
	if _, err := c.Open(t.Context(), connectortest.Task(t), stored); !connector.IsPermanent(err) || !strings.Contains(err.Error(), "offset.partition.name="+name) {
		t.Errorf("Open returned %v", err)
	}
	if c, _ = read(keys{"connection.uri": moved, "database": "shop", "offset.partition.name": name}); stored.Offset(c.partition) == nil {
		t.Error("the cure does not find the position")
	}
	if c, _ = read(keys{"connection.uri": moved, "database": "other"}); c.checkHosts(stored) != nil {
		t.Error("another database is refused")
	}
}
