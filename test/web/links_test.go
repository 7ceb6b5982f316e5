package web_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"image/png"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// stockPages are all the pages of ganglia-web that link to graphs.
var stockPages = []string{
	"", "?r=day", "?c=web", "?c=web&m=cpu_report", "?c=web&m=disk_free&sh=1&hc=0&z=small", "?c=web&m=cpu_idle&sh=2&host_regex=n1&r=4hr",
	"?c=web&cs=-3+hours&ce=-1+hours", "?r=job&jr=-7200&js=1700000000&c=web", "?c=web&h=n1", "?c=web&h=n2&r=4hr&z=large&mc=3",
	"metric_group_view.php?c=web&h=n1&metric_group=all&r=4hr", "?tab=ch&hreg[]=n1&r=4hr", "?tab=v&vn=all", "view_content.php?vn=all&r=4hr", "view_content.php?vn=matching&r=4hr",
	"?dg=1&tab=v&aggregate=1&hreg[]=n1&mreg[]=^bytes_&r=4hr", "?dg=1&tab=v&vn=all&item_id=7&r=4hr",
	"graph_all_periods.php?c=web&h=n1&m=cpu_idle&vl=%25&ti=CPU+Idle", "graph_all_periods.php?c=web&g=mem_report", "graph_all_periods.php?g=load_report&me=site",
	"graph_all_periods.php?title=load_one&mreg[]=%5Eload_one%24&hreg[]=n1&aggregate=1&hl=n1|web,n10|web",
	"graph_all_periods.php?title=&vl=&x=&n=&hreg[]=n&mreg[]=^load&gtype=stack&glegend=show&aggregate=1&embed=1",
	"mobile_helper.php?show_cluster_metrics=1&c=web&r=4hr", "mobile_helper.php?show_host_metrics=1&c=web&h=n1&r=4hr", "mobile_helper.php?view_name=all&r=4hr",
	"autorotation.php?view_name=all",
}

var stockViews = map[string]string{
	"view_all.json": `{"view_name": "all", "view_type": "standard", "items": [
		{"hostname": "n1", "metric": "cpu_idle", "vertical_label": "%", "title": "100% idle & more", "warning": 5, "critical": "high", "upper_limit": "auto"},
		{"hostname": "n2", "graph": "cpu_report"}, {"cluster": "web", "graph": "load_report"},
		{"aggregate_graph": "true", "title": "Idle %", "vertical_label": "%", "graph_type": "stack", "glegend": "hide", "sortit": "false",
			"upper_limit": "undefined", "host_regex": [{"regex": "^n1"}], "metric_regex": [{"regex": "^cpu_(idle|wio)$"}]},
		{"item_id": "7", "title": "Pinned", "series": [{"hostname": "n2", "clustername": "web", "metric": "load_one", "color": "000080", "label": "Load", "type": "line", "line_width": "2"}]}]}`,
	"view_matching.json": `{"view_name": "matching", "view_type": "regex", "items": [{"hostname": "^n1", "metric": "load_one"}]}`,
}

var graphLink = regexp.MustCompile(`["'/=](?:graph|stacked|graph_all_periods)\.php\?[^"'<>\n]+`)

// linksAreReplayed asks our frontend for each graph that stock's pages show or offer for download.
func (s *site) linksAreReplayed(t *testing.T) {
	for name, content := range stockViews {
		if err := os.WriteFile(filepath.Join(s.conf, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	links := map[string]bool{}
	for _, page := range stockPages {
		found := graphLink.FindAllString(get(t, s.stock.URL+page), -1)
		if len(found) == 0 {
			t.Errorf("stock's page %q has no graph", page)
		}
		for _, link := range found {
			links[strings.NewReplacer("&amp;", "&", " ", "%20").Replace(link[1:])] = true
		}
	}
	t.Logf("%d links", len(links))
	for _, link := range slices.Sorted(maps.Keys(links)) {
		if strings.Contains(link, "os_name") || strings.Contains(link, "boottime") {
			continue // The site has no history of these.
		}
		if strings.HasPrefix(link, "graph_all_periods") {
			s.checkPeriodsPage(t, link)
			continue
		}
		body, err := fetch(s.ours + link)
		if err != nil {
			t.Error(err)
			continue
		}
		_, query, _ := strings.Cut(link, "?")
		asked, _ := url.ParseQuery(query)
		if !asked.Has("csv") && !asked.Has("json") && !asked.Has("flot") {
			if _, err := png.DecodeConfig(strings.NewReader(body)); err != nil {
				t.Errorf("%s: %v", link, err)
			}
		}
		// An image may only say that there is no history, so the same graph is read as numbers.
		if strings.HasPrefix(link, "graph.php") && !asked.Has("csv") && !asked.Has("flot") {
			if err := hasValues(s.ours + link + "&json=1&r=4hr"); err != nil {
				t.Error(err)
			}
		}
	}
}

// checkPeriodsPage follows a link to one of our pages, and asks for the graph as that page does.
func (s *site) checkPeriodsPage(t *testing.T, link string) {
	response, err := http.Get(s.ours + link)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := fetch(s.ours + "api/v1/graph?" + response.Request.URL.RawQuery + "&r=4hr")
	var graph struct{ Note string }
	if err = errors.Join(err, json.Unmarshal([]byte(body), &graph)); err != nil || graph.Note != "" {
		t.Errorf("%s: %v %s", link, err, graph.Note)
	}
}

func hasValues(address string) error {
	body, err := fetch(address)
	if err != nil {
		return err
	}
	var graph []struct{ Datapoints [][2]any }
	if err := json.Unmarshal([]byte(body), &graph); err != nil {
		return err
	}
	for _, series := range graph {
		if !slices.ContainsFunc(series.Datapoints, func(point [2]any) bool { return point[0] != "NaN" }) {
			return fmt.Errorf("%s has an empty series", address)
		}
	}
	return nil
}
