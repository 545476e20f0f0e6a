package datagen

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/avro"
	"github.com/millrace/millrace/internal/java"
)

// bounds is the range argument: from Min up to, but not including, Max.
type bounds struct{ Min, Max json.Number }

var errEmptyRange = errors.New("range: min must be below max")

// integerLimits returns the smallest and the largest value of a kind.
func integerLimits(kind connector.Kind) (least, most int64) {
	if kind == connector.KindTime {
		return 0, java.MillisPerDay
	}
	width := 8 << (kind.Physical() - connector.KindInt8)
	least = -1 << (width - 1)
	return least, ^least
}

func integer(given json.Number, fallback int64, kind connector.Kind) (int64, error) {
	if given == "" {
		return fallback, nil
	}
	n, err := given.Int64()
	if err != nil || !java.Fits(kind, n) {
		return 0, fmt.Errorf("%s is not a whole number that fits %s", given, kind)
	}
	return n, nil
}

func float(given json.Number, fallback float64) float64 {
	if f, err := given.Float64(); err == nil {
		return f
	}
	return fallback
}

func (b bounds) integers(kind connector.Kind) (generator, error) {
	least, most := integerLimits(kind)
	low, lowErr := integer(b.Min, least, kind)
	high, highErr := integer(b.Max, most, kind)
	if err := cmp.Or(lowErr, highErr); err != nil {
		return nil, fmt.Errorf("range: %w", err)
	}
	if low >= high {
		return nil, errEmptyRange
	}
	return func(d *dice) connector.Value { return connector.Int(kind, low+int64(d.Uint64N(uint64(high-low)))) }, nil
}

func floatOf(kind connector.Kind, f float64) connector.Value {
	if kind == connector.KindFloat32 {
		return connector.Float32(float32(f))
	}
	return connector.Float64(f)
}

func (b bounds) floats(kind connector.Kind) (generator, error) {
	low, high := float(b.Min, -math.MaxFloat32), float(b.Max, math.MaxFloat32)
	if b == (bounds{}) {
		low, high = 0, 1
	}
	if low >= high {
		return nil, errEmptyRange
	}
	return func(d *dice) connector.Value {
		share := d.Float64()
		return floatOf(kind, low*(1-share)+high*share)
	}, nil
}

// decimals draws up to 18 digits, which is what an int64 holds.
func (b bounds) decimals(t *avro.Type) (generator, error) {
	digits := 18
	if precision, ok := t.Props["precision"].(int64); ok {
		digits = min(digits, int(precision))
	}
	limit, unit := math.Pow10(digits), math.Pow10(int(t.Scale))
	low := max(math.Round(float(b.Min, math.Inf(-1))*unit), 1-limit)
	high := min(math.Round(float(b.Max, math.Inf(1))*unit), limit)
	if !(low < high) {
		return nil, fmt.Errorf("%w, within the decimal's precision", errEmptyRange)
	}
	return func(d *dice) connector.Value {
		n := int64(low) + d.Int64N(int64(high)-int64(low))
		raw := binary.BigEndian.AppendUint64(d.arena.Bytes(8)[:0], uint64(n))
		return connector.Decimal(raw[7-bits.Len64(uint64(n^n>>63))/8:], t.Scale)
	}, nil
}

// iteration is the argument that counts from Initial by Step, and goes back to
// Start on reaching Restart.
type iteration struct {
	Start                  json.RawMessage // a number, or a boolean
	Restart, Step, Initial json.Number
}

var errNoProgress = errors.New("iteration: step must lead from start towards restart, and initial lie between them")

// counter returns a generator whose first value is the nth of the iteration.
func (it *iteration) counter(t *avro.Type, n uint64) (generator, error) {
	var nth func(*dice, uint64) connector.Value
	var err error
	start := json.Number(it.Start)
	_, notNumber := start.Float64()
	switch {
	case t.Form == avro.Boolean && (start == "true" || start == "false"):
		nth = func(_ *dice, n uint64) connector.Value { return connector.Bool((n%2 == 0) == (start == "true")) }
	case notNumber != nil:
		err = errors.New("iteration: start must be a number, or true or false for a boolean")
	case t.Form == avro.Float || t.Form == avro.Double:
		nth, err = it.floats(start, t.Kind)
	case t.Form == avro.Int:
		var count func(uint64) int64
		count, err = it.integers(start, t.Kind)
		nth = func(_ *dice, n uint64) connector.Value { return connector.Int(t.Kind, count(n)) }
	case t.Form == avro.String:
		var count func(uint64) int64
		count, err = it.integers(start, connector.KindInt64)
		nth = func(d *dice, n uint64) connector.Value {
			return connector.Text(d.arena.Keep(strconv.AppendInt(d.arena.Buffer(), count(n), 10)))
		}
	default:
		err = fmt.Errorf("iteration: it needs a number, a string or a boolean, not %s", t.Name)
	}
	return func(d *dice) connector.Value {
		n++
		return nth(d, n-1)
	}, err
}

// direction is 1 if the iteration counts up, and -1 if it counts down.
func (it *iteration) direction(start json.Number) int64 {
	if float(it.Step, float(it.Restart, math.Inf(1))-float(start, 0)) < 0 {
		return -1
	}
	return 1
}

func (it *iteration) integers(from json.Number, kind connector.Kind) (func(uint64) int64, error) {
	sign := it.direction(from)
	least, end := integerLimits(kind)
	if sign < 0 {
		end = least
	}
	start, startErr := integer(from, 0, kind)
	restart, restartErr := integer(it.Restart, end, kind)
	step, stepErr := integer(it.Step, sign, kind)
	initial, initialErr := integer(it.Initial, start, kind)
	if err := cmp.Or(startErr, restartErr, stepErr, initialErr); err != nil {
		return nil, fmt.Errorf("iteration: %w", err)
	}
	period, stride, ahead := uint64(sign*(restart-start)), uint64(sign*step), uint64(sign*(initial-start))
	if step == 0 || int64(cmp.Compare(restart, start)) != sign || ahead >= period {
		return nil, errNoProgress
	}
	return func(n uint64) int64 {
		high, low := bits.Mul64(n, stride)
		low, carry := bits.Add64(low, ahead, 0)
		return start + sign*int64(bits.Rem64(high+carry, low, period))
	}, nil
}

func (it *iteration) floats(from json.Number, kind connector.Kind) (func(*dice, uint64) connector.Value, error) {
	sign, start := float64(it.direction(from)), float(from, 0)
	period, step := float(it.Restart, sign*math.MaxFloat32)-start, float(it.Step, sign)
	ahead := float(it.Initial, start) - start
	if step == 0 || sign*ahead < 0 || sign*ahead >= sign*period {
		return nil, errNoProgress
	}
	return func(_ *dice, n uint64) connector.Value {
		return floatOf(kind, start+math.Mod(ahead+float64(n)*step, period))
	}, nil
}
