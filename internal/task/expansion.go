package task

import (
	"cmp"
	"sync/atomic"
	"unsafe"

	"github.com/twmb/franz-go/pkg/kgo"
)

// expansion learns how many times larger records are in memory than in Kafka. A
// fetch is limited in Kafka's bytes but unpacked whole, so a megabyte of small,
// compressed records would otherwise take tens.
type expansion struct{ factor, perRecord atomic.Int64 }

const (
	// plainExpansion is about that of uncompressed records, which get whole fetches.
	plainExpansion = 2
	// unknownExpansion keeps the first fetches small.
	unknownExpansion = 16
	// leastHelping keeps a few large records from cutting up the small ones beside them.
	leastHelping = 500
)

func (e *expansion) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, batch kgo.FetchBatchMetrics) {
	if batch.NumRecords > 0 && batch.CompressedBytes > 0 {
		held := batch.UncompressedBytes + batch.NumRecords*int(unsafe.Sizeof(kgo.Record{}))
		e.factor.Store(int64(max(held/batch.CompressedBytes, plainExpansion)))
		e.perRecord.Store(int64(held / batch.NumRecords))
	}
}

// shrink returns the fetch that takes as much memory as limit bytes of plain records.
func (e *expansion) shrink(limit int32) int32 {
	return int32(max(1, int64(limit)*plainExpansion/cmp.Or(e.factor.Load(), unknownExpansion)))
}

// helping returns how many records to take from the client at once. It is more than
// a fetch of limit bytes has, unless a large Kafka batch overrode the limit. The client
// fetches again only when it is empty, so the task then seldom holds two such batches.
func (e *expansion) helping(limit int) int {
	return max(leastHelping, 2*plainExpansion*limit/int(cmp.Or(e.perRecord.Load(), 1<<10)))
}
