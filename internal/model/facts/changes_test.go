package facts

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func second(n int) time.Time { return time.Unix(1_000_000+int64(n), 0) }

func TestRecorderRepeatsChangesWithTheirAges(t *testing.T) {
	serving, role := Name{Fact: Serving}, Name{Fact: Role, Group: "a b"}
	commit, short := Name{Fact: CommitIndex, Group: "a b"}, Name{Fact: UnderReplicated}
	var r Recorder
	r.Observe(second(0), map[Name]string{serving: Served, role: Leader, commit: "1", short: "0"})
	r.Observe(second(200), map[Name]string{serving: Hangs, commit: "2", short: "9"})
	r.Backdate(serving, second(198))
	r.Observe(second(201), map[Name]string{serving: Hangs, commit: "3", short: "8"})
	r.Observe(second(205), map[Name]string{serving: Served, role: Follower, short: "0"})
	want := []string{"v1 120;serving:12=hangs,5=served;partitions_under_replicated:10=9,5=0;role/a+b:10=,5=follower"}
	if got := r.Changes(second(210)); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	r.Observe(second(400), map[Name]string{serving: Served, role: Follower, short: "0"})
	if got := r.Changes(second(400)); !slices.Equal(got, []string{"v1 120"}) {
		t.Errorf("after a quiet time: %q", got)
	}
}

func TestChangesFitDatagramsAndStockXML(t *testing.T) {
	var r Recorder
	for at := range 100 {
		values := map[Name]string{{Fact: Error}: fmt.Sprintf(`<"ü" & '%d'>;,=`, at)}
		for group := range 300 {
			values[Name{Fact: Term, Group: fmt.Sprint("g&", group)}] = fmt.Sprint(at / 10)
		}
		r.Observe(second(at), values)
	}
	parts := r.Changes(second(99))
	if len(parts) != MaxParts {
		t.Errorf("%d parts", len(parts))
	}
	for _, part := range parts {
		if len(part) > maxPart || strings.ContainsAny(part, `&"'<>ü`) {
			t.Errorf("a part of %d bytes: %s", len(part), part)
		}
	}
	log, err := ParseChanges(parts[0])
	if err != nil {
		t.Fatal(err)
	}
	if changes := log.Tracks[0].Changes; log.Watched != 99 || changes[len(changes)-1] != (Change{0, `<"ü" & '99'>;,=`}) {
		t.Errorf("the newest change was lost: %+v", log)
	}
}

func TestBadChangesAreRefused(t *testing.T) {
	for _, text := range []string{"", "v2 5", "v1", "v1 -1", "v1 5;state", "v1 5;state:x=up", "v1 5;state:1=up,2=down", "v1 5;state:1=%z"} {
		if log, err := ParseChanges(text); err == nil {
			t.Errorf("%q reads as %+v", text, log)
		}
	}
	if log, err := ParseChanges("v1 5;novelty:1=x;state:1=up"); err != nil || len(log.Tracks) != 1 {
		t.Errorf("an unknown fact costs the rest: %+v, %v", log, err)
	}
}

func FuzzChanges(f *testing.F) {
	f.Add("v1 120;serving:12=hangs,5=served;role/a+b:10=,5=follower")
	f.Fuzz(func(t *testing.T, text string) {
		log, err := ParseChanges(text)
		if err != nil {
			return
		}
		if again, err := ParseChanges(log.String()); err != nil || !reflect.DeepEqual(again, log) {
			t.Errorf("%+v reads back as %+v, %v", log, again, err)
		}
	})
}

func TestPeersParseBack(t *testing.T) {
	outcomes := map[string]Reach{"[::1]:2380": Answers, "n-3:2380": Silent, "n2:2380": Refuses}
	text := FormatPeers(outcomes)
	if text != "[::1]:2380=answers n-3:2380=silent n2:2380=refuses" || !maps.Equal(ParsePeers(text), outcomes) {
		t.Errorf("got %q", text)
	}
	for i := range 200 {
		outcomes[fmt.Sprint("a", i, ":1")] = Answers
	}
	if got := ParsePeers(FormatPeers(outcomes)); got["n-3:2380"] != Silent || len(got) == len(outcomes) {
		t.Errorf("of too many peers it kept %v", got)
	}
}
