package plan

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// shortSecret is the length below which a secret is hidden only where it stands
// as a word: the password "a" must not take every a out of a message.
const shortSecret = 6

// Scrub returns message with [Hidden] in place of each secret, whether it stands
// as it is, quoted, or escaped for a URL.
func Scrub(message string, secrets []string) string {
	var found []span
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		quoted := strconv.Quote(secret)
		for _, form := range slices.Compact([]string{secret, quoted[1 : len(quoted)-1], url.PathEscape(secret), url.QueryEscape(secret)}) {
			found = append(found, occurrences(message, form)...)
		}
	}
	return hideSpans(message, found)
}

func occurrences(text, secret string) []span {
	var found []span
	for next := 0; secret != ""; {
		i := strings.Index(text[next:], secret)
		if i < 0 {
			break
		}
		s := span{next + i, next + i + len(secret)}
		if len(secret) >= shortSecret || !inWord(text, s.from-1) && !inWord(text, s.to) {
			found = append(found, s)
		}
		next = s.to
	}
	return found
}

func inWord(text string, i int) bool {
	return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
}

// span is the bounds of a secret within a text.
type span struct{ from, to int }

// hideSpans puts one [Hidden] in place of each run of spans that overlap.
func hideSpans(text string, spans []span) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return a.from - b.from })
	var result strings.Builder
	done := 0
	for _, s := range spans {
		if s.from >= done {
			result.WriteString(text[done:s.from] + Hidden)
		}
		done = max(done, s.to)
	}
	return result.String() + text[done:]
}
