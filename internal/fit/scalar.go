// Package fit holds what Avro, Protobuf and JSON Schema have in common: fitting
// a value to a type that somebody else declared, with no loss and within limits.
package fit

import (
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

// Mismatch is the error for a value that is not of the wanted type.
func Mismatch(v connector.Value, want any) error {
	return fmt.Errorf("the schema wants %v, but the value is %s", want, v.Kind())
}

// Int returns the number in v if it fits an integer, date, time or timestamp of
// the given kind. A plain integer stands for any of them, and the other way
// round, but a date is no timestamp.
func Int(v connector.Value, kind connector.Kind) (int64, error) {
	if v.Kind() == kind {
		return v.Int(), nil
	}
	if !v.Kind().IsInt() && !(kind.IsInt() && v.Kind().Physical().IsInt()) {
		return 0, Mismatch(v, kind)
	}
	return v.Int(), InRange(v.Int(), kind)
}

// InRange refuses a number that is too large for the given integer kind.
func InRange(n int64, kind connector.Kind) error {
	if !java.Fits(kind, n) {
		return fmt.Errorf("the number is out of range for %s", kind)
	}
	return nil
}

// Float returns an integer or a float as the nearest float of the given kind.
func Float(v connector.Value, kind connector.Kind) (connector.Value, error) {
	f := v.Float()
	switch {
	case v.Kind() == kind:
		return v, nil
	case v.Kind().IsInt():
		f = float64(v.Int())
	case !v.Kind().IsFloat():
		return v, Mismatch(v, kind)
	}
	if kind == connector.KindFloat64 {
		return connector.Float64(f), nil
	}
	if math.IsInf(float64(float32(f)), 0) && !math.IsInf(f, 0) {
		return v, errors.New("the number is out of range for float32")
	}
	return connector.Float32(float32(f)), nil
}

// Decimal returns an integer or a decimal at the given scale. It never rounds.
func Decimal(v connector.Value, scale int32) (connector.Value, error) {
	switch {
	case v.Kind().IsInt():
		v = connector.BigDecimal(big.NewInt(v.Int()), 0)
	case v.Kind() != connector.KindDecimal:
		return v, Mismatch(v, connector.KindDecimal)
	}
	if v.Scale() == scale {
		return v, nil
	}
	if shift := int64(scale) - int64(v.Scale()); max(shift, -shift) <= java.MaxDigits {
		if rescaled, exact := java.Rescale(v, scale); exact {
			return rescaled, nil
		}
	}
	return v, fmt.Errorf("a decimal of scale %d does not fit the schema's scale of %d", v.Scale(), scale)
}

// ErrNotUTF8 is the error for a string whose bytes are not text.
var ErrNotUTF8 = errors.New("a string is not valid UTF-8")

// In returns err with the name of the field in which it arose, so that nested
// calls spell out the path. It returns nil for nil.
func In(field string, err error) error {
	const longestPath = 200
	inner, ok := errors.AsType[*fieldError](err)
	switch {
	case err == nil:
		return nil
	case !ok:
		return &fieldError{field, err}
	case len(inner.path) > longestPath:
		return err
	}
	return &fieldError{field + "." + inner.path, inner.error}
}

type fieldError struct {
	path string
	error
}

func (e *fieldError) Error() string { return "field " + e.path + ": " + e.error.Error() }
func (e *fieldError) Unwrap() error { return e.error }
