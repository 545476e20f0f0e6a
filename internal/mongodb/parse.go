package mongodb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"
)

// Parser reads JSON as the Java driver does, which is more than the Go driver
// accepts: every edition of Extended JSON, the shell's constructors, single
// quotes, bare names, and missing or trailing commas. Integers are int32 where
// they fit. The zero Parser is ready; it is for one goroutine at a time.
type Parser struct {
	text   string
	at     int
	out    []byte
	hashes []uint64 // of the names in the open documents
	seed   maphash.Seed
}

// ParseValue reads text that holds one value of any type.
func ParseValue(text string) (Value, error) {
	kind, data, err := new(Parser).parse(nil, text)
	return Value{Type: kind, Data: data}, err
}

// AppendDocument appends the document that text holds.
func (p *Parser) AppendDocument(dst []byte, text string) ([]byte, error) {
	kind, out, err := p.parse(dst, text)
	if err == nil && kind != bsoncore.TypeEmbeddedDocument {
		err = fmt.Errorf("the JSON holds a value of type %s, not a document", kind)
	}
	return out, err
}

func (p *Parser) parse(dst []byte, text string) (bsoncore.Type, []byte, error) {
	if p.hashes == nil {
		p.seed, p.hashes = maphash.MakeSeed(), make([]uint64, 0, 32)
	}
	p.text, p.at, p.out, p.hashes = strings.TrimPrefix(text, "\ufeff"), 0, dst, p.hashes[:0]
	kind, err := p.value(0)
	if p.peek(); err == nil && p.at < len(p.text) {
		err = errors.New("more text follows the value")
	}
	if err != nil {
		err = fmt.Errorf("invalid JSON at byte %d: %w", p.at, err)
	}
	out := p.out
	p.text, p.out = "", nil
	return kind, out, err
}

// peek skips white space and returns the next byte, or 0 at the end.
func (p *Parser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c != ' ' && (c < '\t' || c > '\r') {
			return c
		}
	}
	return 0
}

