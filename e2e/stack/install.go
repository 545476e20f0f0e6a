package stack

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Install returns a directory in the user's cache that fill has populated, once for each name.
// Concurrent processes wait for each other, and an interrupted install is done again.
func Install(t T, name string, fill func(dir string)) string {
	t.Helper()
	dir, unlock := lockCache(t, name)
	defer unlock()
	marker := dir + ".done"
	if _, err := os.Stat(marker); err == nil {
		return dir
	}
	t.Logf("installing %s", dir)
	Check(t, os.RemoveAll(dir))
	fill(dir)
	Check(t, os.WriteFile(marker, nil, 0o600))
	return dir
}

func lockCache(t T, name string) (path string, unlock func()) {
	t.Helper()
	cache, err := os.UserCacheDir()
	Check(t, err)
	path = filepath.Join(cache, "millrace-e2e", name)
	Check(t, os.MkdirAll(filepath.Dir(path), 0o750))
	lock, err := os.Create(path + ".lock")
	Check(t, err)
	Check(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	return path, func() { _ = lock.Close() }
}

// Conda installs a conda-forge package, given as name=version, and returns the directory of its programs.
func Conda(t T, spec string) string {
	t.Helper()
	dir := Install(t, strings.ReplaceAll(spec, "=", "-"), func(dir string) {
		Output(t, Tool(t, "micromamba", "create", "--yes", "--quiet", "--prefix", dir,
			"--override-channels", "--channel", "conda-forge", spec))
	})
	return filepath.Join(dir, "bin")
}

// Tool returns a command for a program that the machine must provide, or ends t naming it.
func Tool(t T, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(program, args...)
	if cmd.Err != nil {
		t.Fatalf("%s is not installed; docs/testing.md lists the tools that the real servers need", program)
	}
	return cmd
}

// fingerprint makes a cache entry's name depend on what it was built from.
func fingerprint(inputs ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(inputs, "\n")))
	return fmt.Sprintf("%x", sum[:4])
}

// WriteFile puts content in a new temporary directory and returns the file's path.
func WriteFile(t T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	Check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}
