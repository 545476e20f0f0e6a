package file_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/connectortest"
	"github.com/millrace/millrace/sources/file"
)

func TestKeepsTheSourceContract(t *testing.T) {
	connectortest.Source(t, file.Plugin(), func(t *testing.T, records int) connectortest.Origin {
		f := follow(t)
		for n := range records {
			f.append(fmt.Sprintf("%d naïve 日本語\n", n))
		}
		return connectortest.Origin{
			Config: map[string]string{"file": f.path, "topic": "lines", "batch.size": "7"},
			Number: func(r *connector.Record) int {
				n, _ := strconv.Atoi(strings.TrimSuffix(r.Value.Text(), " naïve 日本語"))
				return n
			},
		}
	})
}

// However a file is cut into appends and restarts, its lines are the same.
func FuzzLinesDoNotDependOnWhenTheyArrive(f *testing.F) {
	f.Add("a\nb\r\nc\rd\n\n\r\n", uint8(3))
	f.Add("\uFEFFfirst\r\n\uFEFFsecond\r\nunfinished", uint8(1))
	f.Add("bad \xff byte\n"+strings.Repeat("long", 2000)+"\r\n", uint8(250))
	endings := regexp.MustCompile("\r\n|\r|\n")
	f.Fuzz(func(t *testing.T, text string, step uint8) {
		want := endings.Split(strings.TrimSuffix(strings.TrimPrefix(text, "\uFEFF"), "\r"), -1)
		want = want[:len(want)-1]
		for i := range want {
			if !utf8.ValidString(want[i]) {
				want[i] = badLine
			}
		}
		file := follow(t)
		var got []string
		for i, part := range slices.Collect(slices.Chunk([]byte(text), int(step)+1)) {
			file.append(string(part))
			if i%3 == 0 {
				file.restart()
			}
			got = append(got, file.lines()...)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestWaitsForAFileThatIsMissing(t *testing.T) {
	f := follow(t)
	if err := f.source.Read(t.Context(), &connector.SourceBatch{Arena: new(connector.Arena)}); !connector.IsTransient(err) {
		t.Fatalf("Read returned %v", err)
	}
	f.append("here\n")
	f.expect("here")
}

func TestFinishesARotatedFileAndStartsOnItsSuccessor(t *testing.T) {
	f := follow(t)
	f.append("one\n")
	f.expect("one")
	f.append("two\n")
	if err := os.Rename(f.path, f.path+".1"); err != nil {
		t.Fatal(err)
	}
	f.append("a longer third line\n")
	f.expect("two", "a longer third line")
}

func TestStartsAgainOnATruncatedFile(t *testing.T) {
	f := follow(t)
	f.append("a long first line\n")
	f.expect("a long first line")
	f.rewrite("short\n")
	f.expect("short")
}

func TestStartsAgainOnAFileRewrittenWhileItWasStopped(t *testing.T) {
	f := follow(t)
	f.append("one\n")
	f.expect("one")
	f.restart()
	f.rewrite("a longer line\n")
	f.expect("a longer line")
	f.restart()
	f.expect()
}

func TestStartsAgainOnAnotherFileWhoseLinesEndInTheSamePlaces(t *testing.T) {
	for _, stopped := range []bool{true, false} {
		f := follow(t)
		f.append("id\n01\n")
		f.expect("id", "01")
		if stopped {
			f.restart()
		}
		f.rewrite("id\n02\n03\n")
		f.expect("id", "02", "03")
		f.restart()
		f.expect()
	}
}

func TestResumesAtAPositionThatJavaOrAUserSet(t *testing.T) {
	f := follow(t)
	f.append("one\ntwo\n")
	f.expect("one", "two")
	partition := map[string]any{"filename": f.path}
	edited := f.offsets.Offset(partition)
	edited["position"] = int64(4)
	for _, offset := range []map[string]any{edited, {"position": int64(4)}} {
		f.offsets = f.offsets.With(connector.Position{Partition: partition, Offset: offset})
		f.restart()
		f.expect("two")
	}
}

func TestMendingWhatWasNotSentRepeatsNothing(t *testing.T) {
	f := follow(t)
	f.append("one\ncaf\xe9")
	f.expect("one")
	f.restart()
	f.rewrite("one\ncafé\n")
	f.expect("café")
}

func TestALineThatIsNotUTF8IsABadRecordInItsPlace(t *testing.T) {
	f := follow(t)
	f.append("one\ncaf\xe9\ntwo \uFFFD\n")
	f.expect("one", badLine, "two \uFFFD")
	f.append("\xff\n")
	batch := connector.SourceBatch{Arena: new(connector.Arena)}
	err := f.source.Read(t.Context(), &batch)
	if err != nil || len(batch.Unfit) != 1 || !strings.Contains(batch.Unfit[0].Error(), "byte 17 is not UTF-8; convert") {
		t.Errorf("Read returned %v and %v", batch.Unfit, err)
	}
}

func TestRefusesAnEndlessLine(t *testing.T) {
	f := follow(t)
	f.append(strings.Repeat("x", 65<<20))
	err := f.source.Read(t.Context(), &connector.SourceBatch{Arena: new(connector.Arena)})
	if !connector.IsPermanent(err) || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("Read returned %v", err)
	}
}

type followed struct {
	t       *testing.T
	path    string
	source  connector.Source
	offsets connectortest.Offsets
}

func follow(t *testing.T) *followed {
	f := &followed{t: t, path: filepath.Join(t.TempDir(), "in.txt")}
	f.restart()
	t.Cleanup(func() { f.source.Close() })
	return f
}

func (f *followed) restart() {
	if f.source != nil {
		f.source.Close()
	}
	config := connectortest.Configure(f.t, file.Plugin().Source, map[string]string{"file": f.path, "topic": "lines"})
	var err error
	if f.source, err = config.Open(f.t.Context(), connectortest.Task(f.t), f.offsets); err != nil {
		f.t.Fatal(err)
	}
}

func (f *followed) append(text string) {
	out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		defer out.Close()
		_, err = out.WriteString(text)
	}
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *followed) rewrite(text string) {
	if err := os.WriteFile(f.path, []byte(text), 0o600); err != nil {
		f.t.Fatal(err)
	}
}

// badLine stands for a bad record among the lines; no line can equal it.
const badLine = "bad\n"

// lines reads all that is ready. Its context has ended, so it never waits.
func (f *followed) lines() (lines []string) {
	ctx, cancel := context.WithCancel(f.t.Context())
	cancel()
	for {
		batch := connector.SourceBatch{Arena: new(connector.Arena)}
		if err := f.source.Read(ctx, &batch); err != nil {
			f.t.Fatal(err)
		}
		if len(batch.Positions) == 0 {
			return lines
		}
		f.offsets = f.offsets.With(batch.Positions...)
		for range batch.Unfit {
			lines = append(lines, badLine)
		}
		for _, record := range batch.Records {
			lines = append(lines, record.Value.Text())
		}
	}
}

func (f *followed) expect(want ...string) {
	f.t.Helper()
	if got := f.lines(); !slices.Equal(got, want) {
		f.t.Errorf("got %q, want %q", got, want)
	}
}
