//go:build e2e

package tdengine_test

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/e2e/stack"
	"github.com/millrace/millrace/internal/tdengine/tdenginetest"
)

var (
	kafka  *stack.Kafka
	server *tdenginetest.Server
)

func TestMain(m *testing.M) {
	stack.Main(func(t stack.T) int {
		kafka, server = stack.StartKafka(t, stack.KafkaOptions{}), tdenginetest.Start(t)
		return m.Run()
	})
}

// standalone returns the command that the tutorial runs as connect-standalone.sh.
func standalone(t *testing.T, addr, connector string) *exec.Cmd {
	worker := fmt.Sprintf("bootstrap.servers=%s\nlisteners=http://%s\nplugin.path=/opt/connectors\noffset.storage.file.filename=%s\n",
		kafka.Addr, addr, filepath.Join(t.TempDir(), "offsets"))
	return exec.CommandContext(t.Context(), stack.Millrace(t), "serve",
		stack.WriteFile(t, "connect-standalone.properties", worker),
		stack.WriteFile(t, "sink.properties", connector+"connection.adapter.url="+server.URL+"\n"))
}

func awaitRows(t *testing.T, sql string, want ...string) {
	t.Helper()
	stack.Eventually(t, func() error {
		if got, err := server.Try(sql); !slices.Equal(got, want) {
			return fmt.Errorf("%s: got %q and %v, want %q", sql, got, err, want) //nolint:errorlint // it may be nil
		}
		return nil
	})
}

func TestTutorialStoresEveryPointOnceEvenAfterAReplay(t *testing.T) {
	t.Parallel()
	const name, points, count = "TDengineSinkConnector", 10_000, "select count(*) from power.meters"
	server.Claim(t, "power")
	kafka.CreateTopic(t, "meters", 1, nil)
	lines := stack.Output(t, stack.Tool(t, "sh", filepath.Join(stack.Root(t), "examples/tdengine/meters.sh"), fmt.Sprint(points)))
	kafka.ProduceValues(t, "meters", strings.Split(strings.TrimSpace(lines), "\n")...)
	addr := stack.FreeAddr(t)
	api := stack.REST{URL: "http://" + addr}
	stack.StartProcess(t, "millrace", standalone(t, addr, stack.Example(t, "tdengine/sink.properties")), api.Healthy)
	awaitCommitted := func(want int) {
		stack.Eventually(t, func() error {
			if got, err := kafka.Committed(t.Context(), "connect-"+name); got != want {
				return fmt.Errorf("committed %d of %d: %v", got, want, err) //nolint:errorlint // it may be nil
			}
			return nil
		})
	}
	awaitCommitted(points)
	awaitRows(t, count, "10000")

	api.Must(t, http.MethodPut, "/connectors/"+name+"/stop", nil)
	stack.Eventually(t, func() error {
		if reply := api.Do(t, http.MethodDelete, "/connectors/"+name+"/offsets", nil); reply.Status != http.StatusOK {
			return fmt.Errorf("resetting the offsets: %s", reply.Body)
		}
		return nil
	})
	// Only a replay that reaches the server can undo this.
	const first = "select voltage from power.meters where _c0 = 1648432611249000000"
	voltage := server.Rows(t, first)
	stack.Check(t, server.Write("power", "meters,location=SanFrancisco,groupid=2 voltage=-1 1648432611249000000"))
	awaitRows(t, first, "-1")
	api.Must(t, http.MethodPut, "/connectors/"+name+"/resume", nil)
	awaitRows(t, first, voltage...)
	awaitCommitted(points)
	awaitRows(t, count, "10000")
}

func TestTwoKeysOnTheFirstLineGetAClearError(t *testing.T) {
	t.Parallel()
	asPrinted := strings.Replace(stack.Example(t, "tdengine/sink.properties"), "\n", " ", 1)
	output, err := standalone(t, stack.FreeAddr(t), asPrinted).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "sink.properties: name and connector.class share a line; give each key a line of its own") {
		t.Errorf("got %v: %s", err, output)
	}
}

func TestAJSONRecordGoesToATableAndBackToKafka(t *testing.T) {
	t.Parallel()
	server.Claim(t, "sensors")
	worker := stack.StartMillrace(t, kafka, stack.WorkerOptions{})
	adapter := stack.Props{"connection.adapter.url": server.URL}
	kafka.CreateTopic(t, "air", 1, nil)
	kafka.CreateTopic(t, "td-sensors-air", 1, nil)
	kafka.ProduceValues(t, "air", `{"site":"roof","at":1700000000001,"temp":20.5}`)
	worker.Put(t, "air", stack.Merge(stack.ExampleConfig(t, "tdengine/structured.json"), adapter))
	awaitRows(t, "select * from sensors.air", "2023-11-14T22:13:20.001000000Z|20.5|roof")

	worker.Put(t, "sensors", stack.Merge(stack.ExampleConfig(t, "tdengine/source.json"), adapter))
	const want = `{"_ts":1700000000001,"temp":20.5,"tags":{"site":"roof"}}`
	if got := kafka.Consume(t, "td-sensors-air", 1)[0]; string(got.Value) != want || got.Key != nil {
		t.Errorf("got %q with the key %q, want %s", got.Value, got.Key, want)
	}
}
