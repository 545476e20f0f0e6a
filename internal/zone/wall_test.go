package zone

import (
	"testing"
	"time"
)

func TestATimeThatTheClocksSkippedMovesForwardAndARepeatedOneIsTheLater(t *testing.T) {
	for _, c := range []struct {
		zone, wall, utc string
		skipped         time.Duration
	}{
		{"America/New_York", "2024-03-10 01:59:59", "2024-03-10 06:59:59", 0},
		{"America/New_York", "2024-03-10 02:00:00", "2024-03-10 07:00:00", time.Hour},
		{"America/New_York", "2024-03-10 03:00:00", "2024-03-10 07:00:00", 0},
		{"America/New_York", "2024-11-03 00:59:59", "2024-11-03 04:59:59", 0},
		{"America/New_York", "2024-11-03 01:30:00", "2024-11-03 06:30:00", 0},
		{"America/New_York", "2040-12-31 12:00:00", "2040-12-31 17:00:00", 0},
		{"Europe/Berlin", "2024-03-31 02:30:00", "2024-03-31 01:30:00", time.Hour},
		{"Europe/Berlin", "2024-10-27 02:30:00", "2024-10-27 01:30:00", 0},
		{"Australia/Lord_Howe", "2024-10-06 02:15:00", "2024-10-05 15:45:00", 30 * time.Minute},
		{"Pacific/Apia", "2011-12-30 23:59:59", "2011-12-31 09:59:59", 24 * time.Hour},
		{"GMT+8", "2024-03-10 02:30:00", "2024-03-09 18:30:00", 0},
	} {
		location, zoneErr := Parse(c.zone)
		wall, wallErr := time.Parse(time.DateTime, c.wall)
		if zoneErr != nil || wallErr != nil {
			t.Fatal(zoneErr, wallErr)
		}
		if got, skipped := Resolve(wall, location); got.UTC().Format(time.DateTime) != c.utc || skipped != c.skipped {
			t.Errorf("%s in %s is %v, with %v skipped; want %s, with %v", c.wall, c.zone, got.UTC(), skipped, c.utc, c.skipped)
		}
	}
}
