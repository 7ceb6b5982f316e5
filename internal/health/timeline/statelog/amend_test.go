package statelog

import (
	"fmt"
	"slices"
	"testing"
)

type told []string

func (t *told) Change(c Change)      { *t = append(*t, fmt.Sprintf("%d %s=%s", c.Time, c.Key, c.New)) }
func (t *told) Gap(start, end int64) { *t = append(*t, fmt.Sprintf("%d gap until %d", start, end)) }

func TestAnAmendmentFillsGapsAndReplacesOnlyItsKeys(t *testing.T) {
	dir, limits := t.TempDir(), Limits{Retention: 1 << 30, MaxBytes: 1 << 30, MaxUnwritten: 1 << 30, MaxSilence: 300, MaxLateness: 100}
	reopen := func(l *Log) *Log {
		if l != nil {
			if err := l.Flush(true); err != nil {
				t.Fatal(err)
			}
		}
		l, err := Open(dir, limits)
		if err != nil {
			t.Fatal(err)
		}
		return l
	}
	set := func(l *Log, now int64, a, b string) {
		l.Set("a", []byte(a))
		l.Set("b", []byte(b))
		l.Commit(now)
	}
	l := reopen(nil)
	set(l, 100, "own", "own")
	set(l, 199, "own", "own")
	l = reopen(l)
	set(l, 400, "own", "own")
	set(l, 500, "own", "later")

	account := l.Draft()
	set(account, 150, "told", "told")
	set(account, 300, "more", "told")
	set(account, 460, "more", "told")
	replaces := func(key string) int64 { return map[string]int64{"a": 180, "b": Never}[key] }
	if err := l.Amend(t.Context(), Amendment{Account: account, From: 150, To: 450, Replaces: replaces}); err != nil {
		t.Fatal(err)
	}
	set(l, 510, "last", "later")

	want := []string{"100 a=own", "100 b=own", "180 a=told", "200 b=told", "300 a=more", "400 b=own", "450 a=own", "500 b=later", "510 a=last"}
	for _, l := range []*Log{l, reopen(l)} {
		var got told
		if err := l.Scan(t.Context(), Query{From: 100, To: 511}, &got); err != nil {
			t.Fatal(err)
		}
		if slices.Sort(got); !slices.Equal(got, want) || string(l.Get("a")) != "last" {
			t.Errorf("history is %q", got)
		}
	}
}
