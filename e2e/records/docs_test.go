package main

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace/millrace/e2e/stack"
)

var (
	example  = regexp.MustCompile("(?s)```properties\n(.*?)\n```\n```text\n(.*?)```")
	exchange = regexp.MustCompile("in  (.*)\n(out|bad) (.*)\n")
)

// This test needs no Java.
func TestExamplesInTheDocsRun(t *testing.T) {
	for _, page := range []string{"converters.md", "transforms.md"} {
		source, err := os.ReadFile(filepath.Join("..", "..", "docs", page))
		stack.Check(t, err)
		ran := 0
		for _, block := range example.FindAllStringSubmatch(string(source), -1) {
			config := stack.Props{}
			for line := range strings.SplitSeq(block[1], "\n") {
				key, value, _ := strings.Cut(line, "=")
				config[key] = value
			}
			for _, e := range exchange.FindAllStringSubmatch(block[2], -1) {
				got := runMillrace(t, job{In: config, Out: converters(text, plainJSON, literals), Records: values(e[1])}).result(0)
				switch ran++; {
				case e[2] == "bad" && strings.Contains(got.Error, e[3]):
				case e[2] == "out" && got.Record != nil && cmp.Or(string(got.Record.Value), "null") == e[3]:
				default:
					t.Errorf("%s: %s gave %v; want %s", page, e[1], got, e[3])
				}
			}
		}
		if want := strings.Count(string(source), "\nin  "); ran != want || ran == 0 {
			t.Errorf("%s: ran %d of %d examples", page, ran, want)
		}
	}
}