func (p *Parser) accept(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

// value appends the data of the next value, which lies within depth containers.
func (p *Parser) value(depth int) (bsoncore.Type, error) {
	// Wrappers such as {"$date": {"$numberLong": …}} add two levels that are not stored.
	if depth > MaxDepth+2 {
		return 0, errTooDeep
	}
	switch c := p.peek(); {
	case c == '"' || c == '\'':
		start := len(p.out)
		p.out = append(p.out, 0, 0, 0, 0)
		err := p.quoted()
		p.out = append(p.out, 0)
		binary.LittleEndian.PutUint32(p.out[start:], uint32(len(p.out)-start-4))
		return bsoncore.TypeString, err
	case c == '{':
		return p.document(depth + 1)
	case c == '[':
		return bsoncore.TypeArray, p.items(']', depth+1)
	case c == '-' || '0' <= c && c <= '9':
		return p.number()
	case c == '/':
		return bsoncore.TypeRegex, p.regex()
	default:
		return p.keyword(depth)
	}
}

func (p *Parser) document(depth int) (bsoncore.Type, error) {
	p.at++
	var start int
	p.out, start = Begin(p.out)
	first := len(p.hashes)
	for !p.accept('}') {
		typeAt := len(p.out)
		if err := p.name(); err != nil {
			return 0, err
		}
		kind, err := p.value(depth)
		if err != nil {
			return 0, err
		}
		p.out[typeAt] = byte(kind)
		p.accept(',')
	}
	p.out = End(p.out, start)
	names := p.hashes[first:]
	p.hashes = p.hashes[:first]
	if slices.Sort(names); len(slices.Compact(names)) < len(names) {
		p.out = append(p.out[:start], keepLast(p.out[start:])...)
	}
	if len(names) > 0 && p.out[start+5] == '$' {
		return p.unwrap(start)
	}
	return bsoncore.TypeEmbeddedDocument, nil
}

// keepLast gives each repeated name its last value, in its first place.
func keepLast(document []byte) []byte {
	var fields Fields
	places := map[string]int{}
	for name, value := range Elements(document) {
		if i, seen := places[name]; seen {
			fields[i].Value = value
		} else {
			places[name], fields = len(fields), append(fields, Field{name, value})
		}
	}
	return fields.Append(nil)
}

// name appends a blank type and the next name, and passes the colon.
func (p *Parser) name() error {
	p.out = append(p.out, 0)
	start := len(p.out)
	if c := p.peek(); c == '"' || c == '\'' {
		if err := p.quoted(); err != nil {
			return err
		}
	} else if p.out = append(p.out, p.word()...); len(p.out) == start {
		return errors.New("expected a field name or }")
	}
	name := view(p.out[start:])
	if strings.IndexByte(name, 0) >= 0 {
		return errNUL
	}
	p.hashes = append(p.hashes, maphash.String(p.seed, name))
	p.out = append(p.out, 0)
	if !p.accept(':') {
		return errors.New("expected a colon")
	}
	return nil
}

// items appends an array of the values up to the closing bracket.
func (p *Parser) items(closing byte, depth int) error {
	p.at++
	var start int
	p.out, start = Begin(p.out)
	for i := 0; !p.accept(closing); i++ {
		typeAt := len(p.out)
		p.out = AppendIndex(p.out, 0, i)
		kind, err := p.value(depth)
		if err != nil {
			return err
		}
		p.out[typeAt] = byte(kind)
		p.accept(',')
	}
	p.out = End(p.out, start)
	return nil
}

func (p *Parser) word() string {
	rest := p.text[p.at:]
	end := strings.IndexFunc(rest, func(r rune) bool {
		return r != '$' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	if end < 0 {
		end = len(rest)
	}
	p.at += end
	return rest[:end]
}

// quoted appends the characters of a string.
func (p *Parser) quoted() error {
	quote := p.text[p.at]
	p.at++
	for {
		length := strings.IndexByte(p.text[p.at:], quote)
		if length < 0 {
			return errors.New("a string has no closing quote")
		}
		end := p.at + length
		for p.at <= end {
			plain := strings.IndexByte(p.text[p.at:end], '\\')
			if plain < 0 {
				p.out, p.at = append(p.out, p.text[p.at:end]...), end+1
				return nil
			}
			p.out, p.at = append(p.out, p.text[p.at:p.at+plain]...), p.at+plain
			if err := p.escape(); err != nil {
				return err
			}
		}
	}
}

func (p *Parser) escape() error {
	if i := strings.IndexByte(`"'\/bfnrt`, p.text[p.at+1]); i >= 0 {
		p.out, p.at = append(p.out, "\"'\\/\b\f\n\r\t"[i]), p.at+2
		return nil
	}
	r, ok := p.codeUnit()
	if !ok {
		return errors.New("a string has an invalid escape")
	}
	if utf16.IsSurrogate(r) {
		afterFirst := p.at
		second, _ := p.codeUnit()
		if r = utf16.DecodeRune(r, second); r == utf8.RuneError {
			p.at = afterFirst
		}
	}
	p.out = utf8.AppendRune(p.out, r)
	return nil
}

func (p *Parser) codeUnit() (rune, bool) {
	digits, ok := strings.CutPrefix(p.text[p.at:], `\u`)
	if !ok || len(digits) < 4 {
		return 0, false
	}
	unit, err := strconv.ParseUint(digits[:4], 16, 16)
	if err != nil {
		return 0, false
	}
	p.at += 6
	return rune(unit), true
}

func (p *Parser) number() (bsoncore.Type, error) {
	start, integer := p.at, true
	for p.at++; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c == '.' || c == 'e' || c == 'E' || c == '+' || c == '-' {
			integer = false
		} else if c < '0' || c > '9' {
			break
		}
	}
	if p.text[start:p.at] == "-" && p.word() == "Infinity" {
		integer = false
	}
	text := p.text[start:p.at]
	if !integer {
		f, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return 0, errors.New("a number is malformed or too large for a double")
		}
		p.out = bsoncore.AppendDouble(p.out, f)
		return bsoncore.TypeDouble, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil:
		return 0, errors.New(`an integer is malformed or beyond 64 bits; a larger one is written {"$numberDecimal": "…"}`)
	case n == int64(int32(n)):
		p.out = bsoncore.AppendInt32(p.out, int32(n))
		return bsoncore.TypeInt32, nil
	default:
		p.out = bsoncore.AppendInt64(p.out, n)
		return bsoncore.TypeInt64, nil
	}
}

// regex appends a literal such as /^a/i.
func (p *Parser) regex() error {
	for end := p.at + 1; end < len(p.text); end++ {
		switch p.text[end] {
		case '\\':
			end++
		case '/':
			pattern := p.text[p.at+1 : end]
			p.at = end + 1
			literal := regex(pattern, p.word())
			if literal.Type == 0 {
				return errors.New("a regular expression holds a NUL character")
			}
			p.out = append(p.out, literal.Data...)
			return nil
		}
	}
	return errors.New("a regular expression has no closing slash")
}

// ParseDocument reads a setting that holds a document.
func ParseDocument(text string) (Value, error) {
	document, err := new(Parser).AppendDocument(nil, text)
	return Embed(document), err
}

// ParseDocuments reads a setting that holds an array of documents.
func ParseDocuments(text string) ([]Value, error) {
	array, err := ParseValue(text)
	if err != nil {
		return nil, err
	}
	notDocuments := errors.New("use a JSON array of documents, such as [{…}]")
	if array.Type != bsoncore.TypeArray {
		return nil, notDocuments
	}
	var documents []Value
	for _, item := range Elements(array.Data) {
		if !IsDocument(item) {
			return nil, notDocuments
		}
		documents = append(documents, item)
	}
	return documents, nil
}
