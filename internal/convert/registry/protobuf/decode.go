package protobuf

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
)

var (
	errMalformed = errors.New("the bytes are cut short or are not Protobuf")
	errIndexes   = errors.New("its message indexes name no message of the schema")
	errWireType  = errors.New("it is encoded as another type, so the record was written with another schema")
	errRequired  = errors.New("it is required, but missing")
	errUnsigned  = errors.New("the unsigned number is too large for Connect's int64, unless the converter has decimal.for.uint64=true")
)

// Decode reads message indexes and the message that they name. The value shares
// memory with input and the arena.
func (s *Schema) Decode(arena *connector.Arena, input []byte) (connector.Data, error) {
	var size int
	if s.latest != nil && bytes.HasPrefix(input, s.latest.indexes) {
		size = len(s.latest.indexes)
	} else if md, n := s.indexed(input); md != nil {
		s.latest, size = s.root(md), n
	} else {
		return connector.Data{}, errIndexes
	}
	d := decoder{Schema: s, arena: arena, budget: fit.NewBudget(input), schemaless: s.latest.schema == nil}
	fields, err := d.message(s.latest.message, input[size:], 1)
	switch {
	case err != nil:
		return connector.Data{}, err
	case s.latest.unwrap:
		return connector.Data{Value: fields[0].Value, Schema: s.latest.schema}, nil
	}
	return connector.Data{Value: fit.Record(fields, d.schemaless), Schema: s.latest.schema}, nil
}

// indexed returns the message that input starts by naming, or nil, and the size
// of the indexes.
func (s *Schema) indexed(input []byte) (md protoreflect.MessageDescriptor, size int) {
	count, size := binary.Varint(input)
	messages := s.file.Messages()
	if size > 0 && count == 0 {
		return messages.Get(0), size
	}
	for range count {
		index, n := binary.Varint(input[size:])
		if n <= 0 || index < 0 || index >= int64(messages.Len()) {
			return nil, 0
		}
		md, size = messages.Get(int(index)), size+n
		messages = md.Messages()
	}
	return md, size
}

type decoder struct {
	*Schema
	arena      *connector.Arena
	budget     fit.Budget
	schemaless bool
}

// token is one value as it is on the wire.
type token struct {
	bits uint64
	raw  []byte
}

// cell is what a message holds for one field or oneof. Fields may come in any
// order and more than once, so all are gathered before any is read.
type cell struct {
	field *field
	// token is the last value, or the parts of a message joined. Of a repeated
	// field it is the count, and the message from the first occurrence on.
	token
}

// consume reads a value of a wire type. Its size is negative if it is malformed.
func consume(input []byte, number protowire.Number, wire protowire.Type) (t token, size int) {
	switch wire {
	case protowire.VarintType:
		t.bits, size = protowire.ConsumeVarint(input)
	case protowire.BytesType:
		t.raw, size = protowire.ConsumeBytes(input)
	case protowire.Fixed64Type:
		t.bits, size = protowire.ConsumeFixed64(input)
	case protowire.Fixed32Type:
		bits, n := protowire.ConsumeFixed32(input)
		t.bits, size = uint64(bits), n
	case protowire.StartGroupType:
		t.raw, size = protowire.ConsumeGroup(number, input)
	default:
		size = -1
	}
	t.raw = slices.Clip(t.raw)
	return t, size
}

func (f *field) isPacked(wire protowire.Type) bool {
	return f.repeated && wire == protowire.BytesType && f.wire != protowire.BytesType && f.message == nil
}

// countPacked counts a last value that is cut short too, so that it gets read
// and refused.
func (f *field) countPacked(raw []byte) (count int) {
	switch f.wire {
	case protowire.Fixed32Type:
		return (len(raw) + 3) / 4
	case protowire.Fixed64Type:
		return (len(raw) + 7) / 8
	}
	for i, b := range raw {
		if b < 0x80 || i == len(raw)-1 {
			count++
		}
	}
	return count
}

func (m *message) gather(cells []cell, input []byte) error {
	for len(input) > 0 {
		number, wire, tagSize := protowire.ConsumeTag(input)
		if tagSize < 0 {
			return errMalformed
		}
		t, size := consume(input[tagSize:], number, wire)
		if size < 0 {
			return errMalformed
		}
		if f := m.byNumber(number); f != nil {
			switch c := &cells[f.cell]; {
			case wire != f.wire && !f.isPacked(wire):
				return fit.In(f.name, errWireType)
			case f.repeated:
				if c.field == nil {
					*c = cell{f, token{raw: input}}
				}
				if c.bits++; wire != f.wire {
					c.bits += uint64(f.countPacked(t.raw) - 1)
				}
			case c.field == f && f.message != nil:
				c.raw = append(c.raw, t.raw...)
			default:
				c.field, c.bits, c.raw = f, t.bits, t.raw
			}
		}
		input = input[tagSize+size:]
	}
	return nil
}

