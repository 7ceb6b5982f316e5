package chart

import (
	"image"
	"image/color"
	"image/draw"
	"math"

	"golang.org/x/image/vector"

	"github.com/ganglion/ganglion/web/graph"
)

// PNG draws a graph.
func (p *Painter) PNG(g *graph.Graph, options Options) ([]byte, error) {
	picture, err := p.layOut(g, options)
	if err != nil {
		return nil, err
	}
	plot := pixels(picture.plot)
	c := &raster{image: image.NewRGBA(image.Rect(0, 0, picture.width, picture.height)), plot: plot, fonts: p}
	picture.paint(c)
	return p.encoder.encode(c.image), nil
}

type raster struct {
	image    *image.RGBA
	plot     image.Rectangle
	fonts    *Painter
	outlines vector.Rasterizer
	coverage []uint8
}

func pixels(area box) image.Rectangle {
	return image.Rect(int(area.left), int(area.top), int(area.right), int(area.bottom))
}

func (r *raster) rect(area box, fill color.NRGBA) {
	draw.Draw(r.image, pixels(area), image.NewUniform(fill), image.Point{}, draw.Over)
}

func (r *raster) polygons(outlines [][]point, fill color.NRGBA) {
	top, bottom := math.Inf(1), math.Inf(-1)
	for _, outline := range outlines {
		for _, p := range outline {
			top, bottom = min(top, p.y), max(bottom, p.y)
		}
	}
	// A line along the top or bottom of the axis keeps its whole width.
	area := image.Rect(r.plot.Min.X, r.plot.Min.Y-1, r.plot.Max.X, r.plot.Max.Y+1).
		Intersect(image.Rectangle{image.Pt(0, int(top)), image.Pt(r.plot.Max.X, int(bottom)+1)})
	if top >= bottom || area.Empty() {
		return
	}
	r.outlines.Reset(area.Dx(), area.Dy())
	for _, outline := range outlines {
		for i, p := range outline {
			if x, y := float32(p.x-float64(area.Min.X)), float32(p.y-float64(area.Min.Y)); i == 0 {
				r.outlines.MoveTo(x, y)
			} else {
				r.outlines.LineTo(x, y)
			}
		}
		r.outlines.ClosePath()
	}
	if r.coverage == nil {
		r.coverage = make([]uint8, r.plot.Dx()*(r.plot.Dy()+2))
	}
	mask := &image.Alpha{Pix: r.coverage[:area.Dx()*area.Dy()], Stride: area.Dx(), Rect: area.Sub(area.Min)}
	r.outlines.DrawOp = draw.Src
	r.outlines.Draw(mask, mask.Rect, image.Opaque, image.Point{})
	draw.DrawMask(r.image, area, image.NewUniform(fill), image.Point{}, mask, image.Point{}, draw.Over)
}

func (r *raster) lines(runs [][]point, width float64, dashed bool, stroke color.NRGBA) {
	var pieces [][]point
	for _, run := range runs {
		for i, to := range run[1:] {
			if dashed {
				pieces = appendDashes(pieces, run[i], to, width)
			} else {
				pieces = appendStroke(pieces, run[i], to, width)
			}
		}
	}
	r.polygons(pieces, stroke)
}

// appendStroke adds the outline of one straight piece of a line. All outlines
// turn the same way, so that they add up where they overlap.
func appendStroke(pieces [][]point, from, to point, width float64) [][]point {
	length := math.Hypot(to.x-from.x, to.y-from.y)
	if length == 0 {
		return pieces
	}
	dx, dy := (from.y-to.y)/length*width/2, (to.x-from.x)/length*width/2
	return append(pieces, []point{{from.x + dx, from.y + dy}, {to.x + dx, to.y + dy}, {to.x - dx, to.y - dy}, {from.x - dx, from.y - dy}})
}

// appendDashes adds the parts of a piece that lie on a dash. Dashes are counted
// along the time axis, so they stay visible on a jagged line.
func appendDashes(pieces [][]point, from, to point, width float64) [][]point {
	at := func(x float64) point { return point{x, from.y + (to.y-from.y)*(x-from.x)/(to.x-from.x)} }
	for dash := math.Floor(from.x/dashPitch) * dashPitch; dash < to.x; dash += dashPitch {
		if start, end := max(dash, from.x), min(dash+dashLength, to.x); start < end {
			pieces = appendStroke(pieces, at(start), at(end), width)
		}
	}
	return pieces
}

func (r *raster) text(baseline point, text string, style textStyle) {
	face := &r.fonts.regular
	if style.title {
		face = &r.fonts.title
	}
	pen := image.Pt(int(baseline.x-face.width(text)*float64(style.align)/2), int(baseline.y))
	fill := image.NewUniform(style.color)
	for _, letter := range text {
		g := face.glyph(letter)
		draw.DrawMask(r.image, g.mask.Rect.Add(pen), fill, image.Point{}, g.mask, g.mask.Rect.Min, draw.Over)
		pen.X += int(g.advance)
	}
}
