package task

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/time/rate"
)

// throttle is a client's hook that holds back each fetched batch until its bytes
// are due, or ctx ends.
type throttle struct {
	ctx     context.Context
	limiter *rate.Limiter
}

func newThrottle(ctx context.Context, bytesPerSecond int) throttle {
	return throttle{ctx, rate.NewLimiter(rate.Limit(bytesPerSecond), bytesPerSecond)}
}

func (t throttle) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	for bytes := batch.UncompressedBytes; bytes > 0; bytes -= t.limiter.Burst() {
		if t.limiter.WaitN(t.ctx, min(bytes, t.limiter.Burst())) != nil {
			return
		}
	}
}
