package conf

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func parseReceivers(lines string) (*Gmetad, []Warning, error) {
	return ParseGmetad("gmetad.conf", []byte("data_source prod localhost\nsetuid off\nwrite_rrds off\n"+lines+"\n"))
}

func TestReceiverLines(t *testing.T) {
	mail := func(to, server, tls string) Receiver {
		return Receiver{Kind: Mail, Directive: "notify_mail", To: to, Server: server, TLS: tls}
	}
	for lines, want := range map[string][]Receiver{
		`notify_mail a@example.org, "Bo <b@example.org>"`:     {mail("a@example.org", "localhost:25", "off"), mail("b@example.org", "localhost:25", "off")},
		`notify_mail a@example.org server=mx.example.org`:     {mail("a@example.org", "mx.example.org:25", "starttls")},
		`notify_mail Server=mx.example.org:465 a@example.org`: {mail("a@example.org", "mx.example.org:465", "on")},
		`notify_mail a@example.org user=u password_file=/p`: {
			{Kind: Mail, Directive: "notify_mail", To: "a@example.org", Server: "localhost:25", TLS: "starttls", User: "u", SecretFile: "/p"},
		},
		`notify_slack /etc/slack.url cluster="big iron" cluster=b SEVERITY=Critical`: {
			{Kind: Slack, Directive: "notify_slack", URLFile: "/etc/slack.url", Clusters: []string{"big iron", "b"}, Severity: "critical"},
		},
		`notify_pagerduty /etc/pd.key`: {{Kind: PagerDuty, Directive: "notify_pagerduty", SecretFile: "/etc/pd.key", URL: "https://events.pagerduty.com/v2/enqueue"}},
		`notify_command /bin/page --to=ann severity=critical -- team=hpc`: {
			{Kind: Command, Directive: "notify_command", Command: []string{"/bin/page", "--to=ann", "team=hpc"}, Severity: "critical"},
		},
		"health_webhook_url \"http://a.example/?k=v\"\r\nhealth_webhook_url http://b.example token_file=/t": {
			{Kind: Webhook, Directive: "health_webhook_url", URL: "http://a.example/?k=v"},
			{Kind: Webhook, Directive: "health_webhook_url", URL: "http://b.example", SecretFile: "/t"},
		},
	} {
		got, warnings, err := parseReceivers(lines)
		if err != nil || warnings != nil {
			t.Errorf("%s: %v %v", lines, err, warnings)
		} else if diff := cmp.Diff(want, got.Receivers); diff != "" {
			t.Errorf("%s:\n%s", lines, diff)
		}
	}
}

func TestBadReceiverLinesAreExplainedWithoutTheirSecrets(t *testing.T) {
	for line, want := range map[string]string{
		"notify_slack hooks.example/s3cret":                                "starts with http",
		"notify_slack https://hooks.example/a https://b.example/s3cret":    "its own line",
		"notify_slack /f cluster=big iron":                                 "quote a value",
		"health_webhook_url /f cluster=big iron":                           "quote a value",
		"notify_slack /f cluster = prod":                                   "no space around",
		"notify_slack /f cluster=":                                         "has no value",
		"notify_slack /f severity=critcal":                                 "critical or warning or info",
		"notify_slack cluster=prod":                                        "only options",
		"notify_pagerduty s3cret":                                          "full path of a file",
		"notify_heartbeat /f cluster=prod":                                 "no option cluster",
		"notify_command /bin/page token=s3cret":                            "write -- before",
		"notify_mail a@example.org password=s3cret":                        "password_file",
		"notify_mail a@example.org user=u password_file=s3cret":            "full path",
		"notify_mail a@example.org s3cret":                                 "address 2",
		"notify_mail a@example.org server=u:s3cret@mx":                     "the login goes in",
		"notify_mail a@example.org user=u":                                 "needs both",
		"notify_mail a@x.org server=mx user=u password_file=/p tls=off":    "in the clear",
		"notify_pagerduty /key url=ftp://events.example/s3cret cluster=ab": "starts with http",
	} {
		_, _, err := parseReceivers(line)
		if text := fmt.Sprint(err); !strings.Contains(text, want) || !strings.Contains(text, "gmetad.conf:4") || strings.Contains(text, "s3cret") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestCheckDoubtsAReceiversFilesAndClusters(t *testing.T) {
	settings, _, err := parseReceivers("notify_slack /no/such/file cluster=Prod,prdo\nnotify_command /no/such/program")
	if err != nil {
		t.Fatal(err)
	}
	warnings := settings.CheckMachine()
	for _, want := range []string{"/no/such/file", `"prdo"`, "/no/such/program"} {
		if len(warnings) != 3 || !strings.Contains(fmt.Sprint(warnings), want) {
			t.Errorf("want three warnings, one of %s: %v", want, warnings)
		}
	}
}
