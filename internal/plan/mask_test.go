package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace/millrace/internal/plan"
)

// maskCases has, for a key, a value and what is shown of it; # is the mask, and "" no change.
var maskCases = [][3]string{
	{"login", "x", "#"},
	{"topic.override.t.login", "x", "#"},
	{"db.Password2", "x", "#"},
	{"aws.secretAccessKey", "x", "#"},
	{"value.converter.basic.auth.user.info", "u:x", "#"},
	{"value.converter.basic.auth.credentials.source", "USER_INFO", ""},
	{"sasl.oauthbearer.token.endpoint.url", "https://host/token", ""},
	{"transforms.password.type", "Mask", ""},
	{"login", " ", ""},
	{"login", "${file:/a:b}", ""},
	{"login", "x${file:/a:b}", "#"},
	{"login", "${topic}", "#"},
	{"login", "mongodb://u:${file:/a:b}@host", ""},
	{"login", "mongodb://u:${file:/a:b}@host/?tlsCertificateKeyFilePassword=x", "#"},
	{"sasl.jaas.config", `M required username="u" password="${env:P}";`, ""},
	{"sasl.jaas.config", `M required username="u" password="x";`, "#"},
	{"login.text", `M required username="u" password = "a \" b" token='c d';`, `M required username="u" password = "#" token='#';`},
	{"url", "https://u:p%40ss@host:9200/a@b", "https://u:#@host:9200/a@b"},
	{"url", "https://u:a@b:c@host/", "https://u:#@host/"},
	{"url", "https://u:a/b c@host/", "https://u:#@host/"},
	{"url", "https://me@example.com:x@host", "https://me@example.com:#@host"},
	{"url", "redis://:x@host", "redis://:#@host"},
	{"url", "http://a:1@h1,http://b:2@h2", "http://a:#@h1,http://b:#@h2"},
	{"url", "http://${env:USER}:x@host", "http://${env:USER}:#@host"},
	{"url", "http://host:8080/mail?to=a@b", ""},
	{"url", "jdbc:postgresql://h/db?user=u&password=x&ssl=true", "jdbc:postgresql://h/db?user=u&password=#&ssl=true"},
	{"url", "jdbc:sqlserver://h;user=u;PWD=x;a=b", "jdbc:sqlserver://h;user=u;PWD=#;a=b"},
	{"url", "mongodb://h/?authMechanismProperties=AWS_SESSION_TOKEN:x,A:b", "mongodb://h/?authMechanismProperties=AWS_SESSION_TOKEN:#,A:b"},
	{"options", "a=1,password=x", "a=1,password=#"},
}

func TestMaskHidesLiteralSecretsAndNothingElse(t *testing.T) {
	b := newBuilder(t)
	for _, c := range maskCases {
		key, value, want := c[0], c[1], strings.ReplaceAll(c[2], "#", plan.Hidden)
		if want == "" {
			want = value
		}
		if got := b.MaskValue(key, value); got != want {
			t.Errorf("%s=%s is shown as %s, want %s", key, value, got, want)
		}
	}
}

func TestNoPasswordSurvivesInAValueOrAMessage(t *testing.T) {
	b := newBuilder(t)
	rapid.Check(t, func(t *rapid.T) {
		password := rapid.StringMatching(`Z[a-z0-9@:/!%+ ]{0,8}Z`).Filter(func(p string) bool {
			// Text after an @ and then a / reads as a host and a path.
			_, afterAt, _ := strings.Cut(p, "@")
			return !strings.Contains(afterAt, "/") && !strings.Contains(p, "://")
		}).Draw(t, "password")
		value := fmt.Sprintf(rapid.SampledFrom([]string{"db://u:%s@h:1/x", `M password="%s";`, "db://h, db://u:%s@h"}).Draw(t, "form"), password)
		message := fmt.Sprintf("cannot use %s or %q, nor log in with %s.", value, value, password)
		if shown := b.MaskValue("url", value) + plan.Scrub(message, b.Secrets(config{"url": value})); strings.Contains(shown, "Z") {
			t.Fatalf("shown: %s", shown)
		}
	})
}

func TestScrub(t *testing.T) {
	for _, c := range [][3]string{
		{"a", "a bad password: 'a'", "# bad password: '#'"},
		{"p@ss word", "xp@ss wordx p%40ss+word p@ss%20word", "x#x # #"},
		{"line\none\n", `read "line\none"`, `read "#"`},
		{"abcdefg|cdefghi|", "abcdefghi", "#"},
	} {
		if got, want := plan.Scrub(c[1], strings.Split(c[0], "|")), strings.ReplaceAll(c[2], "#", plan.Hidden); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestProblemsAndPlansKnowTheSecrets(t *testing.T) {
	b := newBuilder(t)
	_, err := b.Build(sink(config{
		"explode": "true", "login": "SECRET-1", "batch.size": "${vault:secret-" + strings.Repeat("long", 99) + "}",
		"tasks.max": "db://u:SECRET-3@h", "topics": "${vault:secret 4,secret 5}",
	}))
	if got := fmt.Sprint(err); strings.Contains(got, "SECRET") || !strings.Contains(got, "boom") || !strings.Contains(got, "${vault:secret-long") {
		t.Errorf("got %s", got)
	}
	p := mustBuild(t, b, sink(config{"a": "${vault:one}", "b.user.info": "u:two", "url": "db://u:t%68ree@h"}))
	if got := plan.Scrub("ONE two three the worker's own", p.Secrets); got != strings.TrimSpace(strings.Repeat(plan.Hidden+" ", 4)) {
		t.Errorf("got %s", got)
	}
}

func FuzzMask(f *testing.F) {
	b := newBuilder(f)
	for _, c := range maskCases {
		f.Add(c[0], c[1])
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		masked, secrets := b.MaskValue(key, value), b.Secrets(config{key: value})
		if masked != value && len(secrets) == 0 || len(secrets) > 0 && !strings.Contains(masked, plan.Hidden) {
			t.Errorf("%q is shown as %q, with the secrets %q", value, masked, secrets)
		}
	})
}
