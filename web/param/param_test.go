package param

import (
	"slices"
	"testing"
	"time"
)

var noon = time.Date(2027, time.March, 15, 12, 0, 0, 0, time.FixedZone("", 3600))

var times = map[string]string{
	"1800000000": "2027-01-15 09:00", "-3600": "2027-03-15 11:00", "now": "2027-03-15 12:00", " NOW -1 week ": "2027-03-08 12:00",
	"-2 days": "2027-03-13 12:00", "now-1d2h": "2027-03-14 10:00", "3 hours ago": "2027-03-15 09:00", "+30min": "2027-03-15 12:30",
	"-1 month": "2027-02-15 12:00", "-1y": "2026-03-15 12:00", "01/02/2027 08:30": "2027-01-02 08:30", "1/2/2027": "2027-01-02 00:00",
	"2027-01-02T08:30:00Z": "2027-01-02 09:30", "2027-01-02 08:30": "2027-01-02 08:30", "08:30 20270102": "2027-01-02 08:30",
	"": "", "soon": "", "13/13/2027": "", "-2 fortnights": "", "-99999999999": "", "1800000000000": "", "-999999999 years": "", "now now": "",
}

func TestParseTime(t *testing.T) {
	for text, want := range times {
		got := ""
		if moment, ok := ParseTime(text, noon); ok {
			got = time.Unix(moment, 0).In(noon.Location()).Format("2006-01-02 15:04")
		}
		if got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}

func TestWindow(t *testing.T) {
	for query, seconds := range map[string]int64{
		"": 3600, "r=2hr": 7200, "r=month": 2419200, "r=year": 31449600, "r=90m&cs=&ce=": 5400, "r=job&cs=-60": 60, "r=day&ce=-1h": 86400,
	} {
		q := Parse(query)
		if w := q.Window("cs", "ce", noon); w.Seconds() != seconds || q.Err() != nil {
			t.Errorf("%s gives %d s, %v", query, w.Seconds(), q.Err())
		}
	}
}

func TestListsInEverySpelling(t *testing.T) {
	if got := Parse("h=a;b&h[]=c&h%5B3%5D=d+e&h=&other=f").List("h"); !slices.Equal(got, []string{"a;b", "c", "d e"}) {
		t.Errorf("got %q", got)
	}
}

func FuzzParseTime(f *testing.F) {
	for text := range times {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		q := Parse("")
		q.Set("cs", text)
		q.Set("r", text)
		if w := q.Window("cs", "ce", noon); q.Err() == nil && (w.From < 0 || w.Seconds() < 1 || w.Seconds() > maxSpan) {
			t.Errorf("accepted as %+v", w)
		}
		if seconds, ok := ParseRange(text); ok && (seconds < 1 || seconds > maxSpan) {
			t.Errorf("accepted as %d s", seconds)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("hreg[]=a%2Bb&hreg[1]=(c|d){2}&r=day&x=%zz")
	f.Fuzz(func(t *testing.T, query string) {
		q := Parse(query)
		q.Patterns("hreg").Match("node01.example")
		if again := Parse(q.Encode("hreg")); again.Err() != nil || !slices.Equal(again.List("hreg"), q.List("hreg")) {
			t.Errorf("%q came back as %q", q.List("hreg"), again.List("hreg"))
		}
	})
}
