package stack

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Example returns the text of a file in the checkout's examples directory, such as "mongodb/sink.json".
func Example(t T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(Root(t), "examples", name))
	Check(t, err)
	return string(text)
}

// ExampleConfig returns the config in an [Example] that creates a connector.
func ExampleConfig(t T, name string) Props {
	t.Helper()
	var request struct{ Config map[string]any }
	decoder := json.NewDecoder(strings.NewReader(Example(t, name)))
	decoder.UseNumber()
	Check(t, decoder.Decode(&request))
	config := Props{}
	for key, value := range request.Config {
		config[key] = fmt.Sprint(value)
	}
	return config
}
