package jdbc

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/fit"
	"github.com/millrace/millrace/internal/sqldb"
)

// field is what a record has for one column.
type field struct {
	name   string
	cell   sqldb.Cell
	schema *connector.Schema // nil if the record has none
	key    bool
	stamp  bool // listed in timestamp.fields.list
}

// fields appends a record's fields, those of its key first, and returns what is to
// be done with them. An error makes a bad record.
func (c *config) fields(dst []field, r *connector.Record) ([]field, sqldb.Operation, error) {
	if r.Value.IsNull() && !c.deletes {
		return dst, 0, errors.New("it is a tombstone; set delete.enabled=true, or drop tombstones with the Filter transform")
	}
	dst, err := c.appendKey(dst, r)
	if err != nil {
		return dst, 0, err
	}
	keys, operation := len(dst), c.operation
	switch kind := r.Value.Kind(); {
	case kind == connector.KindNull:
		operation = sqldb.Delete
	case kind == connector.KindString:
		dst = append(dst, field{name: c.stringColumn, cell: sqldb.Cell{Value: r.Value.Value}, schema: optionalString})
	case !kind.HasFields():
		return dst, 0, fmt.Errorf("its value is of type %s, which has no fields; name a column for it with the HoistField transform", kind)
	}
	members := r.Value.Fields()
	for i := range members {
		if name := members[i].Name; !isNamed(dst[:keys], name) && (c.whitelist == nil || slices.Contains(c.whitelist, name)) {
			dst = c.appendMember(dst, r.Value, i)
		}
	}
	return dst, operation, c.readTimestamps(dst)
}

var (
	optionalString = connector.NewSchema(connector.KindString, true)
	errNoKey       = errors.New("it has no key, which pk.mode=record_key needs")
)

// isNamed reports whether one of the fields has the name.
func isNamed(fields []field, name string) bool {
	for i := range fields {
		if fields[i].name == name {
			return true
		}
	}
	return false
}

func (c *config) appendMember(dst []field, d connector.Data, i int) []field {
	member := &d.Fields()[i]
	child := fit.Child(d, i, member.Value)
	if child.IsNull() && c.useDefaults && child.Schema != nil {
		child.Value = child.Schema.Default
	}
	// Set in place: a field that is built first and then copied stalls the CPU.
	dst = append(dst, field{})
	f := &dst[len(dst)-1]
	f.name, f.cell.Value, f.schema = member.Name, child.Value, child.Schema
	return dst
}

func (c *config) appendKey(dst []field, r *connector.Record) ([]field, error) {
	plain := func(i int, v connector.Value) field {
		return field{name: c.keyFields[i], cell: sqldb.Cell{Value: v}, key: true}
	}
	switch {
	case c.keyMode == noKey:
		return dst, nil
	case c.keyMode == kafkaKey: // a transform may route several topics to one, whose offsets would collide
		at := r.Origin
		return append(dst, plain(0, connector.String(at.Topic)), plain(1, connector.Int32(at.Partition)), plain(2, connector.Int64(at.Offset))), nil
	case c.keyMode == recordValue:
		return c.appendKeyFields(dst, r.Value, "value")
	case r.Key.IsNull():
		return dst, errNoKey
	case r.Key.Kind().HasFields():
		return c.appendKeyFields(dst, r.Key, "key")
	case len(c.keyFields) != 1:
		return dst, fmt.Errorf("its key is of type %s, so pk.fields must name exactly one column for it", r.Key.Kind())
	}
	key := plain(0, r.Key.Value)
	key.schema = r.Key.Schema
	return append(dst, key), nil
}

func (c *config) appendKeyFields(dst []field, d connector.Data, part string) ([]field, error) {
	for _, name := range c.keyFields {
		i := slices.IndexFunc(d.Fields(), func(f connector.Field) bool { return f.Name == name })
		if i < 0 {
			return dst, fmt.Errorf("its %s has no field %q, which pk.fields names", part, name)
		}
		dst = c.appendMember(dst, d, i)
	}
	if c.keyFields == nil {
		for i := range d.Fields() {
			dst = c.appendMember(dst, d, i)
		}
	}
	if len(dst) == 0 {
		return dst, fmt.Errorf("its %s has no fields to make a key of", part)
	}
	for i := range dst {
		if dst[i].key = true; dst[i].cell.IsNull() {
			return dst, fmt.Errorf("the key field %.200q is null", dst[i].name)
		}
	}
	return dst, nil
}

func (c *config) readTimestamps(fields []field) error {
	if c.timestampFields == nil {
		return nil
	}
	for i := range fields {
		f := &fields[i]
		if f.stamp = slices.Contains(c.timestampFields, f.name); !f.stamp || f.cell.IsNull() {
			continue
		}
		n := f.cell.Int()
		if !f.cell.Kind().IsInt() {
			var err error
			if n, err = strconv.ParseInt(f.cell.Text(), 10, 64); err != nil {
				return fmt.Errorf("the field %q is in timestamp.fields.list, but is not a whole number", f.name)
			}
		}
		if f.cell = sqldb.Instant(time.UnixMicro(n)); c.timestampDigits == 9 {
			f.cell = sqldb.Instant(time.Unix(0, n))
		}
	}
	return nil
}
