package sqldb

import (
	"errors"
	"strings"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

// toTemporal reads numbers as JsonConverter writes them: days for a date, and
// otherwise milliseconds.
func (f Fitter) toTemporal(cell Cell, target connector.Kind) (Cell, error) {
	switch kind := cell.Kind(); {
	case kind == target:
		return cell, nil
	case kind.IsInt():
		return Cell{Value: connector.Int(target, cell.Int())}, nil
	case kind == connector.KindString && target == connector.KindTime:
		return parseTimeOfDay(cell.Text())
	case kind == connector.KindString && target == connector.KindTimestamp:
		t, err := parseTimestamp(cell.Text(), f.Zone)
		return Instant(t), err
	case kind == connector.KindDate && target == connector.KindTimestamp:
		year, month, day := cell.Time().Date()
		return Instant(time.Date(year, month, day, 0, 0, 0, 0, f.Zone)), nil
	case kind == connector.KindString:
		t, err := parseTimestamp(cell.Text(), time.UTC)
		return dateOf(t), err
	case kind == connector.KindTimestamp && target == connector.KindDate:
		return dateOf(cell.Time().In(f.Zone)), nil
	}
	return cell, errUnfit
}

func dateOf(t time.Time) Cell {
	year, month, day := t.Date()
	midnight := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	return Cell{Value: connector.Int(connector.KindDate, midnight.UnixMilli()/java.MillisPerDay)}
}

var errNotTime = errors.New("the text is not a date or time in the form 2024-12-31 23:59:59.999; TimestampConverter reads other forms")

// parseTimestamp reads ISO 8601 and SQL's form of it. Text with no offset is in zone.
func parseTimestamp(text string, zone *time.Location) (time.Time, error) {
	if t, ok := usualTimestamp(text, zone); ok {
		return t, nil
	}
	return anyTimestamp(text, zone)
}

// usualTimestamp reads what databases mostly send several times faster than the time package
// does: a time to the second or finer, in UTC or with no offset. It leaves all else to [anyTimestamp].
func usualTimestamp(text string, zone *time.Location) (_ time.Time, ok bool) {
	if rest, inUTC := strings.CutSuffix(text, "+00"); inUTC {
		text, zone = rest, time.UTC
	} else if rest, inUTC := strings.CutSuffix(text, "Z"); inUTC {
		text, zone = rest, time.UTC
	}
	const whole, finest = len(time.DateTime), len(time.DateTime + ".999999999")
	if len(text) < whole || len(text) > finest ||
		text[4] != '-' || text[7] != '-' || text[10] != ' ' && text[10] != 'T' || text[13] != ':' || text[16] != ':' {
		return time.Time{}, false
	}
	ok = len(text) == whole || text[whole] == '.' && len(text) > whole+1
	pair := func(at int, least, most byte) int {
		tens, units := text[at]-'0', text[at+1]-'0'
		n := 10*tens + units
		ok = ok && tens <= 9 && units <= 9 && least <= n && n <= most
		return int(n)
	}
	year, month, day := 100*pair(0, 0, 99)+pair(2, 0, 99), time.Month(pair(5, 1, 12)), pair(8, 1, 31)
	hour, minute, second, nanos := pair(11, 0, 23), pair(14, 0, 59), pair(17, 0, 59), 0
	for at, unit := whole+1, int(1e8); at < len(text); at, unit = at+1, unit/10 {
		digit := text[at] - '0'
		ok, nanos = ok && digit <= 9, nanos+unit*int(digit)
	}
	t := time.Date(year, month, day, hour, minute, second, nanos, zone)
	return t, ok && (day <= 28 || t.Day() == day)
}

func anyTimestamp(text string, zone *time.Location) (time.Time, error) {
	const date = len(time.DateOnly)
	layout := time.DateOnly
	if len(text) > date {
		layout = time.DateTime
		if text[date] == 'T' {
			layout = "2006-01-02T15:04:05"
		}
		layout += offsetLayout(text[date:])
	}
	t, err := time.ParseInLocation(layout, text, zone)
	if err != nil {
		return t, errNotTime
	}
	return t, nil
}

// offsetLayout returns the layout of the zone offset that ends a time of day.
func offsetLayout(clock string) string {
	start := strings.IndexAny(clock, "Z+-")
	switch length := len(clock) - start; {
	case start < 0:
		return ""
	case length == len("+0100"):
		return "Z0700"
	case length == len("+01:00"):
		return "Z07:00"
	case length == len("+01:00:00"):
		return "Z07:00:00"
	}
	return "Z07"
}

const endOfDay = "24:00:00"

func parseTimeOfDay(text string) (Cell, error) {
	if text == endOfDay {
		return Cell{Value: connector.Int(connector.KindTime, java.MillisPerDay)}, nil
	}
	t, err := time.Parse(time.TimeOnly+offsetLayout(text), text)
	if err != nil {
		return Cell{}, errNotTime
	}
	sinceMidnight := t.Sub(t.Truncate(24 * time.Hour))
	return Cell{connector.Int(connector.KindTime, sinceMidnight.Milliseconds()), int32(sinceMidnight % time.Millisecond)}, nil
}
