package score

import (
	"slices"
	"testing"

	"github.com/ganglion/ganglion/internal/health"
)

// story reads a letter for each second. The client is served (.), fails (x) or is
// not at work (space), and each state has its initial, but for unknown (?).
func story(t *testing.T, client, ganglion string, during Second) (seconds []Second) {
	if len(client) != len(ganglion) {
		t.Fatal("the two accounts differ in length")
	}
	outcomes := map[byte]Outcome{'.': Served, 'x': Failed}
	states := map[byte]health.State{'o': health.OK, 'd': health.Degraded, 'u': health.Unavailable, 's': health.Split, '?': health.Unknown}
	for i := range len(client) {
		during.Client, during.State = outcomes[client[i]], states[ganglion[i]]
		seconds = append(seconds, during)
	}
	return seconds
}

func TestCompare(t *testing.T) {
	for name, c := range map[string]struct {
		client, ganglion string
		during           Second
		want             Score
	}{
		"exact": {
			client:   "..xxxx..",
			ganglion: "oouuuuoo", want: Score{Failing: 4, Outages: 1}},
		"late at both ends": {
			client:   ".xxxxx.....",
			ganglion: "ooouuuuuuoo", want: Score{Failing: 5, Outages: 1, FalseOK: 2, FalseUnavailable: 3, Edge: 3}},
		"early at both ends": {
			client:   "..xxxxx.",
			ganglion: "ouuuuddo", want: Score{Failing: 5, Outages: 1, FalseUnavailable: 1, Edge: 2}},
		"degraded does not show an outage": {
			client:   ".xxx.",
			ganglion: "odddo", want: Score{Failing: 3, Outages: 1, Missed: 1}},
		"nor does unknown": {
			client:   " .xxx.",
			ganglion: "?o???o", want: Score{Failing: 3, Outages: 1, Missed: 1, Unknown: 3}},
		"two seconds are no outage": {
			client:   ".xx.x.",
			ganglion: "oooooo", want: Score{Failing: 3, FalseOK: 2}},
		"shown just after it ended": {
			client:   ".xxx....",
			ganglion: "ooooouoo", want: Score{Failing: 3, Outages: 1, FalseOK: 3, FalseUnavailable: 1, Edge: 4}},
		"shown too long after": {
			client:   ".xxx....",
			ganglion: "oooooouo", want: Score{Failing: 3, Outages: 1, Missed: 1, FalseOK: 3, FalseUnavailable: 1}},
		"one run over two outages": {
			client:   ".xxxxx.xxxxx.",
			ganglion: "ouuuuuuuuuuuo", want: Score{Failing: 10, Outages: 2, FalseUnavailable: 1, Edge: 1}},
		"a gap in the middle": {
			client:   ".xxxxxxx.",
			ganglion: "ouuooouuo", want: Score{Failing: 7, Outages: 1, FalseOK: 3}},
		"a real split outlasts the outage": {
			client:   ".xxxx....",
			ganglion: "ouussssso", during: Second{MaySplit: true}, want: Score{Failing: 4, Outages: 1}},
		"a start seen as a split": {
			client:   "    ..",
			ganglion: "?ssooo", during: Second{Calm: true}, want: Score{FalseSplit: 2}},
		"a join seen as degraded": {
			client:   "......",
			ganglion: "oddouo", during: Second{Calm: true}, want: Score{FalseAlarm: 3, FalseUnavailable: 1}},
		"routine work may be degraded": {
			client:   "......",
			ganglion: "oddouo", during: Second{Routine: true}, want: Score{FalseAlarm: 1, FalseUnavailable: 1}},
		"routine work that a client felt": {
			client:   ".x....",
			ganglion: "oouooo", during: Second{Routine: true}, want: Score{Failing: 1, FalseOK: 1, FalseUnavailable: 1}},
	} {
		c.want.Seconds = len(c.client)
		if got := Compare(story(t, c.client, c.ganglion, c.during), Targets{Edge: 2, Blip: 2}); got != c.want {
			t.Errorf("%s:\ngot  %+v\nwant %+v", name, got, c.want)
		}
	}
}

func TestEachTargetCanBeMissed(t *testing.T) {
	targets := Targets{FalseOK: 5, FalseUnavailable: 2, Edge: 2}
	atTheLimit := Score{FalseOK: 5, FalseUnavailable: 2, Edge: 2, Outages: 1, Unknown: 9}
	if misses := atTheLimit.Add(atTheLimit).Misses(targets); misses != nil {
		t.Errorf("two scores at the limit miss %q", misses)
	}
	for want, beyond := range map[string]Score{
		"ok for 6 s while failing":                 {FalseOK: 6},
		"unavailable for 3 s while served":         {FalseUnavailable: 3},
		"falsely split for 1 s":                    {FalseSplit: 1},
		"a false alarm for 1 s":                    {FalseAlarm: 1},
		"1 of the outages not shown":               {Missed: 1},
		"wrong about lost data in 1 of the faults": {WrongLoss: 1},
		"an edge off by 3 s":                       {Edge: 3},
	} {
		if got := atTheLimit.Add(beyond).Misses(targets); !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
