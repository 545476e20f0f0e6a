package offsets

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"
)

const fileFormat = 1

// fileContent is the offsets file of a standalone node.
type fileContent struct {
	Format  int          `json:"format"`
	Offsets []fileRecord `json:"offsets"`
}

type fileRecord struct {
	Key   json.RawMessage `json:"key"`
	Value json.RawMessage `json:"value"`
}

// file keeps offsets in a file that each write replaces whole.
type file struct {
	path string
	lock *flock.Flock

	mu    sync.Mutex
	table table
}

func openFile(path string) (*file, error) {
	f := &file{path: path, lock: flock.New(path + ".lock")}
	locked, err := f.lock.TryLock()
	if err == nil && !locked {
		err = errors.New("another process is using it; give each node a file of its own")
	}
	if err == nil {
		err = f.read()
	}
	if err != nil {
		f.close()
		return nil, fmt.Errorf("offsets file %s: %w", path, err)
	}
	return f, nil
}

func (f *file) read() error {
	text, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	if bytes.HasPrefix(text, []byte{0xac, 0xed}) {
		return errors.New("Kafka Connect wrote it, in Java's own serialization. To keep its offsets, point offset.storage.file.filename " +
			"at a new file, start Millrace without connector files beside the Java worker, and run `millrace migrate move` for each connector")
	}
	var content fileContent
	if err := json.Unmarshal(text, &content); err != nil {
		return fmt.Errorf("it is damaged; restore it, or remove it to start every source from the beginning: %w", err)
	}
	if content.Format != fileFormat {
		return fmt.Errorf("it has format %d, and this version of Millrace reads format %d", content.Format, fileFormat)
	}
	for _, record := range content.Offsets {
		if err := f.table.put(record.Key, record.Value, time.Time{}); err != nil {
			return fmt.Errorf("the key %s is damaged: %w", record.Key, err)
		}
	}
	return nil
}

func (f *file) load(_ context.Context, connector string) (map[string]stored, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.table.snapshot(connector), nil
}

func (f *file) write(_ context.Context, entries []entry) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, e := range entries {
		if err := f.table.put([]byte(e.key), e.value, time.Time{}); err != nil {
			return err
		}
	}
	content := fileContent{Format: fileFormat}
	for _, key := range slices.Sorted(maps.Keys(f.table.rows)) {
		if r := f.table.rows[key]; r.value != nil {
			content.Offsets = append(content.Offsets, fileRecord{json.RawMessage(key), r.value})
		}
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // keys must come back as they were
	if err := encoder.Encode(content); err != nil {
		return err
	}
	if err := f.replace(text.Bytes()); err != nil {
		return fmt.Errorf("cannot write the offsets file: %w", err)
	}
	return nil
}

// replace is atomic, and durable once it returns.
func (f *file) replace(text []byte) error {
	if err := maybe.WriteFile(f.path, text, 0o600); err != nil {
		return err
	}
	directory, err := os.Open(filepath.Dir(f.path))
	if err != nil {
		return err
	}
	defer directory.Close()
	return directory.Sync()
}

func (f *file) close() { _ = f.lock.Close() }
