package command

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// These space out a small node's collections, which would otherwise come every few batches.
const spareGarbage, smallestHeap = 12 << 20, 42 << 20

// paceCollector sizes the garbage between two collections by what a collection
// costs, until ctx ends. Go lets the whole heap double, but most of a busy node's is
// the bytes of records, which hold no pointers and cost the collector nothing.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" || ctx.Err() != nil {
		return
	}
	heap := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"},
	}
	metrics.Read(heap)
	if live, roots := heap[0].Value.Uint64(), heap[2].Value.Uint64()+heap[3].Value.Uint64(); live > 0 {
		debug.SetGCPercent(garbagePercent(live+roots, min(live, heap[1].Value.Uint64())+roots))
	}
	runtime.AddCleanup(new(*byte), paceCollector, ctx) // after the next collection
}

// garbagePercent is the GOGC for a heap of which the collector has to scan a part.
func garbagePercent(held, scanned uint64) int {
	const least = 25 // Sweeping and pacing are not free either.
	goal := max(held+spareGarbage+scanned, smallestHeap)
	return max(least, int(100*(goal-held)/held))
}
