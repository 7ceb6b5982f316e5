// Package units reads the units that senders declare, converts between those of
// one family, and writes values so that they read naturally: 1.4 TiB, 35%, 12k/s.
package units

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ganglion/ganglion/internal/model"
)

//go:embed units.json
var unitsJSON []byte

// family is the units that measure one thing. Sizes are in its Base.
type family struct {
	Base    string
	Convert bool // the API always gives these in the base
	// Symbols keep their letter case, since Mb is not MB. Words are in any case.
	Symbols, Words map[string]float64
	Rungs          []Rung
}

// Rung is a unit that values are written in.
type Rung struct {
	Size   float64
	Suffix string
}

type definitions struct {
	Rate     *regexp.Regexp
	Families []*family
	Counts   []Rung
}

var defined = sync.OnceValue(func() (d definitions) {
	if err := json.Unmarshal(unitsJSON, &d); err != nil {
		panic(err)
	}
	d.Rate = regexp.MustCompile("(?is)" + d.Rate.String())
	return d
})

// Unit is a sender's unit, understood.
type Unit struct {
	name, per string  // per is "/s" for a rate
	family    *family // nil if the name is only a word
	size      float64
}

// Parse reads a unit. One that it does not know counts whatever it names.
func Parse(text string) Unit {
	u := Unit{name: strings.TrimSpace(text), size: 1}
	if strings.ContainsAny(u.name, "/ ") { // most units are spared the pattern
		if match := defined().Rate.FindStringSubmatch(u.name); match != nil {
			u.name, u.per = match[1], "/s"
		}
	}
	word := strings.ToLower(u.name)
	for _, f := range defined().Families {
		if size := cmp.Or(f.Symbols[u.name], f.Words[word]); size != 0 {
			u.family, u.size = f, size
		}
	}
	return u
}

// OfHistory returns the units of a metric's history, which for a counter is a rate.
func OfHistory(d *model.Descriptor) string {
	text := strings.TrimSpace(d.Units)
	if d.Slope.IsRate() && Parse(text).per == "" {
		return text + "/s"
	}
	return text
}

// Base returns the unit that all of its family convert to, and the factor that does so.
func (u Unit) Base() (string, float64) {
	if u.family == nil {
		return u.name + u.per, 1
	}
	return u.family.Base + u.per, u.size
}

// Natural returns the unit that the API gives values in, and the factor that converts them.
func (u Unit) Natural() (string, float64) {
	if u.family != nil && (u.family.Convert || u.size == 1) {
		return u.Base()
	}
	return u.name + u.per, 1
}

// Convert returns the factor that turns values in one unit into another, if both measure the same thing.
func Convert(from, to string) (factor float64, ok bool) {
	if from == to {
		return 1, true
	}
	a, b := Parse(from), Parse(to)
	// Case matters in a short symbol that is not known here, such as mW or MW.
	sameWord := a.name == b.name || len(a.name) > 3 && strings.EqualFold(a.name, b.name)
	return a.size / b.size, a.family == b.family && a.per == b.per && (a.family != nil || sameWord)
}

// Word returns a unit that is too long to follow every number, such as "packets/s", or "".
func (u Unit) Word() string {
	if u.family != nil {
		return ""
	}
	return u.name + u.per
}

// RungFor returns the rung on which a value has the fewest digits without falling
// below 1. Its size is in the sender's unit.
func (u Unit) RungFor(value float64) Rung {
	rungs, per := defined().Counts, ""
	if u.family != nil {
		rungs, per = u.family.Rungs, u.per
	}
	// The margin makes 999.7 "1k", since it would round to 1000. Zero needs no small unit.
	size, chosen := cmp.Or(math.Abs(value)*u.size*1.0005, min(u.size, 1)), rungs[0]
	for _, rung := range slices.Backward(rungs) {
		if rung.Size <= size {
			chosen = rung
			break
		}
	}
	return Rung{chosen.Size / u.size, chosen.Suffix + per}
}

// Bare writes a value to about three digits, without the unit's Word.
func (u Unit) Bare(value float64) string {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return "–"
	}
	rung := u.RungFor(value)
	return threeDigits(value/rung.Size) + rung.Suffix
}

// Format writes a value with its whole unit.
func (u Unit) Format(value float64) string {
	if u.family == nil && u.name != "" {
		return u.Bare(value) + " " + u.Word()
	}
	return u.Bare(value) + u.Word()
}

func threeDigits(number float64) string {
	size := math.Abs(number)
	if size == 0 {
		return "0"
	}
	if size < 1e-4 || size >= 1e6 {
		return strings.NewReplacer("e-0", "e-", "e+0", "e+").Replace(strconv.FormatFloat(number, 'e', 1, 64))
	}
	decimals := 2 - int(math.Floor(math.Log10(size)))
	if size < 1 {
		decimals--
	}
	scale := math.Pow10(max(decimals, 0))
	return strconv.FormatFloat(math.Round(number*scale)/scale, 'f', -1, 64)
}
