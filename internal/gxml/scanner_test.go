package gxml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed"
)

// agreesWithOracle scans twice, as the second scan goes through the templates.
func agreesWithOracle(t *testing.T, document []byte) {
	t.Helper()
	root, err := decodeStrictly(document)
	if err != nil {
		t.Fatal(err)
	}
	scanner := newScanner()
	for _, reader := range []io.Reader{iotest.OneByteReader(bytes.NewReader(document)), bytes.NewReader(document)} {
		got, err := scanner.Scan(reader, scanTime)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(root.outline(), outline(&got.Root)); diff != "" || got.Faults != 0 {
			t.Fatalf("warnings %q; -encoding/xml +scanner:\n%s", got.Warnings, diff)
		}
	}
}

func filesAgreeWithOracle(t *testing.T, dir string) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.xml"))
	if len(paths) == 0 {
		t.Fatal("no documents in", dir)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			document, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			agreesWithOracle(t, document)
		})
	}
}

func TestScanStockDumps(t *testing.T) { filesAgreeWithOracle(t, "testdata") }

func TestScanOtherSitesDumps(t *testing.T) {
	filesAgreeWithOracle(t, testbed.Corpus(t, "realworld/xml"))
}

func largeCluster(hosts, metrics int, describe func(host, metric int) string) []byte {
	var all strings.Builder
	for h := range hosts {
		list := make([]string, metrics)
		for m := range list {
			list[m] = metricXML(fmt.Sprint("metric_", m), fmt.Sprint(h*m, ".25"), describe(h, m))
		}
		all.WriteString(hostXML(fmt.Sprint("node", h), list...))
	}
	return []byte(inCluster(all.String()))
}

func TestScanAcrossBuffersWithDetailsThatDifferByHost(t *testing.T) {
	agreesWithOracle(t, largeCluster(90, 40, func(h, m int) string { return fmt.Sprint("variant ", h%(m+1)) }))
}

func spoofedXML(host, spoof string) string {
	return hostXML(host, strings.Replace(metricXML("m", "1", spoof), "DESC", model.SpoofHost, 1))
}

func TestSpoofedHostsShareDescriptors(t *testing.T) {
	document := inCluster(spoofedXML("a", "192.0.2.1:a") + spoofedXML("b", "192.0.2.1:b") + spoofedXML("c", "192.0.2.1:a"))
	agreesWithOracle(t, []byte(document))
	scanned, _ := newScanner().Scan(strings.NewReader(document), scanTime)
	if hosts := scanned.Root.Clusters[0].Hosts; hosts[0].Metrics[0].Descriptor != hosts[1].Metrics[0].Descriptor {
		t.Error("each host got its own descriptor")
	}
}

func TestBrokenMetricCostsOnlyItself(t *testing.T) {
	long := metricXML("bad", strings.Repeat("x", 2000), "d")
	_, afterLine, _ := strings.Cut(long, "\n")
	cutAt := func(size int) string { return long[:size] + afterLine }
	for name, c := range map[string]struct {
		element string
		want    string // "name=value description" of the broken metric, if it can be read
	}{
		"ampersand in description": {metricXML("bad", "1", "R&D"), "bad=1 R&D"},
		"quotes in description":    {metricXML("bad", "1", `the "good" <one>`), `bad=1 the "good" <one>`},
		"markup in name":           {metricXML("bad<a&b>", "1", "d"), "bad<a&b>=1 d"},
		"broken reference":         {metricXML("bad", "caf&#-61&#-87", "d"), "bad=caf&#-61&#-87 d"},
		"line cut in a value":      {cutAt(1023), ""},
		"line cut after the name":  {cutAt(len(`<METRIC NAME="bad" VA`)), ""},
		"never closed":             {strings.TrimSuffix(metricXML("bad", "1", "d"), "</METRIC>\n"), ""},
		"oversize":                 {metricXML("bad", strings.Repeat("x", 5*MaxElement), "d"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			good := func(name string) string { return metricXML(name, "7", "ok") }
			document := inCluster(hostXML("n1", good("before"), c.element, good("after")) + hostXML("n2", c.element) + hostXML("n3", good("last")))
			want := []string{"before=7 ok", c.want, "after=7 ok", c.want, "last=7 ok"}
			if c.want == "" {
				want = []string{want[0], want[2], want[4]}
			}
			scanner := newScanner()
			for range 2 {
				scanned, err := scanner.Scan(strings.NewReader(document), scanTime)
				if err != nil {
					t.Fatal(err)
				}
				var got []string
				for _, host := range scanned.Root.Clusters[0].Hosts {
					for _, metric := range host.Metrics {
						got = append(got, metric.Name+"="+metric.Value+" "+metric.Lookup("DESC"))
					}
				}
				if diff := cmp.Diff(want, got); diff != "" {
					t.Fatal(diff)
				}
				if w := scanned.Warnings; len(w) != 2 || !strings.Contains(w[0], `metric "bad`) || !strings.Contains(w[0], `host "n1"`) {
					t.Errorf("warnings do not name the metric and host: %q", w)
				}
			}
		})
	}
}

