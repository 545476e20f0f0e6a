package datagen

import (
	"math/bits"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

const (
	endless          = 1 << 30 // the longest match of a pattern such as a*
	freeRepeats      = 8       // how often * and + may repeat beyond what is needed
	longestFreeMatch = 4096    // how far a match with no stated length may exceed the shortest
)

// pattern makes strings that match a regular expression. One of literal,
// alphabet, sequence, choices and repeated is set, or none for an empty match.
type pattern struct {
	length   span // of its matches, in characters
	literal  string
	alphabet []rune
	sequence []*pattern
	choices  []*pattern
	repeated *pattern
	repeats  span
}

func compilePattern(expression string) (*pattern, error) {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return newPattern(parsed), nil
}

func newPattern(re *syntax.Regexp) *pattern {
	var parts []*pattern
	for _, sub := range re.Sub {
		parts = append(parts, newPattern(sub))
	}
	p := &pattern{}
	switch re.Op {
	case syntax.OpLiteral:
		p.literal, p.length = string(re.Rune), span{len(re.Rune), len(re.Rune)}
	case syntax.OpCharClass:
		p.alphabet, p.length = alphabet(re.Rune), span{1, 1}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		p.alphabet, p.length = alphabet([]rune{' ', '~'}), span{1, 1}
	case syntax.OpConcat, syntax.OpCapture:
		p.sequence = parts
		for _, part := range parts {
			p.length = span{p.length.least + part.length.least, p.length.most + part.length.most}
		}
	case syntax.OpAlternate:
		p.choices, p.length = parts, parts[0].length
		for _, part := range parts {
			p.length = span{min(p.length.least, part.length.least), max(p.length.most, part.length.most)}
		}
	case syntax.OpStar:
		p.repeat(parts[0], 0, -1)
	case syntax.OpPlus:
		p.repeat(parts[0], 1, -1)
	case syntax.OpQuest:
		p.repeat(parts[0], 0, 1)
	case syntax.OpRepeat:
		p.repeat(parts[0], re.Min, re.Max)
	}
	return p
}

func (p *pattern) repeat(part *pattern, least, most int) {
	if most < 0 {
		most = endless
	}
	if part.length.most > 0 {
		p.repeated, p.repeats = part, span{least, most}
		p.length = span{least * part.length.least, min(most*min(part.length.most, endless), endless)}
	}
}

// alphabet lists the characters of a class. A negated class, which runs to the
// end of Unicode, gives its printable ASCII if it has any.
func alphabet(ranges []rune) []rune {
	const largest = 1 << 15
	var all []rune
	for bounds := range slices.Chunk(ranges, 2) {
		for r := bounds[0]; r <= bounds[1] && len(all) < largest; r++ {
			all = append(all, r)
		}
	}
	printable := slices.DeleteFunc(slices.Clone(all), func(r rune) bool { return r < ' ' || r > '~' })
	if len(printable) > 0 && ranges[len(ranges)-1] == unicode.MaxRune {
		return slices.Clone(printable)
	}
	return all
}

// append adds a match and returns its length too. That is within want unless
// the pattern's lengths have gaps, as those of (abc)* do.
func (p *pattern) append(dst []byte, d *dice, want span) ([]byte, int) {
	var total, n int
	switch {
	case p.alphabet != nil:
		return p.appendLetters(dst, d, 1), 1
	case p.choices != nil:
		return p.choose(d, want).append(dst, d, want)
	case p.sequence != nil:
		rest := p.length
		for _, part := range p.sequence {
			rest = span{rest.least - part.length.least, rest.most - part.length.most}
			dst, n = part.append(dst, d, span{want.least - total - rest.most, want.most - total - rest.least})
			total += n
		}
	case p.repeated != nil && p.repeated.alphabet != nil:
		total = p.count(d, want)
		dst = p.repeated.appendLetters(dst, d, total)
	case p.repeated != nil:
		each := p.repeated.length
		for left := p.count(d, want) - 1; left >= 0; left-- {
			dst, n = p.repeated.append(dst, d, span{want.least - total - left*each.most, want.most - total - left*each.least})
			total += n
		}
	default:
		return append(dst, p.literal...), p.length.least
	}
	return dst, total
}

func (p *pattern) appendLetters(dst []byte, d *dice, n int) []byte {
	for range n {
		i, _ := bits.Mul64(d.state.Uint64(), uint64(len(p.alphabet))) // IntN, without its calls
		dst = utf8.AppendRune(dst, p.alphabet[i])
	}
	return dst
}

func (p *pattern) choose(d *dice, want span) *pattern {
	first := d.IntN(len(p.choices))
	for i := range p.choices {
		if choice := p.choices[(first+i)%len(p.choices)]; choice.length.least <= want.most && choice.length.most >= want.least {
			return choice
		}
	}
	return p.choices[first]
}

func (p *pattern) count(d *dice, want span) int {
	each := p.repeated.length
	least := min(max(p.repeats.least, (want.least+each.most-1)/each.most), p.repeats.most)
	most := min(p.repeats.most, want.most/max(each.least, 1))
	if p.repeats.most == endless {
		most = min(most, least+freeRepeats)
	}
	return span{least, most}.draw(d)
}
