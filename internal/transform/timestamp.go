package transform

import (
	"errors"
	"fmt"
	"time"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

type timestampConverter struct {
	names     []string // the one field, or none for the whole
	target    connector.Kind
	format    *java.DatePattern // nil if none was given
	formatKey string
	unit      time.Duration // of Unix time
	defaults  bool
	schemas   derived
}

func newTimestampConverter(s *connector.Settings) editor {
	t := &timestampConverter{formatKey: s.Key("format")}
	if name := s.String("field", "", "The field that holds the time; blank for the whole."); name != "" {
		t.names = []string{name}
	}
	t.target = map[string]connector.Kind{
		"string": connector.KindString, "unix": connector.KindInt64,
		"Date": connector.KindDate, "Time": connector.KindTime, "Timestamp": connector.KindTimestamp,
	}[s.OneOf("target.type", "", "The type to convert to.", []string{"string", "unix", "Date", "Time", "Timestamp"}, connector.Required())]
	var formatOptions []connector.Option
	if t.target == connector.KindString {
		formatOptions = append(formatOptions, connector.Required())
	}
	t.format = connector.Parse(s, "format", "", "The SimpleDateFormat pattern by which text is read and written.", java.CompileDatePattern, formatOptions...)
	t.unit = map[string]time.Duration{
		"seconds": time.Second, "milliseconds": time.Millisecond, "microseconds": time.Microsecond, "nanoseconds": time.Nanosecond,
	}[s.OneOf("unix.precision", "milliseconds", "The unit of Unix time, read or written.", []string{"seconds", "milliseconds", "microseconds", "nanoseconds"})]
	t.defaults, t.schemas.derive = readDefaults(s), t.derive
	return t
}

func (t *timestampConverter) derive(schema *connector.Schema) (*connector.Schema, error) {
	if t.names == nil {
		return connector.NewSchema(t.target, schema.Optional), nil
	}
	result := basics(schema)
	result.Optional = schema.Optional
	if i := schema.FieldIndex(t.names[0]); i >= 0 {
		result.Fields[i].Schema = connector.NewSchema(t.target, schema.Fields[i].Schema.Optional)
	}
	return result, nil
}

func (t *timestampConverter) edit(arena *connector.Arena, _ *connector.Record, data *connector.Data) (err error) {
	if t.names == nil || data.IsNull() {
		if data.Schema, err = t.schemas.of(data.Schema); err == nil && !data.IsNull() {
			data.Value, err = t.convert(arena, data.Value)
		}
		return err
	}
	schema, err := t.schemas.ofFields(data)
	if err != nil {
		return err
	}
	return rewrite(arena, data, schema, t.names, t.defaults, func(_ int, v connector.Value) (connector.Value, error) {
		return t.convert(arena, v)
	})
}

func (t *timestampConverter) convert(arena *connector.Arena, v connector.Value) (connector.Value, error) {
	millis, err := t.millis(v)
	if err != nil {
		return v, err
	}
	ofDay := (millis%java.MillisPerDay + java.MillisPerDay) % java.MillisPerDay
	switch t.target {
	case connector.KindString:
		return connector.Text(arena.Keep(t.format.Append(arena.Buffer(), millis))), nil
	case connector.KindInt64:
		n, err := changeUnit(millis, time.Millisecond, t.unit)
		return connector.Int64(n), err
	case connector.KindDate:
		return castInt((millis-ofDay)/java.MillisPerDay, t.target)
	case connector.KindTime:
		return connector.Int(t.target, ofDay), nil
	default:
		return connector.Int(t.target, millis), nil
	}
}

func (t *timestampConverter) millis(v connector.Value) (int64, error) {
	switch v.Kind() {
	case connector.KindDate, connector.KindTime, connector.KindTimestamp:
		return java.Millis(v), nil
	case connector.KindInt64:
		return changeUnit(v.Int(), t.unit, time.Millisecond)
	case connector.KindString:
		if t.format == nil {
			return 0, fmt.Errorf("the time is text; set %s to its pattern", t.formatKey)
		}
		millis, err := t.format.Parse(v.Text())
		if err != nil {
			return 0, fmt.Errorf("%w; check %s", err, t.formatKey)
		}
		return millis, nil
	default:
		return 0, fmt.Errorf("type %s is no time; first Cast a number to int64", v.Kind())
	}
}

func changeUnit(n int64, from, to time.Duration) (int64, error) {
	if from <= to {
		return n / int64(to/from), nil
	}
	factor := int64(from / to)
	if n*factor/factor != n {
		return 0, errors.New("the time does not fit an int64 in its new unit; check unix.precision")
	}
	return n * factor, nil
}
