package transform

import (
	"strconv"
	"strings"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
	"github.com/millrace/millrace/internal/literal"
)

type fieldFilter struct {
	role        connector.Role
	name        string
	keepMatches bool

	pattern *java.Regex
	// found spares the search for short texts, which tend to be a few codes.
	found connector.Cache[string, bool]

	value  string
	number connector.Value // value as a decimal, or null
	text   []byte
}

func filterBy(role connector.Role) func(*connector.Settings) connector.Transform {
	return func(s *connector.Settings) connector.Transform {
		t := &fieldFilter{
			role:        role,
			name:        s.String("field.name", "", "The top-level field to look at. With none, the whole is."),
			value:       s.String("field.value", "", "What the field must equal: a number by its value, and anything else by its text."),
			pattern:     connector.Parse(s, "field.value.pattern", "", "A Java regular expression to find anywhere in the field's text.", java.CompileRegex),
			keepMatches: s.Bool("field.value.matches", true, "Whether to keep the records that match, or the others."),
		}
		if s.Has("field.value") == (s.String("field.value.pattern", "", "") != "") {
			s.Fail("field.value", "set either it or field.value.pattern")
		}
		if number, err := java.ParseDecimal(t.value); err == nil {
			t.number = number
		}
		return t
	}
}

func (t *fieldFilter) Apply(arena *connector.Arena, record *connector.Record) (bool, error) {
	data := &record.Value
	if t.role == connector.RoleKey {
		data = &record.Key
	}
	if data.IsNull() {
		return true, nil
	}
	field, err := memberOf(data, t.name)
	if err != nil {
		return true, err
	}
	if field.IsNull() {
		if data.Kind() == connector.KindStruct && indexOf(data.Fields(), t.name) < 0 {
			return true, noSuchField(t.name) // A misspelled name would drop every record.
		}
		return !t.keepMatches, nil
	}
	matches, err := t.matches(java.InHashOrder(arena, field))
	return matches == t.keepMatches, err
}

func (t *fieldFilter) matches(field connector.Value) (bool, error) {
	const short = 16
	t.text = literal.Append(t.text[:0], connector.Data{Value: field})
	text := connector.Text(t.text).Text()
	switch {
	case t.pattern == nil:
		return text == t.value || t.equals(field, text), nil
	case len(text) > short:
		return t.pattern.Find(text)
	}
	if found, ok := t.found.Get(text); ok {
		return found, nil
	}
	return t.found.Derive(strings.Clone(text), t.pattern.Find)
}

// equals reports whether field.value is another way to write the field.
func (t *fieldFilter) equals(field connector.Value, text string) bool {
	switch kind := field.Kind(); {
	case kind == connector.KindBool:
		return strings.EqualFold(text, t.value)
	case t.number.IsNull():
		return false
	case kind.IsFloat():
		f, err := strconv.ParseFloat(t.value, java.FloatBits(kind))
		return err == nil && f == field.Float()
	case kind == connector.KindDecimal:
		number, exact := java.Rescale(t.number, field.Scale())
		return exact && number.Equal(field)
	case kind.IsInt():
		whole, fraction, _ := strings.Cut(t.value, ".")
		n, err := strconv.ParseInt(whole, 10, 64)
		return err == nil && n == field.Int() && strings.Trim(fraction, "0") == ""
	default:
		return false
	}
}
