package protobuf

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
)

// root is a message as the outermost one of a record.
type root struct {
	*message
	indexes []byte            // its place in the file, as the wire format has it
	schema  *connector.Schema // nil if it has none; see [fit.Expansion]
	unwrap  bool
}

// message is the plan for reading and writing one message type.
type message struct {
	descriptor protoreflect.MessageDescriptor
	fields     []*field // by ascending number
	dense      []*field // indexed by number, for the low ones
	slots      []slot   // the fields of its Connect struct
	cells      int      // one for each oneof and each field outside them
	// layout names the fields, and after them each oneof as a struct may name it.
	layout fit.Layout

	wrapper, entry bool
}

// slot is a field of a Connect struct: one Protobuf field, or a whole oneof.
type slot struct {
	name    string
	field   *field
	oneof   protoreflect.OneofDescriptor
	members []*field
}

// field is the plan for one field. The descriptor's answers are kept here
// because asking it is slow.
type field struct {
	descriptor protoreflect.FieldDescriptor
	name       string
	number     protowire.Number
	encoding   protoreflect.Kind
	wire       protowire.Type
	cell       int

	kind    connector.Kind // of one value; KindStruct for a plain message
	message *message
	wrapped bool // the message is a wrapper that stands for its value
	symbols map[int32]string
	numbers map[string]int32
	scale   int32 // of a decimal, if scaled
	scaled  bool

	repeated, packed, isMap, inOneof, hasPresence, required bool

	absent connector.Value // what it reads as when the message lacks it
}

func (s *Schema) root(md protoreflect.MessageDescriptor) *root {
	if r := s.roots[md.FullName()]; r != nil {
		return r
	}
	r := &root{message: s.message(md), unwrap: isWrapper(md) && !s.options.KeepWrapper}
	var path []int
	for d := protoreflect.Descriptor(md); d.Parent() != nil; d = d.Parent() {
		path = append(path, d.Index())
	}
	r.indexes = []byte{0} // short for the first message of the file
	if !slices.Equal(path, []int{0}) {
		r.indexes = binary.AppendVarint(nil, int64(len(path)))
		for _, index := range slices.Backward(path) {
			r.indexes = binary.AppendVarint(r.indexes, int64(index))
		}
	}
	r.schema = connectSchema(r, s.options)
	s.roots[md.FullName()] = r
	return r
}

func (s *Schema) message(md protoreflect.MessageDescriptor) *message {
	if m := s.messages[md.FullName()]; m != nil {
		return m
	}
	m := &message{descriptor: md, wrapper: isWrapper(md), entry: isEntry(md)}
	s.messages[md.FullName()] = m
	for i := range md.Fields().Len() {
		m.fields = append(m.fields, s.field(md.Fields().Get(i)))
	}
	oneofNames := s.placeOneofs(m)
	for _, f := range m.fields {
		if !f.inOneof {
			m.slots, f.cell = append(m.slots, slot{name: f.name, field: f}), m.cells
			m.cells++
		}
	}
	slices.SortFunc(m.fields, func(a, b *field) int { return cmp.Compare(a.number, b.number) })
	const denseNumbers = 1024
	for _, f := range m.fields {
		if m.layout.Add(f.name); f.number > 0 && f.number < denseNumbers {
			m.dense = append(m.dense, make([]*field, int(f.number)+1-len(m.dense))...)
			m.dense[f.number] = f
		}
	}
	for _, name := range oneofNames {
		if _, taken := m.layout.Find(name, 0); !taken {
			m.layout.Add(name)
		}
	}
	return m
}

// placeOneofs gives the oneofs the first slots, as Java does, and returns the
// names that they may go by.
func (s *Schema) placeOneofs(m *message) (names []string) {
	for i := range m.descriptor.Oneofs().Len() {
		oneof := m.descriptor.Oneofs().Get(i)
		if oneof.IsSynthetic() {
			continue
		}
		bare := string(oneof.Name())
		whole := slot{name: bare + "_" + strconv.Itoa(i), oneof: oneof}
		names = append(names, whole.name, bare)
		if s.options.BareOneofs {
			whole.name = bare
		}
		for j := range oneof.Fields().Len() {
			f := m.fields[oneof.Fields().Get(j).Index()]
			f.cell, f.inOneof, f.absent = m.cells, true, connector.Value{}
			if whole.members = append(whole.members, f); s.options.FlattenOneofs {
				m.slots = append(m.slots, slot{name: f.name, field: f})
			}
		}
		if m.cells++; !s.options.FlattenOneofs {
			m.slots = append(m.slots, whole)
		}
	}
	return names
}

func (m *message) byNumber(number protowire.Number) *field {
	if int(number) < len(m.dense) {
		return m.dense[number]
	}
	if at, ok := slices.BinarySearchFunc(m.fields, number, func(f *field, n protowire.Number) int { return cmp.Compare(f.number, n) }); ok {
		return m.fields[at]
	}
	return nil
}

