package protobuf

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
	"github.com/millrace/millrace/internal/java"
)

// logicalParts is the most fields that the message of a logical type has.
const logicalParts = 4

// hasLogicalShape guards against a schema that brings its own, different,
// message under a logical type's name.
func hasLogicalShape(md protoreflect.MessageDescriptor, kind connector.Kind) bool {
	const i32 = protoreflect.Int32Kind
	var shape []protoreflect.Kind
	for i := range md.Fields().Len() {
		fd := md.Fields().Get(i)
		if int(fd.Number()) != i+1 || fd.HasPresence() || fd.IsList() {
			return false
		}
		shape = append(shape, fd.Kind())
	}
	return slices.Equal(shape, map[connector.Kind][]protoreflect.Kind{
		connector.KindDecimal:   {protoreflect.BytesKind, protoreflect.Uint32Kind, i32},
		connector.KindDate:      {i32, i32, i32},
		connector.KindTime:      {i32, i32, i32, i32},
		connector.KindTimestamp: {protoreflect.Int64Kind, i32},
	}[kind])
}

var errCalendar = errors.New("it is not a valid date or time")

// fromParts returns the logical value that a message's fields spell out.
func (f *field) fromParts(parts []connector.Field) (connector.Value, error) {
	var n [logicalParts]int64
	for i := range parts {
		n[i] = parts[i].Value.Int()
	}
	within := func(part, limit int64) bool { return part >= 0 && part < limit }
	var count int64
	var valid bool
	switch f.kind {
	case connector.KindDecimal:
		v := connector.Decimal(parts[0].Value.Bytes(), int32(n[2]))
		if len(v.Bytes()) == 0 {
			v = connector.Decimal([]byte{0}, v.Scale())
		}
		if max(n[2], -n[2]) > java.MaxDigits {
			return v, fmt.Errorf("a decimal's scale is past the limit of %d", java.MaxDigits)
		}
		if f.scaled {
			return fit.Decimal(v, f.scale)
		}
		return v, nil
	case connector.KindDate:
		date := time.Date(int(n[0]), time.Month(n[1]), int(n[2]), 0, 0, 0, 0, time.UTC)
		count = date.Unix() / (java.MillisPerDay / 1000)
		valid = n[0] != 0 && int64(date.Month()) == n[1] && int64(date.Day()) == n[2]
	case connector.KindTime:
		count = ((n[0]*60+n[1])*60+n[2])*1000 + n[3]/1e6
		valid = within(n[1], 60) && within(n[2], 60) && within(n[3], 1e9)
	default:
		count = n[0]*1000 + n[1]/1e6
		valid = within(n[1], 1e9) && n[0] >= math.MinInt64/1000-1 && n[0] <= math.MaxInt64/1000 && (count < 0) == (n[0] < 0)
	}
	if !valid || !java.Fits(f.kind, count) {
		return connector.Value{}, errCalendar
	}
	return connector.Int(f.kind, count), nil
}

// toParts returns the fields of the message that spells out a logical value.
func (f *field) toParts(v connector.Value) (parts [logicalParts]connector.Value, err error) {
	var n [logicalParts]int
	if f.kind == connector.KindDecimal {
		scale := v.Scale()
		if f.scaled {
			scale = f.scale
		}
		v, err = fit.Decimal(v, scale)
		return [...]connector.Value{connector.Bytes(v.Bytes()), connector.Int64(precision(v)), connector.Int32(scale), {}}, err
	}
	count, err := fit.Int(v, f.kind)
	switch f.kind {
	case connector.KindDate:
		year, month, day := time.UnixMilli(count * java.MillisPerDay).UTC().Date()
		if n = [...]int{year, int(month), day, 0}; year == 0 { // which means "no year"
			err = errCalendar
		}
	case connector.KindTime:
		n = [...]int{int(count / 3600e3), int(count / 60e3 % 60), int(count / 1e3 % 60), int(count % 1e3 * 1e6)}
	default:
		instant := time.UnixMilli(count)
		return [...]connector.Value{connector.Int64(instant.Unix()), connector.Int64(int64(instant.Nanosecond())), {}, {}}, err
	}
	for i := range parts {
		parts[i] = connector.Int64(int64(n[i]))
	}
	return parts, err
}

// precision returns the number of a decimal's digits.
func precision(v connector.Value) (digits int64) {
	raw := v.Bytes()
	if len(raw) == 0 || len(raw) >= bits.UintSize/8 {
		n := v.Unscaled()
		return int64(len(n.Abs(n).Text(10)))
	}
	n := int(int8(raw[0]))
	for _, b := range raw[1:] {
		n = n<<8 | int(b)
	}
	for digits = 1; n/10 != 0; n /= 10 {
		digits++
	}
	return digits
}
