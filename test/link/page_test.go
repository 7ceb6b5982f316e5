package link

import (
	"testing"

	"github.com/ganglion/ganglion/internal/testbed/browser"
)

func TestAnOpenPageLearnsWithoutItsRefresh(t *testing.T) {
	t.Parallel()
	s := startServer(t, "")
	block, _ := s.link(t, "prod", "")
	startAgent(t, agentConf(t, "n1", block))
	s.awaitXML(t, `"n1"`)
	page := browser.Start(t).Open(t, "http://"+s.HTTP+"/?c=prod")
	page.WaitText("main", "n1")
	page.WaitFor(`performance.getEntriesByType("resource").some((r) => r.name.includes("health/news"))`)
	startAgent(t, agentConf(t, "newcomer", block))
	page.WaitText("main", "newcomer")
	// The page asked again on the heels of an answer to its wait.
	page.WaitFor(`((asked) => asked.some((news) => /health\/news\?seen=./.test(news.name) && asked.some((r) =>
		r.name.includes("v1/cluster") && r.startTime >= news.responseEnd && r.startTime < news.responseEnd + 2000)))(performance.getEntriesByType("resource"))`)
}
