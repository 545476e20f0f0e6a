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

func TestOnlyABatchThatOverrodeTheLimitIsTakenInPieces(t *testing.T) {
	const records = 10_000
	var e expansion
	e.OnFetchBatchRead(kgo.BrokerMetadata{}, "topic", 0, kgo.FetchBatchMetrics{NumRecords: records, UncompressedBytes: 1 << 20, CompressedBytes: 1 << 20})
	if got := e.helping(1 << 20); got < records {
		t.Errorf("with a limit that fits the batch, a helping is %d records", got)
	}
	if got := e.helping(100 << 10); got > records/4 {
		t.Errorf("with a tenth of that limit, a helping is %d records", got)
	}
	e.OnFetchBatchRead(kgo.BrokerMetadata{}, "topic", 0, kgo.FetchBatchMetrics{NumRecords: 1, UncompressedBytes: 500_000, CompressedBytes: 500_000})
	if got := e.helping(1 << 20); got < 100 {
		t.Errorf("after one large record, a helping is %d records", got)
	}
}
