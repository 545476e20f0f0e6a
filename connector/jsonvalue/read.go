// Package jsonvalue reads JSON into a [connector.Value] and writes one as JSON,
// the way Kafka Connect's JsonConverter does.
//
// Reading JSON is most of what a sink's node does, so the reader is our own. It
// builds the tree in one pass and leaves strings where they are, which makes it
// more than twice as fast as the same tree built from jsontext's tokens
// (BenchmarkRead). That slower reader is the oracle of FuzzRead.
package jsonvalue

import (
	"errors"
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"github.com/millrace/millrace/connector"
)

// Reader reads documents one after another, reusing its scratch space. The
// zero Reader is ready; it is for one goroutine at a time.
//
// Objects become maps that keep their order, in which the last of two equal
// names wins. Integers become int64, or decimals if they are too large, and
// other numbers float64. As in Kafka Connect, numbers may have leading zeros,
// a byte order mark is skipped and a blank document is null. Half a surrogate
// pair reads as U+FFFD.
type Reader struct {
	// NumberText makes every number that is no int64 read as bytes that hold its
	// text, for callers that learn only later how exact it has to be.
	NumberText bool

	arena *connector.Arena
	text  string
	err   error

	// The members of the objects and arrays that are still open.
	fields []connector.Field
	items  []connector.Value
	table  []int32
}

// failed is the position that a step returns after it has set Reader.err. It
// is past the end of any text, so the steps that follow do nothing.
const failed = 1 << 62

// Read returns the value of a document. It shares memory with data and arena.
func (r *Reader) Read(arena *connector.Arena, data []byte) (connector.Value, error) {
	var v connector.Value
	at := r.begin(arena, data)
	if at < len(r.text) {
		v, at = r.value(at, 0)
	}
	if err := r.end(at); err != nil {
		return connector.Value{}, err
	}
	return v, nil
}

// Skip is asked about each member of a document's outermost object, with the
// text from the start of its value on. It returns how long that value is if it
// knows it already, and otherwise 0 to have it read.
type Skip func(name, text string) int

// Member is a member of a document's outermost object.
type Member struct {
	connector.Field
	Text string // the value as it was written
}

// ReadMembers appends the members of a document's outermost object to dst. The
// values that were skipped are null. If the document is no object, its value is
// the only member, and has no name.
func (r *Reader) ReadMembers(dst []Member, arena *connector.Arena, data []byte, skip Skip) ([]Member, error) {
	at := r.begin(arena, data)
	if r.peek(at) != '{' {
		v, err := r.Read(arena, data)
		return append(dst, Member{Field: connector.Field{Value: v}}), err
	}
	at = r.space(at + 1)
	for more := r.peek(at) != '}'; more; at, more = r.separator(at, '}') {
		var member Member
		if member.Name, at = r.name(at); at == failed {
			break
		}
		start := at
		if at += skip(member.Name, r.text[at:]); at == start {
			if member.Value, at = r.value(at, 1); at == failed {
				break
			}
		}
		member.Text = r.text[start:at]
		dst = append(dst, member)
	}
	return dst, r.end(at + 1)
}

func (r *Reader) begin(arena *connector.Arena, data []byte) int {
	r.arena, r.text, r.err = arena, unsafe.String(unsafe.SliceData(data), len(data)), nil
	r.fields, r.items = r.fields[:0], r.items[:0]
	return r.space(len(r.text) - len(strings.TrimPrefix(r.text, "\uFEFF")))
}

func (r *Reader) end(at int) error {
	if at = r.space(at); at < len(r.text) {
		r.fail(at, "more text follows the value")
	}
	// Scratch space that one huge document needed is not kept for ever.
	const keep = 4096
	if cap(r.fields) > keep || cap(r.items) > keep {
		r.fields, r.items, r.table = nil, nil, nil
	}
	return r.err
}

// ErrSyntax is in the chain of the error for text that is not JSON. Other errors
// are for JSON that is past a limit.
var ErrSyntax = errors.New("invalid JSON")

var errTooDeep = fmt.Errorf("the JSON nests more than %d levels deep", connector.MaxDepth)

func (r *Reader) fail(at int, problem string) int {
	switch {
	case r.err != nil:
		return failed
	case at >= len(r.text):
		return r.refuse(fmt.Errorf("%w: it ends too soon, after %d bytes", ErrSyntax, len(r.text)))
	default:
		return r.refuse(fmt.Errorf("%w at byte %d: %s", ErrSyntax, at, problem))
	}
}

func (r *Reader) refuse(err error) int {
	r.err = err
	return failed
}

func (r *Reader) peek(at int) byte {
	if uint(at) < uint(len(r.text)) {
		return r.text[at]
	}
	return 0
}

