package command

import "testing"

func TestGarbageGrowsWithWhatACollectionScansAndNotWithRecordsBytes(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct{ held, scanned, garbage uint64 }{
		"an idle node":            {4, 4, 38},
		"large records in flight": {64, 4, 16},
		"many tasks":              {200, 188, 200},
		"almost nothing to scan":  {400, 4, 100},
	} {
		if got := c.held * uint64(garbagePercent(c.held*mib, c.scanned*mib)) / 100; got != c.garbage {
			t.Errorf("%s: %d MiB of garbage, want %d", name, got, c.garbage)
		}
	}
}

func TestTheSoftLimitHoldsASmallNodeAndLeavesALargeOneAlone(t *testing.T) {
	const mib = 1 << 20
	for needed := range int64(10_000) {
		limit := softLimit(1, uint64(needed*mib)) / mib
		if limit < needed+14 || needed <= 60 && limit != 78 || needed >= 100 && limit < 2*needed+12 {
			t.Fatalf("a node that needs %d MiB is limited to %d", needed, limit)
		}
	}
}

func TestTheSoftLimitLeavesRoomForEachConnector(t *testing.T) {
	const needed = 64 << 20
	if none, one, many := softLimit(0, needed), softLimit(1, needed), softLimit(120, needed); none != one || many != 120*one {
		t.Errorf("the limits are %d, %d and %d", none, one, many)
	}
}
