package file

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/wait"
)

const lookAgain = 100 * time.Millisecond

// errReplaced says that the bytes which follow are the start of a new file.
var errReplaced = errors.New("the file was truncated or replaced")

// followed is a file that may not exist yet, may grow, and may be rotated.
type followed struct {
	file   connector.File
	open   *os.File
	offset int64

	known checksum // of the file to which offset belongs
	first []byte   // its first bytes, up to offset
	spare [headSize]byte
}

func (f *followed) read(ctx context.Context, into []byte, patient bool) (int, error) {
	n, err := f.readNow(into)
	if n == 0 && err == nil && patient {
		wait.Sleep(ctx, lookAgain)
	}
	return n, err
}

func (f *followed) readNow(into []byte) (n int, err error) {
	if f.open == nil {
		if f.open, err = f.file.Open(os.O_RDONLY); errors.Is(err, fs.ErrNotExist) {
			return 0, connector.Transient(err)
		} else if err != nil {
			return 0, err
		}
		if f.withinLine() {
			return 0, f.startAgain()
		}
	}
	// Asked first, so that a rotated file is read to its end before it is left.
	replaced := f.replaced()
	if n, err = readAt(f.open, into, f.offset); err != nil {
		return 0, err
	}
	// Read second, so that bytes from a file rewritten in between are never taken.
	length, err := readAt(f.open, f.spare[:], 0)
	if err != nil {
		return 0, err
	}
	if !f.known.fits(f.spare[:length]) || n == 0 && replaced {
		return 0, f.startAgain()
	}
	f.offset += int64(n)
	f.first = append(f.first[:0], f.spare[:min(f.offset, int64(length))]...)
	f.known = checksumOf(f.first)
	return n, nil
}

// readAt takes the file's end for no error, as more may come.
func readAt(file *os.File, into []byte, offset int64) (int, error) {
	n, err := file.ReadAt(into, offset)
	if errors.Is(err, io.EOF) {
		return n, nil
	}
	return n, err
}

func (f *followed) startAgain() error {
	err := errors.Join(errReplaced, f.open.Close())
	f.open, f.offset, f.known = nil, 0, checksum{}
	return err
}

func (f *followed) head() []byte { return f.first }

// withinLine tells that a stored offset belongs to another file: in its own, it
// follows a line end.
func (f *followed) withinLine() bool {
	var last [1]byte
	n, _ := f.open.ReadAt(last[:], max(0, f.offset-1))
	return f.offset > 0 && n == 1 && last[0] != '\n' && last[0] != '\r'
}

func (f *followed) replaced() bool {
	open, openErr := f.open.Stat()
	named, namedErr := os.Stat(f.file.Path())
	return openErr == nil && namedErr == nil && (open.Size() < f.offset || !os.SameFile(open, named))
}

func (f *followed) Close() error {
	if f.open == nil {
		return nil
	}
	return f.open.Close()
}

// standardInput reads on a goroutine, as a read from it cannot be cancelled.
type standardInput struct {
	asked  bool
	result chan chunk
}

type chunk struct {
	bytes []byte
	err   error
}

func newStandardInput() *standardInput { return &standardInput{result: make(chan chunk, 1)} }

func (s *standardInput) read(ctx context.Context, into []byte, wait bool) (int, error) {
	if !wait {
		return 0, nil
	}
	if !s.asked {
		s.asked = true
		go func() {
			bytes := make([]byte, readSize)
			n, err := os.Stdin.Read(bytes)
			s.result <- chunk{bytes[:n], err}
		}()
	}
	select {
	case read := <-s.result:
		s.asked = false
		return copy(into, read.bytes), read.err
	case <-time.After(time.Second):
	case <-ctx.Done():
	}
	return 0, nil
}

func (*standardInput) head() []byte { return nil }
func (*standardInput) Close() error { return nil }
