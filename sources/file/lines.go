package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"github.com/segmentio/asm/utf8"

	"github.com/millrace/millrace/connector"
)

const (
	readSize    = 128 << 10
	longestLine = 64 << 20
)

// input is a stream of bytes that may have more later.
type input interface {
	// read waits briefly if there is nothing yet, and may then return nothing.
	read(ctx context.Context, into []byte, wait bool) (int, error)
	// head returns the stream's first bytes, as the last read saw them.
	head() []byte
	io.Closer
}

// source cuts its input into lines, which end with LF, CRLF or CR as in Java.
type source struct {
	config
	input
	log       *slog.Logger
	schema    *connector.Schema
	partition map[string]any // nil for standard input

	position int64  // in the file, of the first byte that is in no record yet
	rest     []byte // the bytes from there that have been read
	searched int    // so much of rest is known to hold no line end
}

func (s *source) Read(ctx context.Context, batch *connector.SourceBatch) error {
	start := s.position
	err := s.fill(ctx, batch)
	if s.position != start && s.partition != nil {
		batch.Advance(s.partition, offsetAt(s.position, s.head()))
	}
	return err
}

func (s *source) fill(ctx context.Context, batch *connector.SourceBatch) error {
	for {
		if s.cut(batch) {
			return nil
		}
		if len(s.rest) > longestLine {
			return connector.Permanent(fmt.Errorf("the line at byte %d is longer than the limit of %d MiB; is this a text file?", s.position, longestLine>>20))
		}
		s.rest = slices.Grow(s.rest, readSize)
		n, err := s.read(ctx, s.rest[len(s.rest):cap(s.rest)], len(batch.Records) == 0)
		s.rest = s.rest[:len(s.rest)+n]
		if errors.Is(err, errReplaced) {
			s.log.Warn("the file was truncated or replaced; reading it from the start", "file", s.file.Path())
			s.position, s.rest, s.searched = 0, s.rest[:0], 0
			batch.Advance(s.partition, offsetAt(0, nil))
			return nil
		}
		if n == 0 || err != nil {
			return err
		}
	}
}

func (s *source) full(batch *connector.SourceBatch) bool {
	return len(batch.Records)+len(batch.Unfit) >= s.lines || batch.Full()
}

// cut moves the finished lines from rest to the batch, and reports whether the
// batch must end. It ends before a bad line, which would fail the lines before it too.
func (s *source) cut(batch *connector.SourceBatch) (ended bool) {
	text := s.rest
	if s.position == 0 {
		text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	}
	for !s.full(batch) {
		length, ending := lineEnd(text, s.searched)
		if ending == 0 {
			s.searched = max(0, len(text)-1)
			break
		}
		if utf8.Valid(text[:length]) {
			line := append(batch.Arena.Bytes(length)[:0], text[:length]...)
			batch.Add(s.topic).Value = connector.Data{Value: connector.Text(line), Schema: s.schema}
		} else if ended = len(batch.Records) > 0; ended {
			break
		} else {
			batch.Unfit = append(batch.Unfit, fmt.Errorf("the line at byte %d is not UTF-8; convert the file, as with iconv -f ITS_CHARSET -t UTF-8",
				s.position+int64(len(s.rest)-len(text))))
		}
		text, s.searched = text[length+ending:], 0
	}
	s.position += int64(len(s.rest) - len(text))
	if len(text) < len(s.rest) {
		s.rest = s.rest[:copy(s.rest, text)]
	}
	return ended || s.full(batch)
}

// lineEnd returns the length of text's first line and of its ending, which is zero
// if the line is not finished. A CR at the very end may yet be half of a CRLF.
func lineEnd(text []byte, from int) (length, ending int) {
	const window = 4096 // keeps a file with only CRs from being searched for LF again and again
	for ; from < len(text); from += window {
		part := text[from:min(from+window, len(text))]
		lf := bytes.IndexByte(part, '\n')
		if lf >= 0 {
			part = part[:lf]
		}
		cr := bytes.IndexByte(part, '\r')
		switch {
		case cr >= 0 && from+cr+1 == len(text):
			return 0, 0
		case cr >= 0 && text[from+cr+1] == '\n':
			return from + cr, 2
		case cr >= 0:
			return from + cr, 1
		case lf >= 0:
			return from + lf, 1
		}
	}
	return 0, 0
}
