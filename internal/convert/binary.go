package convert

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/millrace/millrace/connector"
)

type byteArray struct {
	schema *connector.Schema
	role   connector.Role
}

func newByteArray(_ *connector.Settings, role connector.Role) connector.Converter {
	return &byteArray{connector.NewSchema(connector.KindBytes, true), role}
}

func (c *byteArray) Decode(_ context.Context, _ *connector.Arena, _ string, bytes []byte) (connector.Data, error) {
	if bytes == nil {
		return connector.Data{Schema: c.schema}, nil
	}
	return connector.Data{Value: connector.Bytes(bytes), Schema: c.schema}, nil
}

func (c *byteArray) Encode(_ context.Context, arena *connector.Arena, _ string, data connector.Data) ([]byte, error) {
	switch {
	case data.IsNull():
		return nil, nil
	case data.Kind() != connector.KindBytes:
		return nil, wrongKind(c.role, data.Kind(), connector.KindBytes)
	default:
		return present(arena, data.Bytes()), nil
	}
}

// present keeps empty bytes from being taken for Kafka's null.
func present(arena *connector.Arena, bytes []byte) []byte {
	if bytes == nil {
		return arena.Keep(nil)
	}
	return bytes
}

func wrongKind(role connector.Role, found, wanted connector.Kind) error {
	return fmt.Errorf("the %s is of type %s, but this converter writes only %s; set %[1]s.converter to one that can write it, such as JsonConverter",
		role, found, wanted)
}

// fixedWidth is a boolean or number in so many big-endian bytes.
type fixedWidth struct {
	schema *connector.Schema
	width  int
	role   connector.Role
}

func fixedWidthPlugin(name string, kind connector.Kind, width int) connector.Plugin {
	return connector.Plugin{
		Class:   apache + "converters." + name + "Converter",
		Summary: fmt.Sprintf("Reads and writes one %s in %d big-endian bits.", kind, 8*width),
		Converter: func(_ *connector.Settings, role connector.Role) connector.Converter {
			return &fixedWidth{connector.NewSchema(kind, true), width, role}
		},
	}
}

func (c *fixedWidth) Decode(_ context.Context, _ *connector.Arena, _ string, bytes []byte) (connector.Data, error) {
	data, kind := connector.Data{Schema: c.schema}, c.schema.Kind
	if bytes == nil {
		return data, nil
	}
	if len(bytes) != c.width || kind == connector.KindBool && bytes[0] > 1 {
		return data, fmt.Errorf("these %d bytes are no %s, which takes %d; set %s.converter to the converter that wrote them",
			len(bytes), kind, c.width, c.role)
	}
	n := int64(int8(bytes[0]))
	for _, b := range bytes[1:] {
		n = n<<8 | int64(b)
	}
	switch kind {
	case connector.KindBool:
		data.Value = connector.Bool(n == 1)
	case connector.KindFloat32:
		data.Value = connector.Float32(math.Float32frombits(uint32(n)))
	case connector.KindFloat64:
		data.Value = connector.Float64(math.Float64frombits(uint64(n)))
	default:
		data.Value = connector.Int(kind, n)
	}
	return data, nil
}

func (c *fixedWidth) Encode(_ context.Context, arena *connector.Arena, _ string, data connector.Data) ([]byte, error) {
	bits := uint64(data.Int())
	switch kind := data.Kind(); {
	case data.IsNull():
		return nil, nil
	case kind != c.schema.Kind:
		return nil, wrongKind(c.role, kind, c.schema.Kind)
	case kind == connector.KindFloat32:
		bits = uint64(math.Float32bits(float32(data.Float())))
	case kind == connector.KindFloat64:
		bits = math.Float64bits(data.Float())
	case data.Bool():
		bits = 1
	}
	bytes := arena.Bytes(8)
	binary.BigEndian.PutUint64(bytes, bits)
	return bytes[8-c.width:], nil
}
