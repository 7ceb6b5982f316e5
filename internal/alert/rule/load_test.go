package rule

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

func write(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestPromtoolPassesTheBuiltInRules(t *testing.T) {
	if output, err := testbed.Peer(t, "promtool", "test", "rules", "testdata/builtin_test.yml").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}

func TestEveryBuiltInRuleIsCheapTestedDocumentedAndHelpful(t *testing.T) {
	set, err := Load(nil, nil)
	tests, _ := os.ReadFile("testdata/builtin_test.yml")
	manual, _ := os.ReadFile("../../../docs/alerts.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, g := range set.Groups {
		for _, r := range g.Rules {
			if r.Annotations["summary"] == "" || r.Annotations["description"] == "" || r.Annotations["advice"] == "" || r.Labels["severity"] == "" {
				t.Errorf("%s says too little", r.Name)
			}
			if r.screen == nil && r.Name != "GanglionClockWrong" {
				t.Errorf("%s would query every host", r.Name)
			}
			if !strings.Contains(string(tests), `alertname="`+r.Name+`"`) {
				t.Errorf("%s has no test", r.Name)
			}
		}
	}
	for _, name := range slices.Concat(Native(), alertNames(set.Groups)) {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("%s is not in the manual", name)
		}
	}
}

func TestAFileReplacesBuiltInAlertsByName(t *testing.T) {
	dir := t.TempDir()
	text := "groups:\n- name: mine\n  rules:\n  - {alert: GanglionDiskFull, expr: up}\n  - {alert: Twice, expr: a}\n  - {alert: Twice, expr: b}\n"
	path := write(t, dir, "a.yml", "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))
	write(t, dir, "empty.yml", "# nothing yet\n")
	write(t, dir, ".#a.yml", "an editor's lock")
	set, err := Load([]string{dir + "/*.yml", path, dir + "/*.yaml"}, []string{"ganglionswapfull", HostStale})
	if err != nil {
		t.Fatal(err)
	}
	on, mine := alertNames(set.Groups), set.Groups[len(set.Groups)-1].Rules
	if strings.Count(strings.Join(on, " "), "GanglionDiskFull") != 1 || slices.Contains(on, "GanglionSwapFull") || !set.IsOff(HostStale) ||
		!slices.Equal(alertNames(set.Off), []string{"GanglionSwapFull"}) || len(mine) != 3 || mine[1].Key == mine[2].Key {
		t.Errorf("%q are on, and %q off", on, alertNames(set.Off))
	}
}

func TestARecordedSeriesIsNotLookedForInTheSnapshot(t *testing.T) {
	path := write(t, t.TempDir(), "a.yml", "groups: [{name: g, rules: [{alert: A, expr: made > 1}, {alert: B, expr: sent > 1}, {record: made, expr: sent}]}]")
	set, err := Load([]string{path}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if rules := set.Groups[len(set.Groups)-1].Rules; rules[0].screen != nil || rules[1].screen == nil {
		t.Errorf("the screens are %v and %v", rules[0].screen, rules[1].screen)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]string{
		"groups:\n- name: g\n  rules:\n  - alert: A\n    expr: up >":                   `a.yml: 5:11: group "g", rule 1, "A": could not parse`,
		"groups: [{name: g, rules: [{alert: A, expr: up, fro: 1m}]}]":                  "field fro not found",
		"groups: [{name: g, rules: [{alert: A, expr: 'up[5m]'}]}]":                     "must give an instant vector",
		"groups: [{name: g, rules: [{alert: A, expr: up, annotations: {a: '{{ x'}}]}]": `annotation "a"`,
		"groups: []\n---\ngroups: []":                                                  "several YAML documents",
	} {
		if _, err := Load([]string{write(t, dir, "a.yml", text)}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
	for pattern, want := range map[string]string{"/b.yml": "no such file", "/typo/*.yml": "no such file", "/[": "syntax error", "": "is a directory"} {
		if _, err := Load([]string{dir + pattern}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", pattern, err, want)
		}
	}
	if _, err := Load(nil, []string{"DiskFull"}); err == nil || !strings.Contains(err.Error(), `no alert is named "DiskFull"`) {
		t.Errorf("got %v", err)
	}
}
