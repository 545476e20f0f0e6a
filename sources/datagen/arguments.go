package datagen

import (
	"encoding/json"
	"errors"
	"fmt"
)

// arguments are a type's arg.properties.
type arguments struct {
	Range          bounds
	Iteration      *iteration
	Regex          *string
	Length         any
	Prefix, Suffix string
	Odds           float64

	options []any
	keys    any
	length  span
}

// span is a range of lengths, both ends included.
type span struct{ least, most int }

func (s span) draw(d *dice) int {
	if s.most <= s.least {
		return s.least
	}
	return s.least + d.IntN(s.most-s.least+1)
}

func parseArguments(properties any) (arguments, error) {
	args := arguments{Odds: 0.5}
	text, err := json.Marshal(properties)
	if err == nil {
		err = json.Unmarshal(text, &args)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return args, fmt.Errorf("arg.properties %s cannot be a JSON %s", wrong.Field, wrong.Value)
	} else if err != nil {
		return args, fmt.Errorf("arg.properties: %w", err)
	}
	if args.Odds < 0 || args.Odds > 1 {
		return args, errors.New("odds must be from 0 to 1")
	}
	// These two keep the number types that the schema's parser gave them.
	object, _ := properties.(map[string]any)
	args.keys = object["keys"]
	if options, given := object["options"]; given {
		if args.options, _ = options.([]any); len(args.options) == 0 {
			return args, errors.New("options must be a list of one or more values; a file of options is not supported")
		}
	}
	args.length, err = parseLength(args.Length)
	return args, err
}

// parseLength reads a number, or an object with min and an exclusive max.
func parseLength(length any) (span, error) {
	const usualMin, usualMax = 8, 16
	least, limit := float64(usualMin), float64(usualMax)
	switch given := length.(type) {
	case nil:
	case float64:
		least, limit = given, given+1
	case map[string]any:
		var bounded bool
		least, _ = given["min"].(float64)
		if limit, bounded = given["max"].(float64); !bounded {
			limit = least + usualMax
		}
	default:
		limit = 0
	}
	if least < 0 || limit < least+1 || limit > largestRecord {
		return span{}, fmt.Errorf("length must be a number, or have a min below its max, from 0 to %d", largestRecord)
	}
	return span{int(least), int(limit) - 1}, nil
}
