package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
)

var errMissing = errors.New("the value lacks it and the registered schema gives it no default")

// Append writes a value. Its own schema may differ from s, or be missing: fields
// are matched by name, and whatever s cannot hold is an error.
func (s *Schema) Append(dst []byte, d connector.Data) ([]byte, error) {
	if s.Root.Form == Bytes {
		raw, err := bytesOf(s.Root, d.Value)
		return append(dst, raw...), err
	}
	return s.append(dst, s.Root, d)
}

func (s *Schema) append(dst []byte, t *Type, d connector.Data) ([]byte, error) {
	if d.Kind() == connector.KindStruct && isUnion(d.Schema) {
		d, _ = fit.Chosen(d)
	}
	if t.Form == Nullable || t.Form == Union {
		branch := s.branch(t, d)
		if branch < 0 {
			return nil, fmt.Errorf("no branch of the schema's union takes a value that is %s", d.Kind())
		}
		dst, t = appendLong(dst, branch), t.Branches[branch]
	}
	switch kind := d.Kind(); {
	case t.Form == Null && kind == connector.KindNull:
		return dst, nil
	case t.Form == String && kind == connector.KindString:
		return appendSized(dst, d.Bytes()), nil
	case t.Form == Int:
		return appendInt(dst, t, d.Value)
	case t.Form == Boolean && kind == connector.KindBool:
		if d.Bool() {
			return append(dst, 1), nil
		}
		return append(dst, 0), nil
	case t.Form == Float:
		v, err := fit.Float(d.Value, t.Kind)
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v.Float()))), err
	case t.Form == Double:
		v, err := fit.Float(d.Value, t.Kind)
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Float())), err
	case t.Form == Bytes:
		raw, err := bytesOf(t, d.Value)
		return appendSized(dst, raw), err
	case t.Form == Fixed:
		return appendFixed(dst, t, d.Value)
	case t.Form == Enum && kind == connector.KindString:
		symbol, ok := t.layout.Find(d.Text(), 0)
		if !ok {
			return nil, fmt.Errorf("the string is not a symbol of the enum %s", t.Name)
		}
		return appendLong(dst, symbol), nil
	case t.anything:
		return s.appendAnything(dst, t, d)
	case t.Form == Record:
		return s.appendRecord(dst, t, d)
	case t.Form == Array && kind == connector.KindArray:
		return s.appendArray(dst, t, d)
	case t.Form == Map && kind.HasFields(), t.Form == Entries && fit.IsMap(d.Value):
		return s.appendMap(dst, t, d)
	}
	return nil, fit.Mismatch(d.Value, t.Kind)
}

func isUnion(s *connector.Schema) bool { return s != nil && s.Name == unionName }

func appendLong(dst []byte, n int) []byte { return binary.AppendVarint(dst, int64(n)) }

func appendSized(dst, raw []byte) []byte { return append(appendLong(dst, len(raw)), raw...) }

func appendInt(dst []byte, t *Type, v connector.Value) ([]byte, error) {
	n, err := fit.Int(v, t.Kind)
	if t.perMilli > 1 && err == nil && !v.Kind().IsInt() {
		if v.Kind() == connector.KindDate || n*t.perMilli/t.perMilli != n {
			return nil, fmt.Errorf("the %s does not fit the schema's %s", v.Kind(), t.node.LogicalType)
		}
		n *= t.perMilli
	}
	return binary.AppendVarint(dst, n), err
}

func bytesOf(t *Type, v connector.Value) ([]byte, error) {
	if t.Kind == connector.KindDecimal {
		v, err := fit.Decimal(v, t.Scale)
		return v.Bytes(), err
	}
	if v.Kind() != connector.KindBytes {
		return nil, fit.Mismatch(v, t.Kind)
	}
	return v.Bytes(), nil
}

func appendFixed(dst []byte, t *Type, v connector.Value) ([]byte, error) {
	raw, err := bytesOf(t, v)
	if err != nil {
		return nil, err
	}
	if len(raw) > t.Size || len(raw) < t.Size && t.Kind != connector.KindDecimal {
		return nil, fmt.Errorf("the value has %d bytes, but %s has %d", len(raw), t.Name, t.Size)
	}
	var sign byte
	if len(raw) > 0 && raw[0] >= 0x80 {
		sign = 0xff
	}
	for range t.Size - len(raw) {
		dst = append(dst, sign)
	}
	return append(dst, raw...), nil
}

