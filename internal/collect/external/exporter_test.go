package external

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/collect/collecttest"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/outbound"
)

func source() Source {
	return Source{Every: 15 * time.Second, Limit: time.Minute, Keep: regexp.MustCompile(""), Drop: regexp.MustCompile("^dropped$"), MaxSeries: 20}
}

func exporter(t *testing.T, handler http.HandlerFunc) *Exporter {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	e := &Exporter{Source: source()}
	e.URL, _ = url.Parse(server.URL)
	e.Job, e.Instance = "j", "i"
	t.Cleanup(func() { _ = e.Close() })
	return e
}

func serve(page string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) }
}

func polled(t *testing.T, poller collect.Poller, wantErr string) collecttest.Reading {
	t.Helper()
	samples, err := poller.Poll(t.Context())
	if (err == nil) != (wantErr == "") || !strings.Contains(fmt.Sprint(err), wantErr) {
		t.Errorf("got the error %v, want %q", err, wantErr)
	}
	return collecttest.ByName(samples)
}

const ours = ";instance=i;job=j"

func TestExporter(t *testing.T) {
	e := exporter(t, serve("\ufeff"+`# HELP sent_bytes_total Bytes "sent" to <them> & us
# TYPE sent_bytes_total counter
sent_bytes_total{to="a b",empty=""} 1.2345678901234567e+16
# TYPE dropped histogram
dropped_bucket{le="+Inf"} 1
ratio NaN
low -Inf
tiny 1.5e-300
third 0.30000000000000004
slurm{job="17",exported_job="x",instance="y"} 1
up 0
up{db="a"} 0
`))
	first := polled(t, e, "")
	first.Check(t, collecttest.Want{
		"sent_bytes_total" + ours + ";to=a%20b": "12345678901234568", "ratio" + ours: "NaN", "low" + ours: "-Inf", "tiny" + ours: "1.5e-300", "third" + ours: "0.30000000000000004",
		"slurm;exported_exported_job=17;exported_instance=y;exported_job=x" + ours: "1", "dropped_bucket" + ours + ";le=+Inf": nil,
		"up" + ours: "1", "up;db=a" + ours: "0", "scrape_samples_scraped" + ours: "9",
	})
	sent := first["sent_bytes_total"+ours+";to=a%20b"].Metric
	if sent.Slope != model.SlopePositive || sent.Units != "bytes" || sent.Description != "Bytes 'sent' to ＜them> ＆ us" || !sent.Transient {
		t.Errorf("it is described as %+v", sent)
	}
	if again := polled(t, e, "")[sent.Name].Metric; again != sent {
		t.Error("an unchanged metric is new to the scheduler")
	}
}

func TestASeriesThatCannotBeSentCostsOnlyItself(t *testing.T) {
	e := exporter(t, serve("a 1\na 2\nlong{x=\""+strings.Repeat("y", 900)+"\"} 1\nb 3"))
	polled(t, e, "is given twice; the first is sent (and 1 more)").Check(t, collecttest.Want{"a" + ours: "1", "b" + ours: "3", "up" + ours: "1"})
}

func TestAFailedScrapeGivesOnlyItsReport(t *testing.T) {
	var flood strings.Builder
	for i := range 21 {
		fmt.Fprintf(&flood, "a{n=\"%d\"} 1\n", i)
	}
	for want, handler := range map[string]http.HandlerFunc{
		"404 Not Found":       http.NotFound,
		"302 Found":           func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/other", http.StatusFound) },
		"line 2 is not in":    serve("a 1\n<html>"),
		"more than 20 series": serve(flood.String()),
		"token too long":      serve("a 1\n" + strings.Repeat("x", 1<<17)),
		"unexpected EOF": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "100")
			serve("a 1\nb{c=\"")(w, r)
		},
		"did not answer within": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		e := exporter(t, handler)
		if strings.Contains(want, "within") {
			e.Limit = 50 * time.Millisecond
		}
		reading := polled(t, e, want)
		if reading.Check(t, collecttest.Want{"up" + ours: "0"}); len(reading) != 3 {
			t.Errorf("%s: got %v", want, reading)
		}
	}
}

func TestLogins(t *testing.T) {
	e := exporter(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "login{as=%q} 1\n", r.Header.Get("Authorization"))
	})
	secret := outbound.Secret{File: collecttest.NewRoot(t).Write(t, "secret", "b\r\n")}
	e.Username, e.Password = "a", secret
	polled(t, e, "").Check(t, collecttest.Want{"login;as=Basic%20YTpi" + ours: "1"})
	e.Token = secret
	polled(t, e, "").Check(t, collecttest.Want{"login;as=Bearer%20b" + ours: "1"})
}

func TestInstanceOf(t *testing.T) {
	for text, want := range map[string]string{
		"http://LocalHost:9100": ":9100", "http://127.0.0.2:1": ":1", "https://[::1]": ":443", "http://ups7/": "ups7:80", "http://[2001:db8::1]:2": "[2001:db8::1]:2",
	} {
		if address, _ := url.Parse(text); InstanceOf(address) != want {
			t.Errorf("%s is %s, want %s", text, InstanceOf(address), want)
		}
	}
}
