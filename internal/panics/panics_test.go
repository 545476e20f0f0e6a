package panics_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/panics"
)

func TestBothRunAtOnceAndKeepTheirErrors(t *testing.T) {
	meet := make(chan struct{})
	first, second := panics.Both(
		func() error { <-meet; return io.EOF },
		func() error { meet <- struct{}{}; return io.ErrClosedPipe })
	if !errors.Is(first, io.EOF) || !errors.Is(second, io.ErrClosedPipe) {
		t.Errorf("the errors are %v and %v", first, second)
	}
}

func TestAPanicInEitherHalfReachesTheCaller(t *testing.T) {
	broken, sound := func() error { panic("out of range") }, func() error { return io.EOF }
	for _, halves := range [][2]func() error{{broken, sound}, {sound, broken}} {
		err := panics.Contain(func() error { return errors.Join(panics.Both(halves[0], halves[1])) })
		if err == nil || errors.Is(err, io.EOF) || !strings.Contains(err.Error(), "panic: out of range") {
			t.Errorf("the error is %v", err)
		}
	}
}
