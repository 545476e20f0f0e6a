package tdenginetest

import (
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/internal/tdengine"
)

func parseLines(body string, unit time.Duration) (points []point, refused refusal) {
	for line := range strings.Lines(strings.TrimSpace(body)) {
		if line = strings.TrimRight(line, "\r\n"); strings.HasPrefix(line, "#") {
			continue
		}
		p, refused := parseLine(line)
		if refused.failed() {
			return nil, refused
		}
		p.nanos *= int64(unit)
		points = append(points, p)
	}
	if len(points) == 0 {
		return nil, refusal{0x3002, "line num is invalid"}
	}
	return points, refusal{}
}

// scanner reads a line from left to right.
type scanner struct{ rest string }

// until returns the text up to the first of stops that is not escaped.
func (s *scanner) until(stops, escapable string) string {
	var text []byte
	for ; s.rest != "" && strings.IndexByte(stops, s.rest[0]) < 0; s.rest = s.rest[1:] {
		if len(s.rest) > 1 && s.rest[0] == '\\' && strings.IndexByte(escapable, s.rest[1]) >= 0 {
			if len(text) > 0 && text[len(text)-1] == '\\' && s.rest[1] != '"' && strings.IndexByte(stops, s.rest[1]) >= 0 {
				s.rest = s.rest[1:] // after an escaped backslash, the server misses this escape
				break
			}
			s.rest = s.rest[1:]
		}
		text = append(text, s.rest[0])
	}
	return string(text)
}

func (s *scanner) skip(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}

func (s *scanner) word() string { return s.until(", =", `, =\`) }

func (s *scanner) key() (string, refusal) {
	switch key := s.word(); {
	case s.rest == "" || key == "" || len(key) > 64:
		return "", refusal{0x21f, "invalid key or key is too long than 64:" + key}
	case !s.skip("="):
		return "", refusal{0x3002, "invalid data:" + s.rest}
	default:
		return key, refusal{}
	}
}

func parseLine(line string) (p point, refused refusal) {
	s := scanner{line}
	if p.measurement = strings.ReplaceAll(s.until(", ", `, \`), ".", "_"); p.measurement == "" {
		return p, refusal{0x20a, "measure is empty or too large than 192"}
	}
	for s.skip(",") {
		key, refused := s.key()
		if refused.failed() {
			return p, refused
		}
		p.cells = append(p.cells, cell{column{key, tdengine.NChar, true}, s.word()})
	}
	for more := s.skip(" "); more; more = s.skip(",") {
		var c cell
		if c.name, refused = s.key(); refused.failed() {
			return p, refused
		}
		if c.typ, c.value, refused = s.value(); refused.failed() {
			return p, refused
		}
		p.cells = append(p.cells, c)
	}
	if len(p.cells) == 0 || p.cells[len(p.cells)-1].tag {
		return p, refusal{0x3002, "cols is empty"}
	}
	if words := strings.Fields(s.rest); len(words) > 0 {
		var err error
		if p.nanos, err = strconv.ParseInt(words[0], 10, 64); err != nil {
			return p, refusal{0x127, "invalid timestamp:" + s.rest}
		}
	}
	return p, refusal{}
}

func (s *scanner) value() (tdengine.Type, any, refusal) {
	word := s.until(`, "`, "")
	if !s.skip(`"`) {
		return parseScalar(word)
	}
	before := len(s.rest)
	text := s.until(`"`, `"\`)
	escaped := before-len(s.rest) > len(text)
	switch {
	case !s.skip(`"`):
		return 0, nil, refusal{0x3002, "unbalanced quotes:" + text}
	case len(text) > 65515:
		return 0, nil, refusal{0x2642, "smlParseValue error:" + text[:50]}
	case word == "" && escaped: // the server does this only at times: it reads memory that it has freed
		return tdengine.VarChar, strings.Repeat("?", len(text)), refusal{}
	case word == "":
		return tdengine.VarChar, text, refusal{}
	case strings.EqualFold(word, "l"):
		return tdengine.NChar, text, refusal{}
	}
	if bytes, err := hex.DecodeString(strings.TrimPrefix(text, `\x`)); err == nil && strings.EqualFold(word, "b") {
		return tdengine.VarBinary, bytes, refusal{}
	}
	return 0, nil, refusal{0x203, "smlParseValue error:" + text}
}

func parseScalar(word string) (typ tdengine.Type, value any, refused refusal) {
	if truth, err := strconv.ParseBool(word); err == nil && word[0] > '9' {
		return tdengine.Bool, truth, refusal{}
	}
	number, suffix := word, "f64"
	if i := strings.IndexAny(word, "iuf"); i > 0 {
		number, suffix = word[:i], word[i:]
	}
	if len(suffix) == 1 {
		suffix += "64"
	}
	typ = tdengine.TypeWhere(func(t tdengine.Traits) bool { return t.Suffix == suffix })
	var err error
	switch bits := 8 * typ.Traits().Width; suffix[0] {
	case 'i':
		value, err = strconv.ParseInt(number, 10, bits)
	case 'u':
		value, err = strconv.ParseUint(number, 10, bits)
	default:
		var f float64
		f, err = strconv.ParseFloat(number, bits)
		if value = f; typ == tdengine.Float {
			value = float32(f)
		}
	}
	if err != nil || typ == 0 {
		return 0, nil, refusal{0x203, "smlParseValue error:" + word}
	}
	return typ, value, refusal{}
}

// parseJSON reads the first document and, as the server may, passes over the rest.
func parseJSON(body string) (points []point, refused refusal) {
	invalid := refusal{0x221, "Invalid JSON format"}
	var document any
	if err := json.NewDecoder(strings.NewReader(body)).Decode(&document); err != nil {
		return nil, invalid
	}
	elements, isArray := document.([]any)
	if !isArray {
		elements = []any{document}
	}
	for _, element := range elements {
		members, _ := element.(object)
		metric, _ := members["metric"].(string)
		tags, _ := members["tags"].(object)
		if len(members) != 4 || metric == "" || len(tags) == 0 {
			return nil, invalid
		}
		p := point{strings.ReplaceAll(metric, ".", "_"), []cell{jsonCell("_value", members["value"], false)}, jsonTime(members["timestamp"])}
		for _, name := range slices.Sorted(maps.Keys(tags)) {
			p.cells = append(p.cells, jsonCell(name, tags[name], true))
		}
		if slices.ContainsFunc(p.cells, func(c cell) bool { return c.typ == 0 }) {
			return nil, invalid
		}
		points = append(points, p)
	}
	return points, refusal{}
}

func jsonCell(name string, value any, tag bool) cell {
	c := cell{column{name: name, tag: tag}, value}
	switch value.(type) {
	case bool:
		c.typ = tdengine.Bool
	case float64:
		c.typ = tdengine.Double
	case string:
		c.typ = tdengine.VarChar
	}
	return c
}

// jsonTime goes through a double, as the server does.
func jsonTime(timestamp any) int64 {
	count, _ := timestamp.(float64)
	unit := time.Second
	if members, ok := timestamp.(object); ok {
		count, _ = members["value"].(float64)
		name, _ := members["type"].(string)
		unit, _ = time.ParseDuration("1" + name)
	} else if count >= 1e12 {
		unit = time.Millisecond
	}
	return int64(count) * int64(unit)
}
