package cluster

import (
	"context"
	"time"

	"github.com/millrace/millrace/internal/panics"
)

// backoff is the wait after a number of failures in a row.
func backoff(failures int) time.Duration {
	return min(500*time.Millisecond<<min(failures, 7), time.Minute)
}

// isolate calls into a [Runner] on a goroutine that the caller is free to
// abandon, and turns a panic into an error.
func isolate(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- panics.Contain(call) }()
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
