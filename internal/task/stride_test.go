package task

import (
	"testing"
	"time"
)

func TestBatchesOutgrowTheLimitOnlyWhereRoundTripsDominate(t *testing.T) {
	const limit, ms = 1600, time.Millisecond
	for name, c := range map[string]struct {
		trip, work time.Duration // work is for a batch at the limit
		backlog    bool
		want       int
	}{
		"near":              {ms / 10, 10 * ms, true, limit},
		"near and instant":  {ms, 0, true, limit},
		"near and slow":     {ms, 400 * ms, true, limit},
		"far":               {20 * ms, 10 * ms, true, 2 * limit},
		"far, on a trickle": {20 * ms, 0, false, limit},
	} {
		s := newStride()
		for range 20 {
			s.learn(c.trip+c.work*time.Duration(s.scale(limit))/limit, c.backlog)
		}
		if got := s.scale(limit); got != c.want {
			t.Errorf("%s: batches of %d bytes, want %d", name, got, c.want)
		}
	}
}
