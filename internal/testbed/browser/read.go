package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/ganglion/ganglion/internal/testbed"
)

// patience covers three of the page's refreshes on a busy machine.
const patience = 50 * time.Second

// Call writes a call of a JavaScript function with the given arguments.
func Call(function string, args ...any) string {
	list, _ := json.Marshal(append([]any{}, args...))
	return fmt.Sprintf("(%s)(...%s)", function, list)
}

func run[T any](p *Page, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func must[T any](p *Page, action chromedp.Action[T]) T {
	p.t.Helper()
	result, err := run(p, action)
	if err != nil {
		p.t.Fatal(err)
	}
	return result
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives.
func Eval[T any](p *Page, expression string) T {
	p.t.Helper()
	return must(p, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// WaitFor waits until a JavaScript expression is truthy.
func (p *Page) WaitFor(expression string) {
	p.t.Helper()
	testbed.Eventually(p.t, patience, func() error {
		if holds, err := run(p, chromedp.Evaluate[bool]("Boolean("+expression+")")); err != nil || !holds {
			address, _ := run(p, chromedp.Location())
			return errors.Join(fmt.Errorf("not true at %s: %s", address, expression), err)
		}
		return nil
	})
}

// Text returns what the elements that match a CSS selector say, with white space folded.
func (p *Page) Text(selector string) string {
	p.t.Helper()
	text, _ := run(p, chromedp.Evaluate[string](Call(`s => [...document.querySelectorAll(s)].map(e => e.innerText).join(" ")`, selector)))
	return strings.Join(strings.Fields(text), " ")
}

// WaitText waits until the elements that match a selector say each of the texts.
func (p *Page) WaitText(selector string, texts ...string) {
	p.t.Helper()
	testbed.Eventually(p.t, patience, func() error {
		shown := p.Text(selector)
		for _, text := range texts {
			if !strings.Contains(shown, text) {
				return fmt.Errorf("%s does not say %q, but %.1500q", selector, text, shown)
			}
		}
		return nil
	})
}

// Count returns how many elements match a selector now.
func (p *Page) Count(selector string) int {
	p.t.Helper()
	return Eval[int](p, Call(`s => document.querySelectorAll(s).length`, selector))
}

// WaitCount waits until so many elements match a selector.
func (p *Page) WaitCount(selector string, count int) {
	p.t.Helper()
	p.WaitFor(Call(`(s, n) => document.querySelectorAll(s).length === n`, selector, count))
}

// Param returns a parameter of the page's address, or "".
func (p *Page) Param(name string) string {
	p.t.Helper()
	return Eval[string](p, Call(`name => new URLSearchParams(location.search).get(name) ?? ""`, name))
}

// WaitParam waits until a parameter of the page's address has a value, or with "" is absent.
func (p *Page) WaitParam(name, value string) {
	p.t.Helper()
	p.WaitFor(Call(`(name, value) => (new URLSearchParams(location.search).get(name) ?? "") === value`, name, value))
}

// Settle waits until the page has been drawn and has had nothing left to load for a few frames.
func (p *Page) Settle() {
	p.t.Helper()
	const drawn = `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() =>
		done(Boolean(document.querySelector("h1")) && !document.querySelector("[aria-busy=true]")))))`
	quiet := 0
	testbed.Eventually(p.t, patience, func() error {
		for ; quiet < 2; quiet++ {
			ready, err := run(p, chromedp.Evaluate[bool](drawn, chromedp.EvalAwaitPromise))
			p.mu.Lock()
			requests, complaints := len(p.inFlight), fmt.Sprint(p.complaints)
			p.mu.Unlock()
			if err != nil || !ready || requests > 0 {
				quiet = 0
				return errors.Join(fmt.Errorf("still loading, with %d requests open; errors: %s", requests, complaints), err)
			}
		}
		return nil
	})
}

// Violations returns axe-core's serious and critical findings on the page as it is now.
func (p *Page) Violations() []string {
	p.t.Helper()
	if Eval[bool](p, `typeof axe === "undefined"`) {
		source, err := os.ReadFile(filepath.Join(testbed.Root(), "node_modules", "axe-core", "axe.min.js"))
		if err != nil {
			testbed.Missing(p.t, "axe-core is not installed; run `npm ci`")
		}
		Eval[bool](p, string(source)+"\n;true")
	}
	return Eval[[]string](p, `axe.run({resultTypes: ["violations"], preload: false}).then(({violations}) => violations
		.filter(v => ["serious", "critical"].includes(v.impact))
		.map(v => v.id + ": " + v.nodes[0].html.slice(0, 200) + " " + v.nodes[0].failureSummary))`)
}

// CheckAccessible fails the test for each of the Violations.
func (p *Page) CheckAccessible() {
	p.t.Helper()
	for _, violation := range p.Violations() {
		p.t.Error(violation)
	}
}
