package conf

import (
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

// With -m, stock gmond reads its file and opens no socket.
func stockAccepts(t *testing.T, text string) bool {
	t.Helper()
	return testbed.Peer(t, "gmond", "-m", "-c", testbed.WriteFile(t, "gmond.conf", text)).Run() == nil
}

func TestStockAgreesOnWhatIsValid(t *testing.T) {
	for _, text := range []string{
		"", "CLUSTER{NAME=a}", "cluster { name = a", "cluster { name = a } }", "cluster { name = a b }", "cluster { name = a; }",
		"cluster { name = a, owner = b }", "cluster { name = {a} }", "cluster { name += a }", "cluster { name = a* }",
		"cluster { name = a+ }", "cluster { name = }", "cluster { name\n=\na }", "cluster { 'name' = a }", "cluster { name = 'a }",
		"cluster x { }", "cluster", "cluster { name = a#b\n}", "/* open", "*/", "cluster { name = ${UNSET} }",
		"globals { mute = 1 }", "globals { mute = y }", "globals { mute = 'TRUE' }", "globals { host_dmax = 1.5 }",
		"globals { host_dmax = -1 }", "globals { host_dmax = 0x1F }", "globals { host_dmax = 08 }", "globals { host_dmax = +5 }",
		"globals { host_dmax = ' 5' }", "globals { host_dmax = '' }", "globals { host_dmax = 1_000 }", "globals { host_dmax = 0b11 }",
		"globals { host_dmax = 99999999999 }", "globals { max_udp_msg_len = 1000000 }",
		"collection_group { metric { name = a value_threshold = 1e3 } }", "collection_group { metric { name = a value_threshold = .5 } }",
		"collection_group { metric { name = a value_threshold = 5% } }", "collection_group { metric { name = a value_threshold = '' } }",
		"modules { module { name = a param { value = b } } }", "modules { module { name = a param 'b c' { } } }",
		"include()", "include('/no/such/*.conf')", "include('/no/such.conf')", "include('/dev/null', '/dev/null')",
		"cluster { include('/dev/null') }", "modules { include('/dev/null') }",
	} {
		if _, _, err := ParseGmond("f", []byte(text)); (err == nil) != stockAccepts(t, text) {
			t.Errorf("%q: we say %v, and stock the opposite", text, err)
		}
	}
}

func TestStockReadsTheSameValues(t *testing.T) {
	t.Setenv("SITE", "north pole")
	values := []string{
		`http://x/y`, `a;b`, `a#b`, `$SITE`, `${SITE}`, `${UNSET:-x y}`, `"${SITE}!${UNSET}"`, `'${SITE}'`, `é`,
		`"\x41\101\q\\\7b"`, `"a\` + "\n" + `b"`, `'a\'b\\c\d'`, `'a\` + "\n" + `b'`, `"a/*b*/#c"`, `a\b`, `"a\tb"`,
	}
	// Stock shows a metric's title in its XML, so each value titles one.
	names := strings.Fields(`cpu_num cpu_speed cpu_user cpu_nice cpu_system cpu_idle cpu_wio cpu_steal cpu_aidle cpu_intr cpu_sintr
		load_one load_five load_fifteen proc_run gexec`)
	modules, _ := filepath.Glob(testbed.PeerPath("usr/lib/*/ganglia"))
	port := testbed.FreePort(t)
	text := fmt.Sprintf(`globals { daemonize = no setuid = no module_dir = %q }
		udp_send_channel { host = 127.0.0.1 port = %d } udp_recv_channel { bind = 127.0.0.1 port = %[2]d }
		tcp_accept_channel { bind = 127.0.0.1 port = %[2]d }
		modules { module { name = core_metrics } module { name = cpu_module path = modcpu.so } module { name = load_module path = modload.so }
			module { name = proc_module path = modproc.so } }
		collection_group {`, strings.Join(modules, ""), port)
	var metrics strings.Builder
	for i, value := range values {
		fmt.Fprintf(&metrics, "metric { name = %s title = %s\n}\n", names[i], value)
	}
	text += metrics.String() + "}"

	ours := mustGmond(t, text).Groups[0].Metrics
	testbed.Start(t, testbed.Peer(t, "gmond", "-c", testbed.WriteFile(t, "gmond.conf", text)))
	titles := map[string]string{}
	pattern := regexp.MustCompile(`(?s)<METRIC NAME="(\w+)".*?"TITLE" VAL="(.*?)"/>`)
	testbed.Eventually(t, time.Minute, func() error {
		xml, _ := testbed.Ask(fmt.Sprint("127.0.0.1:", port), "")
		for _, match := range pattern.FindAllStringSubmatch(string(xml), -1) {
			titles[match[1]] = html.UnescapeString(match[2])
		}
		if len(titles) < len(values) {
			return fmt.Errorf("only %v", titles)
		}
		return nil
	})
	for i, metric := range ours {
		if metric.Title != titles[metric.Name] {
			t.Errorf("%s: we read %q, stock %q", values[i], metric.Title, titles[metric.Name])
		}
	}
}

func TestBuiltInFileHasAllOfStocks(t *testing.T) {
	read := func(text string) *Gmond { return mustGmond(t, strings.Replace(text, "\ninclude", "\n#", 1)) }
	stock, ours := read(testbed.Run(t, testbed.Peer(t, "gmond", "-t"))), read(DefaultGmond)
	schedule := func(g *Gmond) map[string]string {
		metrics := map[string]string{}
		for _, group := range g.Groups {
			for _, m := range group.Metrics {
				metrics[m.Name] = fmt.Sprint(group.CollectOnce, group.CollectEvery, group.TimeThreshold, m.Title, m.ValueThreshold)
			}
		}
		return metrics
	}
	ourSchedule := schedule(ours)
	for name, want := range schedule(stock) {
		same(t, name+" "+ourSchedule[name], name+" "+want)
	}
	ours.Groups, ours.Modules = stock.Groups, ours.Modules[:len(stock.Modules)]
	same(t, ours, stock)

	if !stockAccepts(t, DefaultGmond) {
		t.Error("stock gmond cannot read our built-in file")
	}
}

func TestOtherPeoplesFiles(t *testing.T) {
	dir := testbed.Corpus(t, "realworld")
	index, err := os.ReadFile(filepath.Join(dir, "index.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for row := range strings.Lines(string(index)) {
		columns := strings.Split(row, "\t")
		name, valid := columns[0], strings.HasPrefix(columns[3], "yes")
		switch filepath.Dir(name) {
		case "gmond":
			t.Run(name, func(t *testing.T) { checkFile(t, ParseGmond, filepath.Join(dir, name), valid) })
		case "gmetad":
			t.Run(name, func(t *testing.T) { checkFile(t, ParseGmetad, filepath.Join(dir, name), valid) })
		}
	}
}

// checkFile compares our verdict with stock's, however the file is saved. A
// refusal must name a line that has the word it blames.
func checkFile[T any](t *testing.T, parse func(string, []byte) (T, []Warning, error), path string, valid bool) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want, warnings, err := parse("f", data)
	t.Log(err, warnings)
	if (err == nil) != valid {
		t.Fatal("stock says the opposite")
	}
	if e, refused := errors.AsType[*Error](err); refused {
		line := strings.Split(string(data), "\n")[e.Pos.Line-1]
		if !strings.Contains(e.Err.Error(), strings.Fields(line)[0]) {
			t.Errorf("that line is %q", line)
		}
	}
	for how, text := range savedAs(string(data)) {
		got, _, gotErr := parse("f", []byte(text))
		same(t, how+fmt.Sprint(gotErr), how+fmt.Sprint(err))
		same(t, got, want)
	}
}
