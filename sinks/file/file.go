// Package file is the FileStream sink: it appends each record's value, as a line
// of text, to a file or to standard output.
package file

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

// Plugin returns the connector.
func Plugin() connector.Plugin {
	return connector.Plugin{
		Class:   "org.apache.kafka.connect.file.FileStreamSinkConnector",
		Summary: "Appends each record's value to a file as a line of text.",
		Sink: func(s *connector.Settings) connector.SinkConfig {
			return config{s.File("file", "The file to append to, on the node that runs the task. Without it, standard output.")}
		},
	}
}

type config struct{ file connector.File }

func (c config) Open(context.Context, connector.Task) (connector.Sink, error) {
	if c.file.Path() == "" {
		return &lines{out: os.Stdout}, nil
	}
	out, err := c.file.Open(os.O_RDWR | os.O_CREATE | os.O_APPEND)
	if err != nil {
		return nil, err
	}
	torn, err := endsMidLine(out)
	if err != nil {
		return nil, errors.Join(err, out.Close())
	}
	return &fileSink{lines{out: out, torn: torn}}, nil
}

func endsMidLine(file *os.File) (bool, error) {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return false, err
	}
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return last[0] != '\n', err
}

// lines writes each batch with one call, so that tasks can share a file.
type lines struct {
	out *os.File
	// torn means that a crash or a full disk left half a line, which must not
	// swallow the next record.
	torn bool
}

func (l *lines) Write(_ context.Context, batch *connector.Batch) error {
	text := batch.Arena.Buffer()
	if l.torn {
		text = append(text, '\n')
	}
	for _, record := range batch.Records {
		text = append(java.AppendText(text, record.Value.Value), '\n')
	}
	text = batch.Arena.Keep(text)
	if _, err := l.out.Write(text); err != nil {
		return err // the task restarts, and Open finds what was torn
	}
	l.torn = false
	return nil
}

func (*lines) Close() error { return nil }

// fileSink releases offsets only for lines that are on the disk.
type fileSink struct{ lines }

func (f *fileSink) Limits() connector.Limits { return connector.Limits{CommitEvery: time.Second} }

func (f *fileSink) Flush(context.Context) error {
	if err := f.out.Sync(); !errors.Is(err, syscall.EINVAL) { // pipes and devices have nothing to sync
		return err
	}
	return nil
}

func (f *fileSink) Close() error { return f.out.Close() }
