//go:build e2e

package compare

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace/millrace/e2e/stack"
)

// script sends each request to both workers. In a request, @NAME and @FILE stand
// for a name and a path of each side's own, and replies are read the same way.
type script struct {
	*testing.T
	sides [2]scriptSide // Java's, then ours
}

type scriptSide struct {
	worker     *stack.Worker
	name, file string
}

func newScript(t *testing.T) script {
	t.Parallel()
	s := script{T: t}
	for i, worker := range []*stack.Worker{java, millrace} {
		s.sides[i] = scriptSide{worker, stack.Unique("rest"), filepath.Join(t.TempDir(), "lines")}
	}
	return s
}

// answer is a reply without what must differ between two workers.
type answer struct {
	Status   int
	Location string
	Body     any
	text     string
}

// javaIsBusy matches the refusals after which Java asks to be tried again.
var javaIsBusy = regexp.MustCompile(`rebalanc|stale config|zombie sink tasks`)

// ask sends "METHOD path", or "METHOD path type" for a content type other than JSON's.
func (side scriptSide) ask(t *testing.T, line, body string) answer {
	t.Helper()
	fill := strings.NewReplacer("@NAME", side.name, "@FILE", side.file)
	words := append(strings.Fields(fill.Replace(line)), "application/json")
	var a answer
	stack.Eventually(t, func() error {
		request, err := http.NewRequestWithContext(t.Context(), words[0], side.worker.URL+words[1], strings.NewReader(fill.Replace(body)))
		stack.Check(t, err)
		if words[2] != "none" {
			request.Header.Set("Content-Type", words[2])
		}
		response, err := http.DefaultClient.Do(request)
		stack.Check(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		stack.Check(t, err)
		blank := strings.NewReplacer(side.name, "@NAME", side.file, "@FILE", strings.TrimPrefix(side.worker.URL, "http://"), "@WORKER")
		a = answer{Status: response.StatusCode, Location: blank.Replace(response.Header.Get("Location")), text: blank.Replace(string(text))}
		if side.worker == java && a.Status >= http.StatusConflict && javaIsBusy.MatchString(a.text) {
			return fmt.Errorf("still busy: %s", a.text)
		}
		return nil
	})
	if json.Unmarshal([]byte(a.text), &a.Body) != nil {
		a.Body = a.text
	}
	blankProse(a.Body)
	return a
}

// blankProse keeps only the presence of text that is each product's own.
func blankProse(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if _, isText := member.(string); isText && slices.Contains([]string{"message", "trace", "version", "commit"}, key) {
				value[key] = "text"
			}
			blankProse(member)
		}
	case []any:
		for _, member := range value {
			blankProse(member)
		}
	}
}

func (s script) both(line, body string) (theirs, ours answer) {
	s.Helper()
	return s.sides[0].ask(s.T, line, body), s.sides[1].ask(s.T, line, body)
}

// A view takes from a body the part that is to be compared.
type view func(body any) any

func difference(theirs, ours answer, views []view) string {
	for _, view := range views {
		theirs.Body, ours.Body = view(theirs.Body), view(ours.Body)
	}
	if diff := cmp.Diff(theirs, ours, cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".text" }, cmp.Ignore())); diff != "" {
		return fmt.Sprintf("(-Java +Millrace)\n%s\nJava: %.400s\nMillrace: %.400s", diff, theirs.text, ours.text)
	}
	return ""
}

// same requires equal replies with the given status.
func (s script) same(status int, line, body string, views ...view) {
	s.Helper()
	theirs, ours := s.both(line, body)
	if diff := difference(theirs, ours, views); diff != "" || ours.Status != status {
		s.Errorf("%s %s: want status %d from both, got %d and %d %s", line, body, status, theirs.Status, ours.Status, diff)
	}
}

// settles waits until a GET gives equal replies that contain want.
func (s script) settles(path, want string, views ...view) {
	s.Helper()
	stack.Eventually(s, func() error {
		theirs, ours := s.both("GET "+path, "")
		if diff := difference(theirs, ours, views); diff != "" || !strings.Contains(ours.text, want) {
			return fmt.Errorf("GET %s: want %s in %s %s", path, want, ours.text, diff)
		}
		return nil
	})
}

// differs requires the two statuses, and that the page of differences has the row's words.
func (s script) differs(row string, theirStatus, ourStatus int, line, body string) {
	s.Helper()
	s.documented(row)
	if theirs, ours := s.both(line, body); theirs.Status != theirStatus || ours.Status != ourStatus {
		s.Errorf("%s %s: want %d from Java and %d from Millrace, got\n%d %.400s\n%d %.400s",
			line, body, theirStatus, ourStatus, theirs.Status, theirs.text, ours.Status, ours.text)
	}
}

func (s script) documented(row string) {
	s.Helper()
	page, err := os.ReadFile("../../docs/compatibility.md")
	stack.Check(s, err)
	if !strings.Contains(string(page), row) {
		s.Errorf("docs/compatibility.md does not say %q", row)
	}
}

// member views one member of an object.
func member(key string) view {
	return func(body any) any {
		object, _ := body.(map[string]any)
		return object[key]
	}
}

// without views an object less some members.
func without(keys ...string) view {
	return func(body any) any {
		object, _ := body.(map[string]any)
		for _, key := range keys {
			delete(object, key)
		}
		return body
	}
}

// each views every entry of an array, drops those that become nil, and sorts the rest.
func each(views ...view) view {
	return func(body any) any {
		entries, _ := body.([]any)
		var viewed []any
		for _, entry := range entries {
			for _, view := range views {
				entry = view(entry)
			}
			if entry != nil {
				viewed = append(viewed, entry)
			}
		}
		slices.SortFunc(viewed, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		return viewed
	}
}

// fileSink and fileSource return valid configs, with more members if any are given.
func fileSink(topic string, more ...string) string {
	return configWith(more, `"connector.class":"FileStreamSink"`, `"file":"@FILE"`, `"topics":"`+topic+`"`)
}

func fileSource(topic string, more ...string) string {
	return configWith(more, `"connector.class":"FileStreamSource"`, `"file":"@FILE"`, `"topic":"`+topic+`"`)
}

func configWith(more []string, members ...string) string {
	members = append(members, `"value.converter":"org.apache.kafka.connect.storage.StringConverter"`)
	return "{" + strings.Join(append(members, more...), ",") + "}"
}
