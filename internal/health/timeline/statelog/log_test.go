package statelog

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const day = 24 * 60 * 60

var roomy = Limits{Retention: 400 * day, MaxBytes: 1 << 30, MaxUnwritten: 1 << 20, MaxSilence: 300}

func open(t testing.TB, dir string, limits Limits) *Log {
	t.Helper()
	log, err := Open(dir, limits)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func flush(t testing.TB, log *Log, last bool) {
	t.Helper()
	if err := log.Flush(last); err != nil {
		t.Fatal(err)
	}
}

func put(log *Log, now int64, value string) {
	log.Set("k", []byte(value))
	log.Commit(now)
}

// story writes history as "TIME=VALUE", with "~" for unseen, and "gap:START-END".
type story []string

func (s *story) Gap(start, end int64) { *s = append(*s, fmt.Sprintf("gap:%d-%d", start, end)) }
func (s *story) Change(c Change) {
	*s = append(*s, fmt.Sprintf("%d%s%s", c.Time, map[bool]string{false: "=", true: "~"}[c.Unseen], c.New))
}

func expect(t *testing.T, log *Log, from, to int64, want string) {
	t.Helper()
	var got story
	if err := log.Scan(t.Context(), Query{From: from, To: to}, &got); err != nil {
		t.Fatal(err)
	}
	if text := strings.Join(got, " "); text != want {
		t.Errorf("from %d to %d:\n got %s\nwant %s", from, to, text, want)
	}
}

func files(t testing.TB, dir string) []string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, "*.log"))
	return paths
}

func TestTimeBetweenRunsIsAGap(t *testing.T) {
	dir := t.TempDir()
	log := open(t, dir, roomy)
	put(log, 100, "a")
	put(log, 110, "b")
	put(log, 112, "b")
	flush(t, log, true)
	log = open(t, dir, roomy)
	if got := string(log.Get("k")); got != "b" {
		t.Errorf("the last run left %q, want b", got)
	}
	put(log, 120, "c")
	put(log, 130, "")
	expect(t, log, 90, 140, "gap:90-100 100~a 110=b gap:113-120 120~c 130= gap:131-140")
	expect(t, log, 115, 116, "115~b gap:115-116")
	expect(t, log, 110, 111, "110~b")
}

func TestCrashCostsOnlyTheLastQuietSeconds(t *testing.T) {
	dir := t.TempDir()
	log := open(t, dir, roomy)
	put(log, 100, "a")
	flush(t, log, false)
	size := log.Stats().Bytes
	for now := int64(105); now <= 155; now += 5 {
		put(log, now, "a")
		flush(t, log, false)
	}
	if info, _ := os.Stat(files(t, dir)[0]); info.Size() != size {
		t.Errorf("the file grew from %d to %d bytes with no change", size, info.Size())
	}
	expect(t, open(t, dir, roomy), 100, 160, "100~a gap:146-160")
}

func TestClockSteps(t *testing.T) {
	log := open(t, t.TempDir(), roomy)
	put(log, 1000, "a")
	put(log, 1200, "b")
	put(log, 1190, "c") // a small step back
	put(log, 1400, "d")
	put(log, 1600, "d")
	put(log, 900*day, "wrong") // and far ahead, which must expire nothing
	flush(t, log, false)
	put(log, 1300, "e")
	put(log, 1500, "e")
	flush(t, log, false)
	expect(t, log, 1000, 1700, "1000~a 1200=b 1200=c 1300=e gap:1501-1700")
}

func TestDamageBecomesAGap(t *testing.T) {
	for name, test := range map[string]struct {
		spoil   func([]byte) []byte
		want    string
		damaged int
	}{
		"torn tail":     {func(b []byte) []byte { return append(b, "half a frame"...) }, "100~a 110=b 120=c gap:131-140", 0},
		"torn header":   {func(b []byte) []byte { b[10]++; return b }, "100~a 110=b 120=c gap:121-140", 0},
		"never synced":  {func([]byte) []byte { return nil }, "gap:100-140", 0},
		"flipped bit":   {func(b []byte) []byte { b[len(b)-1]++; return b }, "100~a 110=b gap:111-140", 1},
		"cut short":     {func(b []byte) []byte { return b[:len(b)-3] }, "100~a 110=b gap:111-140", 1},
		"later release": {func(b []byte) []byte { b[len(format.Magic)] *= 2; return b }, "gap:100-140", 1},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			log := open(t, dir, roomy)
			for i, value := range []string{"a", "b", "c", "c"} {
				put(log, int64(100+10*i), value)
			}
			flush(t, log, true)
			path := files(t, dir)[0]
			data, _ := os.ReadFile(path)
			data = test.spoil(data)
			if err := os.WriteFile(path, data, 0o600); err != nil {
				t.Fatal(err)
			}
			log = open(t, dir, roomy)
			expect(t, log, 100, 140, test.want)
			if got := len(log.Stats().Damaged); got != test.damaged {
				t.Errorf("%d files reported, want %d", got, test.damaged)
			}
			put(log, 200, "z")
			flush(t, log, true)
			if after, _ := os.ReadFile(path); string(after) != string(data) {
				t.Error("the damaged file was altered")
			}
			expect(t, open(t, dir, roomy), 200, 201, "200~z")
		})
	}
}

func TestRefusingDiskIsBoundedAndWritingResumes(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "log")
	limits := roomy
	limits.MaxUnwritten = 100 // four segments of one small frame
	log := open(t, dir, limits)
	if err := os.WriteFile(dir, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for i := range int64(7) {
		put(log, 1000*(i+1), fmt.Sprint(i))
		if log.Flush(false) == nil {
			t.Fatal("wrote into a file as if it were a directory")
		}
	}
	want := "gap:1000-3000 3000~2 gap:3001-4000 4000~3 gap:4001-4500"
	expect(t, log, 1000, 4500, want)
	if dropped := log.Stats().Dropped; dropped != 2 {
		t.Errorf("%d segments dropped, want 2", dropped)
	}
	os.Remove(dir)
	flush(t, log, false)
	expect(t, open(t, dir, limits), 1000, 4500, want)
}

