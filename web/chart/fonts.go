package chart

import (
	"image"
	"image/draw"
	"strings"
	"sync"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomedium"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

const regularSize, titleSize = 11, 13

// Painter draws pictures, and keeps the letters that it has rendered. It is safe for concurrent use.
type Painter struct {
	regular, title typeface
	encoder        encoder
}

// NewPainter returns a painter with the built-in fonts, which are parsed when first used.
func NewPainter() *Painter {
	return &Painter{regular: typeface{data: goregular.TTF, size: regularSize}, title: typeface{data: gomedium.TTF, size: titleSize}}
}

type typeface struct {
	data []byte
	size float64

	mu     sync.Mutex
	face   font.Face
	glyphs map[rune]glyph
}

type glyph struct {
	mask    *image.Alpha // placed relative to the pen
	advance float64
}

func (t *typeface) glyph(letter rune) glyph {
	t.mu.Lock()
	defer t.mu.Unlock()
	if known, ok := t.glyphs[letter]; ok {
		return known
	}
	if t.face == nil {
		parsed, _ := opentype.Parse(t.data) // it is built in
		t.face, _ = opentype.NewFace(parsed, &opentype.FaceOptions{Size: t.size, DPI: 72})
		t.glyphs = map[rune]glyph{}
	}
	bounds, mask, from, advance, inFont := t.face.Glyph(fixed.Point26_6{}, letter)
	made := glyph{image.NewAlpha(bounds), float64(advance.Round())}
	if mask != nil {
		draw.Draw(made.mask, bounds, mask, from, draw.Src)
	}
	if inFont {
		t.glyphs[letter] = made
	}
	return made
}

func (t *typeface) width(text string) (width float64) {
	for _, letter := range text {
		width += t.glyph(letter).advance
	}
	return width
}

// shortenName is shorten for a host's name. It keeps the end of the part before
// the domain, which is where neighbours differ.
func (t *typeface) shortenName(name string, room float64) string {
	const kept = 8
	host, _, _ := strings.Cut(name, ".")
	letters := []rune(host)
	if t.width(name) <= room || len(letters) <= kept || t.width(host+"…") <= room {
		return t.shorten(name, room)
	}
	tail := string(letters[len(letters)-kept:])
	return t.shorten(t.shorten(name, room-t.width(tail))+tail, room)
}

// shorten cuts text to fit the room, and marks the cut.
func (t *typeface) shorten(text string, room float64) string {
	width, fits, ellipsis := 0.0, 0, t.width("…")
	for at, letter := range text {
		if width+ellipsis <= room {
			fits = at
		}
		if width += t.glyph(letter).advance; width > room {
			return text[:fits] + "…"
		}
	}
	return text
}
