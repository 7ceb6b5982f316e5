package chart

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"image/color"

	"github.com/ganglion/ganglion/web/graph"
)

// SVG draws a graph. It uses attributes and no styles, which a content policy would block.
func (p *Painter) SVG(g *graph.Graph, options Options) ([]byte, error) {
	picture, err := p.layOut(g, options)
	if err != nil {
		return nil, err
	}
	c := &drawing{}
	fmt.Fprintf(c, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`font-family="Go,Helvetica,Arial,sans-serif" font-size="%d"><title>`, picture.width, picture.height, regularSize)
	c.escape(g.Title + " " + g.Subtitle)
	fmt.Fprintf(c, `</title><clipPath id="plot"><rect x="%g" y="%g" width="%d" height="%d"/></clipPath>`,
		picture.plot.left, picture.plot.top-1, options.Width, options.Height+2)
	picture.paint(c)
	c.WriteString("</svg>\n")
	return c.Bytes(), nil
}

type drawing struct{ bytes.Buffer }

func (d *drawing) escape(text string) { _ = xml.EscapeText(d, []byte(text)) } // a buffer cannot fail

func paintAttribute(name string, c color.NRGBA) string {
	attribute := fmt.Sprintf(`%s="#%02x%02x%02x"`, name, c.R, c.G, c.B)
	if c.A != 255 {
		attribute += fmt.Sprintf(` %s-opacity="%.2f"`, name, float64(c.A)/255)
	}
	return attribute
}

func (d *drawing) rect(area box, fill color.NRGBA) {
	fmt.Fprintf(d, `<rect x="%g" y="%g" width="%g" height="%g" %s/>`,
		area.left, area.top, max(area.right-area.left, 0), area.bottom-area.top, paintAttribute("fill", fill))
}

func (d *drawing) path(runs [][]point, attributes string) {
	if len(runs) == 0 {
		return
	}
	d.WriteString(`<path clip-path="url(#plot)" ` + attributes + ` d="`)
	for _, run := range runs {
		d.WriteByte('M')
		for _, p := range run {
			text := append(graph.AppendRounded(d.AvailableBuffer(), p.x, 5), ',')
			d.Write(append(graph.AppendRounded(text, p.y, 4), ' '))
		}
	}
	d.WriteString(`"/>`)
}

func (d *drawing) polygons(outlines [][]point, fill color.NRGBA) {
	d.path(outlines, paintAttribute("fill", fill))
}

func (d *drawing) lines(runs [][]point, width float64, dashed bool, stroke color.NRGBA) {
	attributes := fmt.Sprintf(`fill="none" stroke-linejoin="round" stroke-width="%g" %s`, width, paintAttribute("stroke", stroke))
	if dashed {
		attributes += fmt.Sprintf(` stroke-dasharray="%d %d"`, dashLength, dashPitch-dashLength)
	}
	d.path(runs, attributes)
}

func (d *drawing) text(baseline point, text string, style textStyle) {
	fmt.Fprintf(d, `<text x="%g" y="%g" text-anchor="%s" %s`,
		baseline.x, baseline.y, [...]string{"start", "middle", "end"}[style.align], paintAttribute("fill", style.color))
	if style.title {
		fmt.Fprintf(d, ` font-size="%d" font-weight="500"`, titleSize)
	}
	d.WriteByte('>')
	d.escape(text)
	d.WriteString("</text>")
}
