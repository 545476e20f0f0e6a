package command

import (
	"context"
	"math"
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
func paceCollector(ctx context.Context, connectors func() int) {
	if os.Getenv("GOGC") != "" {
		return
	}
	usersLimit := int64(math.MaxInt64)
	if os.Getenv("GOMEMLIMIT") != "" {
		usersLimit = debug.SetMemoryLimit(-1)
	}
	var pace func(struct{})
	pace = func(struct{}) {
		if ctx.Err() != nil {
			debug.SetMemoryLimit(usersLimit)
			return
		}
		if h := readHeap(); h.live > 0 {
			debug.SetGCPercent(garbagePercent(h.live+h.roots, min(h.live, h.scannable)+h.roots))
			debug.SetMemoryLimit(min(usersLimit, softLimit(connectors(), h.live+h.overhead)))
		}
		runtime.AddCleanup(new(*byte), pace, struct{}{}) // after the next collection
	}
	pace(struct{}{})
}

// heap is the runtime's memory as of the last collection, in bytes.
type heap struct {
	live, scannable uint64
	// roots are the stacks and globals that a collection scans.
	roots uint64
	// overhead is what holds no objects and cannot be given back to the system.
	overhead uint64
}

func readHeap() heap {
	var samples []metrics.Sample
	for _, name := range []string{
		"/gc/heap/live", "/gc/scan/heap", "/gc/scan/stack", "/gc/scan/globals",
		"/memory/classes/total", "/memory/classes/heap/objects", "/memory/classes/heap/free", "/memory/classes/heap/released",
	} {
		samples = append(samples, metrics.Sample{Name: name + ":bytes"})
	}
	metrics.Read(samples)
	at := func(i int) uint64 { return samples[i].Value.Uint64() }
	return heap{live: at(0), scannable: at(1), roots: at(2) + at(3), overhead: at(4) - at(5) - at(6) - at(7)}
}

// garbagePercent is the GOGC for a heap of which the collector has to scan a part.
func garbagePercent(held, scanned uint64) int {
	const least = 25 // Sweeping and pacing are not free either.
	goal := max(held+spareGarbage+scanned, smallestHeap)
	return max(least, int(100*(goal-held)/held))
}

// softLimit aims to keep a node with one connector within 128 MB, the binary included.
// Each further connector adds as much. For a node that needs more the limit soon rises
// out of reach, as collections would otherwise come ever faster.
func softLimit(connectors int, needed uint64) int64 {
	const perConnector, leastRoom = 78 << 20, 14 << 20
	allowed := perConnector * int64(max(1, connectors))
	return allowed + 4*max(0, int64(needed)+leastRoom-allowed)
}
