// Package panics turns a panic into an error, so that a connector's bug fails its
// task and not the node.
package panics

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// Contain returns the error of work, or its panic as one.
func Contain(work func() error) (err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("panic: %v\n%s", reason, debug.Stack())
		}
	}()
	return work()
}

// Both runs two pieces of work at once, and returns when both have ended. A panic
// in either becomes the caller's, where it can be contained.
func Both(first, second func() error) (firstErr, secondErr error) {
	panicked := make(chan error)
	go func() { panicked <- Contain(func() error { secondErr = second(); return nil }) }()
	if err := errors.Join(Contain(func() error { firstErr = first(); return nil }), <-panicked); err != nil {
		panic(err)
	}
	return firstErr, secondErr
}
