package java

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// matchLimit bounds one match of a pattern that needs backtracking.
const matchLimit = 2 * time.Second

// Regex is a java.util.regex pattern. It runs in linear time on Go's engine
// where that can express it, and otherwise backtracks under a time limit,
// which is the only way in which a match can fail with an error. It is safe
// for concurrent use.
type Regex struct {
	source      string
	groups      []string // the name of each group from 1, or ""
	whole, part search
}

// search returns the text before the first match, its groups from 0, and the
// text after it; or nil.
type search func(text string) ([]string, error)

// CompileRegex reads a pattern in Java's syntax.
func CompileRegex(pattern string) (*Regex, error) {
	translated, groups, err := translate(pattern)
	if err != nil {
		return nil, fmt.Errorf("not a valid Java regular expression: %w", err)
	}
	r := &Regex{source: pattern, groups: groups}
	if r.part, err = r.compile(translated); err != nil {
		return nil, err
	}
	if r.whole, err = r.compile(`\A(?:` + translated + `)\z`); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Regex) compile(pattern string) (search, error) {
	if linear, err := regexp.Compile(pattern); err == nil {
		return func(text string) ([]string, error) { return cut(text, linear.FindStringSubmatchIndex(text)), nil }, nil
	}
	backtracking, err := regexp2.Compile(pattern, regexp2.RE2)
	if err != nil {
		return nil, fmt.Errorf("not a valid Java regular expression: %w", err)
	}
	backtracking.MatchTimeout = matchLimit
	return func(text string) ([]string, error) {
		match, err := backtracking.FindStringMatch(text)
		if err != nil { // its message quotes the text, which may be a record's
			return nil, fmt.Errorf("the regular expression %q backtracks too much to finish; simplify its nested repeats", r.source)
		}
		if match == nil {
			return nil, nil
		}
		var bounds []int
		for _, group := range match.Groups() {
			start, length := group.ByteRange()
			bounds = append(bounds, start, start+length)
		}
		return cut(text, bounds), nil
	}, nil
}

func cut(text string, bounds []int) []string {
	if bounds == nil {
		return nil
	}
	parts := append(make([]string, 0, len(bounds)/2+2), text[:bounds[0]])
	for i := 0; i < len(bounds); i += 2 {
		parts = append(parts, text[max(bounds[i], 0):max(bounds[i+1], 0)])
	}
	return append(parts, text[bounds[1]:])
}

// String returns the pattern as it was written.
func (r *Regex) String() string { return r.source }

// Matches reports whether the pattern matches the whole of text.
func (r *Regex) Matches(text string) (bool, error) {
	parts, err := r.whole(text)
	return parts != nil, err
}

// Find reports whether the pattern matches anywhere in text.
func (r *Regex) Find(text string) (bool, error) {
	parts, err := r.part(text)
	return parts != nil, err
}

// Replacement is the text that stands in for a match of one [Regex].
type Replacement struct {
	regex  *Regex
	pieces []piece
}

// piece is literal text followed by a group, or by nothing if group is -1.
type piece struct {
	literal string
	group   int
}

// Replacement reads a template in Java's syntax: $1 and ${name} are groups,
// and a backslash makes the next character literal.
func (r *Regex) Replacement(template string) (*Replacement, error) {
	replacement := &Replacement{regex: r}
	for {
		i := strings.IndexAny(template, `\$`)
		if i < 0 {
			replacement.pieces = append(replacement.pieces, piece{template, -1})
			return replacement, nil
		}
		next, rest := piece{template[:i], -1}, template[i+1:]
		switch {
		case rest == "":
			return nil, errors.New(`a replacement cannot end in \ or $; write \\ or \$`)
		case template[i] == '\\':
			next.literal, template = next.literal+rest[:1], rest[1:]
		default:
			if next.group, template = groupReference(rest, r.groups, "{", "}"); next.group < 0 {
				return nil, fmt.Errorf(`$ must name one of the pattern's %d groups; write \$ for a dollar sign`, len(r.groups))
			}
		}
		replacement.pieces = append(replacement.pieces, next)
	}
}

// ReplaceFirst returns text with the first match replaced.
func (r *Replacement) ReplaceFirst(text string) (string, error) {
	parts, err := r.regex.part(text)
	if parts == nil {
		return text, err
	}
	var out strings.Builder
	out.WriteString(parts[0])
	for _, piece := range r.pieces {
		out.WriteString(piece.literal)
		if piece.group >= 0 {
			out.WriteString(parts[1+piece.group])
		}
	}
	out.WriteString(parts[len(parts)-1])
	return out.String(), nil
}

// groupReference reads a name in brackets, or as many digits as still name a
// group. The number is -1 if there is no such group.
func groupReference(text string, groups []string, opening, closing string) (number int, rest string) {
	if inner, ok := strings.CutPrefix(text, opening); ok {
		name, rest, closed := strings.Cut(inner, closing)
		for i, group := range groups {
			if closed && name != "" && group == name {
				return i + 1, rest
			}
		}
		return -1, text
	}
	number = -1
	for text != "" && isDigit(text[0]) {
		longer := max(number, 0)*10 + int(text[0]-'0')
		if longer > len(groups) {
			break
		}
		number, text = longer, text[1:]
	}
	return number, text
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