func TestRemovedFileIsWrittenAgain(t *testing.T) {
	dir := t.TempDir()
	log := open(t, dir, roomy)
	put(log, 100, "a")
	flush(t, log, false)
	os.RemoveAll(dir)
	put(log, 110, "b")
	flush(t, log, true)
	expect(t, open(t, dir, roomy), 100, 111, "100~a 110=b")
}

func TestRetention(t *testing.T) {
	dir := t.TempDir()
	limits := roomy
	limits.Retention, limits.MaxSilence = 100*day, 2*day
	log := open(t, dir, limits)
	for now := int64(0); now <= 365*day; now += day {
		put(log, now, "a")
	}
	flush(t, log, true)
	// Segments start every 30 days, and the one of day 240 holds day 265.
	if start, _ := open(t, dir, limits).Extent(); start != 240*day {
		t.Errorf("history starts on day %d, want 240", start/day)
	}
}

// picture applies a scan and notes whether its end was in a gap.
type picture struct {
	values map[string]string
	gapEnd int64
}

func (p *picture) Gap(_, end int64) { p.gapEnd = end }
func (p *picture) Change(c Change) {
	if p.values[c.Key] != string(c.Old) {
		panic("a change does not start from the last value")
	}
	if p.values[c.Key] = string(c.New); len(c.New) == 0 {
		delete(p.values, c.Key)
	}
}

func TestEveryMomentReadsAsItWas(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	dir := t.TempDir()
	log := open(t, dir, roomy)
	values := map[string]string{}
	past := map[int64]map[string]string{}
	var now int64
	for step := range 600 {
		now += 1 + random.Int64N(20)
		if step%250 == 249 {
			flush(t, log, true)
			log = open(t, dir, roomy)
		}
		for range random.IntN(4) {
			key, value := fmt.Sprint(random.IntN(8)), strings.Repeat(fmt.Sprint(step), random.IntN(4)*3000)
			log.Set(key, []byte(value))
			if values[key] = value; value == "" {
				delete(values, key)
			}
		}
		log.Commit(now)
		if step%7 == 0 {
			past[now] = maps.Clone(values)
		}
	}
	if len(log.segments) <= 3 {
		t.Fatal("no segment filled up")
	}
	for time, want := range past {
		got := picture{values: map[string]string{}}
		if err := log.Scan(t.Context(), Query{From: time - random.Int64N(2)*random.Int64N(time), To: time + 1}, &got); err != nil {
			t.Fatal(err)
		}
		if !maps.Equal(got.values, want) || got.gapEnd > time {
			t.Fatalf("second %d reads differently", time)
		}
	}
}

// ordered fails if history runs backwards.
type ordered struct {
	*testing.T
	last int64
}

func (o *ordered) Change(c Change) { o.Gap(c.Time, c.Time) }
func (o *ordered) Gap(start, end int64) {
	if start < o.last || end < start {
		o.Fatalf("%d-%d came after %d", start, end, o.last)
	}
	o.last = end
}

func FuzzSegment(f *testing.F) {
	records := appendRecord(appendRecord(nil, "a", []byte("1")), "b", nil)
	frames := appendFrame(appendFrame(nil, 100, records), 110, records)
	f.Add(append(header{end: 120, size: int64(headerSize + len(frames))}.encode(), frames...), records, int64(115))
	f.Add([]byte{}, []byte{0xff}, int64(-1))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, file, records []byte, time int64) {
		// The second file carries the fuzzer's bytes past the checksums.
		frames := appendFrame(appendFrame(nil, 105, records), time, records)
		sealed := append(header{end: time + 5, size: int64(headerSize + len(frames))}.encode(), frames...)
		for name, data := range map[string][]byte{"00000001-100.log": file, "00000002-105.log": sealed} {
			if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if err := open(t, dir, roomy).Scan(t.Context(), Query{From: 102, To: 200}, &ordered{T: t}); err != nil {
			t.Fatal(err)
		}
	})
}

// However changes are dated, and wherever segments end, a scan gives each key's changes where they were put.
func TestLateChangesAreReadWhereTheyHappened(t *testing.T) {
	dir, limits := t.TempDir(), roomy
	limits.MaxLateness, limits.MaxSilence = 60, 100*day
	log, random := open(t, dir, limits), rand.New(rand.NewPCG(3, 4))
	put(log, 100, "first")
	want := []string{"100~first"}
	now := int64(100)
	for i := range 300 {
		if now += 15; i%50 == 0 {
			now += segmentSeconds - 400
		}
		log.Set("other", fmt.Append(nil, i))
		for second := now - 29 + random.Int64N(15); second < now-14; second += 1 + random.Int64N(15) {
			log.SetAt(second, "k", fmt.Append(nil, second))
			want = append(want, fmt.Sprintf("%d=%[1]d", second))
		}
		log.Commit(now)
		if i%7 == 0 {
			flush(t, log, false)
		}
	}
	flush(t, log, true)
	var got story
	if err := open(t, dir, limits).Scan(t.Context(), Query{From: 100, To: now + 1, Match: func(key []byte) bool { return string(key) == "k" }}, &got); err != nil {
		t.Fatal(err)
	}
	if text := strings.Join(got, " "); text != strings.Join(want, " ") || len(files(t, dir)) < 5 {
		t.Errorf("in %d files:\n got %s\nwant %s", len(files(t, dir)), text, strings.Join(want, " "))
	}
}
