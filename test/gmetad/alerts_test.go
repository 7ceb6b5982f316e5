package gmetad_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/testbed"
)

// queueXML is a cluster in which n1 has a queue and a counter that rises by 7 a second, and n2 is long dead.
func queueXML(queue int64) string {
	now := time.Now().Unix()
	return fmt.Sprintf(`<GANGLIA_XML VERSION="3.7.2" SOURCE="gmond"><CLUSTER NAME="prod" LOCALTIME="%[1]d">
<HOST NAME="n1" IP="192.0.2.1" REPORTED="%[1]d" TN="0" TMAX="20" DMAX="0" GMOND_STARTED="1">
<METRIC NAME="queue;name=long" VAL="%[2]d" TYPE="uint32" UNITS="" TN="0" TMAX="60" DMAX="0" SLOPE="both"/>
<METRIC NAME="jobs" VAL="%[3]d" TYPE="double" UNITS="" TN="0" TMAX="60" DMAX="0" SLOPE="positive"/></HOST>
<HOST NAME="n2" IP="192.0.2.2" REPORTED="%[4]d" TN="900" TMAX="20" DMAX="0" GMOND_STARTED="1"></HOST>
</CLUSTER></GANGLIA_XML>`, now, queue, 7*now, now-900)
}

func askAlerts(g *testbed.Gmetad, path, body string, into any) error {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, _ := http.NewRequest(method, "http://"+g.HTTP+"/api/v1/"+path, strings.NewReader(body))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(response.Body).Decode(into)
}

// awaitAlerts returns when each began.
func awaitAlerts(t *testing.T, g *testbed.Gmetad, want ...string) (since map[string]int64) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error {
		var answer struct{ Alerts []alert.Alert }
		err := askAlerts(g, "alerts", "", &answer)
		var got []string
		since = map[string]int64{}
		for _, a := range answer.Alerts {
			got, since[a.ID] = append(got, fmt.Sprint(a.Name(), " ", a.State, " ", len(a.SilencedBy))), a.Since
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("got %q, want %q (%w)", got, want, err)
		}
		return nil
	})
	return since
}

func TestAlertsThroughAReloadASilenceAndACrash(t *testing.T) {
	t.Parallel()
	var queue atomic.Int64
	queue.Store(50)
	source := testbed.ServeXML(t, func() string { return queueXML(queue.Load()) })
	rules := testbed.WriteFile(t, "rules.yml", "")
	g := testbed.StartGmetad(t, testbed.Ganglion(), "", fmt.Sprintf("data_source prod 1 %s\nwrite_rrds off\nalert_rules %q", source, rules))
	reload := func(text string) {
		if err := os.WriteFile(rules, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if err := g.Cmd.Process.Signal(syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
	}
	command := func(args ...string) string {
		return testbed.Run(t, testbed.Ours(t, "gmetad", append(args, "-c", g.Cmd.Args[slices.Index(g.Cmd.Args, "-c")+1])...))
	}
	awaitAlerts(t, g, "GanglionHostDown firing 0", "GanglionNodes firing 0")

	reload(`groups: [{name: g, interval: 1s, rules: [
		{record: "queue:sum", expr: sum by (cluster) (ganglia_queue)},
		{alert: Long, expr: 'ganglia_queue{name="long"} > 10'},
		{alert: Lasting, expr: "queue:sum > 10", for: 1h}]}]`)
	awaitAlerts(t, g, "GanglionHostDown firing 0", "GanglionNodes firing 0", "Lasting pending 0", "Long firing 0")
	if said := command("--silence", "n[2-9]", "--for", "4h", "--why", "new board"); !strings.Contains(said, "Silenced n[2-9] in prod") {
		t.Errorf("it said %q", said)
	}
	silenced := []string{"GanglionHostDown firing 1", "GanglionNodes firing 1", "Lasting pending 0", "Long firing 0"}
	before := awaitAlerts(t, g, silenced...)

	testbed.Eventually(t, time.Minute, func() error {
		var preview rule.Preview
		err := askAlerts(g, "alerts/preview", `{"cluster": "prod", "metric": "jobs", "op": ">", "value": 1}`, &preview)
		if preview.Total != 1 || preview.Firings[0].Peak > 100 {
			return fmt.Errorf("the preview of a counter is %+v (%w)", preview, err)
		}
		return nil
	})

	g.Kill()
	g.Restart(t)
	if after := awaitAlerts(t, g, silenced...); fmt.Sprint(after) != fmt.Sprint(before) {
		t.Errorf("they began at %v, and after the crash at %v", before, after)
	}
	if listed := command("--silences"); !strings.Contains(listed, "new board") {
		t.Errorf("it listed %q", listed)
	}
	command("--unsilence", "n[2-9]")
	queue.Store(0)
	awaitAlerts(t, g, "GanglionHostDown firing 0", "GanglionNodes firing 0")
}
