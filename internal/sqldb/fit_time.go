package sqldb

import (
	"errors"
	"strings"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
	"github.com/millrace/millrace/internal/zone"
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
		t, hasOffset, err := parseTimestamp(cell.Text())
		if hasOffset {
			return Instant(t), err
		}
		return f.onClock(t), err
	case kind == connector.KindDate && target == connector.KindTimestamp:
		return f.onClock(cell.Time()), nil
	case kind == connector.KindString:
		t, _, err := parseTimestamp(cell.Text())
		return dateOf(t), err
	case kind == connector.KindTimestamp && target == connector.KindDate:
		return cell.Date(f.Zone), nil
	}
	return cell, errUnfit
}

func dateOf(t time.Time) Cell {
	year, month, day := t.Date()
	midnight := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	return Cell{Value: connector.Int(connector.KindDate, midnight.UnixMilli()/java.MillisPerDay)}
}

// onClock returns the timestamp that the zone's clocks show as wall.
func (f Fitter) onClock(wall time.Time) Cell {
	t, skipped := zone.Resolve(wall, f.Zone)
	cell := Instant(t)
	cell.Skipped = int32(skipped / time.Second)
	return cell
}

var errNotTime = errors.New("the text is no date or time of the calendar in the form 2024-12-31 23:59:59.999; correct it, or read another form with TimestampConverter")

// parseTimestamp reads ISO 8601 and SQL's form of it. Text with no offset is read as if in UTC.
func parseTimestamp(text string) (t time.Time, hasOffset bool, err error) {
	if t, hasOffset, ok := usualTimestamp(text); ok {
		return t, hasOffset, nil
	}
	return anyTimestamp(text)
}

// usualTimestamp reads what databases mostly send, in less than half the time that the time package
// takes: a time to the second or finer, in UTC or with no offset. It leaves all else to [anyTimestamp].
func usualTimestamp(text string) (_ time.Time, hasOffset, ok bool) {
	if text, hasOffset = strings.CutSuffix(text, "+00"); !hasOffset {
		text, hasOffset = strings.CutSuffix(text, "Z")
	}
	const whole, finest = len(time.DateTime), len(time.DateTime + ".999999999")
	if len(text) < whole || len(text) > finest ||
		text[4] != '-' || text[7] != '-' || text[10] != ' ' && text[10] != 'T' || text[13] != ':' || text[16] != ':' {
		return time.Time{}, false, false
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
	t := time.Date(year, month, day, hour, minute, second, nanos, time.UTC)
	return t, hasOffset, ok && (day <= 28 || t.Day() == day)
}

func anyTimestamp(text string) (t time.Time, hasOffset bool, err error) {
	const date = len(time.DateOnly)
	layout, offset := time.DateOnly, ""
	if len(text) > date {
		separator, clock := " ", "15:04"
		if text[date] == 'T' {
			separator = "T"
		}
		if offset = offsetLayout(text[date:]); strings.Count(text, ":")-strings.Count(offset, ":") > 1 {
			clock = time.TimeOnly
		}
		layout += separator + clock + offset
	}
	if t, err = time.ParseInLocation(layout, text, time.UTC); err != nil {
		return t, false, errNotTime
	}
	return t, offset != "", nil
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
	return Cell{Value: connector.Int(connector.KindTime, sinceMidnight.Milliseconds()), Nanos: int32(sinceMidnight % time.Millisecond)}, nil
}
