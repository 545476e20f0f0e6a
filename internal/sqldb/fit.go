package sqldb

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/connector/jsonvalue"
	"github.com/millrace/millrace/internal/fit"
	"github.com/millrace/millrace/internal/java"
)

// errUnfit stands for a message that [Fitter.Fit] words.
var errUnfit = errors.New("unfit")

// Fitter converts values to the kinds of columns.
type Fitter struct {
	Arena *connector.Arena
	Zone  *time.Location
}

// Fit returns a value as the column's kind, or an error if that would change it.
// In JSON with no schema, bytes are base64 and a string is not a JSON document.
func (f Fitter) Fit(cell Cell, schemaless bool, column *Column) (Cell, error) {
	kind := cell.Kind()
	if kind == connector.KindNull || kind == column.Kind && kind < connector.KindArray && !column.JSON {
		return cell, nil
	}
	fitted, err := f.convert(cell, schemaless, column)
	if err == nil {
		err = f.checkRange(fitted)
	}
	if errors.Is(err, errUnfit) {
		err = fmt.Errorf("this %s does not fit the type %s; change the column, or the value with a transform", kind, column.Type)
	}
	return fitted, err
}

func (f Fitter) convert(cell Cell, schemaless bool, column *Column) (Cell, error) {
	var err error
	v, target := cell.Value, column.Kind
	switch {
	case column.JSON && (schemaless || v.Kind() != connector.KindString):
		v = f.json(v)
	case target == connector.KindString, target == connector.KindNull && isNested(v):
		v, err = f.toText(cell)
	case target == connector.KindNull:
		return cell, nil
	case target.IsInt():
		v, err = toInt(v, target)
	case target.IsFloat():
		v, err = toFloat(v, target)
	case target == connector.KindDecimal:
		v, err = f.toDecimal(v)
	case target == connector.KindBool:
		v, err = toBool(v)
	case target == connector.KindBytes:
		v, err = f.toBytes(v, schemaless)
	case target == connector.KindArray:
		v, err = f.toArray(v, schemaless, column.Item)
	default:
		return f.toTemporal(cell, target)
	}
	return Cell{Value: v}, err
}

func isNested(v connector.Value) bool { return v.Kind() == connector.KindArray || fit.IsMap(v) }

func isTemporal(v connector.Value) bool { return v.Kind() >= connector.KindDate }

func (f Fitter) json(v connector.Value) connector.Value {
	return connector.Text(f.Arena.Keep(jsonvalue.Append(f.Arena.Buffer(), v)))
}

func (f Fitter) toText(cell Cell) (connector.Value, error) {
	switch {
	case cell.Kind() == connector.KindBytes && !utf8.Valid(cell.Bytes()):
		return cell.Value, errUnfit
	case cell.Kind() == connector.KindBytes, cell.Kind() == connector.KindString:
		return connector.Text(cell.Bytes()), nil
	case cell.Kind() == connector.KindBool, isNested(cell.Value):
		return f.json(cell.Value), nil
	}
	if err := f.checkRange(cell); err != nil {
		return cell.Value, err
	}
	return connector.Text(f.Arena.Keep(appendScalar(f.Arena.Buffer(), cell, f.Zone))), nil
}

func toInt(v connector.Value, target connector.Kind) (connector.Value, error) {
	n, exact := v.Int(), v.Kind().IsInt()
	switch kind := v.Kind(); {
	case kind == connector.KindString:
		var err error
		n, err = strconv.ParseInt(v.Text(), 10, 64)
		exact = err == nil
	case kind.IsFloat():
		n = int64(v.Float())
		exact = float64(n) == v.Float() && math.Abs(v.Float()) <= 1<<53
	case kind == connector.KindBool:
		if exact = true; v.Bool() {
			n = 1
		}
	case kind == connector.KindDecimal:
		if whole, err := fit.Decimal(v, 0); err == nil {
			n, exact = whole.Unscaled().Int64(), whole.Unscaled().IsInt64()
		}
	case isTemporal(v):
		n, exact = java.Millis(v), true
	}
	if !exact || !java.Fits(target, n) {
		return v, errUnfit
	}
	return connector.Int(target, n), nil
}

func toFloat(v connector.Value, target connector.Kind) (connector.Value, error) {
	if v.Kind() == connector.KindDecimal {
		v = connector.String(string(java.AppendDecimal(nil, v)))
	}
	if v.Kind() == connector.KindString {
		n, err := strconv.ParseFloat(v.Text(), java.FloatBits(target))
		if err != nil {
			return v, errUnfit
		}
		return java.Float(target, n), nil
	}
	v, err := fit.Float(v, target)
	if err != nil {
		return v, errUnfit
	}
	return v, nil
}

