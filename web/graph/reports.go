package graph

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ganglion/ganglion/web/jsonfile"
	"github.com/ganglion/ganglion/web/param"
)

// Reports holds the built-in reports and those in a folder's NAME_report.json files.
type Reports struct {
	builtin map[string]*definition
	files   jsonfile.Folder[*definition]
}

// Report names a report.
type Report struct {
	Name  string `json:"name"`
	Title string `json:"title"`
}

// NewReports reads report files from dir, if it is set, as they are needed.
func NewReports(dir string) *Reports {
	return &Reports{builtin: builtinReports(), files: jsonfile.Folder[*definition]{Dir: dir, Parse: parseReport}}
}

// find returns a report, a fault in its file, or both if a built-in report stands in.
func (r *Reports) find(name string) (*definition, error) {
	builtin := r.builtin[name]
	report, err := r.files.Read(name + ".json")
	if builtin != nil && !errors.Is(err, os.ErrNotExist) {
		// Stock prefers a PHP file, whose formulas the built-in report has.
		if _, err := os.Stat(filepath.Join(r.files.Dir, name+".php")); err == nil {
			return builtin, nil
		}
	}
	switch {
	case errors.Is(err, os.ErrNotExist):
		return builtin, nil
	case err != nil:
		return builtin, err
	case builtin != nil && sameContent(builtin, report):
		return builtin, nil // stock's own copy, whose colours some cannot tell apart
	}
	return report, nil
}

func sameContent(a, b *definition) bool {
	return a.scale == b.scale && a.percent == b.percent && a.total == b.total && a.Log == b.Log &&
		slices.EqualFunc(a.traces, b.traces, func(x, y trace) bool {
			return x.metric == y.metric && x.label == y.label && x.host == y.host && x.hostCount == y.hostCount && x.percentile == y.percentile
		})
}

func (r *Reports) get(name string) (*definition, error) {
	report, err := r.find(name)
	switch {
	case report != nil:
		return report, nil
	case err != nil:
		return nil, param.Refuse(http.StatusConflict, "%s.json cannot be used: %v", name, err)
	}
	return nil, param.NotFound("g", "there is no report %q; put %s.json in web_report_dir", name, name)
}

// List returns the reports that can be drawn, by name, and the files that cannot.
func (r *Reports) List() (reports []Report, broken []jsonfile.Broken) {
	names := slices.Collect(maps.Keys(r.builtin))
	files, broken := jsonfile.Names(r.files.Dir, "", "")
	for _, file := range files {
		name := strings.TrimSuffix(file, filepath.Ext(file))
		switch {
		case strings.HasSuffix(file, "_report.json"):
			names = append(names, name)
		case strings.HasSuffix(file, "_report.php") && r.builtin[name] == nil && name != "sample_report" && !slices.Contains(files, name+".json"):
			broken = append(broken, jsonfile.Broken{File: file, Error: "PHP reports cannot run here; describe it in " + name + ".json"})
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		report, err := r.find(name)
		if err != nil {
			broken = append(broken, jsonfile.Broken{File: name + ".json", Error: err.Error()})
		}
		if report != nil {
			reports = append(reports, Report{name, cmp.Or(report.Title, name)})
		}
	}
	return reports, broken
}

// parseReport reads stock's JSON report format, which views also hold inline.
func parseReport(value any) (*definition, error) {
	file := jsonfile.AsObject(value)
	if len(file.List("series")) == 0 {
		if file.Text("report_type") == "template" {
			return nil, errors.New(`it is a Graphite template; list its metrics under "series"`)
		}
		return nil, errors.New(`it needs a list called "series"`)
	}
	if len(file.List("series")) > MaxSeries {
		return nil, fmt.Errorf("it may have at most %d series", MaxSeries)
	}
	report := &definition{
		Look:    newLook(file.Text("title"), file.Text("vertical_label")),
		percent: file.Flag("percent"),
		total:   file.Flag("show_total"),
	}
	report.Log, report.HideLegend = file.Text("graph_scale") == "log", file.Text("glegend") == "hide"
	report.scale = numberOr(file, "scale", 0)
	if report.scale == 0 && file.Text("scale") != "" {
		return nil, fmt.Errorf(`"scale" must be a number other than 0, not %q`, file.Text("scale"))
	}
	for i, item := range file.List("series") {
		series := jsonfile.AsObject(item)
		t, err := parseTrace(series, palette[i%len(palette)])
		if err != nil {
			return nil, fmt.Errorf("series %d: %w", i+1, err)
		}
		report.traces = append(report.traces, t)
		report.percent = report.percent || strings.EqualFold(series.Text("type"), "percent")
	}
	return report, nil
}

func parseTrace(series jsonfile.Object, color Color) (trace, error) {
	t := trace{
		metric:    series.Text("metric"),
		label:     cmp.Or(series.Text("label"), series.Text("metric")),
		color:     color,
		width:     min(max(numberOr(series, "line_width", 0), 0), 5),
		cluster:   series.Text("clustername"),
		host:      series.Text("hostname"),
		hostCount: series.Text("ds") == "num",
		scopes:    series.Texts("contexts"),
	}
	if t.metric == "" {
		return t, errors.New(`it needs a "metric"`)
	}
	if chosen, ok := ParseRGB(series.Text("color")); ok {
		t.color = chosenColor(chosen)
	}
	switch kind := strings.ToLower(series.Text("type")); kind {
	case "", "line":
		t.style = Line
	case "area":
		t.style = Area
	case "stack", "percent":
		t.style = Stack
	case "percentile":
		t.style, t.percentile = Line, numberOr(series, "percentile", 95)
	default:
		return t, fmt.Errorf("type %q is not line, stack, area, percent or percentile", kind)
	}
	return t, nil
}

func numberOr(object jsonfile.Object, key string, fallback float64) float64 {
	if number := object.Number(key); !math.IsNaN(number) {
		return number
	}
	return fallback
}
