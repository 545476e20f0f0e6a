package task

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestFetchesShrinkOnlyForRecordsThatExpand(t *testing.T) {
	const limit = 1 << 20
	var e expansion
	after := func(batch kgo.FetchBatchMetrics) int32 {
		e.OnFetchBatchRead(kgo.BrokerMetadata{}, "topic", 0, batch)
		return e.shrink(limit)
	}
	if got := after(kgo.FetchBatchMetrics{}); got > limit/4 {
		t.Errorf("with nothing known, a fetch has %d bytes", got)
	}
	if got := after(kgo.FetchBatchMetrics{NumRecords: 1000, UncompressedBytes: 300_000, CompressedBytes: 300_000}); got != limit {
		t.Errorf("a fetch of plain records has %d bytes, want %d", got, limit)
	}
	if got := after(kgo.FetchBatchMetrics{NumRecords: 1000, UncompressedBytes: 300_000, CompressedBytes: 15_000}); got > limit/10 {
		t.Errorf("a fetch of records that expand twentyfold has %d bytes", got)
	}
}
