package simulate

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"coppice.dev/coppice/internal/cli/output"
	"coppice.dev/coppice/internal/scheduler/simulate"
)

// The chart's measures, in pixels.
const (
	chartWidth, margin              = 900, 20
	plotLeft, plotWidth, plotHeight = 130, 720, 120
	lineHeight, barHeight           = 22, 14
	// steps is how many equal times a plot is cut into. Each shows its mean.
	steps = 240

	green, blue, paleBlue, grey = "#2da44e", "#0969da", "#b6d7fb", "#d0d7de"
)

// chart is an SVG in the making, from the top down.
type chart struct {
	body bytes.Buffer
	y    int
}

// writeChart draws GPU use and the line's length over time, and the waits by size.
func (r *Report) writeChart(out io.Writer, title string) error {
	c := &chart{}
	c.heading(title + ": " + r.headline())
	c.line(r.use() + " " + r.loss())
	if len(r.NeverStart) > 0 {
		c.line(r.misfits() + ".")
	}

	c.heading("GPU use")
	c.plot(means(r.timeline, func(p simulate.Period) float64 { return 100 * float64(p.GPUs) / float64(r.GPUs) }), 100, "%", green, r.Seconds)
	c.heading("Jobs in line")
	waiting := means(r.timeline, func(p simulate.Period) float64 { return float64(p.Waiting) })
	c.plot(waiting, 2*math.Ceil(max(slices.Max(waiting), 1)/2), "", blue, r.Seconds)
	c.heading("Waits by GPUs a job: the mean, and paler the 95th percentile")
	c.bars(r.sizes())

	const page = `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13" fill="#24292f">
<rect width="%[1]d" height="%[2]d" fill="white"/>
%[3]s</svg>
`
	_, err := fmt.Fprintf(out, page, chartWidth, c.y+margin, c.body.Bytes())
	return err
}

// means returns a figure's mean in each step of a timeline.
func means(timeline []simulate.Period, figure func(simulate.Period) float64) []float64 {
	result := make([]float64, steps)
	if len(timeline) == 0 {
		return result
	}
	start := timeline[0].From
	step := max((timeline[len(timeline)-1].To-start)/steps, 1)
	for _, period := range timeline {
		for i := int((period.From - start) / step); i < steps && start+time.Duration(i)*step < period.To; i++ {
			from := start + time.Duration(i)*step
			result[i] += figure(period) * float64(period.Within(from, from+step)) / float64(step)
		}
	}
	return result
}

func (c *chart) text(x, y int, attributes, text string) {
	fmt.Fprintf(&c.body, `<text x="%d" y="%d" %s>`, x, y, attributes)
	_ = xml.EscapeText(&c.body, []byte(output.Clean(text))) // A buffer takes all.
	c.body.WriteString("</text>\n")
}

func (c *chart) rect(x, y, width, height int, fill string) {
	fmt.Fprintf(&c.body, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`+"\n", x, y, width, height, fill)
}

func (c *chart) heading(text string) {
	c.y += 3 * lineHeight / 2
	c.text(margin, c.y, `font-weight="bold"`, text)
}

func (c *chart) line(text string) {
	c.y += lineHeight
	c.text(margin, c.y, "", text)
}

func (c *chart) plot(values []float64, top float64, unit, fill string, seconds float64) {
	base := c.y + barHeight + plotHeight
	for half := range 3 {
		y := base - half*plotHeight/2
		c.rect(plotLeft, y, plotWidth, 1, grey)
		c.text(plotLeft-8, y+4, `text-anchor="end"`, fmt.Sprintf("%.0f%s", top*float64(half)/2, unit))
	}
	fmt.Fprintf(&c.body, `<path fill="%s" d="M%d %d`, fill, plotLeft, base)
	for _, value := range values {
		fmt.Fprintf(&c.body, "V%.1fh%d", float64(base)-plotHeight*value/top, plotWidth/steps)
	}
	fmt.Fprintf(&c.body, "V%dZ\"/>\n", base)
	c.y = base + lineHeight
	for quarter := range 5 {
		x := plotLeft + quarter*plotWidth/4
		c.rect(x, base, 1, 6, grey)
		c.text(x, c.y, `text-anchor="middle"`, span(seconds*float64(quarter)/4))
	}
}

func (c *chart) bars(sizes []SizeWaits) {
	const longestBar = plotWidth - 280 // The rest is for its figures.
	top := 1.0
	for _, size := range sizes {
		top = max(top, size.Mean, size.P95)
	}
	for _, size := range sizes {
		c.y += lineHeight
		mean, p95, figures := int(longestBar*size.Mean/top), int(longestBar*size.P95/top), "no jobs"
		if size.Jobs > 0 {
			figures = fmt.Sprintf("mean %s, p95 %s, %s", span(size.Mean), span(size.P95), output.Count(size.Jobs, "job"))
		}
		c.text(plotLeft-8, c.y, `text-anchor="end"`, size.name())
		c.rect(plotLeft, c.y-barHeight+2, p95, barHeight, paleBlue)
		c.rect(plotLeft, c.y-barHeight+2, mean, barHeight, blue)
		c.text(plotLeft+max(mean, p95)+8, c.y, "", figures)
	}
}
