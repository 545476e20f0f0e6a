package dev

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func fill(t *testing.T, directory string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(directory, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func expectRefusal(t *testing.T, path string, reset bool, want string) {
	t.Helper()
	if _, err := OpenDirectory(path, reset); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestResetLeavesAForeignDirectoryAlone(t *testing.T) {
	path := t.TempDir()
	fill(t, path, map[string]string{kafkaName: "theirs", markerName: "a program of that name"})
	expectRefusal(t, path, true, "did not make")
	if _, err := os.Stat(filepath.Join(path, kafkaName)); err != nil {
		t.Error(err)
	}
}

func TestResetWaitsItsTurnAndRemovesOnlyWhatDevMade(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new")
	first, err := OpenDirectory(path, false)
	if err != nil {
		t.Fatal(err)
	}
	fill(t, path, map[string]string{kafkaName: "", demoName: "", demoDatabaseName: "", demoDatabaseName + "-wal": "", "mine.txt": ""})
	expectRefusal(t, path, true, "another millrace dev")
	first.Close()
	second, err := OpenDirectory(path, true)
	if err != nil {
		t.Fatal(err)
	}
	defer second.Close()
	if left, _ := os.ReadDir(path); len(left) != 2 || left[1].Name() != "mine.txt" {
		t.Errorf("left %v", left)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	path := t.TempDir()
	fill(t, path, map[string]string{markerName: markerText + "2"})
	expectRefusal(t, path, false, "format 2")
}
