package kafka

import (
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestJAASEntriesAsPeopleWriteThem(t *testing.T) {
	for _, text := range []string{
		`a.Module required username="u" password="p;= \"q\\//";`,
		`a.Module REQUIRED username = 'u' password='p;= "q\\//'`,
		"a.Module required /* who */ username=u // and\n\tpassword=\"p;= \\\"q\\\\//\" ;",
	} {
		options, err := parseJAAS(text)
		if err != nil || !maps.Equal(options, values{"username": "u", "password": `p;= "q\//`}) {
			t.Errorf("%s: got %v, %v", text, options, err)
		}
	}
}

func TestMalformedJAASIsRefusedWithoutQuotingIt(t *testing.T) {
	for _, text := range []string{`;`, `M password="hunter2";`, `M required password="hunter2;`, `M required a=; b=hunter2`, `M required; N required password=hunter2;`} {
		if _, err := parseJAAS(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestAnyPasswordSurvivesQuoting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.String().Draw(t, "password")
		options, err := parseJAAS(`M required password="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(password) + `";`)
		if err != nil || options["password"] != password {
			t.Fatalf("got %q, %v", options, err)
		}
	})
}

func FuzzParseJAAS(f *testing.F) {
	f.Add(plainLogin)
	f.Fuzz(func(t *testing.T, text string) {
		if options, err := parseJAAS(text); (options == nil) == (err == nil) {
			t.Errorf("got %v and %v", options, err)
		}
	})
}
