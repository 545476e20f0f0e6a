package connector_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/connector"
)

func keys(problems []connector.Problem) (keys []string) {
	for _, problem := range problems {
		keys = append(keys, problem.Key)
	}
	return keys
}

func TestValuesAreReadAsPeopleTypeThem(t *testing.T) {
	s := connector.NewSettings(map[string]string{
		"a.on": " True ", "a.size": " 12", "a.mode": "UPSERT", "a.list": " x, y ,,", "a.blank": " ", "a.wait": "9223372036854775807", "stray": "",
	}, connector.Files{})
	a := s.Within("a.")
	if !a.Bool("on", false, "") || a.Int("size", 1, "") != 12 || a.OneOf("mode", "insert", "", []string{"insert", "upsert"}) != "upsert" ||
		!slices.Equal(a.List("list", "z", ""), []string{"x", "y"}) || a.String("blank", "default", "") != "" ||
		a.String("absent", "default", "") != "default" || a.Millis("wait", 0, "") < 100*365*24*time.Hour {
		t.Error("a value was misread")
	}
	if len(s.Problems()) > 0 || !slices.Equal(s.Unread(), []string{"stray"}) {
		t.Errorf("problems %v, unread %v", s.Problems(), s.Unread())
	}
}

func TestOnePassNamesEveryWrongKeyAndQuotesNoSecret(t *testing.T) {
	s := connector.NewSettings(map[string]string{
		"on": "yes", "size": "0", "huge": "3000000000", "mode": "merge", "uri": "hunter2", "class": "com.example.Mine",
	}, connector.Files{})
	s.Bool("on", false, "")
	if size := s.Int("size", 5, "", connector.AtLeast(1)); size != 5 {
		t.Errorf("a wrong value read as %d, not as the default", size)
	}
	s.Int("huge", 0, "")
	s.OneOf("mode", "insert", "", []string{"insert"})
	connector.Parse(s, "uri", "", "", func(string) (int, error) { return 0, errors.New("use a URI") }, connector.As(connector.TypePassword))
	s.Unsupported("class", "", "it is Java code")
	s.String("topic", "", "", connector.Required())
	if got, want := keys(s.Problems()), []string{"on", "size", "huge", "mode", "uri", "class", "topic"}; !slices.Equal(got, want) {
		t.Errorf("problems with %v, want %v", got, want)
	}
	for _, problem := range s.Problems() {
		if strings.Contains(problem.Message, "hunter2") {
			t.Errorf("a secret was quoted: %v", problem)
		}
	}
}

func TestAnOverlayReportsOnlyItsOwnMistakes(t *testing.T) {
	s := connector.NewSettings(map[string]string{"size": "x", "name": "plain", "t.name": "own", "t.on": "x", "t.typo": ""}, connector.Files{})
	var name string
	read := func(s *connector.Settings) {
		s.Int("size", 1, "")
		s.Bool("on", false, "")
		name = s.String("name", "", "")
	}
	read(s)
	s.Overlay("t.", read)
	if name != "own" || !slices.Equal(keys(s.Problems()), []string{"size", "t.on"}) || !slices.Equal(s.Unread(), []string{"t.typo"}) {
		t.Errorf("name %q, problems %v, unread %v", name, s.Problems(), s.Unread())
	}
}
