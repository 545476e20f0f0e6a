package protobuf

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
)

var (
	errOneof    = errors.New("it does not fit the schema's oneof, which takes one of its own fields")
	errNullItem = errors.New("Protobuf cannot carry a null in an array")
)

// Append writes message indexes and a message: the one that is named like the
// value's schema, or else the file's first. Fields are matched by name, and
// whatever the message cannot hold is an error.
func (s *Schema) Append(dst []byte, d connector.Data) ([]byte, error) {
	r, ok := s.writing.Get(d.Schema)
	if !ok {
		md := s.file.Messages().Get(0)
		if d.Schema != nil {
			name := d.Schema.Name
			if d.Schema.Kind != connector.KindStruct {
				name = wrapperOf(scalarNames[d.Schema.Kind.Physical()])
			}
			if _, short := fit.SplitName(name); short != "" {
				md = findMessage(s.file.Messages(), protoreflect.Name(short), md)
			}
		}
		r = s.root(md)
		s.writing.Put(d.Schema, r)
	}
	return s.appendMessage(append(dst, r.indexes...), r.message, d)
}

// findMessage prefers an outer message to one nested in another.
func findMessage(messages protoreflect.MessageDescriptors, name protoreflect.Name, otherwise protoreflect.MessageDescriptor) protoreflect.MessageDescriptor {
	if md := messages.ByName(name); md != nil {
		return md
	}
	for i := range messages.Len() {
		if md := findMessage(messages.Get(i).Messages(), name, nil); md != nil {
			return md
		}
	}
	return otherwise
}

func (s *Schema) appendMessage(dst []byte, m *message, d connector.Data) ([]byte, error) {
	if !d.Kind().HasFields() && m.wrapper {
		return s.appendField(dst, m.fields[0], d)
	}
	members, err := s.matcher.Push(&m.layout, d)
	if err != nil {
		return nil, err
	}
	defer s.matcher.Pop(members)
	if err := s.spreadOneofs(m, members); err != nil {
		return nil, err
	}
	for i, f := range m.fields {
		if dst, err = s.appendField(dst, f, members[i].Data); err != nil {
			return nil, fit.In(f.name, err)
		}
	}
	return dst, nil
}

// spreadOneofs moves the members of union structs to their own fields' places,
// and sees that no oneof has two, of which a reader would keep only the last.
func (s *Schema) spreadOneofs(m *message, members []fit.Member) error {
	if len(members) == len(m.fields) {
		return nil
	}
	for _, union := range members[len(m.fields):] {
		if !union.IsNull() && !union.Kind().HasFields() {
			return errOneof
		}
		for i, member := range union.Fields() {
			if member.Value.IsNull() {
				continue
			}
			at, ok := s.matcher.Find(&m.layout, member.Name, 0)
			if !ok || at >= len(m.fields) || !members[at].IsNull() {
				return fit.In(strings.Clone(member.Name), errOneof)
			}
			members[at].Data = fit.Child(union.Data, i, member.Value)
		}
	}
	for i, f := range m.fields {
		if !f.inOneof || members[i].IsNull() {
			continue
		}
		for j, earlier := range m.fields[:i] {
			if earlier.cell == f.cell && !members[j].IsNull() {
				return fit.In(f.name, errOneof)
			}
		}
	}
	return nil
}

