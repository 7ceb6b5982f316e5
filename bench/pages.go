//go:build linux

package main

import (
	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/internal/testbed/browser"
)

const (
	gridPage    = "Page: grid"
	clusterPage = "Page: cluster"
	hostPage    = "Page: host"
)

// stopwatch notes the second frame after the page was last loading, by when its first is painted.
const stopwatch = `(function watch(calm) {
	const loading = !document.querySelector("h1") || document.querySelector("[aria-busy=true]")
	if (calm <= 2) window.drawnAt = performance.now()
	requestAnimationFrame(() => watch(loading ? 0 : calm + 1))
})(0)`

const drawnAt = `Math.max(drawnAt, ...performance.getEntriesByType("resource").map(entry => entry.responseEnd))`

// scroll moves down the page for 180 frames, and gives the ninth longest.
const scroll = `(async () => {
	const frames = []
	for (let last = await new Promise(requestAnimationFrame); frames.length < 180; ) {
		scrollBy(0, 40)
		const now = await new Promise(requestAnimationFrame)
		frames.push(now - last)
		last = now
	}
	return frames.sort((a, b) => b - a)[8]
})()`

func startBrowser(r *run) *browser.Browser {
	b := browser.Start(r)
	b.BeforeLoad = stopwatch
	return b
}

func (r *run) timePages(g *testbed.Gmetad) {
	b, cluster := startBrowser(r), "?c="+clusterName(0)
	r.timePage(b, gridPage, g, "")
	r.timePage(b, clusterPage, g, cluster)
	r.timePage(b, "Page: cluster, a day", g, cluster+"&r=day")
	r.timePage(b, hostPage, g, cluster+"&h="+hostName(7))
	r.timePage(b, "Page: explore", g, "?page=explore&hreg[]=node0000&mreg[]=^load_one$")
	r.timePage(b, "Page: health", g, "?page=health")
	r.timePage(b, "Page: status", g, "?page=status")
	page := b.Open(r, "http://"+g.HTTP+"/"+cluster)
	r.note("Scrolling the cluster page: 95% of frames within", ours, seconds, browser.Eval[float64](page, scroll)/1000)
}

// timePage loads a page with an empty cache, until it has drawn its data.
func (r *run) timePage(b *browser.Browser, name string, g *testbed.Gmetad, query string) {
	r.timeTab(name, ours, func(r *run) float64 { return browser.Eval[float64](b.Open(r, "http://"+g.HTTP+"/"+query), drawnAt) })
}

// graphsInView is when the last of stock's graphs in the window had arrived, or 0 before that.
const graphsInView = `(() => {
	const graphs = [...document.querySelectorAll("img[src*='graph.php']")].filter(image => {
		const { top, bottom } = image.getBoundingClientRect()
		return bottom > 0 && top < innerHeight
	})
	if (document.readyState == "loading" || !graphs.every(image => image.naturalWidth)) return 0
	return Math.max(0, ...graphs.map(image => performance.getEntriesByName(image.src)[0]?.responseEnd ?? 0))
})()`

// timeStockPages waits for neither the graphs out of view nor the last paint.
func (r *run) timeStockPages(site string) {
	b, cluster := browser.Start(r), "?c="+clusterName(0)
	for _, page := range [][2]string{{gridPage, ""}, {clusterPage, cluster + "&m=load_one"}, {hostPage, cluster + "&h=" + hostName(7)}} {
		r.timeTab(page[0], stock, func(r *run) float64 {
			tab := b.OpenForeign(r, site+page[1])
			tab.WaitFor(graphsInView)
			return browser.Eval[float64](tab, graphsInView)
		})
	}
}

// timeTab closes each tab before the next opens.
func (r *run) timeTab(name, program string, milliseconds func(*run) float64) {
	r.note(name, program, seconds, typical(func() (took float64) {
		r.part(name, func(r *run) { took = milliseconds(r) })
		return took
	})/1000)
}
