package gmetad_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

func TestPeopleAreToldOnceAcrossACrash(t *testing.T) {
	t.Parallel()
	var dead, beats atomic.Int64
	source := testbed.ServeXML(t, func() string {
		now, lastDead, hosts := time.Now().Unix(), dead.Load(), ""
		for i := int64(1); i <= 50; i++ {
			silent := int64(0)
			if i <= lastDead {
				silent = 100
			}
			hosts += fmt.Sprintf(`<HOST NAME="n%02d" IP="192.0.2.1" REPORTED="%d" TN="%d" TMAX="20" DMAX="0"></HOST>`, i, now-silent, silent)
		}
		return fmt.Sprintf(`<GANGLIA_XML VERSION="3.7.2" SOURCE="gmond"><CLUSTER NAME="prod" LOCALTIME="%d">%s</CLUSTER></GANGLIA_XML>`, now, hosts)
	})
	chat := make(chan string, 100)
	receivers := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		if _ = json.NewDecoder(r.Body).Decode(&message); r.URL.Path == "/switch" {
			beats.Add(1)
		} else {
			chat <- message.Text
		}
	}))
	defer receivers.Close()
	next := func(want string) string {
		t.Helper()
		select {
		case text := <-chat:
			if !strings.Contains(text, want) {
				t.Fatalf("want %s, got %s", want, text)
			}
			return text
		case <-time.After(time.Minute):
			t.Fatalf("nothing said %s", want)
			return ""
		}
	}
	get := func(url string) string {
		t.Helper()
		response, err := http.Get(url)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %v, %v", url, response, err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	settings := fmt.Sprintf("data_source prod 1 %s\nwrite_rrds off\nhttp_prefix /g\nnotify_slack %s\nnotify_heartbeat %s/switch\nnotify_command false\n",
		source, testbed.WriteFile(t, "slack.url", receivers.URL+"/s3cret\r\n"), receivers.URL)
	g := testbed.StartGmetad(t, testbed.Ganglion(), "", settings)
	testbed.Eventually(t, time.Minute, func() error {
		if beats.Load() == 0 {
			return io.ErrNoProgress
		}
		return nil
	})

	dead.Store(40)
	began := time.Now()
	text := next("40 hosts down in prod: n[01-40]")
	t.Logf("told after %v:\n%s", time.Since(began), text)
	if page := get(regexp.MustCompile(`<(http[^|]*)\|`).FindStringSubmatch(text)[1]); !strings.Contains(page, "<html") {
		t.Errorf("the link leads to %s", page)
	}
	testbed.Eventually(t, time.Minute, func() error {
		shown := get("http://"+g.HTTP+"/api/v1/notifications") + get("http://"+g.HTTP+"/api/v1/status")
		saved, _ := filepath.Glob(g.RRDs + "/.ganglion/alerts/sent/slack-*.json")
		ledger, _ := os.ReadFile(strings.Join(saved, ""))
		if !strings.Contains(shown, "Alerts do not reach command false") || !strings.Contains(string(ledger), "n[01-40]") || strings.Contains(shown+g.Output(), "s3cret") {
			return fmt.Errorf("it shows %s", shown)
		}
		return nil
	})

	g.Kill()
	dead.Store(41)
	g.Restart(t)
	next("`n41 is down in prod`")

	test := testbed.Ours(t, "gmetad", "--notify-test", "-c", testbed.WriteFile(t, "gmetad.conf", "setuid off\n"+settings))
	output, _ := test.CombinedOutput()
	if !regexp.MustCompile(`ok +Slack slack.url\nok +heartbeat .*\nFAILED +command false: .*status 1`).Match(output) || test.ProcessState.ExitCode() != 1 {
		t.Errorf("--notify-test said %s", output)
	}
	next("Test from gmetad")
}
