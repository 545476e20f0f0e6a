//go:build e2e

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace/millrace/e2e/stack"
)

func (d dice) regex(depth int) string {
	var pattern string
	for range 1 + d.IntN(3) {
		atom := pick(d, "a", "b", "a", "b", ".", ".", `\.`, "-", "é", `\d`, `\w`, `\W`, `\s`, `\S`, `\h`, `\R`, `\x41`, `\u0061`, `\0141`, `\Qa.\E`, `\p{Alpha}`, `\P{Lower}`,
			`\p{Punct}`, `\p{L}`, `\p{IsLatin}`, "[ab]", "[^a]", "[a-z&&[^b]]", "[a[0-9]]", `[^\W1]`, `[\w-]`, "[]a]", "[^a[b]]", `[\p{Upper}.]`, "]", "}")
		if depth > 0 && d.oneIn(3) {
			atom = pick(d, "(", "(", "(?:", "(?i:", "(?s:", "(?m:", "(?>", "(?x: ") + d.regex(depth-1) + pick(d, "", "|"+d.regex(depth-1)) + ")"
			pattern += atom + pick(d, "", "?")
			continue
		}
		pattern += pick(d, "", "", "", "", "", "", "", "", "^", "$", `\Z`, "(?=a)", "(?!b)", "(?<=a)", "(?<!a)") +
			atom + pick(d, "", "", "", "*", "+", "?", "*?", "*+", "++", "{2}", "{0,2}")
	}
	return pattern
}

func TestRegexesMatchAndReplaceAsInJava(t *testing.T) {
	c, d := compare(t, 30_000), newDice()
	route := func(regex, replacement string, topics ...string) {
		records := values(topics...)
		for i := range records {
			records[i].Topic, records[i].Value = topics[i], nil
		}
		c.run(job{In: stack.Merge(all(text), chain(smt("RegexRouter", "regex="+regex, "replacement="+replacement))), Out: all(text), Records: records})
	}
	for range 1000 {
		topics := make([]string, 40)
		for i := range topics {
			for range 1 + d.IntN(4) {
				topics[i] += pick(d, "a", "a", "a", "b", "b", "A", "1", ".", "-", " ", "é", "\n", "\r", "]")
			}
		}
		route(pick(d, "", ".*?")+"("+d.regex(2)+")"+pick(d, "", "(?s).*"), "<$1|$0>", topics...)
	}
	topics := []string{"a", "ab", "aa", "abab", "shop.orders", "_internal", "a b"}
	for _, regex := range []string{"a|ab", `(?<db>\w+)\.(?<table>.*)`, `(a)(b)?\1?.*`, `(?<x>ab)\k<x>`, "(?!_)(.*)", `(?x) a \ b # comment`, `(a{1,2000})`, `(?i)(A)\b.*`,
		"*", "a{", "(", ")", "[a", "[b-a]", `\`, `\y`, `\p{Nothing}`, "(?P<x>a)", "(?<x>a)(?<x>b)", "a**"} {
		c.weRefuse = `\$ must name one of|cannot end in` // Java finds out only at a match
		for _, replacement := range []string{"X", "$1_x", "$10", "$2", "${table}-${db}", `\$1\\`, "$", `x\`} {
			route(regex, replacement, topics...)
		}
	}
}

func TestDatePatternsWriteAndReadAsInJava(t *testing.T) {
	c, d := compare(t, 10_000), newDice()
	convert := func(pattern, target string, texts ...string) job {
		steps := []class{smt("TimestampConverter$Value", "format="+pattern, "target.type="+target)}
		return job{In: stack.Merge(all(plainJSON), chain(steps...)), Out: all(plainJSON), Records: values(texts...)}
	}
	times := []string{"0", "-1", "946684799999", "1356825600000", "1357344000000", "1609459200000", "951782400000"}
	for range 200 {
		times = append(times, fmt.Sprint(d.Int64N(1<<43)-1<<42))
	}
	for letters := range strings.FieldsSeq("G y yy yyy yyyyy M MM MMM MMMM L LLLL w ww W D DDD d dd F E EEEE u a H HH k K h hh m mm s ss SSS z zzzz Z X XXX " +
		"YYYY-ww YY'W'w 'o''clock' '' yyyy年 XXXX T 'open") {
		c.run(convert(letters, "string", times...))
	}
	for _, pattern := range []string{
		"yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "yyyyMMddHHmmssSSS", "EEE, d MMM yyyy HH:mm:ss Z", "EEEE MMMM d yyyy G h:mm a z", "dd/MM/yyyy K:m:s a zzzz",
		"yyyy-DDD kk", "HH:mm", "yyyy-MM", "YYYY-ww-u", "YYYY-ww",
	} {
		var texts []string
		for _, r := range java.run(t, convert(pattern, "string", times...)).Results {
			texts = append(texts, string(r.Record.Value))
		}
		c.run(convert(pattern, "unix", texts...))
	}
	for pattern, texts := range map[string][]string{
		"yyyy-MM-dd hh:mm:ss":      {"2012-07-18 13:54:45.126257", "2012-7-8 1:2:3xyz", "2012-07-18T12:54:45", "2012-07-18", " 2012- 7-18  01:00:00", ""},
		"yyyy-MM-dd HH:mm:ss":      {"2012-07-18 24:00:00", "2016-12-31 23:59:60"},
		"yyyy-MM-dd'T'HH:mm:ssXXX": {"2012-07-18T12:54:45+05:30", "2012-07-18T12:54:45-08:00", "2012-07-18T12:54:45", "2012-07-18T12:54:45+25:00"},
		"d MMM yy HH z":            {"1 jan 99 10 PST", "1 JULY 12 10 EDT", "1 Jul 2012 10 CEST", "1 Jul 12 10 GMT+02:00", "1 Jul 12 10 -0330", "1 Jul 12 10 JST", "1 Foo 12 10 UTC"},
	} {
		for i := range texts {
			texts[i] = quote(texts[i])
		}
		c.run(convert(pattern, "unix", texts...))
	}
}
