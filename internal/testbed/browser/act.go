package browser

import (
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// Go loads an address, which may be relative to the first one, such as "?c=web".
func (p *Page) Go(address string) {
	p.t.Helper()
	to, err := p.base.Parse(address)
	if err != nil {
		p.t.Fatal(err)
	}
	must(p, chromedp.Navigate(to.String()))
	p.Settle()
}

// Back presses the Back button.
func (p *Page) Back() {
	p.t.Helper()
	Eval[bool](p, `new Promise(done => { addEventListener("popstate", () => done(true), {once: true}); history.back() })`)
	p.Settle()
}

// Resize sets the size of the window's inside.
func (p *Page) Resize(width, height int64) {
	p.t.Helper()
	must(p, chromedp.EmulateViewport(width, height))
}

// Travel sets the browser's own time zone, for the pages that it loads from now on.
func (p *Page) Travel(zone string) {
	p.t.Helper()
	if _, err := chromedp.Call(p.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone}); err != nil {
		p.t.Fatal(err)
	}
}

// Prefer sets the system's colour scheme to "light" or "dark".
func (p *Page) Prefer(scheme string) {
	p.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		p.t.Fatal(err)
	}
}

type box struct {
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// locate scrolls to the first visible element that matches and says the text.
func (p *Page) locate(selector, text string) box {
	p.t.Helper()
	find := Call(`(s, text) => [...document.querySelectorAll(s)].find(e => e.checkVisibility() &&
		[e.innerText, e.textContent, e.ariaLabel].join(" ").includes(text))`, selector, text)
	p.WaitFor(find)
	Eval[bool](p, find+`.scrollIntoView({block: "nearest"}), true`)
	p.Settle()
	return Eval[box](p, `(({x, y, width, height}) => ({x, y, width, height}))(`+find+`.getBoundingClientRect())`)
}

// Click clicks the middle of the first element that matches and whose text or label holds the given text.
func (p *Page) Click(selector, text string) {
	p.t.Helper()
	b := p.locate(selector, text)
	must(p, chromedp.MouseClickXY(b.X+b.Width/2, b.Y+b.Height/2))
}

// Hover moves the mouse to a place on an element, given as shares of its width and height.
func (p *Page) Hover(selector string, across, down float64) {
	p.t.Helper()
	b := p.locate(selector, "")
	must(p, chromedp.MouseEvent(chromedp.MouseMoved, b.X+across*b.Width, b.Y+down*b.Height))
}

// ClickAt clicks a place on an element, given as for Hover.
func (p *Page) ClickAt(selector string, across, down float64) {
	p.t.Helper()
	b := p.locate(selector, "")
	must(p, chromedp.MouseClickXY(b.X+across*b.Width, b.Y+down*b.Height))
}

// Drag drags across an element, from one share of its width to another.
func (p *Page) Drag(selector string, from, to float64, held ...chromedp.Modifier) {
	p.t.Helper()
	b := p.locate(selector, "")
	at := func(kind input.DispatchMouseEventType, across float64) chromedp.Action[chromedp.Void] {
		return chromedp.MouseEvent(kind, b.X+across*b.Width, b.Y+b.Height/2,
			chromedp.ButtonLeft, chromedp.ClickCount(1), chromedp.ButtonModifiers(held...))
	}
	must(p, chromedp.Steps(at(chromedp.MousePressed, from), at(chromedp.MouseMoved, to), at(chromedp.MouseReleased, to)))
}

// Focus moves the keyboard's focus to the first element that matches.
func (p *Page) Focus(selector string) {
	p.t.Helper()
	p.locate(selector, "")
	Eval[bool](p, Call(`s => (document.querySelector(s).focus(), true)`, selector))
}

// Press types keys: text, or those named in chromedp's package kb.
func (p *Page) Press(keys string, held ...chromedp.Modifier) {
	p.t.Helper()
	for _, key := range keys {
		// chromedp sends a key's text as an event of its own, which a page could not cancel as it can a real key's.
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		if len(events) == 3 {
			down.Text = events[1].Text
		}
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			chromedp.KeyModifiers(held...)(event)
			if _, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, *event); err != nil {
				p.t.Fatal(err)
			}
		}
	}
}

// Fill types over what a field holds.
func (p *Page) Fill(selector, text string) {
	p.t.Helper()
	p.Focus(selector)
	Eval[bool](p, `document.activeElement.select(), true`)
	p.Press("\b" + text)
}

// Choose picks the option with a value in the first drop-down list that has one.
func (p *Page) Choose(value string) {
	p.t.Helper()
	p.WaitFor(Call(`value => {
		const list = [...document.querySelectorAll("option")].find(o => o.value === value)?.closest("select")
		if (!list) return false
		list.value = value
		return list.dispatchEvent(new Event("change", {bubbles: true}))
	}`, value))
}