func (s *Schema) appendRecord(dst []byte, t *Type, d connector.Data) ([]byte, error) {
	members, err := s.matcher.Push(&t.layout, d)
	if err != nil {
		return nil, err
	}
	defer s.matcher.Pop(members)
	for i := range members {
		f, member := &t.Fields[i], members[i].Data
		if !members[i].Given {
			if !f.node.HasDefault && (f.Type.Branches == nil || f.Type.null < 0) {
				return nil, fit.In(f.Name, errMissing)
			}
			if member.Value = f.fallback; f.Type.Form == Union {
				member, _ = fit.Chosen(member)
			}
		}
		if dst, err = s.append(dst, f.Type, member); err != nil {
			return nil, fit.In(f.Name, err)
		}
	}
	return dst, nil
}

func (s *Schema) appendArray(dst []byte, t *Type, d connector.Data) (_ []byte, err error) {
	if items := d.Items(); len(items) > 0 {
		dst = appendLong(dst, len(items))
		for i, item := range items {
			if dst, err = s.append(dst, t.Elem, fit.Child(d, i, item)); err != nil {
				return nil, err
			}
		}
	}
	return append(dst, 0), nil
}

var mapKey = &Type{Form: String, Kind: connector.KindString}

func (s *Schema) appendMap(dst []byte, t *Type, d connector.Data) (_ []byte, err error) {
	keys, values := mapKey, t.Elem
	if t.Form == Entries {
		keys, values = t.Elem.Fields[0].Type, t.Elem.Fields[1].Type
	}
	if count := len(d.Fields()) + len(d.Pairs()); count > 0 {
		dst = appendLong(dst, count)
	}
	for key, value := range fit.Entries(d) {
		if dst, err = s.append(dst, keys, key); err != nil {
			return nil, err
		}
		if dst, err = s.append(dst, values, value); err != nil {
			return nil, err
		}
	}
	return append(dst, 0), nil
}

// appendAnything sets the one field of the Anything record that takes d.
func (s *Schema) appendAnything(dst []byte, t *Type, d connector.Data) (_ []byte, err error) {
	kind := d.Kind().Physical()
	switch {
	case d.Kind() == connector.KindDecimal:
		return nil, errors.New("Avro cannot carry a decimal, or an integer beyond 64 bits, that has no schema")
	case kind == connector.KindInt8, kind == connector.KindInt16:
		kind = connector.KindInt32
	case fit.IsMap(d.Value):
		kind = connector.KindMap
	}
	written := d.IsNull()
	for i := range t.Fields {
		var member connector.Data
		if t.Fields[i].Type.Kind == kind {
			member, written = d, true
		}
		if dst, err = s.append(dst, t.Fields[i].Type, member); err != nil {
			return nil, err
		}
	}
	if !written {
		return nil, fit.Mismatch(d.Value, t.Name)
	}
	return dst, nil
}

// branch returns the place of the branch of a union that suits d best, or -1.
func (s *Schema) branch(t *Type, d connector.Data) int {
	switch {
	case d.IsNull():
		return t.null
	case t.Form == Nullable && t.null == 0:
		return 1
	case t.Form == Nullable:
		return 0
	}
	best, bestRank := -1, 0
	for i, branch := range t.Branches {
		if rank := s.rank(branch, d); rank > bestRank {
			best, bestRank = i, rank
		}
	}
	return best
}

// rank says how well t suits d, without looking below d's own members.
func (s *Schema) rank(t *Type, d connector.Data) int {
	// A number goes where it keeps most digits.
	const unfit, asFloat, asDouble, convertible, sameKind, sameName = 0, 1, 2, 3, 4, 5
	if t.isNamed() && d.Schema != nil && d.Schema.Name != "" && d.Kind() == t.Kind &&
		(d.Schema.Name == t.Name || d.Schema.Name == t.text("connect.name")) {
		return sameName
	}
	var fits bool
	switch t.Form {
	case Int:
		_, err := fit.Int(d.Value, t.Kind)
		fits = err == nil
	case Float, Double:
		fits = d.Kind().IsFloat() || d.Kind().IsInt()
	case Enum:
		fits = slices.Contains(t.Symbols, d.Text())
	case Fixed:
		fits = d.Kind() == t.Kind && (len(d.Bytes()) == t.Size || t.Kind == connector.KindDecimal)
	case Record:
		members, err := s.matcher.Push(&t.layout, d)
		fits = err == nil
		for i, member := range members {
			fits = fits && (member.Given || t.Fields[i].node.HasDefault)
		}
		s.matcher.Pop(members)
	case Map, Entries:
		fits = fit.IsMap(d.Value)
	default:
		fits = d.Kind() == t.Kind
	}
	switch {
	case !fits:
		return unfit
	case d.Kind() == t.Kind && t.Form != Enum && t.Form != Fixed:
		return sameKind
	case t.Form == Float:
		return asFloat
	case t.Form == Double:
		return asDouble
	}
	return convertible
}
