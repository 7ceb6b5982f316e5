package chart

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"github.com/ganglion/ganglion/internal/units"
	"github.com/ganglion/ganglion/web/graph"
)

const (
	legendEdge   = 10
	legendRow    = 14
	swatchRoom   = 14
	figureWidth  = 62
	tableWidth   = 4*figureWidth + 90 // the least for a name and its four figures
	gutter       = 20
	maxTableRows = 16
	maxFlowRows  = 4
	maxMarkRows  = 3
)

// legend is laid out before the image's height is known, and painted after.
type legend struct {
	swatches []swatch
	words    []word
	bottom   float64
}

type swatch struct {
	area  box
	color color.NRGBA
}

type word struct {
	at    point
	text  string
	style textStyle
}

func (p *picture) paintLegend(c canvas) {
	for _, s := range p.legend.swatches {
		c.rect(s.area, s.color)
	}
	for _, w := range p.legend.words {
		c.text(w.at, w.text, w.style)
	}
}

// layOutLegend gives each series its figures if there is room, and otherwise its name.
func (p *picture) layOutLegend(top float64) legend {
	l := legend{bottom: top - 4}
	if p.HideLegend || len(p.Series) == 0 {
		return l
	}
	l.bottom = top
	room := p.plot.right - legendEdge
	switch columns := int((room + gutter) / (tableWidth + gutter)); {
	case room >= tableWidth:
		p.addTable(&l, min(max(columns, 1), (len(p.Series)+3)/4), room)
	case len(p.Series) == 1:
		low, high := graph.Extent(p.Series[0].Values)
		format := p.formatOf(p.Series[0])
		text := fmt.Sprintf("last %s   min %s   max %s", format(p.current(p.Series[0])), format(low), format(high))
		l.addNote(p.fonts.regular.shorten(text, room))
	default:
		p.addNames(&l, room)
	}
	if p.Warning != "" {
		l.addNote(p.fonts.regular.shorten(p.Warning, room))
	}
	for i, mark := range p.Marks {
		if i == maxMarkRows {
			l.addNote(fmt.Sprintf("and %d more events", len(p.Marks)-i))
			break
		}
		l.swatches = append(l.swatches, swatch{box{legendEdge + 3, l.bottom + 1, legendEdge + 5, l.bottom + 12}, mark.Color})
		l.addWord(legendEdge+swatchRoom, l.bottom, p.fonts.regular.shorten(mark.Label, room-swatchRoom), textStyle{color: faintInk})
		l.bottom += legendRow
	}
	return l
}

func (l *legend) addWord(x, top float64, text string, style textStyle) {
	l.words = append(l.words, word{point{x, top + 10}, text, style})
}

func (l *legend) addNote(text string) {
	l.addWord(legendEdge, l.bottom, text, textStyle{color: faintInk})
	l.bottom += legendRow
}

// addName shows how a series is drawn, and its name.
func (l *legend) addName(x, top float64, series graph.Series, name string) {
	areas := []box{{x, top + 2, x + 9, top + 11}}
	if series.Previous {
		areas = []box{{x, top + 5, x + 4, top + 7}, {x + 6, top + 5, x + 10, top + 7}}
	} else if series.Style == graph.Line {
		areas = []box{{x, top + 5, x + 10, top + 8}}
	}
	for _, area := range areas {
		l.swatches = append(l.swatches, swatch{area, series.Color.Light.Opaque()})
	}
	l.addWord(x+swatchRoom, top, name, textStyle{color: ink})
}

// formatOf returns how to write a series' values. A unit that all share, and that is a word, is in the title.
func (p *picture) formatOf(series graph.Series) func(float64) string {
	if series.Units != "" {
		return units.Parse(series.Units).Format
	}
	return units.Parse(p.Units).Bare
}

// totalFirst puts the total where a legend that is cut short still shows it.
func totalFirst(series []graph.Series) []graph.Series {
	if i := slices.IndexFunc(series, func(s graph.Series) bool { return s.Total }); i > 0 {
		return slices.Concat(series[i:i+1], series[:i], series[i+1:])
	}
	return series
}

// current returns a series' value at the end of the graph. One that stopped earlier has none.
func (p *picture) current(series graph.Series) float64 {
	const unfinishedRows = 4
	return graph.Latest(series.Values[max(len(series.Values)-max(unfinishedRows, series.Pending+1), 0):])
}

func (p *picture) addTable(l *legend, columns int, room float64) {
	shown := min(len(p.Series), columns*maxTableRows)
	rows := (shown + columns - 1) / columns
	pitch := math.Floor((room + gutter) / float64(columns))
	addFigures := func(column int, top float64, style textStyle, figures ...string) {
		for i, figure := range figures {
			l.addWord(legendEdge+float64(column+1)*pitch-gutter-float64(3-i)*figureWidth, top, figure, style)
		}
	}
	for i, series := range totalFirst(p.Series)[:shown] {
		column, top := i/rows, l.bottom+float64(1+i%rows)*legendRow
		if i%rows == 0 {
			addFigures(column, l.bottom, textStyle{color: faintInk, align: alignRight}, "Last", "Min", "Avg", "Max")
		}
		l.addName(legendEdge+float64(column)*pitch, top, series, p.fonts.regular.shortenName(series.Label, pitch-gutter-4*figureWidth-swatchRoom))
		low, high := graph.Extent(series.Values)
		format := p.formatOf(series)
		addFigures(column, top, textStyle{color: ink, align: alignRight},
			format(p.current(series)), format(low), format(graph.Mean(series.Values)), format(high))
	}
	l.bottom += float64(1+rows) * legendRow
	if shown < len(p.Series) {
		l.addNote(fmt.Sprintf("and %d more", len(p.Series)-shown))
	}
}

func (p *picture) addNames(l *legend, room float64) {
	x, row := 0.0, 1
	for i, series := range totalFirst(p.Series) {
		name := p.fonts.regular.shortenName(series.Label, room-swatchRoom)
		width := swatchRoom + p.fonts.regular.width(name)
		if x+width > room {
			x, row, l.bottom = 0, row+1, l.bottom+legendRow
		}
		if row > maxFlowRows {
			l.addNote(fmt.Sprintf("and %d more", len(p.Series)-i))
			return
		}
		l.addName(legendEdge+x, l.bottom, series, name)
		x += math.Ceil(width) + 10
	}
	l.bottom += legendRow
}
