package parts

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
	"golang.org/x/text/number"

	"github.com/millrace/millrace/e2e/shape"
)

func BenchmarkParts(b *testing.B) {
	t := new(table)
	t.WriteString("\n| Part | Other system |")
	for _, s := range shape.All() {
		fmt.Fprintf(t, " %s |", s.Title)
	}
	fmt.Fprintf(t, " %s, a second | Our CPU, share of that time |\n%s|\n", shape.Plain().Title, strings.Repeat("|---", len(shape.All())+4))
	for _, rows := range []func(*testing.B, *table){sinks, sources, jobs, converters, transformations} {
		rows(b, t)
	}
	fmt.Printf("\nCPU time for one record, in µs:\n%s\n", t)
}

// A table has a row for each part that ran.
type table struct{ strings.Builder }

// A part is what one row times, on the shapes that it takes.
type part struct {
	title string
	// against is the system on the other side, if the part waits for one.
	against string
	takes   func(shape.Shape) bool
}

func (t *table) add(b *testing.B, p part, run func(*testing.B, shape.Shape) cost) {
	b.Run(p.title, func(b *testing.B) {
		row, pace := fmt.Sprintf("| %s | %s |", p.title, p.against), " | |"
		for _, s := range shape.All() {
			var c cost
			if p.takes(s) {
				b.Run(s.Name, func(b *testing.B) {
					c = run(b, s)
					b.ReportMetric(float64(c.cpu)/float64(c.records), "ns/op")
				})
			}
			if c.records == 0 {
				row += " |"
				continue
			}
			row += rounded(c.cpu.Seconds() * 1e6 / float64(c.records))
			if s.Name == shape.Plain().Name && p.against != "" {
				pace = rounded(float64(c.records)/c.elapsed.Seconds()) + fmt.Sprintf(" %.0f%% |", 100*c.cpu.Seconds()/c.elapsed.Seconds())
			}
		}
		fmt.Fprintln(t, row+pace)
	})
}

// rounded returns a cell with two significant digits.
func rounded(x float64) string {
	return message.NewPrinter(language.English).Sprintf(" %v |", number.Decimal(x, number.Precision(2)))
}

func realOrFake(isReal bool) string {
	if isReal {
		return "real"
	}
	return "fake"
}