func (r *Reader) space(at int) int {
	const spaces uint64 = 1<<' ' | 1<<'\t' | 1<<'\n' | 1<<'\r'
	for uint(at) < uint(len(r.text)) && r.text[at] <= ' ' && spaces>>r.text[at]&1 != 0 {
		at++
	}
	return at
}

// value reads the value at a position, and returns the position after it.
func (r *Reader) value(at, depth int) (connector.Value, int) {
	switch c := r.peek(at); {
	case c == '"':
		text, end := r.quoted(at + 1)
		return connector.String(text), end
	case c-'0' <= 9 || c == '-':
		return r.number(at)
	case (c == '{' || c == '[') && depth >= connector.MaxDepth:
		return connector.Value{}, r.refuse(errTooDeep)
	case c == '{':
		return r.object(r.space(at+1), depth+1)
	case c == '[':
		return r.array(r.space(at+1), depth+1)
	case c == 't' && strings.HasPrefix(r.text[at:], "true"):
		return connector.Bool(true), at + len("true")
	case c == 'f' && strings.HasPrefix(r.text[at:], "false"):
		return connector.Bool(false), at + len("false")
	case c == 'n' && strings.HasPrefix(r.text[at:], "null"):
		return connector.Value{}, at + len("null")
	default:
		return connector.Value{}, r.fail(at, "expected a value")
	}
}

// separator steps over a comma, or stops on the closing bracket.
func (r *Reader) separator(at int, closing byte) (next int, more bool) {
	switch at = r.space(at); r.peek(at) {
	case ',':
		return r.space(at + 1), true
	case closing:
		return at, false
	default:
		return r.fail(at, "expected , or "+string(rune(closing))), false
	}
}

func (r *Reader) array(at, depth int) (connector.Value, int) {
	first := len(r.items)
	for more := r.peek(at) != ']'; more; at, more = r.separator(at, ']') {
		var item connector.Value
		item, at = r.value(at, depth)
		r.items = append(r.items, item)
	}
	items := r.arena.Values(len(r.items) - first)
	copy(items, r.items[first:])
	r.items = r.items[:first]
	return connector.Array(items), min(at+1, failed)
}

// name reads a member's name and colon, and returns the position of its value.
func (r *Reader) name(at int) (string, int) {
	if r.peek(at) != '"' {
		return "", r.fail(at, "expected a name in double quotes")
	}
	end := plain(r.text, at+1)
	if strings.HasPrefix(r.text[end:], `":`) {
		return r.text[at+1 : end], r.space(end + 2)
	}
	name, at := r.quotedSlowly(at+1, end)
	if at = r.space(at); r.peek(at) != ':' {
		return "", r.fail(at, "expected :")
	}
	return name, r.space(at + 1)
}

func (r *Reader) object(at, depth int) (connector.Value, int) {
	first := len(r.fields)
	for more := r.peek(at) != '}'; more; at, more = r.separator(at, '}') {
		name, start := r.name(at)
		v, end := r.value(start, depth)
		// Set in place: a Field that is built first and then copied stalls the CPU.
		r.fields = append(r.fields, connector.Field{})
		field := &r.fields[len(r.fields)-1]
		field.Name, field.Value, at = name, v, end
	}
	read := r.fields[first:]
	if mayRepeat(read) {
		read = r.merge(read)
	}
	fields := r.arena.Fields(len(read))
	copy(fields, read)
	r.fields = r.fields[:first]
	return connector.Map(fields), min(at+1, failed)
}

// mayRepeat rules out equal names in a narrow object, at a glance for most.
func mayRepeat(fields []connector.Field) bool {
	const narrow = 32
	if len(fields) > narrow {
		return true
	}
	var seen uint64
	for i := range fields {
		name := fields[i].Name
		if name == "" {
			return true
		}
		bit := uint64(1) << ((len(name)*11 + int(name[0])*5 + int(name[max(len(name)-2, 0)])*10 + int(name[len(name)-1])) & 63)
		if seen&bit != 0 {
			for j := range i {
				if fields[j].Name == name {
					return true
				}
			}
		}
		seen |= bit
	}
	return false
}

var seed = maphash.MakeSeed()

// merge leaves one field of each name, in the first one's place and with the
// last one's value.
func (r *Reader) merge(fields []connector.Field) []connector.Field {
	size := 4 << bits.Len(uint(len(fields)))
	r.table = slices.Grow(r.table[:0], size)[:size] // open addressing; entries count from 1
	clear(r.table)
	kept := int32(0)
	for i := range fields {
		name := fields[i].Name
		slot := int(maphash.String(seed, name)) & (size - 1)
		for r.table[slot] != 0 && fields[r.table[slot]-1].Name != name {
			slot = (slot + 1) & (size - 1)
		}
		if r.table[slot] == 0 {
			kept++
			r.table[slot] = kept
		}
		if place := int(r.table[slot] - 1); place != i {
			fields[place] = fields[i]
		}
	}
	return fields[:kept]
}
