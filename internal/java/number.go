package java

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/millrace/millrace/connector"
)

// MaxDigits is the length of the longest number that is read from text, and
// the largest scale of a decimal. Jackson has the same limit: converting
// longer numbers takes quadratic time.
const MaxDigits = 1000

// AppendFloat appends a float of either width as Double.toString and
// Float.toString do since Java 19: 5.0, 0.001, 1.0E7, NaN, Infinity.
func AppendFloat(dst []byte, v connector.Value) []byte {
	f, bits := v.Float(), FloatBits(v.Kind())
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-3 || size >= 1e7):
		return appendScientific(dst, f, bits)
	case f == math.Trunc(f):
		return append(strconv.AppendFloat(dst, f, 'f', -1, bits), ".0"...)
	case bits == 64 && size >= 1 && float64(int64(size*1e4+0.5))/1e4 == size:
		// Prices and the like: no two numbers of so few digits share a double.
		dst = strconv.AppendInt(dst, int64(math.Copysign(size*1e4+0.5, f)), 10)
		end := len(dst)
		dst = append(dst[:end-4], '.', dst[end-4], dst[end-3], dst[end-2], dst[end-1])
		return bytes.TrimRight(dst, "0")
	default:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
}

func appendScientific(dst []byte, f float64, bits int) []byte {
	var room [32]byte
	text := strconv.AppendFloat(room[:0], f, 'E', -1, bits)
	if bytes.IndexByte(text, '.') < 0 {
		text = strconv.AppendFloat(room[:0], f, 'E', 1, bits) // Java prints at least two digits
	}
	e := bytes.IndexByte(text, 'E')
	dst = append(dst, text[:e+1]...)
	if text[e+1] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(text[e+2:], "0")...)
}

// AppendDecimal appends a decimal as BigDecimal.toString does: 12.34, but
// 1.2E+3 and 1E-7.
func AppendDecimal(dst []byte, v connector.Value) []byte {
	var room [24]byte
	digits := appendUnscaled(room[:0], v)
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	scale := int(v.Scale())
	whole := len(digits) - scale // digits before the point
	switch {
	case scale == 0:
		return append(dst, digits...)
	case scale > 0 && whole > 0:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	case scale > 0 && whole > -6:
		return append(append(dst, "0.00000"[:2-whole]...), digits...)
	}
	dst = append(dst, digits[0])
	if len(digits) > 1 {
		dst = append(append(dst, '.'), digits[1:]...)
	}
	dst = append(dst, 'E')
	if whole > 0 {
		dst = append(dst, '+')
	}
	return strconv.AppendInt(dst, int64(whole-1), 10)
}

func appendUnscaled(dst []byte, v connector.Value) []byte {
	unscaled := v.Bytes()
	if len(unscaled) == 0 || len(unscaled) > 8 {
		return append(dst, v.Unscaled().String()...)
	}
	n := int64(int8(unscaled[0]))
	for _, b := range unscaled[1:] {
		n = n<<8 | int64(b)
	}
	return strconv.AppendInt(dst, n, 10)
}

var (
	errNotDecimal  = errors.New("not a decimal number")
	errLongDecimal = fmt.Errorf("a number has more than %d digits; send it as a string", MaxDigits)
)

// ParseDecimal reads a number such as -12.50 or 1e3 exactly, with the scale
// that BigDecimal gives it.
func ParseDecimal(text string) (connector.Value, error) {
	if len(text) > MaxDigits {
		return connector.Value{}, errLongDecimal
	}
	var exponent int64
	if e := strings.IndexAny(text, "eE"); e >= 0 {
		var err error
		if exponent, err = strconv.ParseInt(text[e+1:], 10, 32); err != nil {
			return connector.Value{}, errNotDecimal
		}
		text = text[:e]
	}
	whole, fraction, _ := strings.Cut(text, ".")
	unscaled, ok := new(big.Int).SetString(whole+fraction, 10)
	if !ok || strings.ContainsAny(fraction, "+-") {
		return connector.Value{}, errNotDecimal
	}
	scale := int64(len(fraction)) - exponent
	if scale < -MaxDigits || scale > MaxDigits {
		return connector.Value{}, errLongDecimal
	}
	return connector.BigDecimal(unscaled, int32(scale)), nil
}

// Rescale returns a decimal with the given scale, cut towards zero, and
// whether it is still the same number.
func Rescale(v connector.Value, scale int32) (rescaled connector.Value, exact bool) {
	shift := int64(scale) - int64(v.Scale())
	if shift == 0 {
		return v, true
	}
	n, power := v.Unscaled(), new(big.Int).Exp(big.NewInt(10), big.NewInt(max(shift, -shift)), nil)
	if shift > 0 {
		return connector.BigDecimal(n.Mul(n, power), scale), true
	}
	_, rest := n.QuoRem(n, power, new(big.Int))
	return connector.BigDecimal(n, scale), rest.Sign() == 0
}

// Float returns f as a float of the given kind.
func Float(kind connector.Kind, f float64) connector.Value {
	if kind == connector.KindFloat32 {
		return connector.Float32(float32(f))
	}
	return connector.Float64(f)
}

// FloatBits returns the width of a float of the given kind, as strconv wants it.
func FloatBits(kind connector.Kind) int {
	if kind == connector.KindFloat32 {
		return 32
	}
	return 64
}

// Fits reports whether an integer, date, time or timestamp of the given kind
// can hold n.
func Fits(kind connector.Kind, n int64) bool {
	switch kind {
	case connector.KindInt8:
		return n == int64(int8(n))
	case connector.KindInt16:
		return n == int64(int16(n))
	case connector.KindInt32, connector.KindDate:
		return n == int64(int32(n))
	case connector.KindTime:
		return n >= 0 && n <= MillisPerDay
	default:
		return true
	}
}