func TestBrokenHostCostsOnlyItself(t *testing.T) {
	metric := metricXML("m", "1", "d")
	document := inCluster(hostXML("a", metric) + "<HOST NAME=\"cut\n" + metric + "</HOST>\n" + hostXML("b", metric))
	scanned, err := newScanner().Scan(strings.NewReader(document), scanTime)
	if err != nil {
		t.Fatal(err)
	}
	if hosts := scanned.Root.Clusters[0].Hosts; len(hosts) != 2 || hosts[1].Name != "b" || scanned.Faults != 1 {
		t.Errorf("got %q with warnings %q", outline(&scanned.Root), scanned.Warnings)
	}
}

func TestRawUTF8AndLatin1ReadAlike(t *testing.T) {
	for _, name := range []string{"température", "temp\xe9rature", "temp&#233;rature", "temp&#xE9;rature", "temp&#\xc35;&#\xc09;rature"} {
		scanned, err := newScanner().Scan(strings.NewReader(inCluster(hostXML("n", metricXML(name, name, "")))), scanTime)
		if err != nil {
			t.Fatal(err)
		}
		if got := scanned.Root.Clusters[0].Hosts[0].Metrics[0]; got.Name != "température" || got.Value != "température" {
			t.Errorf("%q was read as %q = %q", name, got.Name, got.Value)
		}
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	document := inCluster(hostXML("n1", metricXML("a", "1", "d"), metricXML("b", "2", "d")))
	scanner := newScanner()
	for size := range len(document) - 1 {
		if _, err := scanner.Scan(strings.NewReader(document[:size]), scanTime); err == nil {
			t.Fatalf("accepted the first %d bytes", size)
		}
	}
}

type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func oneMegabyte(bytes int64) error {
	if bytes > 1<<20 {
		return ErrTooLarge
	}
	return nil
}

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct {
		limits        Limits
		start, repeat string
	}{
		"bytes":   {Limits{Bytes: 1 << 20}, "", strings.Repeat(" ", 4096)},
		"hosts":   {Limits{Hosts: 100}, "<CLUSTER>", "<HOST/>"},
		"metrics": {Limits{Metrics: 100}, "<CLUSTER><HOST>", "<METRIC/>"},
		"memory":  {Limits{Reserve: oneMegabyte}, "<CLUSTER><HOST>", `<METRIC VAL="` + strings.Repeat("1", 60000) + `"/>`},
		"nesting": {Limits{}, "", "<GRID>"},
	} {
		source := io.MultiReader(strings.NewReader("<GANGLIA_XML>"+c.start), endless(c.repeat))
		if _, err := NewScanner(NewCatalog(Gmetad), c.limits).Scan(source, scanTime); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestEndlessNamesAreRefusedAndNotKept(t *testing.T) {
	var xml strings.Builder
	xml.WriteString("<GANGLIA_XML><CLUSTER><HOST>")
	for i := range 2000 {
		fmt.Fprintf(&xml, `<METRIC NAME="m%d" VAL="1" TYPE="float" TN="0"></METRIC>`, i)
	}
	scanner := NewScanner(NewCatalog(Gmetad), Limits{Reserve: oneMegabyte})
	if _, err := scanner.Scan(strings.NewReader(xml.String()), scanTime); !errors.Is(err, ErrTooLarge) || len(scanner.templates.byMarkup) > 0 {
		t.Errorf("got %v, and %d templates are kept", err, len(scanner.templates.byMarkup))
	}
}

func TestHostLiveness(t *testing.T) {
	for attributes, want := range map[string]bool{
		`TN="79" TMAX="20"`: true, `TN="80" TMAX="20"`: false, `TN="4294967295" TMAX="20"`: true,
		`REPORTED="41"`: true, `REPORTED="40"`: false,
	} {
		scanned, err := newScanner().Scan(strings.NewReader(inCluster(`<HOST NAME="n" `+attributes+`/>`)), scanTime)
		if err != nil || scanned.Root.Clusters[0].Hosts[0].Up != want {
			t.Errorf("%s: want up=%v (error %v)", attributes, want, err)
		}
	}
}

// FuzzScan checks that templates never change what is read.
func FuzzScan(f *testing.F) {
	f.Add(inCluster(hostXML("n1", metricXML("a", "1", "x"), metricXML("b", "&lt;", `"`)) + hostXML("n2", metricXML("a", "2", "y"))))
	f.Add(inCluster(spoofedXML("a", "192.0.2.1:a") + spoofedXML("b", "192.0.2.1:b")))
	f.Add(`<GANGLIA_XML><!-- c --><GRID NAME='g'><HOSTS UP="1" DOWN="2"/><METRICS NAME="m" SUM="1.5" NUM="1"></METRICS></GRID></GANGLIA_XML>`)
	f.Fuzz(func(t *testing.T, document string) {
		unaided := newScanner()
		unaided.templates.byName = nil
		want, wantErr := unaided.Scan(strings.NewReader(document), scanTime)
		scanner := newScanner()
		for range 2 {
			got, err := scanner.Scan(strings.NewReader(document), scanTime)
			if (err == nil) != (wantErr == nil) {
				t.Fatalf("error %v, but %v without templates", err, wantErr)
			}
			if err == nil && !cmp.Equal(outline(&want.Root), outline(&got.Root)) {
				t.Fatal(cmp.Diff(outline(&want.Root), outline(&got.Root)))
			}
		}
	})
}

// FuzzScanAgainstOracle checks metrics that encoding/xml accepts.
func FuzzScanAgainstOracle(f *testing.F) {
	f.Add("load_one", "0.5", "R&amp;D &#233; &#x41;")
	f.Fuzz(func(t *testing.T, name, value, description string) {
		// Raw UTF-8 is deliberately not read as ISO-8859-1, and quotes would make other attributes.
		if strings.ContainsFunc(name+value+description, func(r rune) bool { return r > '~' || r == '"' || r == '\r' }) {
			return
		}
		metric := metricXML(name, value, description)
		document := []byte(inCluster(hostXML("n1", metric) + hostXML("n2", metric)))
		if _, err := decodeStrictly(document); err == nil && len(metric) < MaxElement {
			agreesWithOracle(t, document)
		}
	})
}

func BenchmarkScan(b *testing.B) {
	document := largeCluster(2000, 50, func(int, int) string { return strings.Repeat("words ", 20) })
	scanner := newScanner()
	b.SetBytes(int64(len(document)))
	for b.Loop() {
		if _, err := scanner.Scan(bytes.NewReader(document), scanTime); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/100_000, "ns/metric")
}