func (d *decoder) message(m *message, input []byte, depth int) ([]connector.Field, error) {
	if depth >= connector.MaxDepth {
		return nil, fit.ErrTooDeep
	}
	if err := d.budget.Spend(len(m.slots)); err != nil {
		return nil, err
	}
	start := len(d.cells)
	d.cells = slices.Grow(d.cells, m.cells)[:start+m.cells]
	cells := d.cells[start:]
	defer func() {
		clear(d.cells[start:])
		d.cells = d.cells[:start]
	}()
	if err := m.gather(cells, input); err != nil {
		return nil, err
	}
	fields := d.arena.Fields(len(m.slots))
	for i := range fields {
		slot := &m.slots[i]
		var v connector.Value
		var err error
		if f := slot.field; f == nil {
			v, err = d.oneof(slot, &cells[slot.members[0].cell], depth+1)
		} else if c := &cells[f.cell]; c.field != f {
			if v = f.absent; f.required {
				err = errRequired
			}
		} else if f.repeated {
			v, err = d.repeated(c, depth+1)
		} else {
			v, err = d.value(f, c.token, depth)
		}
		if err != nil {
			return nil, fit.In(slot.name, err)
		}
		fields[i].Name, fields[i].Value = slot.name, v
	}
	return fields, nil
}

func (d *decoder) oneof(slot *slot, c *cell, depth int) (connector.Value, error) {
	if c.field == nil {
		return connector.Value{}, nil
	}
	err := d.budget.Spend(len(slot.members))
	members := d.arena.Fields(len(slot.members))
	for i, f := range slot.members {
		if members[i].Name = f.name; f == c.field && err == nil {
			members[i].Value, err = d.value(f, c.token, depth)
		}
	}
	return fit.Record(members, d.schemaless), err
}

// repeated reads the occurrences that gather counted, and so found well framed.
func (d *decoder) repeated(c *cell, depth int) (connector.Value, error) {
	f, input, count := c.field, c.raw, int(c.bits)
	if f.isMap {
		count *= 2
	}
	if err := d.budget.Spend(count); err != nil {
		return connector.Value{}, err
	}
	items := d.arena.Values(count)[:0]
	for len(items) < count {
		number, wire, tagSize := protowire.ConsumeTag(input)
		t, size := consume(input[tagSize:], number, wire)
		if input = input[tagSize+size:]; number != f.number {
			continue
		}
		var err error
		if items, err = d.appendItems(items, f, t, wire != f.wire, depth); err != nil {
			return connector.Value{}, err
		}
	}
	if f.isMap {
		return fit.Pairs(d.arena, items), nil
	}
	return connector.Array(items), nil
}

func (d *decoder) appendItems(items []connector.Value, f *field, t token, packed bool, depth int) ([]connector.Value, error) {
	if !packed && !f.isMap {
		v, err := d.value(f, t, depth)
		return append(items, v), err
	}
	if f.isMap {
		entry, err := d.message(f.message, t.raw, depth)
		if err != nil {
			return nil, err
		}
		return append(items, entry[0].Value, entry[1].Value), nil
	}
	for rest := t.raw; len(rest) > 0; {
		item, size := consume(rest, f.number, f.wire)
		if size < 0 {
			return nil, errMalformed
		}
		v, err := d.value(f, item, depth)
		if err != nil {
			return nil, err
		}
		items, rest = append(items, v), rest[size:]
	}
	return items, nil
}

func (d *decoder) value(f *field, t token, depth int) (connector.Value, error) {
	n := int64(t.bits)
	switch f.encoding {
	case protoreflect.StringKind:
		if !utf8.Valid(t.raw) {
			return connector.Value{}, fit.ErrNotUTF8
		}
		return connector.Text(t.raw), nil
	case protoreflect.BytesKind:
		return connector.Bytes(t.raw), nil
	case protoreflect.BoolKind:
		return connector.Bool(n != 0), nil
	case protoreflect.FloatKind:
		return connector.Float32(math.Float32frombits(uint32(t.bits))), nil
	case protoreflect.DoubleKind:
		return connector.Float64(math.Float64frombits(t.bits)), nil
	case protoreflect.EnumKind:
		return f.enum(int32(n)), nil
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return d.nested(f, t.raw, depth+1)
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		if t.bits <= math.MaxUint32 { // some writers do not extend the sign
			n = int64(int32(n))
		}
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		n = protowire.DecodeZigZag(t.bits)
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		if f.kind == connector.KindDecimal {
			return wholeDecimal(t.bits), nil
		}
		if n < 0 {
			return connector.Value{}, errUnsigned
		}
	}
	return connector.Int(f.kind, n), fit.InRange(n, f.kind)
}

func (d *decoder) nested(f *field, input []byte, depth int) (connector.Value, error) {
	fields, err := d.message(f.message, input, depth)
	switch {
	case err != nil:
		return connector.Value{}, err
	case f.wrapped:
		return fields[0].Value, nil
	case f.kind != connector.KindStruct:
		return f.fromParts(fields)
	}
	return fit.Record(fields, d.schemaless), nil
}

func (f *field) enum(number int32) connector.Value {
	if f.kind == connector.KindInt32 {
		return connector.Int32(number)
	}
	if symbol, ok := f.symbols[number]; ok {
		return connector.String(symbol)
	}
	return connector.String(fmt.Sprintf("UNKNOWN_ENUM_VALUE_%s_%d", f.descriptor.Enum().Name(), number)) // as in Java
}
