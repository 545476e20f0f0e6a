package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// A table is printed as Markdown.
type table struct{ strings.Builder }

func newTable(headings ...any) *table {
	t := &table{}
	t.WriteString("\n")
	t.add(headings...)
	t.WriteString(strings.Repeat("|---", len(headings)) + "|\n")
	return t
}

func (t *table) add(cells ...any) {
	for _, cell := range cells {
		fmt.Fprintf(t, "| %v ", cell)
	}
	t.WriteString("|\n")
}

// A series holds one figure from repeated runs.
type series []float64

func (s series) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// String gives the median and half the range.
func (s series) String() string {
	return fmt.Sprintf("%s ±%.0f%%", rounded(s.median()), 50*(slices.Max(s)-slices.Min(s))/s.median())
}

func (s sample) String() string {
	return fmt.Sprintf("%s a second, %s per CPU second", rounded(s.rate), rounded(s.perCPU))
}

// rounded keeps three significant digits.
func rounded(x float64) string {
	x, _ = strconv.ParseFloat(fmt.Sprintf("%.3g", x), 64) // What %g prints always parses.
	if x < 1000 {
		return fmt.Sprint(x)
	}
	return message.NewPrinter(language.English).Sprintf("%.0f", x)
}

func times(ours, theirs float64) string { return fmt.Sprintf("%.1fx", ours/theirs) }

// fraction is the ratio for a figure where less is better.
func fraction(ours, theirs float64) string {
	if ours >= theirs {
		return times(ours, theirs)
	}
	return fmt.Sprintf("1/%.1f", theirs/ours)
}

func gap(a, b series) string { return fmt.Sprintf("%.0f%%", 100*math.Abs(a.median()/b.median()-1)) }

func megabytes(bytes int64) string { return rounded(math.Round(float64(bytes)/1e6)) + " MB" }
