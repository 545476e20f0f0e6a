//go:build maxcompute

package maxcompute_test

import (
	"os"
	"strings"
	"testing"
)

// It replaces the rows of the table millrace_test; docs/maxcompute.md says how to run it.
func TestTheRealService(t *testing.T) {
	config := map[string]string{"table": "millrace_test"}
	for _, key := range []string{"endpoint", "project", "access_id", "access_key"} {
		variable := "MAXCOMPUTE_" + strings.ToUpper(key)
		if config[key] = os.Getenv(variable); config[key] == "" {
			t.Fatalf("set %s", variable)
		}
	}
	checkService(t, config)
}
