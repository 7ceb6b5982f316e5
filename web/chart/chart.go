// Package chart draws a graph as PNG or SVG. One layout paints onto either
// canvas, so the two agree. Text from the network stays text.
package chart

import (
	"cmp"
	"image/color"
	"math"
	"slices"
	"time"

	"github.com/ganglion/ganglion/internal/units"
	"github.com/ganglion/ganglion/web/graph"
	"github.com/ganglion/ganglion/web/param"
)

const (
	marginLeft, marginRight = 58, 16
	marginTop, marginBottom = 30, 24 // around the plot; the legend comes below
	dashLength, dashPitch   = 4, 7
	// maxWork bounds series × pixels, at about a second of drawing.
	maxWork = 1e9
)

var (
	paper    = graph.RGB(0xffffff).Opaque()
	ink      = graph.RGB(0x1f2630).Opaque()
	faintInk = graph.RGB(0x5f6b7a).Opaque()
	gridInk  = color.NRGBA{0x1f, 0x26, 0x30, 0x1c}
	warnInk  = graph.RGB(0xd99100).Opaque()
	critInk  = graph.RGB(0xcc2936).Opaque()
)

// Options say how to draw a graph.
type Options struct {
	Width, Height int         // of the plot area; the image is larger
	Tint          color.NRGBA // of the margins
	Marks         []Mark
}

// ReadSize reads the parameters width and height.
func ReadSize(q *param.Reader, width, height int) Options {
	return Options{Width: q.Int("width", width, 20, 4000), Height: q.Int("height", height, 20, 2000)}
}

// Bytes is about the most memory that drawing an image takes, besides its series.
func (o Options) Bytes() int {
	const legendHeight, pixelBytes = 400, 12 // the picture, a mask to fill shapes with, and the file
	return (o.Width + marginLeft + marginRight) * (o.Height + legendHeight) * pixelBytes
}

// Mark is an event: a line at Start, and shade up to End if that is later.
type Mark struct {
	Start, End int64
	Label      string
	Color      color.NRGBA
}

type point struct{ x, y float64 }

type box struct{ left, top, right, bottom float64 }

type align int

const (
	alignLeft align = iota
	alignCenter
	alignRight
)

type textStyle struct {
	color color.NRGBA
	align align
	title bool
}

// canvas is what a picture is painted on. Shapes are clipped to the plot.
type canvas interface {
	rect(area box, fill color.NRGBA)
	polygons(outlines [][]point, fill color.NRGBA)
	lines(runs [][]point, width float64, dashed bool, stroke color.NRGBA)
	text(baseline point, text string, style textStyle)
}

// picture is a graph laid out.
type picture struct {
	*graph.Graph
	Options
	fonts         *Painter
	plot          box
	width, height int
	scale         scale
	legend        legend
}

func (p *Painter) layOut(g *graph.Graph, options Options) (*picture, error) {
	if len(g.Series)*options.Width*options.Height > maxWork {
		return nil, param.Bad("width", "%d series are too many for an image this large; make it smaller", len(g.Series))
	}
	laid := &picture{Graph: g, Options: options, fonts: p, width: marginLeft + options.Width + marginRight}
	laid.plot = box{marginLeft, marginTop, float64(marginLeft + options.Width), float64(marginTop + options.Height)}
	laid.scale = newScale(g, options.Height)
	laid.legend = laid.layOutLegend(laid.plot.bottom + marginBottom)
	laid.height = int(laid.legend.bottom) + 4
	return laid, nil
}

func (p *picture) x(moment float64) float64 {
	return p.plot.left + (moment-float64(p.Window.From))/float64(p.Window.Seconds())*float64(p.Width)
}

// y keeps far values just outside the plot, where they are cheap to clip.
func (p *picture) y(value float64) float64 {
	return p.plot.bottom - min(max(p.scale.fraction(value), -2), 3)*float64(p.Height)
}

func (p *picture) paint(c canvas) {
	whole := box{0, 0, float64(p.width), float64(p.height)}
	c.rect(whole, paper)
	if p.Tint.A != 0 {
		c.rect(whole, translucent(p.Tint, 0x55)) // pale enough for the text
		c.rect(p.plot, paper)
	}
	p.paintTitle(c)
	p.paintFills(c)
	p.paintAxes(c)
	p.paintMarks(c)
	p.paintLines(c)
	if p.Note != "" {
		middle := point{(p.plot.left + p.plot.right) / 2, (p.plot.top+p.plot.bottom)/2 + 4}
		if len(p.Series) == 0 {
			middle.x = float64(p.width) / 2
		}
		c.text(middle, p.fonts.regular.shorten(p.Note, float64(p.width-16)), textStyle{color: faintInk, align: alignCenter})
	}
	p.paintLegend(c)
}

