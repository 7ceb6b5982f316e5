//go:build unix

package python

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/collect/collecttest"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed"
)

type want = collecttest.Want

// prelude lets a test module declare a metric by decorating its callback.
const prelude = `import os, sys, time
here = os.path.dirname(__file__)
descriptors = []
def metric(value_type="uint", **more):
    return lambda f: descriptors.append(dict(name=f.__name__, call_back=f, value_type=value_type, **more))
def metric_init(params):
    return descriptors
@metric()
def pid(name): return os.getpid()
`

// module prepares code to run on a machine that has only Python 3.
func module(t *testing.T, code string) *Module {
	t.Helper()
	return under(t, code, testbed.Tool(t, "python3").Path)
}

// python2 returns the path of a Python 2 that works, which a version manager's stand-in may not.
func python2(t *testing.T) string {
	t.Helper()
	cmd := testbed.Tool(t, "python2", "-c", "print 2")
	if err := cmd.Run(); err != nil {
		testbed.Missing(t, "python2 does not run: %v", err)
	}
	return cmd.Path
}

func under(t *testing.T, code string, interpreters ...string) *Module {
	t.Helper()
	path := testbed.WriteFile(t, "probe.py", code)
	source, err := Find("Probe", []string{t.TempDir(), filepath.Dir(path)}, interpreters[0], "")
	if err != nil {
		t.Fatal(err)
	}
	source.Interpreters, source.hasPython2 = interpreters, len(interpreters) > 1
	m := New(source, map[string]string{"Greeting": "héllo"}, collect.Env{DebugLevel: 3, Log: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { _ = m.Close() })
	return m
}

func beside(m *Module, name string) string { return filepath.Join(filepath.Dir(m.source.Path), name) }

func mustMention(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func mustEnd(t *testing.T, pid int) {
	t.Helper()
	testbed.Eventually(t, 30*time.Second, func() error {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z") {
			return fmt.Errorf("process %d lives", pid)
		}
		return nil
	})
}

func TestModuleContract(t *testing.T) {
	m := module(t, "\ufeff"+strings.ReplaceAll(`import ganglia, neighbour
def metric_init(params):
    return {"name": "t:sw1", "call_back": lambda name: "%s %s %d %s" % (name, params["Greeting"], ganglia.get_debug_msg_level(), neighbour.x),
            "time_max": "90", "value_type": "String", "units": "u", "slope": "Zero", "format": "%s", "description": "d",
            "groups": "a, b c", "spoof_host": "192.0.2.1:sw1", "Rack": 7, "private": [1]}
def metric_cleanup():
    open(__file__ + ".done", "w").close()
`, "\n", "\r\n"))
	if err := os.WriteFile(beside(m, "neighbour.py"), []byte("x = 5"), 0o600); err != nil {
		t.Fatal(err)
	}
	reading := collecttest.Read(t, m)
	reading.Check(t, want{"t:sw1": "t:sw1 héllo 3 5"})
	described := &collect.Metric{
		Name: "t:sw1", Type: "string", Units: "u", Format: "%s", Slope: model.SlopeZero, TMax: 90, Description: "d",
		Extra: []model.Pair{{Name: "GROUP", Value: "a"}, {Name: "GROUP", Value: "b c"}, {Name: "Rack", Value: "7"}, {Name: "SPOOF_HOST", Value: "192.0.2.1:sw1"}},
	}
	if got := reading["t:sw1"].Metric; !reflect.DeepEqual(got, described) {
		t.Errorf("got %+v", got)
	}
	_ = m.Close()
	if _, err := os.Stat(beside(m, "probe.py.done")); err != nil {
		t.Error("metric_cleanup did not run")
	}
}

func TestValues(t *testing.T) {
	cases := []struct {
		valueType, expression string
		want                  any
	}{
		{"uint", "7 / 2", 3}, {"uint", "' 12\\n'", 12}, {"uint", "b'13'", 13}, {"uint", "True", 1}, {"int", "-4", -4},
		{"uint", "2**64 - 1", "18446744073709551615"}, {"uint", "5e9", "5000000000"}, {"float", "2**24 + 1", "16777217"},
		{"double", "0.1", 0.1}, {"float", "__import__('decimal').Decimal('1.5')", 1.5}, {"string", "42", "42"},
		{"uint", "-1", nil}, {"uint", "None", nil}, {"float", "float('nan')", nil}, {"float", "'n/a'", nil}, {"uint", "[1]", nil},
	}
	code, wanted := prelude, want{}
	for i, c := range cases {
		name := "m" + strconv.Itoa(i)
		code += fmt.Sprintf("@metric(%q)\ndef %s(name): return %s\n", c.valueType, name, c.expression)
		wanted[name] = c.want
	}
	reading, err := collecttest.Try(t, module(t, code))
	reading.Check(t, wanted)
	mustMention(t, err, "unsigned", "2 more")
}

func TestFormatMustSuitType(t *testing.T) {
	for _, c := range [][3]string{{"float", "%.2f", "%.2f"}, {"float", "%u", "%f"}, {"uint32", "%s", "%u"}, {"uint32", "%d", "%d"}, {"int32", "", "%d"}} {
		if got := suitableFormat(c[0], c[1]); got != c[2] {
			t.Errorf("%v: got %q", c, got)
		}
	}
}

func TestRaisingAndPrintingCostNothingElse(t *testing.T) {
	m := module(t, prelude+`print("{}")
@metric()
def broken(name): return 1 / 0
@metric()
def noisy(name):
    print('{"value": "9"}\n' * 50000)
    os.system("echo junk; cat")
    return 5
`)
	first, err := collecttest.Try(t, m)
	first.Check(t, want{"broken": nil, "noisy": 5})
	mustMention(t, err, "broken: ", "probe.py:12: ZeroDivisionError")
	second, _ := collecttest.Try(t, m)
	second.Check(t, want{"pid": first["pid"].Number, "noisy": 5})
}

func TestHungModuleIsKilledAndRestarted(t *testing.T) {
	m := module(t, prelude+`import subprocess
@metric()
def stuck(name):
    if os.path.exists(here + "/helper"): return 1
    helper = subprocess.Popen(["sleep", "60"])
    open(here + "/new", "w").write(str(helper.pid))
    os.rename(here + "/new", here + "/helper")
    time.sleep(60)
`)
	metrics, err := m.Metrics(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	var helper []byte
	go func() {
		defer cancel()
		for ; len(helper) == 0 && t.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			helper, _ = os.ReadFile(beside(m, "helper"))
		}
	}()
	samples, err := m.Collect(ctx, metrics, nil)
	mustMention(t, err, "no value came for stuck")
	if len(samples) != 1 {
		t.Fatalf("want only the value from before the hang, got %v", samples)
	}
	helperID, _ := strconv.Atoi(string(helper))
	mustEnd(t, int(samples[0].Number))
	mustEnd(t, helperID)
	testbed.Eventually(t, 30*time.Second, func() error {
		samples, err = m.Collect(t.Context(), metrics, nil) // the same metrics as before
		return err
	})
	collecttest.ByName(samples).Check(t, want{"stuck": 1})
}

func TestCrashesBackOff(t *testing.T) {
	for action, message := range map[string]string{"os.kill(os.getpid(), 9)": "signal: killed", "sys.exit('no device')": "no device"} {
		m := module(t, prelude+"open(here + '/starts', 'a').write('x')\n@metric()\ndef crash(name): "+action+"\n")
		for i, pause := range []string{"1s", "2s", "4s"} {
			m.retryAt = time.Time{}
			reading, err := collecttest.Try(t, m)
			reading.Check(t, want{"crash": nil})
			mustMention(t, err, message, "rests for "+pause)
			m.retryAt = m.retryAt.Add(time.Hour)
			if reading, err = collecttest.Try(t, m); len(reading) > 0 || err == nil {
				t.Errorf("while resting: %v, %v", reading, err)
			}
			if starts, _ := os.ReadFile(beside(m, "starts")); len(starts) != i+1 {
				t.Errorf("started %d times, want %d", len(starts), i+1)
			}
		}
	}
}

func TestAModuleThatFindsNoMetricsIsAskedAgain(t *testing.T) {
	m := module(t, prelude+"if not os.path.exists(here + '/up'): descriptors = []\n")
	_, err := m.Metrics(t.Context())
	mustMention(t, err, "found no metrics")
	if err := os.WriteFile(beside(m, "up"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	m.retryAt = time.Time{}
	if reading := collecttest.Read(t, m); len(reading) != 1 {
		t.Errorf("got %v", reading)
	}
}

func TestSlowStartOutlastsACall(t *testing.T) {
	m := module(t, prelude+"while not os.path.exists(here + '/go'): time.sleep(0.02)\n")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := m.Metrics(ctx)
	mustMention(t, err, "still starting")
	started := m.child.cmd.Process.Pid
	if err := os.WriteFile(beside(m, "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	collecttest.Read(t, m).Check(t, want{"pid": started})
}

func TestHungChildEndsWithoutGmond(t *testing.T) {
	m := module(t, prelude+"@metric()\ndef stuck(name): time.sleep(60)\n")
	if _, err := m.Metrics(t.Context()); err != nil {
		t.Fatal(err)
	}
	m.child.send(t.Context(), []string{"stuck"})
	_ = m.child.requests.Close() // all that the child sees of a kill -9
	mustEnd(t, m.child.cmd.Process.Pid)
}

func TestPython2IsNamed(t *testing.T) {
	for code, visible := range map[string]bool{
		"print 'x'\n": true, "if 1:\n    print x\n": true, "try: pass\nexcept OSError, e: pass\n": true, "import urllib2\n": true,
		"x = 0755\n": false, "raise ValueError, 'x'\n": false, "x = 10L\n": false, "xrange(3)\n": false, "{}.has_key(1)\n": false,
	} {
		m := module(t, code)
		_, err := m.Metrics(t.Context())
		mustMention(t, err, "probe.py:", "Python 2")
		if visible {
			mustMention(t, m.source.Inspect(), "Python 2")
		}
	}
}

func TestPython3IsNotMistakenForPython2(t *testing.T) {
	m := module(t, `"""Usage:
    print the values
"""
# print 'x'
try:
    import urllib2
except (ImportError, OSError):
    print ("it's", 'print x')
x = = 1
`)
	_, err := m.Metrics(t.Context())
	mustMention(t, err, "probe.py:9")
	if err := errors.Join(err, m.source.Inspect()); strings.Contains(err.Error(), "Python 2") {
		t.Error(err)
	}
}

func TestEachModuleRunsUnderItsOwnPython(t *testing.T) {
	both := []string{testbed.Tool(t, "python3").Path, python2(t)}
	const major = "@metric()\ndef major(name): return sys.version_info[0]\n"
	for code, wanted := range map[string]want{
		"":                          {"major": 3},
		"print(f'{1}')\n":           {"major": 3},
		"if 0: print 'self-test'\n": {"major": 2},
		"import urllib2\n":          {"major": 2},
		"@metric()\ndef late(name): return {7: 0}.keys()[0]\n":                                           {"major": 2, "late": 7},
		"import threading\nthreading.Thread(target=lambda: b'a b'.split(' ')).start()\n":                 {"major": 2},
		"@metric()\ndef down(name): return None[0]\n":                                                    {"major": 3, "down": nil},
		"print(f'{1}')\n@metric()\ndef slip(name): return {7: 0}.keys()[0]\n":                            {"major": 3, "slip": nil},
		"@metric('double')\ndef big(name): return 10L ** 19 if type(name) is str else 0\n":               {"big": "10000000000000000000"},
		"def metric_init(p): return {'name': 'p', 'value_type': 'string', 'call_back': lambda n: `p`}\n": {"p": `{'Greeting': 'h\xc3\xa9llo'}`},
	} {
		reading, _ := collecttest.Try(t, under(t, prelude+major+code, both...))
		t.Log(code)
		reading.Check(t, wanted)
	}
	_, err := under(t, "print 'x'\nimport no_such_library\n", both...).Metrics(t.Context())
	mustMention(t, err, "under "+both[1], "probe.py:2: ImportError")
}

func TestADeadThreadGivesItsTracebackAndNoValues(t *testing.T) {
	const polling = prelude + `import threading
def poll():
    while not os.path.exists(here + "/down"): time.sleep(0.01)
    raise OSError("the service is gone")
threading.Thread(target=poll).start()
`
	for name, find := range map[string]func(*testing.T) string{"3": func(t *testing.T) string { return testbed.Tool(t, "python3").Path }, "2": python2} {
		t.Run(name, func(t *testing.T) {
			m := under(t, polling, find(t))
			collecttest.Read(t, m)
			if err := os.WriteFile(beside(m, "down"), nil, 0o600); err != nil {
				t.Fatal(err)
			}
			var reading collecttest.Reading
			var err error
			testbed.Eventually(t, 30*time.Second, func() error {
				if reading, err = collecttest.Try(t, m); err == nil {
					return errors.New("the thread's death is not reported")
				}
				return nil
			})
			reading.Check(t, want{"pid": nil})
			mustMention(t, err, "Traceback", "in poll", "OSError: the service is gone")

			if err := os.Remove(beside(m, "down")); err != nil || m.probation == 0 {
				t.Fatal(err, m.probation)
			}
			m.retryAt, m.probation = time.Time{}, time.Hour
			collecttest.Read(t, m).Check(t, want{"pid": nil})
			m.probation = 0
			collecttest.Read(t, m).Check(t, want{"pid": m.child.cmd.Process.Pid})
		})
	}
}
