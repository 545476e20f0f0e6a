package main

import (
	"bytes"
	"fmt"
	"html"
)

// The chart has a row for each pipeline and a column for each measure, in pixels.
const (
	titleWidth, columnWidth, longestBar = 230, 230, 150
	headerHeight, rowHeight, barHeight  = 58, 42, 14

	millraceColour, javaColour = "#0b6bcb", "#a3a9b1"
)

// drawChart returns an SVG image. Each pair of bars has its own scale, so that it shows the ratio.
func drawChart(results []comparison) []byte {
	var svg bytes.Buffer
	text := func(x, y int, weight, content string) {
		fmt.Fprintf(&svg, `<text x="%d" y="%d" font-weight="%s">%s</text>`+"\n", x, y, weight, html.EscapeString(content))
	}
	bar := func(x, y, width int, colour, label string) {
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", x, y, width, barHeight, colour)
		text(x+width+5, y+barHeight-3, "normal", label)
	}

	headings := []string{"Records a second", "Records per CPU second", "Peak memory in MB (less is better)"}
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12">
<title>Millrace beside Kafka Connect</title>
<rect width="100%%" height="100%%" fill="white"/>
`, titleWidth+len(headings)*columnWidth+10, headerHeight+len(results)*rowHeight)
	bar(10, 10, barHeight, millraceColour, "Millrace")
	bar(95, 10, barHeight, javaColour, "Kafka Connect")
	for column, heading := range headings {
		text(titleWidth+column*columnWidth, headerHeight-12, "bold", heading)
	}
	for row, c := range results {
		y := headerHeight + row*rowHeight
		text(10, y+barHeight+5, "normal", c.title)
		for column, pair := range [][2]float64{
			{c.millrace.rate.median(), c.fastest.rate.median()},
			{c.millrace.perCPU.median(), c.cheapest.perCPU.median()},
			{float64(c.millraceRSS / 1e6), float64(c.javaRSS / 1e6)},
		} {
			x, scale := titleWidth+column*columnWidth, longestBar/max(pair[0], pair[1])
			bar(x, y, int(pair[0]*scale), millraceColour, rounded(pair[0]))
			bar(x, y+barHeight+2, int(pair[1]*scale), javaColour, rounded(pair[1]))
		}
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}
