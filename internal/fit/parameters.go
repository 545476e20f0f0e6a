package fit

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/connector"
)

// Precision is the parameter that holds the number of a decimal's digits.
const Precision = "connect.decimal.precision"

// SetParameter gives a schema that is still being built a parameter.
func SetParameter(s *connector.Schema, name, value string) {
	at := slices.IndexFunc(s.Parameters, func(p connector.Parameter) bool { return p.Name == name })
	if at < 0 {
		s.Parameters = append(s.Parameters, connector.Parameter{Name: name, Value: value})
	} else {
		s.Parameters[at].Value = value
	}
}

// Symbols returns the symbols of an enum, which its schema lists as parameters
// named marker.SYMBOL.
func Symbols(s *connector.Schema, marker string) []connector.Parameter {
	var symbols []connector.Parameter
	for _, p := range s.Parameters {
		if symbol, ok := strings.CutPrefix(p.Name, marker+"."); ok {
			symbols = append(symbols, connector.Parameter{Name: symbol, Value: p.Value})
		}
	}
	return symbols
}

// Parameter returns a schema's parameter, or "" if it has none.
func Parameter(s *connector.Schema, name string) string {
	value, _ := s.Parameter(name)
	return value
}
