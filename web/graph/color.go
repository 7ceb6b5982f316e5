package graph

import (
	"fmt"
	"image/color"
	"strconv"
	"strings"
)

// Color is a series' colour on a light and on a dark background, as 0xRRGGBB.
type Color struct{ Light, Dark RGB }

// RGB is a colour as 0xRRGGBB.
type RGB uint32

func (c RGB) String() string { return fmt.Sprintf("#%06x", uint32(c)) }

// Opaque returns the colour for drawing.
func (c RGB) Opaque() color.NRGBA { return color.NRGBA{uint8(c >> 16), uint8(c >> 8), uint8(c), 255} }

// The hues follow Okabe and Ito's and Paul Tol's sets, which stay distinct
// under the common kinds of colour blindness. Greys are for what is spare.
var (
	blue       = Color{0x3b74d9, 0x5b92ee}
	orange     = Color{0xe58f4e, 0xe39a62}
	green      = Color{0x1f9c9c, 0x3fb8b8}
	pink       = Color{0xd97aa8, 0xd87fab}
	sky        = Color{0x7cc0ee, 0x9bd4f5}
	vermillion = Color{0xd55e00, 0xf07a3a}
	indigo     = Color{0x4b35a0, 0xa08be6}
	olive      = Color{0x999933, 0xbbbb55}
	wine       = Color{0x882255, 0xc2558a}
	teal       = Color{0x7fcdbb, 0x8fd9c8}
	ink        = Color{0x3d4551, 0xc9d1dc}
	spare      = Color{0xdfe4ea, 0x333b46}

	palette = []Color{blue, orange, green, pink, sky, vermillion, indigo, olive, wine, teal}
)

// ParseRGB reads "rrggbb", with or without "#" and a trailing alpha.
func ParseRGB(text string) (RGB, bool) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "#")
	if len(text) != 6 && len(text) != 8 {
		return 0, false
	}
	value, err := strconv.ParseUint(text[:6], 16, 24)
	return RGB(value), err == nil
}

// chosenColor keeps a user's colour, and lightens it where it would vanish on dark.
func chosenColor(light RGB) Color {
	c := light.Opaque()
	if color.GrayModel.Convert(c).(color.Gray).Y >= 96 {
		return Color{light, light}
	}
	lift := func(channel uint8) RGB { return RGB(channel) + (255-RGB(channel))*2/5 }
	return Color{light, lift(c.R)<<16 | lift(c.G)<<8 | lift(c.B)}
}
