package file_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/sinks/file"
)

func TestKeepsTheSinkContract(t *testing.T) {
	connectortest.Sink(t, file.Plugin(), func(t *testing.T) connectortest.Destination {
		path := filepath.Join(t.TempDir(), "out.txt")
		return connectortest.Destination{
			Config: map[string]string{"file": path},
			Value: func(arena *connector.Arena, n int) connector.Data {
				return connector.Data{Value: connector.Text(arena.Keep(strconv.AppendInt(arena.Buffer(), int64(n), 10)))}
			},
			Holds: func() (numbers []int) {
				for line := range strings.FieldsSeq(read(t, path)) {
					n, _ := strconv.Atoi(line)
					numbers = append(numbers, n)
				}
				return numbers
			},
		}
	})
}

func TestHalfALineLeftByACrashDoesNotSwallowTheNextRecord(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.txt")
	if err := os.WriteFile(path, []byte("one\ntw"), 0o600); err != nil {
		t.Fatal(err)
	}
	sink, err := connectortest.Configure(t, file.Plugin().Sink, map[string]string{"file": path}).Open(t.Context(), connectortest.Task(t))
	if err != nil {
		t.Fatal(err)
	}
	defer sink.Close()
	records := []*connector.Record{{Value: connector.Data{Value: connector.String("two")}}, {}}
	if err := sink.Write(t.Context(), &connector.Batch{Records: records, Arena: new(connector.Arena)}); err != nil {
		t.Fatal(err)
	}
	if got := read(t, path); got != "one\ntw\ntwo\nnull\n" {
		t.Errorf("the file holds %q", got)
	}
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
