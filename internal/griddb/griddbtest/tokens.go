package griddbtest

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace/millrace/internal/griddb"
)

var token = regexp.MustCompile(`"(?:[^"]|"")*"|'(?:[^']|'')*'|-?\d[\d.]*|\w+|[<>!]=|<>|\S`)

func refuse(code int, format string, args ...any) error {
	return &griddb.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// tokens is the part of a statement that is still to be read.
type tokens []string

// take consumes the given words, if they come next.
func (ts *tokens) take(words ...string) bool {
	for i, word := range words {
		if i >= len(*ts) || !strings.EqualFold((*ts)[i], word) {
			return false
		}
	}
	*ts = (*ts)[len(words):]
	return true
}

func (ts *tokens) next() (word string) {
	if len(*ts) > 0 {
		word, *ts = (*ts)[0], (*ts)[1:]
	}
	return word
}

// list consumes single tokens between commas, in parentheses.
func (ts *tokens) list() (items []string) {
	for more := ts.take("("); more; more = ts.take(",") {
		items = append(items, ts.next())
	}
	if items == nil || !ts.take(")") {
		return nil
	}
	return items
}

// end reports a syntax error unless all was consumed.
func (ts *tokens) end() error {
	if len(*ts) > 0 {
		return refuse(griddb.CodeSyntax, "syntax error near %s", ts.next())
	}
	return nil
}

func unquote(word string) string {
	if len(word) < 2 || word[0] != '"' && word[0] != '\'' {
		return word
	}
	return strings.ReplaceAll(word[1:len(word)-1], word[:1]+word[:1], word[:1])
}

// names reports whether a token means name: letter case counts only within quotes.
func names(word, name string) bool { return unquote(word) == name || strings.EqualFold(word, name) }

// forSQLite quotes a name in the one way that SQLite never takes for a string.
func forSQLite(name string) string { return "`" + name + "`" }
