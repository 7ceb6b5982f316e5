package web_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"image/png"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestBesideTheStockFrontend(t *testing.T) {
	s := startSite(t)
	t.Run("it renders from our gmetad", s.stockRenders)
	t.Run("exports agree", s.exportsAgree)
	t.Run("scripts get the same answers", s.scriptsAgree)
	t.Run("each opens what the other saved", s.filesAreShared)
	t.Run("every graph that its pages link to is drawn", s.linksAreReplayed)
}

func (s *site) stockRenders(t *testing.T) {
	for page, mention := range map[string]string{"": "site Grid", "?c=web": "h=n10", "?c=web&h=n1": "m=pkts_out"} {
		if body := get(t, s.stock.URL+page); !strings.Contains(body, "End footer.tpl") || !strings.Contains(body, mention) {
			t.Errorf("the page %q is cut short or lacks %q", page, mention)
		}
	}
	for _, image := range []string{"graph.php?g=load_report", "graph.php?c=web&g=cpu_report", "graph.php?c=web&h=n1&m=load_one", "stacked.php?c=web&m=load_one"} {
		for _, frontend := range []string{s.stock.URL, s.ours} {
			if _, err := png.Decode(strings.NewReader(get(t, frontend+image+"&r=4hr"))); err != nil {
				t.Errorf("%s%s: %v", frontend, image, err)
			}
		}
	}
	if log := s.stock.Output(); strings.Contains(log, "PHP Fatal") || strings.Contains(log, "PHP Parse") {
		t.Error("PHP failed")
	}
}

func (s *site) exportsAgree(t *testing.T) {
	span := func(seconds int64) string { return fmt.Sprintf("&cs=%d&ce=%d", s.end-seconds, s.end) }
	var queries []string
	for _, scope := range []string{"c=web&h=n2&", "c=web&", ""} {
		for _, graph := range []string{"m=load_one", "g=load_report", "g=cpu_report", "g=mem_report", "g=network_report", "g=disk_report", "g=packet_report"} {
			queries = append(queries, scope+graph+"&json=1"+span(3600))
		}
	}
	for _, seconds := range []int64{7200, 14400, 86400} {
		queries = append(queries, "c=web&g=cpu_report&json=1"+span(seconds))
	}
	const aggregate = "aggregate=1&hreg[]=N1&hreg[]=2$&mreg[]="
	for _, query := range []string{
		aggregate + "^load_one$&json=1", aggregate + "^bytes_&gtype=stack&json=1",
		aggregate + "^load_one$&scale=8&json=1", aggregate + "^load_(one|five)$&json=1",
		"aggregate=1&hl=n2|web,n1|web&mreg[]=load_one&json=1",
		"c=web&h=n1&m=load_one&flot=1", "c=web&g=load_report&flot=1", "c=web&h=n1&m=load_one&graphlot=1", "c=web&h=n1&m=load_one&live=1",
		"c=web&h=n1&m=load_one&json=1&step=60", "c=web&h=n1&m=load_one&json=1&maxrows=20",
		"c=web&g=load_report&csv=1", "c=web&g=mem_report&csv=1", "c=web&h=n1&m=load_one&csv=1",
	} {
		queries = append(queries, query+span(3600))
	}
	// Stock leaves gaps out of a live sum. Its totals count one series twice, so they are not compared.
	queries = append(queries, aggregate+"^load_one$&gtype=stack&live=1"+span(900))
	for _, query := range queries {
		s.compare(t, "graph.php?"+query)
	}
}

// compare holds two answers equal but for rounding, colours, titles and what we add.
func (s *site) compare(t *testing.T, path string) {
	t.Helper()
	ignored := func(key string, _ any) bool {
		return slices.Contains([]string{"color", "graph_title", "host_state"}, key)
	}
	want, got := parse(get(t, s.stock.URL+path)), parse(get(t, s.ours+path))
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-9, 0), cmpopts.EquateNaNs(), cmpopts.IgnoreMapEntries(ignored)); diff != "" {
		t.Errorf("%s (-stock +ours):\n%.1500s", path, diff)
	}
}

