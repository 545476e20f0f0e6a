package java_test

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/java"
)

// Each pattern with a whole text that it matches, and one that it does not.
var patterns = [][3]string{
	{"a|ab", "ab", "abc"},
	{"(?!_).*", "orders", "_schemas"},
	{"[a-z&&[^b]]+", "ac", "ab"},
	{"[a[0-9]]", "7", "["},
	{`\p{Alpha}\h\u0041`, "x A", "é A"},
	{`(?<n>a+)-\k<n>`, "aa-aa", "aa-a"},
	{"a*+a|b", "b", "aa"},
	{"(?>b+)?(?:b++)?ba", "ba", "bba"},
	{`\Qa.b\E`, "a.b", "axb"},
	{"(?x) a b # comment", "ab", "a b"},
	{"a.", "a-", "a\r"},
	{`a$\n`, "a\n", "a"},
}

func compile(t *testing.T, pattern string) *java.Regex {
	t.Helper()
	regex, err := java.CompileRegex(pattern)
	if err != nil {
		t.Fatal(err)
	}
	return regex
}

func TestPatternsMeanWhatTheyMeanInJava(t *testing.T) {
	for _, p := range patterns {
		for text, want := range map[string]bool{p[1]: true, p[2]: false} {
			if got, err := compile(t, p[0]).Matches(text); got != want || err != nil {
				t.Errorf("%s on %q: got %v, %v", p[0], text, got, err)
			}
		}
	}
}

func TestReplacementsFollowJavasSyntax(t *testing.T) {
	for _, e := range []struct{ pattern, template, text, first, all string }{
		{"(a)", "$1_x$10", "aéa", "a_xa0éa", "a_xa0éa_xa0"},
		{`(?<l>\w)(-)?`, `\$${l}$2`, "ab", "$ab", "$a$b"},
		{"a*", "X", "baac", "Xbaac", "XbXXcX"},
		{`(?<=é)\.`, "_", "é.é.", "é_é.", "é_é_"},
	} {
		replacement, err := compile(t, e.pattern).Replacement(e.template)
		if err != nil {
			t.Fatal(err)
		}
		first, _ := replacement.ReplaceFirst(e.text)
		if all, _ := replacement.ReplaceAll(e.text); first != e.first || all != e.all {
			t.Errorf("%+v: got %s and %s", e, first, all)
		}
	}
}

func TestRunawayBacktrackingIsAnError(t *testing.T) {
	text := strings.Repeat("a", 60) + "!"
	if matches, err := compile(t, "(a|aa)+").Matches(text); matches || err != nil {
		t.Errorf("with no need to backtrack: got %v, %v", matches, err)
	}
	if _, err := compile(t, `(a|aa)+\1`).Matches(text); err == nil || strings.Contains(err.Error(), text) {
		t.Errorf("got %v; want an error that does not quote the text", err)
	}
}

func FuzzRegex(f *testing.F) {
	for _, p := range patterns {
		f.Add(p[0], "$0$1", p[1])
	}
	f.Fuzz(func(t *testing.T, pattern, template, text string) {
		regex, err := java.CompileRegex(pattern)
		if err != nil {
			return
		}
		whole, _ := regex.Matches(text)
		if found, err := regex.Find(text); whole && !found && err == nil {
			t.Fatal("the whole text matches, but nothing is found in it")
		}
		if replacement, err := regex.Replacement(template); err == nil {
			if got, _ := replacement.ReplaceAll(text); template == "$0" && got != text {
				t.Fatalf("replacing each match by itself gave %q", got)
			}
		}
	})
}
