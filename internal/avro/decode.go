package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
)

var (
	errShort  = errors.New("the bytes end too soon")
	errLength = errors.New("a length or count is negative or larger than the record")
	errChoice = errors.New("a boolean, enum or union holds a choice that the schema does not have")
)

// Decode reads one value, which shares memory with input and the arena.
func (s *Schema) Decode(arena *connector.Arena, input []byte) (connector.Data, error) {
	if s.Root.Form == Bytes { // Confluent's serializers write these with no length
		return connector.Data{Value: s.Root.Binary(input), Schema: s.Connect}, nil
	}
	d := decoder{input: input, arena: arena, budget: fit.NewBudget(input), schemaless: s.Connect == nil}
	v := d.value(s.Root, 0)
	if d.err == nil && d.at < len(input) {
		d.err = fmt.Errorf("%d bytes are left over, so the record was written with another schema", len(input)-d.at)
	}
	return connector.Data{Value: v, Schema: s.Connect}, d.err
}

// decoder keeps its first error. After one, reads give zeros and loops end.
type decoder struct {
	input      []byte
	at         int
	arena      *connector.Arena
	budget     fit.Budget
	schemaless bool
	err        error
}

func (d *decoder) fail(err error) connector.Value {
	if d.err == nil {
		d.err, d.at = err, len(d.input)
	}
	return connector.Value{}
}

func (d *decoder) long() int64 {
	var u uint64
	for shift := uint(0); shift < 64 && d.at < len(d.input); shift += 7 {
		b := d.input[d.at]
		d.at++
		u |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			return int64(u>>1) ^ -int64(u&1)
		}
	}
	d.fail(errShort)
	return 0
}

func (d *decoder) take(n int64) []byte {
	if uint64(n) > uint64(len(d.input)-d.at) {
		d.fail(errLength)
		return nil
	}
	start := d.at
	d.at += int(n)
	return d.input[start:d.at:d.at]
}

func (d *decoder) text() connector.Value {
	text := d.take(d.long())
	if !utf8.Valid(text) {
		return d.fail(fit.ErrNotUTF8)
	}
	return connector.Text(text)
}

// choice reads a number below n, or fails and returns false.
func (d *decoder) choice(n int) (int, bool) {
	i := d.long()
	if uint64(i) >= uint64(n) {
		d.fail(errChoice)
	}
	return int(i), d.err == nil
}

func (d *decoder) value(t *Type, depth int) connector.Value {
	if t.Form == Nullable {
		branch, ok := d.choice(len(t.Branches))
		if !ok || branch == t.null {
			return connector.Value{}
		}
		t = t.Elem
	}
	switch t.Form {
	case Null:
	case String:
		return d.text()
	case Int:
		n := d.long()
		if t.Kind != connector.KindInt64 {
			if err := fit.InRange(n, t.Kind); err != nil {
				return d.fail(err)
			}
		}
		return connector.Int(t.Kind, n)
	case Boolean:
		if b := d.take(1); b != nil && b[0] <= 1 {
			return connector.Bool(b[0] == 1)
		}
		d.fail(errChoice)
	case Float:
		if b := d.take(4); b != nil {
			return connector.Float32(math.Float32frombits(binary.LittleEndian.Uint32(b)))
		}
	case Double:
		if b := d.take(8); b != nil {
			return connector.Float64(math.Float64frombits(binary.LittleEndian.Uint64(b)))
		}
	case Bytes:
		return t.Binary(d.take(d.long()))
	case Fixed:
		return t.Binary(d.take(int64(t.Size)))
	case Enum:
		if i, ok := d.choice(len(t.Symbols)); ok {
			return connector.String(t.Symbols[i])
		}
	default:
		return d.container(t, depth+1)
	}
	return connector.Value{}
}

func (d *decoder) container(t *Type, depth int) connector.Value {
	if depth > connector.MaxDepth {
		return d.fail(fit.ErrTooDeep)
	}
	if err := d.budget.Spend(len(t.Fields)); err != nil {
		return d.fail(err)
	}
	switch t.Form {
	case Record:
		return d.record(t, depth)
	case Union:
		branch, ok := d.choice(len(t.Branches))
		if !ok || branch == t.null {
			return connector.Value{}
		}
		return fit.Record(t.Member(d.arena, branch, d.value(t.Branches[branch], depth)), d.schemaless)
	case Array:
		return connector.Array(blocks(d, 1, d.arena.Values, func(int) connector.Value { return d.value(t.Elem, depth) }))
	case Entries:
		return fit.Pairs(d.arena, blocks(d, 2, d.arena.Values, func(i int) connector.Value {
			return d.value(t.Elem.Fields[i%2].Type, depth)
		}))
	default:
		return fit.Map(blocks(d, 1, d.arena.Fields, func(int) connector.Field {
			return connector.Field{Name: d.text().Text(), Value: d.value(t.Elem, depth)}
		}))
	}
}

func (d *decoder) record(t *Type, depth int) connector.Value {
	fields := d.arena.Fields(len(t.Fields))
	for i := range fields {
		f := &t.Fields[i]
		fields[i].Name, fields[i].Value = f.Name, d.value(f.Type, depth)
		if d.err != nil {
			d.err = fit.In(f.Name, d.err)
			return connector.Value{}
		}
	}
	if t.anything {
		chosen, _ := fit.Chosen(connector.Data{Value: connector.Map(fields)})
		return chosen.Value
	}
	return fit.Record(fields, d.schemaless)
}

// emptyItems is how far a block's count may exceed the bytes that are left.
// Only nulls and records with no fields take no bytes.
const emptyItems = 1024

// blocks reads the items of an array or map, each as width elements.
func blocks[T any](d *decoder, width int, room func(int) []T, read func(int) T) []T {
	var all []T
	for count := d.long(); count != 0; count = d.long() {
		if count < 0 {
			count = -count
			d.long() // the block's size in bytes
		}
		if uint64(count) > uint64(len(d.input)-d.at+emptyItems) {
			d.fail(errLength)
			return nil
		}
		n := int(count) * width
		if err := d.budget.Spend(n); err != nil {
			d.fail(err)
			return nil
		}
		if all == nil {
			all = room(n)[:0]
		}
		all = slices.Grow(all, n)
		for i := range n {
			if all = append(all, read(i)); d.err != nil {
				return nil
			}
		}
	}
	return all
}