func (f Fitter) toDecimal(v connector.Value) (connector.Value, error) {
	var room [32]byte
	switch kind := v.Kind(); {
	case kind == connector.KindDecimal:
		return v, nil
	case kind == connector.KindString:
		return f.parseDecimal(v.Text())
	case kind.IsFloat():
		return f.parseDecimal(string(java.AppendFloat(room[:0], v)))
	}
	v, err := toInt(v, connector.KindInt64)
	return f.decimal(v.Int(), 0), err
}

// parseDecimal spares the usual short numbers the allocations of math/big.
func (f Fitter) parseDecimal(text string) (connector.Value, error) {
	if unscaled, scale, ok := shortNumber(text); ok {
		return f.decimal(unscaled, scale), nil
	}
	v, err := java.ParseDecimal(text)
	if err != nil {
		return v, errUnfit
	}
	return v, nil
}

// shortNumber reads the likes of 12 and -1.25, if they are sure to fit.
func shortNumber(text string) (unscaled int64, scale int, ok bool) {
	const longest = 18
	digits, negative := strings.CutPrefix(text, "-")
	if digits == "" || len(digits) > longest {
		return 0, 0, false
	}
	for i := range len(digits) {
		switch digit := digits[i] - '0'; {
		case digit <= 9:
			unscaled = 10*unscaled + int64(digit)
		case digits[i] == '.' && scale == 0 && i < len(digits)-1:
			scale = len(digits) - 1 - i
		default:
			return 0, 0, false
		}
	}
	if negative {
		unscaled = -unscaled
	}
	return unscaled, scale, true
}

// decimal uses the fewest bytes, as Java does.
func (f Fitter) decimal(unscaled int64, scale int) connector.Value {
	bytes := binary.BigEndian.AppendUint64(f.Arena.Bytes(8)[:0], uint64(unscaled))
	for len(bytes) > 1 && int8(bytes[0]) == int8(bytes[1])>>7 {
		bytes = bytes[1:]
	}
	return connector.Decimal(bytes, int32(scale))
}

func toBool(v connector.Value) (connector.Value, error) {
	if v.Kind().IsInt() && v.Int()&^1 == 0 {
		return connector.Bool(v.Int() == 1), nil
	}
	b, err := strconv.ParseBool(v.Text())
	if err != nil {
		return v, errUnfit
	}
	return connector.Bool(b), nil
}

func (f Fitter) toBytes(v connector.Value, schemaless bool) (connector.Value, error) {
	if v.Kind() != connector.KindString {
		return v, errUnfit
	}
	if !schemaless {
		return connector.Bytes(v.Bytes()), nil
	}
	decoded, err := base64.StdEncoding.AppendDecode(f.Arena.Buffer(), v.Bytes())
	if err != nil {
		return v, errors.New("a string with no schema must be base64 to go into a binary column")
	}
	return connector.Bytes(f.Arena.Keep(decoded)), nil
}

func (f Fitter) toArray(v connector.Value, schemaless bool, item *Column) (connector.Value, error) {
	if v.Kind() != connector.KindArray {
		return v, errUnfit
	}
	items := f.Arena.Values(len(v.Items()))
	for i, given := range v.Items() {
		cell, err := f.Fit(Cell{Value: given}, schemaless, item)
		if err != nil {
			return v, err
		}
		if items[i] = cell.Value; cell.Nanos != 0 || cell.Skipped != 0 { // a value has no room for those
			items[i] = connector.Text(f.Arena.Keep(appendPostgresText(f.Arena.Buffer(), cell, f.Zone)))
		}
	}
	return connector.Array(items), nil
}

// checkRange refuses what cannot be written in SQL's notation.
func (f Fitter) checkRange(cell Cell) error {
	const firstDay, lastDay = -719162, 2932896 // 0001-01-01 and 9999-12-31
	ok := true
	switch n := cell.Int(); cell.Kind() {
	case connector.KindDate:
		ok = n >= firstDay && n <= lastDay
	case connector.KindTimestamp:
		// The first and last moments stand for "no date" in many tables, on whichever clock those keep.
		if ok = n >= firstDay*java.MillisPerDay && n < (lastDay+1)*java.MillisPerDay; !ok {
			year := cell.in(f.Zone).Year()
			ok = year >= 1 && year <= 9999
		}
	case connector.KindTime:
		ok = java.Fits(connector.KindTime, n)
	case connector.KindDecimal:
		if cell.Scale() < -java.MaxDigits || cell.Scale() > java.MaxDigits {
			return fmt.Errorf("the decimal's scale is beyond %d", java.MaxDigits)
		}
	}
	if !ok {
		return fmt.Errorf("the %s is out of range; as a number, a date counts days and a time or timestamp counts milliseconds", cell.Kind())
	}
	return nil
}
