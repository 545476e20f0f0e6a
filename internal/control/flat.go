package control

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/plan"
)

// Flat is a config as users send it. A nil value is JSON's null.
type Flat map[string]*string

// UnmarshalJSON reads a config as Kafka Connect does: numbers and booleans
// become text with their spelling kept, and the last of a repeated key wins.
func (f *Flat) UnmarshalJSON(text []byte) error {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(text, &members, jsontext.AllowDuplicateNames(true)); err != nil || members == nil {
		return fmt.Errorf("a config must be a JSON object of keys and values, not %s", describe(jsontext.Value(text).Kind()))
	}
	if members["config"].Kind() == '{' {
		return errors.New(`the settings are wrapped in "config", as only POST /connectors takes them; send just that inner object`)
	}
	*f = make(Flat, len(members))
	for key, member := range members {
		value := string(member)
		switch kind := member.Kind(); kind {
		case 'n':
			(*f)[key] = nil
			continue
		case '{', '[':
			return fmt.Errorf("the value of %.200q is %s; write it as a string, with commas between the entries of a list", key, describe(kind))
		case '"':
			if err := json.Unmarshal(member, &value); err != nil {
				return err
			}
		}
		(*f)[key] = &value
	}
	return nil
}

func describe(kind jsontext.Kind) string {
	switch kind {
	case '{':
		return "an object"
	case '[':
		return "an array"
	}
	return "a single value"
}

// Values returns the config without its nulls, and a [plan.Invalid] if it had any.
func (f Flat) Values() (map[string]string, error) {
	values, problems := f.split()
	if len(problems) > 0 {
		return values, plan.Invalid(problems)
	}
	return values, nil
}

func (f Flat) split() (values map[string]string, nulls []connector.Problem) {
	values = make(map[string]string, len(f))
	for _, key := range slices.Sorted(maps.Keys(f)) {
		if f[key] == nil {
			nulls = append(nulls, connector.Problem{Key: key, Message: "may not be null; give it a value or leave it out"})
		} else {
			values[key] = *f[key]
		}
	}
	return values, nulls
}
