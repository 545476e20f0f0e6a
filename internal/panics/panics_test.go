package panics_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/panics"
)

func TestEitherHalfMayPanicWhileTheOtherRuns(t *testing.T) {
	meet := make(chan struct{})
	broken := func() error { <-meet; panic("out of range") }
	sound := func() error { meet <- struct{}{}; return io.EOF }
	check := func(panicked, returned error) {
		t.Helper()
		if panicked == nil || !strings.HasPrefix(panicked.Error(), "panic: out of range") || !errors.Is(returned, io.EOF) {
			t.Errorf("the errors are %v and %v", panicked, returned)
		}
	}
	check(panics.ContainBoth(broken, sound))
	returned, panicked := panics.ContainBoth(sound, broken)
	check(panicked, returned)
}
