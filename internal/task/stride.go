package task

import (
	"sync/atomic"
	"time"
)

// stride sizes the batches of a sink that writes one at a time. Larger ones cost
// memory, and pay only where a write is mostly round trips. So a task begins with
// small batches, to learn how long those take, and outgrows the sink's limit only
// while a full write is not much slower.
type stride struct {
	sixteenths atomic.Int64 // of the sink's limit

	// These belong to the lane.
	probes   int
	quickest time.Duration
}

const (
	probeStride, plainStride, longestStride = 1, 16, 32
	// probeWrites is more than one, as the first write also connects and prepares.
	probeWrites = 4
	// farAway is the least round trip that is worth any memory.
	farAway = 5 * time.Millisecond
)

func newStride() *stride {
	s := &stride{quickest: time.Hour}
	s.sixteenths.Store(probeStride)
	return s
}

// scale returns the size of the next batch. A nil stride leaves it at the limit.
func (s *stride) scale(limit int) int {
	if s == nil {
		return limit
	}
	return max(1, limit*int(s.sixteenths.Load())/plainStride)
}

// learn takes in a write that succeeded, and whether more records would have
// been in it had there been room.
func (s *stride) learn(took time.Duration, full bool) {
	if s == nil {
		return
	}
	s.quickest = min(s.quickest, took)
	switch now := s.sixteenths.Load(); {
	case s.probes < probeWrites:
		if s.probes++; s.probes == probeWrites {
			s.sixteenths.Store(plainStride)
		}
	case s.quickest < farAway || took > 8*s.quickest:
		s.sixteenths.Store(max(now-plainStride, plainStride))
	case full && took < 4*s.quickest:
		s.sixteenths.Store(min(now+plainStride, longestStride))
	}
}
