package cluster

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"
)

// broadcast wakes any number of waiters. Its zero value is ready for use.
type broadcast struct {
	mu sync.Mutex
	ch chan struct{}
}

// next returns a channel that the next call to notify closes.
func (b *broadcast) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ch == nil {
		b.ch = make(chan struct{})
	}
	return b.ch
}

func (b *broadcast) notify() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.ch != nil {
		close(b.ch)
		b.ch = nil
	}
}

// bell wakes one loop. Rings that come while the loop is busy count as one.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// backoff is the wait after a number of failures in a row.
func backoff(failures int) time.Duration {
	return min(500*time.Millisecond<<min(failures, 7), time.Minute)
}

// isolate calls into a [Runner] on a goroutine that the caller is free to
// abandon, and turns a panic into an error.
func isolate(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() {
		defer func() {
			if p := recover(); p != nil {
				result <- fmt.Errorf("panic: %v\n\n%s", p, debug.Stack())
			}
		}()
		result <- call()
	}()
	return result
}

// within is [isolate] for a call that is abandoned when ctx ends.
func within(ctx context.Context, call func() error) error {
	select {
	case err := <-isolate(call):
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
