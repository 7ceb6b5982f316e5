package param

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

var noon = time.Date(2027, time.March, 15, 12, 0, 0, 0, time.FixedZone("", 3600))

// timeCases are also run by web/ui/test/time.test.js.
type timeCases struct {
	Now     time.Time
	Zone    string
	Times   map[string]*time.Time
	Lengths map[string]int64
}

func readTimeCases(t testing.TB) (cases timeCases) {
	content, _ := os.ReadFile("testdata/times.json")
	if err := json.Unmarshal(content, &cases); err != nil {
		t.Fatal(err)
	}
	return cases
}

func TestTimesMeanWhatTheyDoOnThePages(t *testing.T) {
	cases := readTimeCases(t)
	now := cases.Now.In(Parse("tz=" + cases.Zone).Zone())
	for text, want := range cases.Times {
		if got, ok := ParseTime(text, now); ok != (want != nil) || ok && got != want.Unix() {
			t.Errorf("%q is %v (%v), want %v", text, time.Unix(got, 0).UTC(), ok, want)
		}
	}
	for text, want := range cases.Lengths {
		if got, ok := ParseRange(text); ok != (want != 0) || ok && got != want {
			t.Errorf("%q is %d s (%v), want %d", text, got, ok, want)
		}
	}
}

func TestPatternsThatBacktrackWidelyAreRefused(t *testing.T) {
	hosts := strings.Repeat(`^web1.*\.example$|`, 500) + "x"
	for text, want := range map[string]bool{
		hosts: true, `^[a-z0-9-]{1,63}\.[a-z]{1,63}$`: true, `^node\d{3}$`: true,
		`(.*){0,1000}x$`: false, `node(.?){400}`: false, strings.Repeat(".*", 400): false, strings.Repeat(`(.*){0,50}x|`, 20): false,
	} {
		if _, err := Compile(text); (err == nil) != want {
			t.Errorf("%.40s: %v", text, err)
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
	for text := range readTimeCases(f).Times {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		q := Parse("")
		q.Set("cs", text)
		q.Set("r", text)
		if w := q.Window("cs", "ce", noon); q.Err() == nil && (w.From < 0 || w.Seconds() < 1 || w.Seconds() > grammar().Longest) {
			t.Errorf("accepted as %+v", w)
		}
		if seconds, ok := ParseRange(text); ok && (seconds < 1 || seconds > grammar().Longest) {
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
