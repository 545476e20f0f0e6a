package jsonvalue

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/segmentio/asm/ascii"
	vector "github.com/segmentio/asm/utf8"

	"github.com/millrace/millrace/connector"
	"github.com/millrace/millrace/internal/java"
)

// isPlain marks the bytes that stand for themselves in a JSON string.
var isPlain = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

// plain returns the end of the run of such bytes that starts at a position.
func plain(text string, at int) int { return run(text, at, highs) }

// unescaped is plain for a run that may also hold characters beyond ASCII. It
// does not check that they are UTF-8.
func unescaped(text string, at int) int { return run(text, at, 0) }

const ones, highs = 0x0101010101010101, 0x8080808080808080

// run also stops at bytes that have a bit of stop, which is highs or zero.
func run(text string, at int, stop uint64) int {
	for data := bytesOf(text); at+8 <= len(data); at += 8 {
		w := binary.LittleEndian.Uint64(data[at:])
		if flags := w&stop | needEscapes(w); flags != 0 {
			return at + bits.TrailingZeros64(flags)/8
		}
	}
	for at < len(text) && (isPlain[text[at]] || stop == 0 && text[at] >= utf8.RuneSelf) {
		at++
	}
	return at
}

// longRun is how many plain bytes make it likely that enough follow to repay the start of vector searches.
const longRun = 256

// plainValue is [plain] for a run that may be long.
func plainValue(text string, at int) int {
	limit := min(at+longRun, len(text))
	if at = plain(text[:limit], at); at < limit || at == len(text) {
		return at
	}
	// The blocks grow with the run, which keeps the work that is wasted on the last in proportion.
	for size := 2 * longRun; ; size = min(2*size, 128*longRun) {
		block, _, _ := strings.Cut(text[at:min(at+size, len(text))], `"`)
		if block, _, _ = strings.Cut(block, `\`); !ascii.ValidPrintString(block) {
			return plain(text, at)
		}
		if at += len(block); len(block) < size {
			return at
		}
	}
}

// needEscapes flags the control characters, quotes and backslashes among eight bytes.
// A subtraction sets the high bit of each byte that was less. Its borrow may flag
// later bytes as well, so only the first flag counts.
func needEscapes(w uint64) uint64 {
	return ((w - ' '*ones) | ((w ^ '"'*ones) - ones) | ((w ^ '\\'*ones) - ones)) &^ w & highs
}

func isUTF8(text string) bool { return vector.Valid(bytesOf(text)) }

// bytesOf returns text's own bytes, which must not be changed.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// quoted reads a string from after its opening quote.
func (r *Reader) quoted(start int) (string, int) {
	at := plainValue(r.text, start)
	if r.peek(at) == '"' {
		return r.text[start:at], at + 1
	}
	return r.quotedSlowly(start, at)
}

func (r *Reader) quotedSlowly(start, at int) (string, int) {
	built := r.arena.Buffer()
	for {
		switch c := r.peek(at); {
		case c == '"' && len(built) == 0:
			return r.text[start:at], at + 1
		case c == '"':
			return connector.Text(r.arena.Keep(append(built, r.text[start:at]...))).Text(), at + 1
		case c == '\\':
			char, size := unescape(r.text[at:])
			if size == 0 {
				return "", r.fail(at, "a string has an unknown escape")
			}
			built = utf8.AppendRune(append(built, r.text[start:at]...), char)
			at += size
			start = at
		case c >= utf8.RuneSelf:
			end := unescaped(r.text, at)
			if !isUTF8(r.text[at:end]) {
				return "", r.fail(at, "a string is not UTF-8")
			}
			at = end
		case c < ' ':
			return "", r.fail(at, "a string has a control character that is not escaped")
		default:
			at = plain(r.text, at)
		}
	}
}

// unescape reads the escape that text starts with. The size is 0 if it is none.
func unescape(text string) (char rune, size int) {
	if len(text) < 2 {
		return 0, 0
	}
	if text[1] != 'u' {
		if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
			return rune("\"\\/\b\f\n\r\t"[i]), 2
		}
	}
	char, size = codeUnit(text)
	if !utf16.IsSurrogate(char) {
		return char, size
	}
	low, _ := codeUnit(text[size:])
	if char = utf16.DecodeRune(char, low); char == utf8.RuneError {
		return char, size
	}
	return char, 2 * size
}

func codeUnit(text string) (unit rune, size int) {
	const length = len(`\u0000`)
	if len(text) < length || text[:2] != `\u` {
		return 0, 0
	}
	var n [2]byte
	if _, err := hex.Decode(n[:], []byte(text[2:length])); err != nil {
		return 0, 0
	}
	return rune(binary.BigEndian.Uint16(n[:])), length
}

// digits adds the digits at a position to n, which wraps if there are many.
func (r *Reader) digits(n uint64, at int) (uint64, int) {
	for text := r.text; uint(at) < uint(len(text)) && text[at]-'0' <= 9; at++ {
		n = n*10 + uint64(text[at]-'0')
	}
	return n, at
}

func (r *Reader) number(start int) (connector.Value, int) {
	first, sign := start, int64(1)
	if r.text[start] == '-' {
		first, sign = start+1, -1
	}
	n, at := r.digits(0, first)
	whole, fraction := at-first, 0
	if whole > 0 && r.peek(at) == '.' {
		point := at
		n, at = r.digits(n, at+1)
		fraction = at - point - 1
	}
	integer, exponent := fraction == 0, r.peek(at)|0x20 == 'e'
	if exponent && at > first && r.text[at-1] != '.' {
		if at++; r.peek(at) == '+' || r.peek(at) == '-' {
			at++
		}
		_, at = r.digits(0, at)
	}
	switch {
	case at == first || r.text[at-1]-'0' > 9:
		return connector.Value{}, r.fail(at, "expected a digit")
	case !exponent && integer && whole <= 18:
		return connector.Int64(sign * int64(n)), at
	case !exponent && !r.NumberText && whole+fraction <= 15 && !integer:
		// Both operands are exact, so the quotient is correctly rounded.
		return connector.Float64(float64(sign*int64(n)) / math.Pow10(fraction)), at
	}
	v, err := r.longNumber(r.text[start:at], integer && !exponent)
	if err != nil {
		return v, r.refuse(err)
	}
	return v, at
}

func (r *Reader) longNumber(text string, integer bool) (connector.Value, error) {
	if len(text) > java.MaxDigits {
		return connector.Value{}, fmt.Errorf("a number has more than %d digits; send it as a string", java.MaxDigits)
	}
	if integer {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return connector.Int64(n), nil
		}
	}
	switch {
	case r.NumberText:
		return connector.Bytes(connector.String(text).Bytes()), nil
	case integer:
		return java.ParseDecimal(text)
	default:
		return ParseFloat(text, connector.KindFloat64)
	}
}

// ParseFloat reads a JSON number as a float of the given kind. As in Kafka
// Connect, zero has no sign.
func ParseFloat(text string, kind connector.Kind) (connector.Value, error) {
	f, err := strconv.ParseFloat(text, java.FloatBits(kind))
	if err != nil {
		return connector.Value{}, fmt.Errorf("a number is too large for a %s", kind)
	}
	if f == 0 {
		f = 0
	}
	return java.Float(kind, f), nil
}
