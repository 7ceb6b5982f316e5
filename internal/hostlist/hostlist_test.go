package hostlist

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func mustParse(t testing.TB, text string) List {
	t.Helper()
	list, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func TestExpand(t *testing.T) {
	for text, want := range map[string]string{
		"n[01-03,20],gpu3":        "n01 n02 n03 n20 gpu3",
		"n[8-11]":                 "n8 n9 n10 n11",
		"n[098-101]":              "n098 n099 n100 n101",
		"n[1,01]":                 "n1 n01",
		"r[1-2]n[1-2]":            "r1n1 r1n2 r2n1 r2n2",
		"n[1-2].example.org":      "n1.example.org n2.example.org",
		"10.0.0.[9-10]":           "10.0.0.9 10.0.0.10",
		"node-[1-2]0":             "node-10 node-20",
		"\ufeffa, b\r\nn[1, 3]\n": "a b n1 n3",
		"n[1-2],n2,,n1":           "n1 n2",
	} {
		list := mustParse(t, text)
		names, err := list.Expand(10)
		if got := strings.Join(names, " "); err != nil || got != want {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, want)
		}
		for _, name := range names {
			if !list.Contains(name) {
				t.Errorf("%q lacks %s", text, name)
			}
		}
	}
}

func TestMatches(t *testing.T) {
	list := mustParse(t, "n[1-12],gpu[001-064],Login,db1.example.org,10")
	for host, want := range map[string]bool{
		"n1": true, "n12": true, "N7": true, "n3.example.org": true, "gpu064": true, "login.example.org": true, "DB1.example.org": true,
		"n0": false, "n13": false, "n01": false, "n": false, "n1x": false, "xn1": false, "gpu64": false, "gpu0064": false, "gpu065": false,
		"db1": false, "db1.example.org.uk": false, "10.0.0.1": false, "": false,
	} {
		if list.Matches(host) != want {
			t.Errorf("Matches(%q) is not %v", host, want)
		}
	}
	if list.Contains("n3.example.org") || (List{}).Matches("n1") {
		t.Error("matched a name that is not listed")
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		", ,": "empty", "n[1-3": "not closed", "n1]": "no [", "n[3-1]": "backwards", "n[a-c]": "neither", "n[]": "neither",
		"n[1-]": "neither", "n[1-2-3]": "neither", "n[[1]]": "neither", "n[1234567890123456789]": "neither",
		"[1][1][1][1][1]": "more than 4", strings.Repeat("n,", MaxBytes): "longer",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: %v; want %q", text, err, want)
		}
	}
}

func TestAHugeListIsMatchedButNotExpanded(t *testing.T) {
	list := mustParse(t, "a[0-999999999999]b[0-999999999999]")
	if _, err := list.Expand(1 << 20); err == nil || list.Len() != math.MaxInt32 || !list.Matches("a123456789b5") {
		t.Errorf("%d names, %v", list.Len(), err)
	}
	if names, err := mustParse(t, "n[1-3]").Expand(3); err != nil || len(names) != 3 {
		t.Errorf("at the limit: %v, %v", names, err)
	}
}

func TestJSON(t *testing.T) {
	var lists []List
	const text = `["n[1-3]",""]`
	err := json.Unmarshal([]byte(text), &lists)
	if again, _ := json.Marshal(lists); err != nil || string(again) != text || !lists[0].Matches("n2") || !lists[1].IsZero() {
		t.Errorf("%s, %v", again, err)
	}
}

func TestFold(t *testing.T) {
	for names, want := range map[string]string{
		"":                           "",
		"tux2 tux1 tux2":             "tux[1-2]",
		"n03 gpu3 n01 n02 n20":       "gpu3,n[01-03,20]",
		"n9 n10 n11":                 "n[9-11]",
		"n099 n100":                  "n[099-100]",
		"n1 n02 n03":                 "n[1,02-03]",
		"n n1 n2":                    "n,n[1-2]",
		"r1n1 r1n2 r2n1":             "r1n[1-2],r2n1",
		"n1.dc1.org n2.dc1.org n3.x": "n[1-2].dc1.org,n3.x",
		"10.0.0.1 10.0.0.2":          "10.0.0.[1-2]",
	} {
		if got := Fold(strings.Fields(names)); got != want {
			t.Errorf("%q gave %q, want %q", names, got, want)
		}
	}
}

func TestFoldingLosesAndAddsNoName(t *testing.T) {
	name := rapid.StringMatching(`(n|n-|r[12]n)[019]{0,3}(|-ib|\.x1)`)
	rapid.Check(t, func(t *rapid.T) {
		names, other := rapid.SliceOfN(name, 1, 40).Draw(t, "names"), name.Draw(t, "other")
		list, err := Parse(Fold(names))
		got, _ := list.Expand(40)
		slices.Sort(got)
		slices.Sort(names)
		if err != nil || !slices.Equal(got, slices.Compact(names)) || list.Contains(other) != slices.Contains(got, other) {
			t.Fatalf("%s gave %q, %v", list, got, err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("n[01-16,20],gpu3 r[1-2]0[9-10].x")
	f.Fuzz(func(t *testing.T, text string) {
		list, _ := Parse(text)
		names, _ := list.Expand(200)
		for _, name := range names {
			if !list.Contains(name) {
				t.Errorf("%q lacks %q", text, name)
			}
		}
	})
}
