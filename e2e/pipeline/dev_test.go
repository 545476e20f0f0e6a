//go:build e2e

package pipeline_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace/millrace/e2e/stack"
)

func TestInstalledDevRunsItsDemoOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	elsewhere := t.TempDir()
	install := stack.Tool(t, "go", "install", "./cmd/millrace")
	install.Dir, install.Env = stack.Root(t), append(os.Environ(), "GOBIN="+elsewhere)
	stack.Output(t, install)

	addr := stack.FreeAddr(t)
	cmd := exec.Command(filepath.Join(elsewhere, "millrace"), "dev", "--listen", addr, "--kafka-listen", stack.FreeAddr(t))
	cmd.Dir = elsewhere
	api := stack.REST{URL: "http://" + addr}
	dev := stack.StartProcess(t, "millrace dev", cmd, api.Healthy)

	// The file is the one that the greeting tells the user to watch.
	hint := regexp.MustCompile(`tail -f '(.+)'`)
	awaitUsers := func(atLeast int) (users int) {
		stack.Eventually(t, func() error {
			match := hint.FindStringSubmatch(dev.Log())
			if match == nil {
				return fmt.Errorf("no greeting in %q", dev.Log())
			}
			text, err := os.ReadFile(match[1])
			if users = strings.Count(string(text), `"userid":"User_`); err == nil && users < atLeast {
				err = fmt.Errorf("%d of %d users in %s", users, atLeast, match[1])
			}
			return err
		})
		return users
	}
	awaitUsers(2)
	if code := dev.Stop(t); code != 0 {
		t.Fatalf("exit code %d after SIGTERM", code)
	}
	before := awaitUsers(2)
	dev.Start(t)
	awaitUsers(before + 2)
}
