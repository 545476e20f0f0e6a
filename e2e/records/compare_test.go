//go:build e2e

package main

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/millrace/millrace/e2e/stack"
)

var java *driver

func TestMain(m *testing.M) {
	stack.Main(func(t stack.T) int {
		java = startDriver(t, "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
		return m.Run()
	})
}

// comparison runs jobs on both sides. They must give the same bytes or both
// fail, apart from the differences that it is told to expect, each of which
// differences_test.go pins and docs/compatibility.md explains.
type comparison struct {
	*testing.T
	weRefuse  string // matches our errors for what Java passes with a wrong result
	javaFails string // matches Java's errors for what we can do

	same, bothFail, expected, failures int
}

// compare returns a comparison that fails unless at least so many records came
// out the same, so that it cannot pass on errors alone.
func compare(t *testing.T, atLeast int) *comparison {
	c := &comparison{T: t}
	t.Cleanup(func() {
		t.Logf("%d records the same, %d refused by both, %d expected differences", c.same, c.bothFail, c.expected)
		if c.same < atLeast {
			t.Errorf("only %d records came out the same; want at least %d", c.same, atLeast)
		}
	})
	return c
}

func (c *comparison) run(j job) {
	c.Helper()
	theirs, ours := java.run(c, j), runMillrace(c, j)
	for i := range j.Records {
		switch a, b := theirs.result(i), ours.result(i); {
		case a.Error != "" && b.Error != "":
			c.bothFail++
		case matches(c.javaFails, a.Error), matches(c.weRefuse, b.Error):
			c.expected++
		case a.Error == b.Error && same(a.Record, b.Record):
			c.same++
		default:
			c.Errorf("\nin   %v\nout  %v\nfrom %s\nJava %s\nours %s", brief(j.In), brief(j.Out), result{Record: &j.Records[i]}, a, b)
			if c.failures++; c.failures >= 8 {
				c.FailNow()
			}
			return
		}
	}
}

func matches(pattern, message string) bool {
	return pattern != "" && message != "" && regexp.MustCompile(pattern).MatchString(message)
}

func brief(props stack.Props) string { return strings.ReplaceAll(fmt.Sprint(props), apache, "") }

func (r result) String() string {
	if r.Record == nil {
		return "no record: " + r.Error
	}
	show := func(b []byte) string {
		if b == nil {
			return "<nil>"
		}
		return "<" + string(b) + ">"
	}
	w := r.Record
	shown := fmt.Sprintf("%q/%d/%d at %d, key %s, value %s", w.Topic, w.Partition, w.Offset, w.Timestamp, show(w.Key), show(w.Value))
	for _, h := range w.Headers {
		shown += ", " + h.Name + " " + show(h.Value)
	}
	return shown
}

// same compares byte for byte, except for the order of the names in a value's
// or header's JSON objects. Keys have no such allowance.
func same(a, b *wire) bool {
	if a == nil || b == nil {
		return a == b
	}
	return sameText(result{Record: sorted(*a)}.String(), result{Record: sorted(*b)}.String())
}

func sorted(w wire) *wire {
	sort := func(b []byte) []byte {
		v := jsontext.Value(bytes.Clone(b))
		if v.Format(jsontext.ReorderRawObjects(true), jsontext.PreserveRawStrings(true)) != nil || len(v) != len(b) {
			return b
		}
		return v
	}
	w.Value, w.Headers = sort(w.Value), append([]header(nil), w.Headers...)
	for i := range w.Headers {
		w.Headers[i].Value = sort(w.Headers[i].Value)
	}
	return &w
}

var scientific = regexp.MustCompile(`\d\.\d+E-?\d+`)

// sameText allows for Java before 19, which prints some large floats with more
// digits than they need.
func sameText(theirs, ours string) bool {
	if theirs == ours {
		return true
	}
	if scientific.ReplaceAllString(theirs, "") != scientific.ReplaceAllString(ours, "") {
		return false
	}
	long, short := scientific.FindAllString(theirs, -1), scientific.FindAllString(ours, -1)
	for i := range min(len(long), len(short)) {
		bits := 64
		if len(long[i]) <= len("1.23456789E-10") {
			bits = 32
		}
		a, _ := strconv.ParseFloat(long[i], bits)
		b, _ := strconv.ParseFloat(short[i], bits)
		if a != b || len(long[i]) < len(short[i]) {
			return false
		}
	}
	return len(long) == len(short)
}
