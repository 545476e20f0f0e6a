// Package panics turns a panic into an error, so that a connector's bug fails its
// task and not the node. Every goroutine that runs a connector's code starts with it.
package panics

import (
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

// ContainBoth runs two pieces of work at once, and returns when both have ended.
func ContainBoth(first, second func() error) (firstErr, secondErr error) {
	ended := make(chan error)
	go func() { ended <- Contain(second) }()
	firstErr = Contain(first)
	return firstErr, <-ended
}
