// Package zone reads the time zones that settings name, and the times on their clocks.
package zone

import (
	"errors"
	"strings"
	"time"
	_ "time/tzdata" // names must work in an image that holds only the binary
)

// Parse takes a zone's name, or an offset in Java's form, such as GMT+8. An offset
// is named as in POSIX and PostgreSQL, which count hours to the west.
func Parse(name string) (*time.Location, error) {
	offset := strings.TrimPrefix(strings.TrimPrefix(name, "GMT"), "UTC")
	if len(offset) == len("+8") || strings.Index(offset, ":") == len("+8") {
		offset = offset[:1] + "0" + offset[1:]
	}
	for _, layout := range []string{"Z07", "Z07:00", "Z0700"} {
		if t, err := time.Parse(layout, offset); err == nil {
			_, seconds := t.Zone()
			return time.FixedZone(t.In(time.FixedZone("", -seconds)).Format("UTC-07:00"), seconds), nil
		}
	}
	location, err := time.LoadLocation(name)
	if err != nil {
		return nil, errors.New("use a zone such as UTC, Asia/Shanghai or GMT+08:00")
	}
	return location, nil
}
