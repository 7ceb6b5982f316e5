package external

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion/ganglion/internal/collect"
	"github.com/ganglion/ganglion/internal/metrictext"
	"github.com/ganglion/ganglion/internal/outbound"
)

// maxPage bounds an exporter's answer, before any filter and after decompression.
const maxPage = 64 << 20

// Exporter scrapes one Prometheus exporter.
type Exporter struct {
	Source
	URL             *url.URL
	TLS             outbound.TLSFiles
	ServerName      string
	Username        string
	Password, Token outbound.Secret

	client *outbound.Client
}

// InstanceOf names the exporter at an address. One on this machine gets only its port; see model.Instance.
func InstanceOf(address *url.URL) string {
	port := cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	ip, _ := netip.ParseAddr(address.Hostname())
	if strings.EqualFold(address.Hostname(), "localhost") || ip.IsLoopback() || ip.IsUnspecified() {
		return ":" + port
	}
	return net.JoinHostPort(address.Hostname(), port)
}

// Poll returns the exporter's series, and those by which Prometheus reports on a scrape.
func (e *Exporter) Poll(ctx context.Context) ([]collect.Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, e.Limit)
	defer cancel()
	began, p, up := time.Now(), e.begin(e.Job), 1.0
	scraped, err := e.scrape(ctx, p)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("it did not answer within %v; see param timeout", e.Limit)
	}
	if err != nil {
		p, up = e.begin(e.Job), 0
	}
	for _, s := range []metrictext.Sample{
		{Name: "up", Value: up, Help: "1 if the exporter was read"},
		{Name: "scrape_duration_seconds", Value: time.Since(began).Round(time.Microsecond).Seconds(), Help: "How long it took to read the exporter"},
		{Name: "scrape_samples_scraped", Value: float64(scraped), Help: "Series that the exporter gave, before any filter"},
	} {
		_ = p.addPrometheus(s) // The exporter's own series of these names have been left out.
	}
	return p.finish(), cmp.Or(err, p.skippedError())
}

func isReport(s metrictext.Sample) bool {
	return len(s.Labels) == 0 && slices.Contains([]string{"up", "scrape_duration_seconds", "scrape_samples_scraped"}, s.Name)
}

// scrape fails as a whole for a bad line, as Prometheus does: the answer may be no metrics page at all.
func (e *Exporter) scrape(ctx context.Context, p *poll) (scraped int, _ error) {
	page, err := e.fetch(ctx)
	if err != nil {
		return 0, err
	}
	defer page.Close()
	var text metrictext.Exposition
	limited := &io.LimitedReader{R: page, N: maxPage}
	lines, number := metrictext.Lines(limited), 0
	for lines.Scan() {
		number++
		s, found, err := text.ParseLine(lines.Text())
		if err != nil && lines.Err() == nil && limited.N > 0 { // A line that was cut short is not the cause.
			return scraped, fmt.Errorf("line %d is not in Prometheus's text format: %w", number, err)
		}
		if !found {
			continue
		}
		if scraped++; isReport(s) || !e.wants(s.Name, s.Family) {
			continue
		}
		if err := p.addPrometheus(s); err != nil {
			p.skip(err)
		} else if err := p.overflow(); err != nil {
			return scraped, err
		}
	}
	if err := lines.Err(); err != nil {
		return scraped, fmt.Errorf("reading its answer: %w", err)
	}
	if limited.N == 0 {
		return scraped, fmt.Errorf("its answer is over %d MB; turn off some of the exporter's collectors", maxPage>>20)
	}
	return scraped, nil
}

func (e *Exporter) fetch(ctx context.Context) (io.ReadCloser, error) {
	if e.client == nil {
		config, err := e.TLS.Config()
		if err != nil {
			return nil, err
		}
		config.ServerName = e.ServerName
		e.client = outbound.NewClient(outbound.Options{TLS: config})
	}
	request, err := outbound.NewRequest(ctx, http.MethodGet, e.URL.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "text/plain;version=0.0.4,*/*;q=0.1")
	request.Header.Set("Accept-Encoding", "identity") // It is close by, and compressing would only cost it time.
	request.Header.Set("X-Prometheus-Scrape-Timeout-Seconds", strconv.Itoa(int(e.Limit.Seconds())))
	if err := e.authorize(request); err != nil {
		return nil, err
	}
	response, err := e.client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w; check that the exporter runs, and param url", err)
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("it answered %d %s; check param url, and the login", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return response.Body, nil
}

func (e *Exporter) authorize(request *http.Request) error {
	if e.Token.Given() {
		token, err := e.Token.Reveal()
		request.Header.Set("Authorization", "Bearer "+token)
		return err
	}
	password, err := e.Password.Reveal()
	if e.Username != "" {
		request.SetBasicAuth(e.Username, password)
	}
	return err
}

// CheckFiles reads the certificates, keys and secrets that the params name.
func (e *Exporter) CheckFiles() error {
	_, tlsErr := e.TLS.Config()
	_, passwordErr := e.Password.Reveal()
	_, tokenErr := e.Token.Reveal()
	return cmp.Or(tlsErr, passwordErr, tokenErr)
}

// Close ends the connection to the exporter.
func (e *Exporter) Close() error {
	if e.client != nil {
		e.client.CloseIdle()
	}
	return nil
}
