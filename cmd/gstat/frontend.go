package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/outbound"
)

const (
	defaultFrontend = "http://127.0.0.1:8640"
	// healthPatience is under the ten seconds that NRPE gives a check.
	healthPatience = 8 * time.Second
	maxReportBytes = 256 << 20
)

func fetchHealth(frontend, cluster string) (report health.Report, alerts []alertLine, err error) {
	if !strings.Contains(frontend, "://") {
		frontend = "http://" + frontend
	}
	address, err := url.Parse(frontend)
	if err != nil {
		return report, nil, errors.New("--health needs a URL such as " + defaultFrontend)
	}
	if user, password, ok := strings.Cut(os.Getenv("GANGLION_LOGIN"), ":"); ok && address.User == nil {
		address.User = url.UserPassword(user, password)
	}
	address.RawQuery = url.Values{"c": {cluster}, "limit": {"20000"}}.Encode()
	ctx, cancel := context.WithTimeout(context.Background(), healthPatience)
	defer cancel()
	client := outbound.NewClient(outbound.Options{})

	if _, err = fetchJSON(ctx, client, address.JoinPath("api/v1/health"), &report); err != nil {
		return report, nil, err
	}
	if len(report.Nodes)+len(report.Partitions)+len(report.Raft) == 0 {
		return report, nil, errors.New("gmetad has no verdicts; check its data sources, and the name given to --cluster")
	}
	var active struct{ Alerts []activeAlert }
	status, err := fetchJSON(ctx, client, address.JoinPath("api/v1/alerts"), &active)
	if status == http.StatusNotFound {
		err = nil // Machines are upgraded one at a time, and that gmetad has no alerts yet.
	}
	return report, alertLines(active.Alerts), err
}

func fetchJSON(ctx context.Context, client *outbound.Client, address *url.URL, answer any) (status int, err error) {
	request, err := outbound.NewRequest(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return 0, err
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, fmt.Errorf("cannot reach %s (%w); check that gmetad is running, and its http_listen", address.Host, err)
	}
	defer response.Body.Close()
	var refusal struct{ Error string }
	if response.StatusCode != http.StatusOK {
		answer = &refusal
	}
	if err = json.NewDecoder(io.LimitReader(response.Body, maxReportBytes)).Decode(answer); err != nil || response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s: %s", address.Host, response.Status, cmp.Or(refusal.Error, "that is no health report; check the URL"))
	}
	return response.StatusCode, err
}
