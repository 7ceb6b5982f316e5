package gxml

import (
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/ganglion/ganglion/internal/model"
)

// spoofStart comes just before the value of a SpoofHost pair.
const spoofStart = `<EXTRA_ELEMENT NAME="` + model.SpoofHost + `" VAL="`

// Catalog holds each distinct descriptor once, for as long as something uses
// it. It is safe for concurrent use.
type Catalog struct {
	dialect Dialect

	mu       sync.Mutex
	byMarkup map[string]weak.Pointer[model.Descriptor]
}

// NewCatalog returns a catalog whose descriptors are rendered in the dialect.
func NewCatalog(dialect Dialect) *Catalog {
	return &Catalog{dialect: dialect, byMarkup: map[string]weak.Pointer[model.Descriptor]{}}
}

// Describe returns the shared descriptor equal to wanted, with its Markup
// filled in. It renders wanted to find it, so hot paths keep the result.
func (c *Catalog) Describe(wanted model.Descriptor) *model.Descriptor {
	var storage [512]byte
	markup, valueAt, ageAt := c.render(storage[:0], &wanted)
	end := len(markup)
	if c.dialect == GmondBare { // Descriptors differ in what they do not show, too.
		markup = appendExtra(markup, wanted.Extra)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.byMarkup[string(markup)].Value(); known != nil {
		return known
	}
	key := string(markup)
	shared := new(wanted)
	shared.Extra = slices.Clone(wanted.Extra)
	shared.Markup = model.Markup{Open: key[:valueAt], Middle: key[valueAt:ageAt], Close: key[ageAt:end]}
	if at := strings.Index(key[:end], spoofStart+`"`); at >= 0 {
		shared.Markup.Close, shared.Markup.AfterSpoof = key[ageAt:at+len(spoofStart)], key[at+len(spoofStart):]
	}
	shared.Provisional = shared.Lookup(model.Provisional) != ""
	c.byMarkup[key] = weak.Make(shared)
	runtime.AddCleanup(shared, c.forget, key)
	return shared
}

// Len returns the number of descriptors held.
func (c *Catalog) Len() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.byMarkup)
}

func (c *Catalog) forget(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byMarkup[key].Value() == nil { // It may have been described again since.
		delete(c.byMarkup, key)
	}
}

// render writes a METRIC element with an empty VAL and TN, and says where they go.
func (c *Catalog) render(out []byte, d *model.Descriptor) (markup []byte, valueAt, ageAt int) {
	out = appendText(append(out, "<METRIC"...), "NAME", d.Name)
	out = append(out, ` VAL="`...)
	valueAt = len(out)
	out = appendText(append(out, '"'), "TYPE", d.Type)
	out = appendText(out, "UNITS", d.Units)
	out = append(out, ` TN="`...)
	ageAt = len(out)
	out = appendNumber(append(out, '"'), "TMAX", int64(d.TMax))
	out = appendNumber(out, "DMAX", int64(d.DMax))
	out = appendText(out, "SLOPE", d.Slope.String())
	if c.dialect == Gmetad {
		out = appendText(out, "SOURCE", sourceOf(d))
	}
	out = append(out, ">\n"...)
	if c.dialect != GmondBare {
		out = appendExtra(out, d.Extra)
	} else if mark := d.Lookup(model.Provisional); mark != "" { // Without it gmetad would take a guess for the truth.
		out = appendExtra(out, []model.Pair{{Name: model.Provisional, Value: mark}})
	}
	return append(out, "</METRIC>\n"...), valueAt, ageAt
}
