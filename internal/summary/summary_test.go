package summary

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/model"
)

// host takes "VALUE UNITS SLOPE".
func host(text string) model.Summary {
	fields := strings.Fields(text)
	sum := model.Sum{Descriptor: &model.Descriptor{Name: "m", Units: strings.Trim(fields[1], "-"), Slope: model.ParseSlope(fields[2])}}
	sum.Add(fields[0])
	return model.Summary{Up: 1, Metrics: []model.Sum{sum}}
}

func TestLikeIsAddedToLikeInAnyOrder(t *testing.T) {
	for hosts, want := range map[string]string{
		"1 jobs both, 2 jobs zero, 4 Jobs both":          "7 jobs over 3, unlike []",
		"10 - positive, 1 - both, 2 - both":              "3  over 2, unlike [m]",
		"10 - positive, 1 - both":                        "1  over 1, unlike [m]",
		"1 MB both, 1024 KB both, 512 KB both":           "2560 KB over 3, unlike []",
		"500 ms both, 1 s both, 2 s both":                "3.5 s over 3, unlike []",
		"5 - both, 5 - both, 1 KB both":                  "11 KB over 3, unlike []",
		"70 F both, 20 C both, 21 C both":                "41 C over 2, unlike [m]",
		"1 KB both, 1 MB both, 1 GiB both, 9 s both":     "1.000977516174316 GiB over 3, unlike [m]",
		"1 bytes both, 1 bytes/sec both, 2 bytes/s both": "3 bytes/s over 2, unlike [m]",
	} {
		var parts []model.Summary
		for text := range strings.SplitSeq(hosts, ",") {
			parts = append(parts, host(text))
		}
		for range 2 {
			merged := Merge(parts...)
			sum := merged.Metrics[0]
			if got := fmt.Sprintf("%.16g %s over %d, unlike %v", sum.Sum, sum.Units, sum.Num, merged.Unlike); got != want || len(merged.Metrics) != 1 {
				t.Errorf("%s: got %s, want %s", hosts, got, want)
			}
			slices.Reverse(parts)
		}
	}
}

func TestASumThatLacksAPartIsUnknown(t *testing.T) {
	lost := Merge(model.Summary{Awaited: []string{"m"}})
	if _, hosts := Merge(host("1 - both"), lost).Metrics[0].History(); hosts != 0 {
		t.Errorf("it is known, over %d hosts", hosts)
	}
}
