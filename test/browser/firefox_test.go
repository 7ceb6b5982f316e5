package browser

import (
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/internal/testbed/browser"
)

// TestFirefox opens each kind of page in a second engine. The gestures are tested in Chromium.
func TestFirefox(t *testing.T) {
	t.Parallel()
	testbed.Tool(t, "firefox-esr")
	node := testbed.NewNetwork(t).AddNode()
	demo := testbed.Start(t, node.Command(demoCommand(t, "127.0.0.1:8641", "20m")))
	firefox := browser.StartFirefox(t, node)
	awaitDemo(t, demo)

	const site = "http://127.0.0.1:8641/ganglia/"
	const painted = `[...document.querySelectorAll("canvas")].some(c => c.width && c.getContext("2d").getImageData(0, 0, c.width, c.height).data.some(Boolean))`
	for _, page := range []struct {
		address, text string
		drawn         bool
	}{
		{"?", "Whole grid", true},
		{"?c=compute&host_regex=node[001-012]", "12 of 160 hosts", true},
		{"?c=gpu&h=gpu07", "Constants", true},
		{"?page=health", "etcd", true},
		{"?page=explore&hreg=oss&mreg=load", "36 series", true},
		{"?page=views", "GPU temperature", true},
		{"?page=alerts", "Silences", false},
		{"?page=events", "Events", false},
		{"?page=report", "Idlest hosts", false},
		{"?page=status", "Data sources", false},
		{"?c=web", "48 hosts", true},
	} {
		firefox.Go(site + page.address)
		firefox.WaitFor(browser.Call(`text => document.querySelector("main")?.innerText.includes(text)`, page.text))
		if page.drawn {
			firefox.WaitFor(painted)
		}
	}
	firefox.Drag(firstGraph, 0.25, 0.75)
	firefox.WaitFor(`new URLSearchParams(location.search).has("cs")`)
}