func parse(answer string) (value any) {
	if json.Unmarshal([]byte(answer), &value) == nil {
		return value
	}
	if !strings.HasPrefix(answer, "Timestamp") {
		return answer
	}
	rows, _ := csv.NewReader(strings.NewReader(answer)).ReadAll()
	var cells []any
	for _, cell := range slices.Concat(rows...) {
		if number, err := strconv.ParseFloat(cell, 64); err == nil {
			cells = append(cells, number)
		} else {
			cells = append(cells, cell)
		}
	}
	return cells
}

func (s *site) scriptsAgree(t *testing.T) {
	for _, path := range []string{
		"api/metrics.php?host=N2&metric_name=load_one", "api/metrics.php?host=n2&metric_name=absent", "api/metrics.php?host=n9&metric_name=load_one",
		"api/metrics_autocomplete.php?term=LOAD", "api/search.php?hostname=n1&search_type=exact", "api/search.php?hostname=n9&search_type=exact",
		"api/views.php?action=list", "api/views.php?action=get&view_name=default", "api/events.php?action=list",
		"nagios/check_metric.php?host=n1&metric_name=disk_free&operator=less&critical_value=299",
		"nagios/check_metric.php?host=n1&metric_name=disk_free&operator=less&critical_value=300",
		"nagios/check_metric.php?host=n1&metric_name=os_name&operator=notequal&critical_value=Linux",
		"nagios/check_metric.php?host=n1&metric_name=absent&operator=more&critical_value=1",
		"nagios/check_metric.php?host=n9&metric_name=load_one&operator=more&critical_value=1",
		"nagios/check_heartbeat.php?host=n2&threshold=99", "nagios/check_for_stuck_gmonds.php",
		"nagios/check_multiple_metrics.php?host=10&checks=load_one,more,9:disk_free,less,9",
		"nagios/check_multiple_metrics.php?host=n2&checks=load_one,more,4:disk_free,less,9:absent,more,1",
		"nagios/check_multiple_metrics_warn.php?host=n2&checks=load_one,more,4,more,5",
		"nagios/check_multiple_metrics_warn.php?host=n2&checks=load_one,more,3,more,5:disk_free,less,9,less,1",
		"nagios/check_multiple_metrics_warn.php?host=n2&checks=load_one,more,1,more,3:disk_free,less,999,less,1",
		"nagios/check_host_regex.php?hreg=n2&checks=disk_free,less,9", "nagios/check_host_regex.php?hreg=n1&checks=load_one,more,5",
		"nagios/check_host_regex.php?hreg=n&checks=disk_free,totalless,9", "nagios/check_host_regex.php?hreg=n&checks=disk_free,totalmore,9",
		"nagios/check_metric_regex.php?hreg=n&checks=load_,more,99", "nagios/check_metric_regex.php?hreg=n&checks=load_,more,5",
		"nagios/check_value_same_everywhere.php?hreg=n&checks=os_name", "nagios/check_value_same_everywhere.php?hreg=n1&checks=cpu_num",
	} {
		s.compare(t, path)
	}
}

func (s *site) filesAreShared(t *testing.T) {
	for i, frontend := range []string{s.stock.URL, s.ours} {
		view := fmt.Sprint("&view_name=by+", i)
		get(t, frontend+"api/views.php?action=create_view"+view)
		get(t, frontend+"api/views.php?action=add_to_view&type=metric&host_name=n1&metric_name=pkts_in"+view)
		get(t, frontend+"api/events.php?action=add&start_time=1700000000&host_regex=n1&summary=event"+strconv.Itoa(i))
		s.compare(t, "api/views.php?action=get"+view)
		s.compare(t, "api/events.php?action=list")
	}
	for url, mention := range map[string]string{
		s.ours + "api/v1/view?vn=by+0": "m=pkts_in", s.stock.URL + "view_content.php?vn=by+1": "m=pkts_in", s.stock.URL + "api/events.php?action=list": "event1",
	} {
		if body := get(t, url); !strings.Contains(body, mention) {
			t.Errorf("%s lacks %s: %.300s", url, mention, body)
		}
	}
}
