//go:build unix

package external

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/collect/collecttest"
	"github.com/ganglion/ganglion/internal/metrictext"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed"
)

const execOK = "exec_ok;script=s"

func script(command string) *Script { return &Script{Source: source(), Name: "s", Command: command} }

func printing(t *testing.T, output string) *Script {
	return script("cat " + collecttest.NewRoot(t).Write(t, "output", output))
}

const bothFormats = `waiting 42.50
oldest 3.5 units=s title="Oldest <job>" label=queue=a group=x,y
state "all fine" type=string
note "5 6" type=string
battery 98 spoof=192.0.2.7:ups7
battery 97 spoof=192.0.2.8:ups8

# TYPE done counter
done 1e3
load{cpu="0"} 0.5
stamped 7 1700000000000
dropped 1
`

func TestScript(t *testing.T) {
	for _, output := range []string{bothFormats, "\ufeff" + strings.ReplaceAll(bothFormats, "\n", "\r\n")} {
		reading := polled(t, printing(t, output), "")
		reading.Check(t, collecttest.Want{
			"waiting": "42.50", "oldest;queue=a": "3.5", "state": "all fine", "note": "5 6", "battery": "97", "done": "1000", "load;cpu=0": "0.5", "stamped": "7", "dropped": nil, execOK: "1",
		})
		if m := reading["oldest;queue=a"].Metric; m.Units != "s" || m.Title != "Oldest ＜job>" || len(m.Extra) != 2 || m.TMax != 15 {
			t.Errorf("it is described as %+v", m)
		}
		if reading["done"].Metric.Slope != model.SlopePositive || reading["waiting"].Metric.Extra[0].Value != "s" {
			t.Errorf("got %+v and %+v", reading["done"].Metric, reading["waiting"].Metric)
		}
	}
}

func TestAScriptWithAJobIsLikeAnExporter(t *testing.T) {
	s := printing(t, "runs_total 3\ndepth 4 label=q=a\n")
	s.Job, s.Instance = "j", "i"
	reading := polled(t, s, "")
	if reading.Check(t, collecttest.Want{"runs_total" + ours: "3", "depth" + ours + ";q=a": "4", execOK: "1"}); reading["runs_total"+ours].Metric.Slope != model.SlopePositive {
		t.Error("runs_total is no counter")
	}
}

func TestABadLineCostsOnlyItself(t *testing.T) {
	for line, want := range map[string]string{
		"a one": "not a number", `a ""`: "is empty", "a<b 1": "would break", "Heartbeat 1": "gmond's own", "a 1 spoof=x": "no colon", "a{b} 1": "want labels", "ok 2": "twice",
		"# a\rb 1": "carriage return",
	} {
		polled(t, printing(t, "ok 1\n"+line+"\n"), want).Check(t, collecttest.Want{"ok": "1", execOK: "0"})
	}
}

func TestAScriptThatFailsSendsNothing(t *testing.T) {
	for command, want := range map[string]string{
		"echo a 1; echo first >&2; echo no disk >&2; exit 3": "exit status 3: no disk",
		"/no/such/script":          "exit status 127",
		"echo a 1; kill -9 $$":     "killed",
		"yes a 1":                  "printing more than 1044 kB",
		"echo a 1; yes >&2":        "printing more than 1024 kB",
		"seq -f 'a%g 1' 21":        "more than 20 series",
		"echo a 1; sleep 60 &":     "left a process running",
		"echo a 1; printf %70000s": "line 2",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			reading := polled(t, script(command), want)
			if reading.Check(t, collecttest.Want{execOK: "0"}); len(reading) != 1 {
				t.Errorf("got %v", reading)
			}
		})
	}
}

func TestAHungScriptIsKilledWithItsChildren(t *testing.T) {
	testbed.Tool(t, "flock")
	lock := filepath.Join(t.TempDir(), "lock")
	s := script("trap '' TERM; echo a 1; flock " + lock + " sleep 60 & wait")
	s.Limit = time.Second
	polled(t, s, "killed after 1s").Check(t, collecttest.Want{"a": nil, execOK: "0"})
	if _, err := os.Stat(lock); errors.Is(err, os.ErrNotExist) {
		t.Skip("the machine is too busy for the script to have started")
	}
	polled(t, script("flock -w 20 "+lock+" true"), "")
}

func TestARunThatCannotBeKilledIsNotJoinedByMore(t *testing.T) {
	s := script("echo a 1")
	s.running = make(chan error, 1)
	polled(t, s, "cannot be killed").Check(t, collecttest.Want{"a": nil, execOK: "0"})
	s.running <- nil
	polled(t, s, "").Check(t, collecttest.Want{"a": "1", execOK: "1"})
}

// FuzzOutput checks that nothing a script prints can break a stock gmond's XML.
func FuzzOutput(f *testing.F) {
	f.Add(bothFormats, "")
	f.Add("# HELP a <b> & \"c\"\na{job=\"<\"} 1", "j")
	f.Fuzz(func(t *testing.T, output, job string) {
		s := source()
		s.Job = job
		p := s.begin("g")
		_ = p.readOutput([]byte(output))
		for _, sample := range p.samples {
			m := sample.Metric
			text := m.Name + m.Title + m.Description + m.Units + sample.Text
			for _, pair := range m.Extra {
				text += pair.Value
			}
			_, labels := model.SplitLabels(m.Name)
			if strings.ContainsAny(text, "<&\"\x00\n") || m.Type != "string" && sample.Text == "" || labels != nil && len(m.Name) > metrictext.MaxName {
				t.Errorf("got %+v with %q", m, sample.Text)
			}
		}
	})
}