func (p *picture) paintTitle(c canvas) {
	const baseline, edge, gap = 18, 10, 8
	room := float64(p.width - edge - marginRight)
	title := p.fonts.title.shorten(p.Title, room-min(p.fonts.regular.width(p.Subtitle)+gap, room/2))
	c.text(point{edge, baseline}, title, textStyle{color: ink, title: true})
	used := p.fonts.title.width(title) + gap
	subtitle := p.fonts.regular.shortenName(p.Subtitle, room-used)
	c.text(point{edge + used, baseline}, subtitle, textStyle{color: faintInk})
	used += p.fonts.regular.width(subtitle) + 2*gap

	period := time.Unix(p.Window.To, 0).In(p.Window.Zone).Format("to 2 Jan 2006 15:04 MST")
	word := units.Parse(p.Units).Word()
	if word != "" {
		period = word + " · " + period
	}
	for _, text := range []string{period, word} {
		if p.fonts.regular.width(text) <= room-used {
			c.text(point{p.plot.right, baseline}, text, textStyle{color: faintInk, align: alignRight})
			return
		}
	}
}

func (p *picture) paintAxes(c canvas) {
	if len(p.Series) == 0 {
		return
	}
	for _, tick := range p.scale.ticks {
		y := min(math.Round(p.y(tick)), p.plot.bottom)
		c.rect(box{p.plot.left, y, p.plot.right, y + 1}, gridInk)
		c.text(point{p.plot.left - 6, y + 4}, p.scale.label(tick, units.Parse(p.Units)), textStyle{color: faintInk, align: alignRight})
	}
	for _, tick := range timeTicks(p.Window, p.Width) {
		x := math.Floor(p.x(float64(tick.moment)))
		c.rect(box{x, p.plot.top, x + 1, p.plot.bottom + 4}, gridInk)
		c.text(point{x, p.plot.bottom + 15}, tick.label, textStyle{color: faintInk, align: alignCenter})
	}
}

func (p *picture) paintMarks(c canvas) {
	for _, mark := range p.Marks {
		start, end := math.Floor(p.x(float64(mark.Start))), min(math.Ceil(p.x(float64(mark.End))), p.plot.right)
		if mark.End > mark.Start {
			c.rect(box{max(start, p.plot.left), p.plot.top, end, p.plot.bottom}, translucent(mark.Color, 0x24))
		}
		if start >= p.plot.left {
			c.rect(box{start, p.plot.top - 3, start + 1, p.plot.bottom}, mark.Color)
		}
	}
}

func translucent(c color.NRGBA, alpha uint8) color.NRGBA {
	c.A = alpha
	return c
}

// paintFills draws areas, and each stack series on the ones before it.
func (p *picture) paintFills(c canvas) {
	zero, floor := make([]float64, p.Count), make([]float64, p.Count)
	for _, series := range p.Series {
		switch series.Style {
		case graph.Area:
			c.polygons(p.bands(series.Values, zero), translucent(series.Color.Light.Opaque(), 0x40))
		case graph.Stack:
			c.polygons(p.bands(series.Values, floor), series.Color.Light.Opaque())
			addKnown(floor, series.Values)
		}
	}
}

func addKnown(sums, values []float64) {
	for i, value := range values {
		if graph.Known(value) {
			sums[i] += value
		}
	}
}

func (p *picture) paintLines(c canvas) {
	usual := 1.5
	if len(p.Series) > 20 {
		usual = 1
	}
	for _, series := range p.Series {
		if series.Style != graph.Stack {
			c.lines(p.runs(series.Values, func(i int) float64 { return series.Values[i] }), cmp.Or(series.Width, usual), series.Previous, series.Color.Light.Opaque())
		}
	}
	for _, level := range []struct {
		value float64
		color color.NRGBA
	}{{p.Warn, warnInk}, {p.Crit, critInk}} {
		if y := math.Round(p.y(level.value)) + 0.5; graph.Known(level.value) {
			c.lines([][]point{{{p.plot.left, y}, {p.plot.right, y}}}, 1, true, level.color)
		}
	}
}

// runs returns a line for each stretch of known values. It passes through the
// middle of each row and reaches the ends of the stretch, so one value shows too.
func (p *picture) runs(values []float64, height func(row int) float64) (runs [][]point) {
	var run []point
	for i, value := range values {
		if !graph.Known(value) {
			continue
		}
		start, end, y := p.x(float64(p.End(i-1))), p.x(float64(p.End(i))), p.y(height(i))
		if run == nil {
			run = append(run, point{max(start, p.plot.left-1), y})
		}
		run = append(run, point{min(max((start+end)/2, p.plot.left-1), p.plot.right+1), y})
		if i+1 == len(values) || !graph.Known(values[i+1]) {
			runs, run = append(runs, append(run, point{min(end, p.plot.right+1), y})), nil
		}
	}
	return runs
}

// bands returns the outlines of values lying on a floor.
func (p *picture) bands(values, floor []float64) [][]point {
	outlines := p.runs(values, func(i int) float64 { return floor[i] + values[i] })
	for i, bottom := range p.runs(values, func(i int) float64 { return floor[i] }) {
		slices.Reverse(bottom)
		outlines[i] = append(outlines[i], bottom...)
	}
	return outlines
}
