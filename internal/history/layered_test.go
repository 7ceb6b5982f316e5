package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/model"
)

// layer has series of ten-second rows from time 0, written as digits with a dot for unknown.
type layer struct {
	rows  map[model.Series]string
	step  int64
	err   error
	asked []model.Series
}

func (l *layer) Fetch(_ context.Context, series []model.Series, _ model.Window, visit func(int, model.Rows)) error {
	if l.asked = append(l.asked, series...); l.err != nil {
		return l.err
	}
	for i, s := range series {
		if text, found := l.rows[s]; found {
			rows := model.Rows{Step: cmp.Or(l.step, 10)}
			for _, c := range text {
				if c == '_' { // left out, not merely unknown
					rows.Start += rows.Step
				} else if rows.Values = append(rows.Values, float64(c-'0')); c == '.' {
					rows.Values[len(rows.Values)-1] = math.NaN()
				}
			}
			visit(i, rows)
		}
	}
	return nil
}

func (l *layer) Stored(context.Context, string, string) (names []string, _ error) {
	for s := range l.rows {
		names = append(names, s.Host)
	}
	return names, nil
}

func layerOf(hosts map[string]string) *layer {
	l := &layer{rows: map[model.Series]string{}}
	for host, text := range hosts {
		l.rows[model.Series{Cluster: "c", Host: host, Metric: "m"}] = text
	}
	return l
}

// readLayers fetches the first minute of some hosts, long after it.
func readLayers(t *testing.T, top, beneath *layer, now int64, hosts ...string) (string, error) {
	t.Helper()
	series, got := make([]model.Series, len(hosts)), make([]string, len(hosts))
	for i, host := range hosts {
		series[i] = model.Series{Cluster: "c", Host: host, Metric: "m"}
	}
	both := Layered{Top: top, Beneath: beneath, Now: func() int64 { return now }}
	err := both.Fetch(t.Context(), series, model.Window{End: 60, Step: 10}, func(i int, rows model.Rows) {
		if got[i] != "" {
			t.Errorf("%s is visited twice", hosts[i])
		}
		got[i] = strings.NewReplacer("NaN", ".", " ", "", "[", "", "]", "").Replace(fmt.Sprint(rows.Values))
	})
	return strings.Join(got, " "), err
}

const longAfter = 10_000

func TestLayersJoinWithoutASeam(t *testing.T) {
	top := layerOf(map[string]string{"a": "...111", "b": "___111", "whole": "111111", "empty": "......", "": "...111"})
	beneath := layerOf(map[string]string{"a": "222222", "b": "22.2", "whole": "222222", "empty": "22", "old": "2.2222"})
	got, err := readLayers(t, top, beneath, longAfter, "a", "b", "whole", "empty", "old", "none")
	if want := "222111 22.111 111111 22 2.2222 "; got != want || err != nil {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	beneath = layerOf(map[string]string{"a": "246"})
	beneath.step = 20
	if got, _ := readLayers(t, top, beneath, longAfter, "a"); got != "224111" {
		t.Errorf("over coarser rows: %s", got)
	}
	if names, _ := (Layered{Top: top, Beneath: layerOf(map[string]string{"a": "", "old": ""})}).Stored(t.Context(), "c", ""); fmt.Sprint(names) != "[ a b empty old whole]" {
		t.Errorf("stored: %q", names)
	}
}

func TestTheLayerBeneathIsAskedOnlyAboutHolesThatItMayFill(t *testing.T) {
	const count = 50
	for name, c := range map[string]struct {
		host, sum, sumBeneath string
		now                   int64
		asked                 int
	}{
		"the newest rows have yet to come": {"1111..", "1111..", "222222", 60, 0},
		"the hosts were down":              {"1...11", "111111", "222222", longAfter, 0},
		"neither had begun":                {"...111", "...111", "...222", longAfter, 2},
		"neither ran for a while":          {"11..11", "11..11", "22..22", longAfter, 2},
		"only the one beneath had begun":   {"...111", "...111", "222222", longAfter, 2 + count},
		"it ran while the top one did not": {"11..11", "11..11", "..22..", longAfter, 2 + count},
		"the sum's file was made anew":     {"...111", "...111", "...222", longAfter, 2 + count},
		"the metric has no sums":           {"...111", "", "", longAfter, 2 + count},
	} {
		ours, theirs, hostBeneath := map[string]string{}, map[string]string{}, "222222"
		if c.asked == 2 {
			hostBeneath = c.sumBeneath
		}
		for i := range count {
			ours[fmt.Sprint("n", i)], theirs[fmt.Sprint("n", i)] = c.host, hostBeneath
		}
		hosts := slices.Collect(maps.Keys(ours))
		if c.sum != "" {
			ours[""], theirs[""] = c.sum, c.sumBeneath
		}
		beneath, want := layerOf(theirs), c.host
		if c.asked > 2 {
			want = strings.ReplaceAll(want, ".", "2")
		}
		got, err := readLayers(t, layerOf(ours), beneath, c.now, hosts...)
		if len(beneath.asked) != c.asked || got+" " != strings.Repeat(want+" ", count) || err != nil {
			t.Errorf("%s: asked about %d series, want %d; got %.20s, %v", name, len(beneath.asked), c.asked, got, err)
		}
	}
}

func TestHostsThatOnlyTheLayerBeneathHasAreShownHoweverMany(t *testing.T) {
	hosts, theirs := []string{"a", "b", "c", "d", "e", "f"}, map[string]string{"": "......"}
	for _, host := range hosts {
		theirs[host] = "222222"
	}
	got, err := readLayers(t, layerOf(map[string]string{"": "111111"}), layerOf(theirs), longAfter, hosts...)
	if got+" " != strings.Repeat("222222 ", len(hosts)) || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnUnreadableLayerCostsOnlyWhatNoOtherHas(t *testing.T) {
	broken := &layer{err: errors.New("no answer")}
	got, err := readLayers(t, layerOf(map[string]string{"a": "...111"}), broken, longAfter, "a", "old")
	if some, ok := errors.AsType[*model.UnreadableError](err); got != "...111 " || !ok || fmt.Sprint(some.Indexes) != "[1]" || !errors.Is(err, broken.err) {
		t.Errorf("got %q, %v", got, err)
	}
	damaged := &layer{err: &model.UnreadableError{Indexes: []int{0}, Cause: errors.New("damaged")}}
	if got, err := readLayers(t, damaged, layerOf(map[string]string{"a": "222222"}), longAfter, "a"); got != "222222" || err != nil {
		t.Errorf("beneath a damaged series: %q, %v", got, err)
	}
	if _, err := readLayers(t, damaged, layerOf(nil), longAfter, "a"); err == nil {
		t.Error("a damaged series passes for one without history")
	}
}
