package browser

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

type dashboard struct {
	Templating struct {
		List []struct{ Type, Name, Query, AllValue string }
	}
	Panels []struct {
		Title   string
		Targets []struct {
			Expr, LegendFormat string
			Instant            bool
		}
	}
}

var (
	labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	legendLabel = regexp.MustCompile(`\{\{(\w+)\}\}`)
)

// grafanaDashboards asks the demo what Grafana would for each dashboard. Every query must give series, with the labels that its legend uses.
func grafanaDashboards(t *testing.T, site string) {
	files, _ := filepath.Glob(filepath.Join(testbed.Root(), "packaging/grafana/dashboards/*.json"))
	if len(files) != 4 {
		t.Fatalf("found %q", files)
	}
	for _, file := range files {
		var d dashboard
		if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &d) != nil || len(d.Panels) == 0 {
			t.Fatalf("%s is no dashboard; %v", file, err)
		}
		variables := d.choose(t, site)
		for _, panel := range d.Panels {
			for _, target := range panel.Targets {
				now := time.Now().Unix()
				call, form := "query", url.Values{"query": {variables.Replace(target.Expr)}}
				if !target.Instant {
					call, form["start"], form["end"], form["step"] = "query_range", []string{fmt.Sprint(now - 3600)}, []string{fmt.Sprint(now)}, []string{"60"}
				}
				var data struct {
					Result []struct{ Metric map[string]string }
				}
				if askPrometheusAPI(t, site, call, form, &data); len(data.Result) == 0 {
					t.Errorf("%s, %s: %s gives nothing", filepath.Base(file), panel.Title, form["query"])
					continue
				}
				for _, label := range legendLabel.FindAllStringSubmatch(target.LegendFormat, -1) {
					if data.Result[0].Metric[label[1]] == "" {
						t.Errorf("%s, %s: %v has no %s for the legend", filepath.Base(file), panel.Title, data.Result[0].Metric, label[1])
					}
				}
			}
		}
	}
}

// choose sets each variable to all, or to a host that is up. That must be among its values.
func (d dashboard) choose(t *testing.T, site string) *strings.Replacer {
	chosen := []string{"$__interval", "1m"}
	for _, variable := range d.Templating.List {
		if variable.Type != "query" {
			continue
		}
		parts := labelValues.FindStringSubmatch(strings.NewReplacer(chosen...).Replace(variable.Query))
		var values []string
		askPrometheusAPI(t, site, "label/"+parts[2]+"/values", url.Values{"match[]": {parts[1]}}, &values)
		value := map[string]string{"cluster": "web", "host": "web01"}[variable.Name]
		if !slices.Contains(values, value) {
			t.Fatalf("%s gives %q", variable.Query, values)
		}
		if variable.AllValue != "" {
			value = variable.AllValue
		}
		chosen = append(chosen, "$"+variable.Name, value)
	}
	return strings.NewReplacer(chosen...)
}

func askPrometheusAPI(t *testing.T, site, call string, form url.Values, data any) {
	t.Helper()
	response, err := http.PostForm(site+"prometheus/api/v1/"+call, form)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer := struct {
		Status, Error string
		Warnings      []string
		Data          any
	}{Data: data}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Status != "success" || answer.Warnings != nil {
		t.Errorf("%s %v: %v %s %q", call, form, err, answer.Error, answer.Warnings)
	}
}
