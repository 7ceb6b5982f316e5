// Package browser drives Chromium for tests of the frontend, as a user would:
// with real mouse and key events. Every action waits for its element and fails
// the test if it never comes. A test also fails if its page logs an error or
// asks anything of another origin.
package browser

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/ganglion/ganglion/internal/testbed"
)

// Browser is a running Chromium. It ends with the test that started it.
type Browser struct {
	// BeforeLoad is a script that runs in each page before the page's own.
	BeforeLoad string

	ctx context.Context
}

// Start runs Chromium without a window. As root, chromedp turns off its sandbox.
func Start(t testing.TB) *Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testbed.Tool(t, "chromium").Path), chromedp.DisableGPU, chromedp.Env("TZ=UTC"),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator)
	t.Cleanup(func() { stop(); stopAllocator() })
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting Chromium: %v", err)
	}
	return &Browser{ctx: ctx}
}

// Page is a tab with its own cookies and storage.
type Page struct {
	t    testing.TB
	ctx  context.Context
	base *url.URL

	mu         sync.Mutex
	complaints []string
	tolerated  []string
	inFlight   map[network.RequestID]cdp.LoaderID
}

// Open shows an address in a new tab of desktop size, until the test ends.
func (b *Browser) Open(t testing.TB, address string) *Page {
	t.Helper()
	p := b.newTab(t, address)
	p.Go(address)
	return p
}

// OpenForeign begins to load a page that is not Ganglion's, whose errors fail nothing.
func (b *Browser) OpenForeign(t testing.TB, address string) *Page {
	t.Helper()
	p := b.newTab(t, address)
	p.Tolerate("")
	if _, err := chromedp.Call(p.ctx, page.Navigate, page.NavigateParams{URL: address}); err != nil {
		t.Fatal(err)
	}
	return p
}

func (b *Browser) newTab(t testing.TB, address string) *Page {
	t.Helper()
	base, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext())
	p := &Page{t: t, ctx: ctx, base: base, inFlight: map[network.RequestID]cdp.LoaderID{}}
	t.Cleanup(func() { p.reportComplaints(); closeTab() })
	if err := chromedp.Listen(ctx, p.observe); err != nil {
		t.Fatal(err)
	}
	if _, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: b.BeforeLoad}); err != nil {
		t.Fatal(err)
	}
	p.Resize(1440, 900)
	return p
}

// Tolerate lets the page log errors that hold the text, such as "status of 404".
func (p *Page) Tolerate(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tolerated = append(p.tolerated, text)
}

func (p *Page) observe(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		p.complain("exception: " + e.ExceptionDetails.Text + " " + describe(e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" || e.Type == "warning" {
			p.complain("console: " + describe(e.Args...))
		}
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			p.complain("log: " + e.Entry.Text + " " + e.Entry.URL)
		}
	case *page.EventFrameNavigated:
		// The requests of the document before end without an event.
		maps.DeleteFunc(p.inFlight, func(_ network.RequestID, loader cdp.LoaderID) bool { return loader != e.Frame.LoaderID })
	case *network.EventRequestWillBeSent:
		// A page always has a request for news open, which it does not wait for.
		if !strings.Contains(e.Request.URL, "/health/news") {
			p.inFlight[e.RequestID] = e.LoaderID
		}
		if to, err := url.Parse(e.Request.URL); err != nil || to.Host != p.base.Host && to.Scheme != "data" {
			p.complain("request to another origin: " + e.Request.URL)
		}
	case *network.EventLoadingFinished:
		delete(p.inFlight, e.RequestID)
	case *network.EventLoadingFailed:
		delete(p.inFlight, e.RequestID)
	}
}

func (p *Page) complain(text string) { p.complaints = append(p.complaints, text) }

func describe(objects ...*runtime.RemoteObject) string {
	var words []string
	for _, object := range objects {
		if object != nil {
			words = append(words, object.Description+string(object.Value))
		}
	}
	return strings.Join(words, " ")
}

// Complaints returns, and forgets, what the page has done that would fail the test.
func (p *Page) Complaints() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	complaints := slices.DeleteFunc(p.complaints, func(complaint string) bool {
		return slices.ContainsFunc(p.tolerated, func(text string) bool { return strings.Contains(complaint, text) })
	})
	p.complaints = nil
	return complaints
}

func (p *Page) reportComplaints() {
	for _, complaint := range p.Complaints() {
		p.t.Error(complaint)
	}
}