func (s *Schema) appendField(dst []byte, f *field, d connector.Data) (_ []byte, err error) {
	switch {
	case d.IsNull() && f.required:
		return nil, errRequired
	case d.IsNull():
		return dst, nil
	case !f.repeated:
		return s.appendValue(dst, f, d, !f.hasPresence)
	case fit.IsMap(d.Value) && f.message != nil && f.message.entry:
		return s.appendMap(dst, f, d)
	case d.Kind() != connector.KindArray:
		return nil, fit.Mismatch(d.Value, connector.KindArray)
	case f.packed:
		return appendPacked(dst, f, d.Items())
	}
	for i, item := range d.Items() {
		if item.IsNull() {
			return nil, errNullItem
		}
		if dst, err = s.appendValue(dst, f, fit.Child(d, i, item), false); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func (s *Schema) appendMap(dst []byte, f *field, d connector.Data) (_ []byte, err error) {
	for key, value := range fit.Entries(d) {
		dst = beginSized(dst, f)
		start := len(dst)
		if dst, err = s.appendField(dst, f.message.fields[0], key); err != nil {
			return nil, err
		}
		if dst, err = s.appendField(dst, f.message.fields[1], value); err != nil {
			return nil, err
		}
		dst = endSized(dst, start)
	}
	return dst, nil
}

func appendPacked(dst []byte, f *field, items []connector.Value) ([]byte, error) {
	if len(items) == 0 {
		return dst, nil
	}
	dst = beginSized(dst, f)
	start := len(dst)
	for _, item := range items {
		bits, err := f.bits(item)
		if err != nil {
			return nil, err
		}
		dst = f.appendBits(dst, bits)
	}
	return endSized(dst, start), nil
}

func (s *Schema) appendValue(dst []byte, f *field, d connector.Data, omitZero bool) ([]byte, error) {
	switch {
	case f.message != nil:
		return s.appendNested(dst, f, d)
	case f.wire != protowire.BytesType:
		bits, err := f.bits(d.Value)
		if err != nil || bits == 0 && omitZero {
			return dst, err
		}
		return f.appendBits(protowire.AppendTag(dst, f.number, f.wire), bits), nil
	case d.Kind() != f.kind:
		return nil, fit.Mismatch(d.Value, f.kind)
	case len(d.Bytes()) == 0 && omitZero:
		return dst, nil
	}
	return protowire.AppendBytes(protowire.AppendTag(dst, f.number, f.wire), d.Bytes()), nil
}

func (s *Schema) appendNested(dst []byte, f *field, d connector.Data) (_ []byte, err error) {
	if f.wire == protowire.StartGroupType {
		dst, err = s.appendMessage(protowire.AppendTag(dst, f.number, f.wire), f.message, d)
		return protowire.AppendTag(dst, f.number, protowire.EndGroupType), err
	}
	dst = beginSized(dst, f)
	start := len(dst)
	if f.kind == connector.KindStruct || d.Kind().HasFields() {
		dst, err = s.appendMessage(dst, f.message, d)
	} else {
		var parts [logicalParts]connector.Value
		parts, err = f.toParts(d.Value)
		for i := 0; i < len(f.message.fields) && err == nil; i++ {
			dst, err = s.appendValue(dst, f.message.fields[i], connector.Data{Value: parts[i]}, true)
		}
	}
	if err != nil {
		return nil, err
	}
	return endSized(dst, start), nil
}

// beginSized writes a tag and leaves one byte, which is usually enough, for the
// length of what follows.
func beginSized(dst []byte, f *field) []byte {
	return append(protowire.AppendTag(dst, f.number, protowire.BytesType), 0)
}

// endSized fills in the length of what was appended from start on.
func endSized(dst []byte, start int) []byte {
	length := len(dst) - start
	if more := protowire.SizeVarint(uint64(length)) - 1; more > 0 {
		dst = append(dst, make([]byte, more)...)
		copy(dst[start+more:], dst[start:])
	}
	protowire.AppendVarint(dst[:start-1], uint64(length))
	return dst
}

// bits returns a number, boolean or enum as it goes on the wire.
func (f *field) bits(v connector.Value) (uint64, error) {
	switch {
	case f.kind == connector.KindBool && v.Kind() == f.kind:
		return protowire.EncodeBool(v.Bool()), nil
	case f.kind == connector.KindBool:
		return 0, fit.Mismatch(v, f.kind)
	case f.kind == connector.KindFloat32:
		v, err := fit.Float(v, f.kind)
		return uint64(math.Float32bits(float32(v.Float()))), err
	case f.kind == connector.KindFloat64:
		v, err := fit.Float(v, f.kind)
		return math.Float64bits(v.Float()), err
	case f.numbers != nil && v.Kind() == connector.KindString:
		if number, ok := f.numbers[v.Text()]; ok {
			return uint64(number), nil
		}
		return 0, fmt.Errorf("the string is not a symbol of the enum %s", f.descriptor.Enum().Name())
	case f.numbers != nil:
		n, err := fit.Int(v, connector.KindInt32)
		return uint64(n), err
	case f.isUint64():
		return f.unsignedBits(v)
	}
	n, err := fit.Int(v, f.kind)
	switch f.encoding {
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		return protowire.EncodeZigZag(n), err
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		if n < 0 || n > math.MaxUint32 {
			return 0, f.outOfRange()
		}
	}
	return uint64(n), err
}

func (f *field) appendBits(dst []byte, bits uint64) []byte {
	switch f.wire {
	case protowire.Fixed32Type:
		return protowire.AppendFixed32(dst, uint32(bits))
	case protowire.Fixed64Type:
		return protowire.AppendFixed64(dst, bits)
	default:
		return protowire.AppendVarint(dst, bits)
	}
}
