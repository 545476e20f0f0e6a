package kafkastore

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// retry calls try until it succeeds, the broker refuses it for good, or ctx
// ends. It returns try's last error.
func retry(ctx context.Context, try func() error) error {
	for wait := retryWait / 5; ; wait = min(2*wait, 10*retryWait) {
		err := try()
		if err == nil || refused(err) || !sleep(ctx, wait) {
			return err
		}
	}
}

// refused reports whether the broker gave an answer that asking again will not change.
func refused(err error) bool {
	answer, ok := errors.AsType[*kerr.Error](err)
	return ok && !answer.Retriable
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