var encodings = map[protoreflect.Kind]struct {
	wire protowire.Type
	kind connector.Kind
}{
	protoreflect.BoolKind:     {protowire.VarintType, connector.KindBool},
	protoreflect.EnumKind:     {protowire.VarintType, connector.KindString},
	protoreflect.Int32Kind:    {protowire.VarintType, connector.KindInt32},
	protoreflect.Sint32Kind:   {protowire.VarintType, connector.KindInt32},
	protoreflect.Uint32Kind:   {protowire.VarintType, connector.KindInt64},
	protoreflect.Int64Kind:    {protowire.VarintType, connector.KindInt64},
	protoreflect.Sint64Kind:   {protowire.VarintType, connector.KindInt64},
	protoreflect.Uint64Kind:   {protowire.VarintType, connector.KindInt64},
	protoreflect.Sfixed32Kind: {protowire.Fixed32Type, connector.KindInt32},
	protoreflect.Fixed32Kind:  {protowire.Fixed32Type, connector.KindInt64},
	protoreflect.FloatKind:    {protowire.Fixed32Type, connector.KindFloat32},
	protoreflect.Sfixed64Kind: {protowire.Fixed64Type, connector.KindInt64},
	protoreflect.Fixed64Kind:  {protowire.Fixed64Type, connector.KindInt64},
	protoreflect.DoubleKind:   {protowire.Fixed64Type, connector.KindFloat64},
	protoreflect.StringKind:   {protowire.BytesType, connector.KindString},
	protoreflect.BytesKind:    {protowire.BytesType, connector.KindBytes},
	protoreflect.MessageKind:  {protowire.BytesType, connector.KindStruct},
	protoreflect.GroupKind:    {protowire.StartGroupType, connector.KindStruct},
}

func (s *Schema) field(fd protoreflect.FieldDescriptor) *field {
	f := &field{
		descriptor: fd, name: string(fd.Name()), number: fd.Number(),
		encoding: fd.Kind(), wire: encodings[fd.Kind()].wire, kind: encodings[fd.Kind()].kind,
		repeated: fd.Cardinality() == protoreflect.Repeated, required: fd.Cardinality() == protoreflect.Required,
		packed: fd.IsPacked(), hasPresence: fd.HasPresence(),
	}
	params := parameters(fd)
	switch {
	case fd.Message() != nil:
		s.messageField(f, params)
	case fd.Enum() != nil:
		f.symbols, f.numbers = map[int32]string{}, map[string]int32{}
		for i := fd.Enum().Values().Len() - 1; i >= 0; i-- { // of aliases, the first names the number
			value := fd.Enum().Values().Get(i)
			f.symbols[int32(value.Number())], f.numbers[string(value.Name())] = string(value.Name()), int32(value.Number())
		}
		if s.options.IntEnums {
			f.kind = connector.KindInt32
		}
	case s.options.ExactUint64 && f.isUint64():
		f.kind, f.scaled = connector.KindDecimal, true
	case f.kind == connector.KindInt32 && params["connect.type"] == "int8":
		f.kind = connector.KindInt8
	case f.kind == connector.KindInt32 && params["connect.type"] == "int16":
		f.kind = connector.KindInt16
	}
	proto2 := fd.Syntax() == protoreflect.Proto2
	inEntry := isEntry(fd.ContainingMessage())
	switch {
	case f.isMap:
		f.absent = connector.Map(nil)
	case f.repeated:
		f.absent = connector.Array(nil)
	case f.message == nil && (!f.hasPresence || proto2 && (s.options.Proto2Zeros || inEntry)):
		f.absent = f.defaultValue()
	}
	return f
}

func (s *Schema) messageField(f *field, params map[string]string) {
	md := f.descriptor.Message()
	f.message = s.message(md)
	f.wrapped = s.options.Wrappers && isWrapper(md)
	f.isMap = f.repeated && isEntry(md) && md.Fields().Get(1).Cardinality() != protoreflect.Repeated
	for kind, logical := range logicalTypes {
		if string(md.FullName()) == logical.name && hasLogicalShape(md, kind) {
			f.kind = kind
		}
	}
	scale, err := strconv.ParseInt(params["scale"], 10, 32)
	f.scale, f.scaled = int32(scale), err == nil
}

func (f *field) defaultValue() connector.Value {
	switch v := f.descriptor.Default(); x := v.Interface().(type) {
	case bool:
		return connector.Bool(x)
	case string:
		return connector.String(x)
	case []byte:
		return connector.Bytes(x)
	case float32:
		return connector.Float32(x)
	case float64:
		return connector.Float64(x)
	case protoreflect.EnumNumber:
		return f.enum(int32(x))
	case uint32, uint64:
		if f.kind == connector.KindDecimal {
			return wholeDecimal(v.Uint())
		}
		return connector.Int(f.kind, int64(v.Uint()))
	default:
		return connector.Int(f.kind, v.Int())
	}
}

// isEntry reports whether a message is one key and value of a map. Confluent's
// converter spells maps out as repeated messages, so the map_entry option is not
// the test.
func isEntry(md protoreflect.MessageDescriptor) bool {
	fields := md.Fields()
	return strings.HasSuffix(string(md.Name()), "Entry") && fields.Len() == 2 && md.Oneofs().Len() <= syntheticOneofs(md) &&
		fields.Get(0).Name() == "key" && fields.Get(1).Name() == "value" &&
		fields.Get(0).Number() < fields.Get(1).Number() && fields.Get(0).Cardinality() != protoreflect.Repeated
}

func syntheticOneofs(md protoreflect.MessageDescriptor) (n int) {
	for i := range md.Oneofs().Len() {
		if md.Oneofs().Get(i).IsSynthetic() {
			n++
		}
	}
	return n
}

func isWrapper(md protoreflect.MessageDescriptor) bool {
	fields := md.Fields()
	return fields.Len() == 1 && md.Oneofs().Len() == 0 && fields.Get(0).Cardinality() != protoreflect.Repeated &&
		string(md.FullName()) == wrapperOf(fields.Get(0).Kind().String())
}
