package zone

import "time"

// Resolve returns the instant at which a zone's clocks show what wall shows in UTC.
//
// Where the clocks change, [time.Date] chooses one way east of Greenwich and another way west of it.
// This chooses as Java's Timestamp and PostgreSQL do: a time that was shown twice is the later one,
// and one that was never shown moves forward by as much as the clocks skipped.
func Resolve(wall time.Time, zone *time.Location) (t time.Time, skipped time.Duration) {
	if zone == time.UTC {
		return wall, 0
	}
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	const day = 24 * time.Hour // longer than any offset
	before, after := offsetAt(wall.Add(-day)), offsetAt(wall.Add(day))
	if t = wall.Add(-after); before == after || offsetAt(t) == after {
		return t, 0
	}
	t = wall.Add(-before)
	return t, offsetAt(t) - before
}

// ParseWall is [time.ParseInLocation] with the choices of [Resolve], for a layout that has no zone.
func ParseWall(layout, text string, zone *time.Location) (time.Time, error) {
	wall, err := time.Parse(layout, text)
	t, _ := Resolve(wall, zone)
	return t.In(zone), err
}
