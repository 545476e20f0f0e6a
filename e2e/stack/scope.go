// Package stack runs the real servers that end-to-end tests and benchmarks need: Kafka, MongoDB,
// Apache Kafka Connect and Millrace itself.
//
// Servers are installed once, at pinned versions, under the user's cache directory. They listen on
// loopback, and stop when the [T] that started them ends or the calling process dies.
//
// A package shares its servers through TestMain:
//
//	func TestMain(m *testing.M) {
//		stack.Main(func(t stack.T) int {
//			kafka = stack.StartKafka(t, stack.KafkaOptions{})
//			return m.Run()
//		})
//	}
package stack

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"time"
)

// T is the part of [testing.TB] that this package needs. [Main] and [Scope] provide one outside tests.
type T interface {
	Cleanup(func())
	Context() context.Context
	Failed() bool
	Fatalf(format string, args ...any)
	Helper()
	Logf(format string, args ...any)
	TempDir() string
}

// Main calls run, stops whatever it started, and exits with its code.
func Main(run func(T) int) {
	code := 1
	s := &scope{}
	s.run(context.Background(), func(t T) {
		code = run(t)
		s.failed = code != 0
	})
	os.Exit(code)
}

// Scope calls run and stops whatever it started. A failure inside also ends parent.
func Scope(parent T, run func(T)) {
	if !Passes(parent, run) {
		parent.Fatalf("giving up")
	}
}

// Passes is [Scope] for a failure that parent outlives.
func Passes(parent T, run func(T)) bool {
	s := &scope{}
	s.run(parent.Context(), run)
	return !s.failed
}

// scope is a T whose Fatalf unwinds to step, so only the goroutine that called run may use it.
type scope struct {
	ctx      context.Context
	cleanups []func()
	failed   bool
}

func (s *scope) run(ctx context.Context, body func(T)) {
	ctx, cancel := context.WithCancel(ctx)
	s.ctx = ctx
	defer func() {
		cancel()
		for _, cleanup := range slices.Backward(s.cleanups) {
			s.step(cleanup)
		}
	}()
	s.step(func() { body(s) })
}

// step ends at a Fatalf, so that the cleanups after it still run.
func (s *scope) step(f func()) {
	defer func() {
		if r := recover(); r != nil && r != s {
			panic(r)
		}
	}()
	f()
}

func (s *scope) Cleanup(f func())              { s.cleanups = append(s.cleanups, f) }
func (s *scope) Context() context.Context      { return s.ctx }
func (s *scope) Failed() bool                  { return s.failed }
func (*scope) Helper()                         {}
func (*scope) Logf(format string, args ...any) { log.Printf(format, args...) }

func (s *scope) Fatalf(format string, args ...any) {
	s.Logf(format, args...)
	s.failed = true
	panic(s)
}

func (s *scope) TempDir() string {
	dir, err := os.MkdirTemp("", "millrace-")
	Check(s, err)
	s.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			s.Logf("%v", err)
		}
	})
	return dir
}

// Check ends t if err is not nil.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Patience is how long anything may take before it counts as stuck. It allows for a busy machine.
const Patience = 3 * time.Minute

// Eventually polls condition until it returns nil, and ends t with its last error after [Patience].
func Eventually(t T, condition func() error) {
	t.Helper()
	Within(t, Patience, condition)
}

// Within is [Eventually] with a deadline of the caller's choice.
func Within(t T, limit time.Duration, condition func() error) {
	t.Helper()
	start := time.Now()
	for {
		err := condition()
		if err == nil {
			return
		}
		waited := time.Since(start)
		if waited > limit {
			t.Fatalf("after %v: %v", limit, err)
		}
		time.Sleep(min(10*time.Millisecond+waited/20, 250*time.Millisecond))
	}
}

// Unique returns a name that starts with prefix and suits a topic, group, connector or database.
func Unique(prefix string) string {
	return fmt.Sprintf("%s-%s", prefix, strings.ToLower(rand.Text()[:8]))
}
