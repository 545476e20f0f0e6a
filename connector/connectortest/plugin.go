// Package connectortest checks that a plugin keeps the promises that the runtime
// relies on. Every sink runs [Sink] and every source runs [Source], against the
// real system where there is one. No Kafka is needed.
package connectortest

import (
	"log/slog"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/millrace/millrace/connector"
)

// patience is how long the suite waits for anything.
const patience = time.Minute

// Configure runs a plugin's settings function, and fails the test if the config
// is invalid or has a key that the plugin does not read. Paths may lie in the
// directory for temporary files.
func Configure[T any](t testing.TB, read func(*connector.Settings) T, config map[string]string) T {
	t.Helper()
	files, err := connector.AllowFiles(os.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	settings := connector.NewSettings(config, files)
	configured := read(settings)
	if problems := settings.Problems(); len(problems) > 0 {
		t.Fatalf("invalid config: %v", problems)
	}
	// The runtime reads a sink's topics, whether or not the sink does.
	if unread := slices.DeleteFunc(settings.Unread(), func(key string) bool { return key == "topics" }); len(unread) > 0 {
		t.Fatalf("the plugin does not read %v", unread)
	}
	return configured
}

// Task returns the only task of a connector, logging to the test.
func Task(t testing.TB) connector.Task {
	return connector.Task{Connector: "test", Count: 1, Log: slog.New(slog.NewTextHandler(t.Output(), nil))}
}

// checkDeclarations holds a settings function to the rules of [connector.Plugin].
func checkDeclarations[T any](t *testing.T, plugin connector.Plugin, read func(*connector.Settings) T, valid map[string]string) {
	if plugin.Class == "" || plugin.Summary == "" {
		t.Error("the plugin needs a class and a summary")
	}
	declared := func(config map[string]string) []connector.Definition {
		settings := connector.NewSettings(config, connector.Files{})
		read(settings)
		return settings.Definitions()
	}
	listed, garbage := declared(nil), map[string]string{}
	for _, definition := range listed {
		garbage[definition.Key] = "\x00,{"
		if definition.Doc == "" {
			t.Errorf("%s has no documentation", definition.Key)
		}
	}
	for _, definition := range append(declared(garbage), declared(valid)...) {
		if !slices.ContainsFunc(listed, func(d connector.Definition) bool { return d.Key == definition.Key }) {
			t.Errorf("%s is declared only for some configs, so it is neither listed nor masked", definition.Key)
		}
	}
}

func sequence(from, to int) []int {
	numbers := make([]int, 0, to-from)
	for n := from; n < to; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}
