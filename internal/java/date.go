package java

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DatePattern is a SimpleDateFormat pattern, in UTC, the US locale and the
// Gregorian calendar. It is safe for concurrent use.
//
// It departs from Java where Java gives a wrong time in silence: S is a
// fraction of a second, h with no a reads 12 as noon, Y with no w is the plain
// year, and a field out of its range does not roll over.
type DatePattern struct {
	source   string
	elements []element
}

// element is a letter repeated count times, or literal text if letter is 0.
type element struct {
	letter  byte
	numeric bool // written in digits
	count   int
	literal string
}

// CompileDatePattern reads a pattern such as yyyy-MM-dd'T'HH:mm:ss.SSSXXX.
func CompileDatePattern(pattern string) (*DatePattern, error) {
	p, quoted := &DatePattern{source: pattern}, false
	for rest := pattern; rest != ""; {
		next, size := element{literal: rest[:1]}, 1
		switch c := rest[0]; {
		case strings.HasPrefix(rest, "''"):
			size = 2
		case c == '\'':
			quoted, rest = !quoted, rest[1:]
			continue
		case quoted || c|0x20 < 'a' || c|0x20 > 'z':
		case !strings.ContainsRune("GyYMLwWDdFEuaHkKhmsSzZX", rune(c)):
			return nil, fmt.Errorf("%c is no letter of a SimpleDateFormat pattern; put literal text in single quotes, as in '%[1]c'", c)
		default:
			size = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			if c == 'X' && size > 3 {
				return nil, errors.New("use X, XX or XXX for the offset")
			}
			words := strings.ContainsRune("GEazZX", rune(c)) || (c == 'M' || c == 'L') && size >= 3
			next = element{letter: c, numeric: !words, count: size}
		}
		p.elements, rest = append(p.elements, next), rest[size:]
	}
	if quoted {
		return nil, errors.New("a single quote is never closed")
	}
	p.substitute('L', 'M')
	if !p.has('w') {
		p.substitute('Y', 'y')
	}
	return p, nil
}

func (p *DatePattern) has(letter byte) bool {
	return slices.ContainsFunc(p.elements, func(e element) bool { return e.letter == letter })
}

func (p *DatePattern) substitute(letter, by byte) {
	for i := range p.elements {
		if p.elements[i].letter == letter {
			p.elements[i].letter = by
		}
	}
}

// String returns the pattern as it was written.
func (p *DatePattern) String() string { return p.source }

// Append appends the time that is millis after the Unix epoch.
func (p *DatePattern) Append(dst []byte, millis int64) []byte {
	m := moment{Time: time.UnixMilli(millis).UTC()}
	m.year, m.month, m.day = m.Date()
	m.hour, m.minute, m.second = m.Clock()
	for i := range p.elements {
		switch e := &p.elements[i]; {
		case len(e.literal) == 1:
			dst = append(dst, e.literal[0])
		case e.letter == 0:
			dst = append(dst, e.literal...)
		case e.letter == 'S':
			dst = appendPadded(dst, m.Nanosecond()/1e6, 3)
			for range e.count - 3 {
				dst = append(dst, '0')
			}
		case (e.letter == 'y' || e.letter == 'Y') && e.count == 2:
			dst = appendPadded(dst, m.number(e.letter)%100, 2)
		case e.numeric:
			dst = appendPadded(dst, m.number(e.letter), e.count)
		default:
			dst = append(dst, m.word(e)...)
		}
	}
	return dst
}

func appendPadded(dst []byte, n, width int) []byte {
	if width == 2 && n < 100 {
		return append(dst, byte('0'+n/10), byte('0'+n%10))
	}
	for rest := n / 10; width > 1; rest, width = rest/10, width-1 {
		if rest == 0 {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

// moment is a time with its fields worked out once.
type moment struct {
	time.Time
	year, day, hour, minute, second int
	month                           time.Month
}

// weekEnd returns the Saturday of the moment's week, which in the US decides
// the year that the week belongs to.
func (m *moment) weekEnd() time.Time { return m.AddDate(0, 0, int(time.Saturday-m.Weekday())) }

func (m *moment) number(letter byte) int {
	switch letter {
	case 'y':
		return max(m.year, 1-m.year) // the year 0 is 1 BC
	case 'Y':
		return max(m.weekEnd().Year(), 1-m.weekEnd().Year())
	case 'M':
		return int(m.month)
	case 'd':
		return m.day
	case 'D':
		return m.YearDay()
	case 'w':
		return (m.weekEnd().YearDay() + 6) / 7
	case 'W':
		return (m.day + int(time.Saturday-m.Weekday()) + 6) / 7
	case 'F':
		return (m.day + 6) / 7
	case 'u':
		return (int(m.Weekday())+6)%7 + 1
	case 'H':
		return m.hour
	case 'k':
		return (m.hour+23)%24 + 1
	case 'K':
		return m.hour % 12
	case 'h':
		return (m.hour+11)%12 + 1
	case 'm':
		return m.minute
	default:
		return m.second
	}
}

func (m *moment) word(e *element) string {
	shorten := func(name string) string {
		if e.count < 4 {
			return name[:3]
		}
		return name
	}
	switch {
	case e.letter == 'M':
		return shorten(m.month.String())
	case e.letter == 'E':
		return shorten(m.Weekday().String())
	case e.letter == 'a':
		return halves[m.hour/12]
	case e.letter == 'G':
		return eras[min(max(m.year, 0), 1)]
	case e.letter == 'Z':
		return "+0000"
	case e.letter == 'X':
		return "Z"
	case e.count < 4:
		return "UTC"
	default:
		return "Coordinated Universal Time"
	}
}

var (
	halves   = []string{"AM", "PM"}
	eras     = []string{"BC", "AD"}
	weekdays = strings.Fields("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
	months   = strings.Fields("January February March April May June July August September October November December")
)
