package remotewrite

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/ganglion/ganglion/internal/export/exporttest"
	"github.com/ganglion/ganglion/internal/export/queue"
	"github.com/ganglion/ganglion/internal/export/remote"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/testbed"
)

// messages returns the values of a message's fields that have the given number.
func messages(t testing.TB, data []byte, wanted protowire.Number) (found [][]byte) {
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			t.Fatalf("bad protobuf: %q", data)
		}
		value := data[1:size]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		if data = data[size:]; number == wanted {
			found = append(found, value)
		}
	}
	return found
}

// decode lists a request's samples, and checks the protocol's rules on labels.
func decode(t testing.TB, request []byte) (samples []string) {
	for _, series := range messages(t, request, 1) {
		var names, values []string
		for _, label := range messages(t, series, 1) {
			names, values = append(names, string(messages(t, label, 1)[0])), append(values, string(messages(t, label, 2)[0]))
		}
		if !slices.IsSorted(names) || slices.Contains(values, "") {
			t.Errorf("labels %q, %q", names, values)
		}
		sample := messages(t, series, 2)[0]
		bits, _ := protowire.ConsumeFixed64(messages(t, sample, 1)[0])
		millis, _ := protowire.ConsumeVarint(messages(t, sample, 2)[0])
		value := fmt.Sprint(math.Float64frombits(bits))
		if bits == 0x7ff0000000000002 {
			value = "stale"
		}
		samples = append(samples, fmt.Sprint(strings.Join(values, ","), " ", value, " ", millis))
	}
	return samples
}

// fakeStore takes or refuses each request whole, as Prometheus does.
type fakeStore struct {
	*httptest.Server
	mu    sync.Mutex
	taken []string
}

func newFakeStore(t *testing.T, judge func(*http.Request, []string) int) *fakeStore {
	s := &fakeStore{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		request, err := snappy.DecodeStrict(nil, body)
		if err != nil || r.Header.Get("Content-Encoding") != "snappy" || r.Header.Get("X-Prometheus-Remote-Write-Version") != "0.1.0" {
			t.Errorf("%v, %v", r.Header, err)
		}
		samples := decode(t, request)
		if status := judge(r, samples); status != http.StatusOK {
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, "no, "+r.Header.Get("Authorization")+" at "+r.URL.String(), status)
			return
		}
		s.taken = append(s.taken, samples...)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *fakeStore) samples() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.taken)
}

func startWriter(t *testing.T, address string, access remote.Access) *Writer {
	client, err := remote.NewClient(address, access)
	if err != nil {
		t.Fatal(err)
	}
	w, err := OpenWriter(WriteOptions{Dir: t.TempDir(), Grid: func() *model.Grid { return &model.Grid{} }, Log: slog.New(slog.DiscardHandler)}, 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	w.Configure(WriteSettings{Client: client, MaxBytes: 1 << 30})
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func awaitStat(t *testing.T, w *Writer, name string, atLeast float64) {
	t.Helper()
	testbed.Eventually(t, time.Minute, func() error {
		if got := exporttest.Stat(w.Stats(), "remote_write_"+name); got < atLeast {
			return fmt.Errorf("%s is %v; want %v", name, got, atLeast)
		}
		return nil
	})
}

func TestRefusedSeriesCostTheirNeighboursNothing(t *testing.T) {
	const polls, names = 10, 300
	limited := true
	store := newFakeStore(t, func(r *http.Request, samples []string) int {
		if r.Header.Get("X-Scope-OrgID") != "team" || limited && strings.Contains(fmt.Sprint(samples), "job_") {
			return http.StatusBadRequest
		}
		return http.StatusOK
	})
	store.Start()
	w := startWriter(t, store.URL, remote.Access{Tenant: "team"})
	var jobs []string
	for i := range names / 2 {
		jobs = append(jobs, fmt.Sprint("job_", i), "1")
	}
	hosts := []*model.Host{exporttest.Host("runaway", jobs...), exporttest.Host("healthy", "m", "1"), exporttest.Host("z", jobs...)}
	for i := range polls {
		w.Hosts("c", int64(1000+15*i), hosts) // So long ago that the sender is in a hurry.
		awaitStat(t, w, "refused", float64(names*(i+1)))
		awaitStat(t, w, "samples", float64(i+1))
	}
	before := exporttest.Stat(w.Stats(), "remote_write_requests")
	for i := range int64(polls) {
		w.Hosts("c", time.Now().Unix()+i, hosts)
		awaitStat(t, w, "refused", float64(names*(polls+i+1)))
	}
	awaitStat(t, w, "samples", 2*polls)
	if requests := exporttest.Stat(w.Stats(), "remote_write_requests") - before; requests > 2*names*strikesToBar+2*polls*barredRequests {
		t.Errorf("%v requests for %d polls", requests, polls)
	}

	store.mu.Lock()
	limited = false
	store.mu.Unlock()
	w.Hosts("c", time.Now().Unix()+100, hosts)
	awaitStat(t, w, "samples", 2*polls+1+names)
}

func TestOutagesAreRetriedInOrder(t *testing.T) {
	answers := []int{500, 429, 302, 401, 404}
	store := newFakeStore(t, func(*http.Request, []string) (status int) {
		if len(answers) == 0 {
			return 200
		}
		status, answers = answers[0], answers[1:]
		return status
	})
	store.Start()
	w := startWriter(t, store.URL, remote.Access{})
	for i := range int64(3) {
		w.Hosts("c", 1000+i, []*model.Host{exporttest.Host("h", "a.b", fmt.Sprint(i))})
	}
	awaitStat(t, w, "samples", 3)
	want := []string{"ganglia_a_b,c,h,a.b 0 1000000", "ganglia_a_b,c,h,a.b 1 1001000", "ganglia_a_b,c,h,a.b 2 1002000"}
	if got := store.samples(); !slices.Equal(got, want) || exporttest.Stat(w.Stats(), "remote_write_retries") != 5 {
		t.Errorf("the store has %q after %v", got, w.Stats())
	}
}

func TestARefusedSampleCostsOnlyItself(t *testing.T) {
	for name, age := range map[string]int64{"current": 0, "backlog": 3600} {
		t.Run(name, func(t *testing.T) {
			store := newFakeStore(t, func(_ *http.Request, samples []string) int {
				if len(samples) > 1500 {
					return 413
				}
				if slices.ContainsFunc(samples, func(sample string) bool { return strings.HasPrefix(sample, "ganglia_m7,") }) {
					return 400
				}
				return 200
			})
			store.Start()
			w := startWriter(t, store.URL, remote.Access{})
			w.Hosts("c", time.Now().Unix()-age, exporttest.Hosts(5, 1000))
			awaitStat(t, w, "samples", 4995)
			distinct := slices.Compact(slices.Sorted(slices.Values(store.samples())))
			if refused := exporttest.Stat(w.Stats(), "remote_write_refused"); len(distinct) != 4995 || refused != 5 || len(w.Troubles()) != 1 {
				t.Errorf("%d taken, %v refused, troubles %v", len(distinct), refused, w.Troubles())
			}
		})
	}
}

func TestABacklogThatATwinHasWrittenIsPassedQuickly(t *testing.T) {
	store := newFakeStore(t, func(_ *http.Request, samples []string) int { return 200 + 200*min(len(samples), 1) })
	store.Start()
	w := startWriter(t, store.URL, remote.Access{})
	w.Hosts("c", 1000, exporttest.Hosts(4, 1000))
	if awaitStat(t, w, "refused", 4000); exporttest.Stat(w.Stats(), "remote_write_requests") > 50 {
		t.Errorf("too many requests: %v", w.Stats())
	}
}

func TestTLSAndCredentials(t *testing.T) {
	store := newFakeStore(t, func(r *http.Request, _ []string) int {
		if user, password, _ := r.BasicAuth(); r.Header.Get("Authorization") == "Bearer right" || user == "me" && password == "right" {
			return 200
		}
		return 401
	})
	store.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	store.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelInfo)
	store.StartTLS()
	key, _ := x509.MarshalPKCS8PrivateKey(store.TLS.Certificates[0].PrivateKey)
	save := func(kind string, data []byte) string {
		return testbed.WriteFile(t, "pem", "\ufeff"+strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data})), "\n", "\r\n"))
	}
	certificate, keyFile := save("CERTIFICATE", store.Certificate().Raw), save("PRIVATE KEY", key)
	failure := func(w *Writer) string {
		w.Hosts("c", 1000, []*model.Host{exporttest.Host("h", "m", "1")})
		awaitStat(t, w, "retries", 2)
		return w.Troubles()[0].Message
	}

	if message := failure(startWriter(t, store.URL+"?key=secret", remote.Access{})); !strings.Contains(message, "certificate") || strings.Contains(message, "secret") {
		t.Errorf("with an unknown authority: %s", message)
	}
	secret := testbed.WriteFile(t, "secret", "")
	for _, access := range []remote.Access{{BearerTokenFile: secret}, {Username: "me", PasswordFile: secret}} {
		access.CAFile, access.CertFile, access.KeyFile = certificate, certificate, keyFile
		_ = os.WriteFile(secret, []byte("secret1\n"), 0o600)
		w := startWriter(t, store.URL+"?key=secret2", access)
		if message := failure(w); !strings.Contains(message, "401") || strings.Contains(message, "secret") || strings.Contains(message, "bWU6") {
			t.Errorf("with a wrong secret: %s", message)
		}
		_ = os.WriteFile(secret, []byte("\ufeffright\r\n\r\n"), 0o600)
		awaitStat(t, w, "samples", 1)
	}
}

func TestALoginInTheURLIsNotEchoed(t *testing.T) {
	store := newFakeStore(t, func(*http.Request, []string) int { return 401 })
	store.Start()
	w := startWriter(t, strings.Replace(store.URL, "//", "//me:secret@", 1), remote.Access{})
	w.Hosts("c", 1000, []*model.Host{exporttest.Host("h", "m", "1")})
	awaitStat(t, w, "retries", 2)
	if message := w.Troubles()[0].Message; !strings.Contains(message, "Basic (hidden)") {
		t.Error(message)
	}
}

func TestRatesAndStaleMarkers(t *testing.T) {
	var b batch
	s := newSeries(true, b.add)
	poll := func(time int64, rate float64, gauges ...string) {
		host := exporttest.Host("H", gauges...)
		host.Metrics[0].Slope, host.Metrics[0].Rate, host.Metrics[0].Rated = model.SlopePositive, rate, rate > 0
		if len(host.Metrics) > 1 {
			host.Metrics[1].Stale = gauges[3] == "7"
		}
		s.addHosts("c", time, []*model.Host{host})
	}
	snapshot := func(sampled int64) *model.Grid {
		return &model.Grid{Clusters: []*model.Cluster{{Name: "c", Origin: model.Origin{Sampled: sampled, Step: 10}}}}
	}
	poll(1000, 0, "n", "100", "g", "1")
	poll(1010, 5, "n", "150", "g", "junk")
	poll(1010, 9, "n", "999")
	poll(1020, 0, "n", "5", "g", "7") // g's sender has stopped.
	s.follow(snapshot(1010))          // It was unreachable before the last poll, which is not yet published.
	poll(1030, 1, "n", "15")
	s.follow(snapshot(1030))
	want := []string{
		"ganglia_n,c,h 100 1000000", "ganglia_g,c,h 1 1000000",
		"ganglia_n,c,h 150 1010000", "ganglion_rate,c,h,n 5 1010000", "ganglia_g,c,h stale 1010000",
		"ganglion_rate,c,h,n stale 1020000", "ganglia_g,c,h stale 1020000", "ganglia_n,c,h 5 1020000",
		"ganglia_n,c,h 15 1030000", "ganglion_rate,c,h,n 1 1030000",
		"ganglia_n,c,h stale 1030500", "ganglion_rate,c,h,n stale 1030500",
	}
	if got := decode(t, b.body); !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// A queue that one release leaves is sent by the next.
const versionOneRecord = "\xe8\x07\x01G\x01c" + "\x00\x01h\x01\x03a.b\x02\x011\x03\x012" + "\x00\x00\x04\x013\x05\x00" + "\x01\x01u\x0d\x014\x0e\x015\x0f\x016"

func TestVersionOneRecordsAreRead(t *testing.T) {
	var b batch
	b.add([]byte(versionOneRecord))
	want := []string{
		"ganglia_a_b,c,h,a.b 1 1000", "ganglion_rate,c,h,a.b 2 1000", "ganglion_summary_sum,c,G,a.b 3 1000", "ganglion_summary_num,c,G,a.b stale 1000",
		"ganglion_summary_up,u,c,G 4 1000", "ganglion_summary_down,u,c,G 5 1000", "ganglion_summary_step_seconds,u,c,G 6 1000",
	}
	if got := decode(t, b.body); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzRecord(f *testing.F) {
	f.Add([]byte(versionOneRecord))
	f.Fuzz(func(t *testing.T, record []byte) {
		var b batch
		if b.add(record); len(decode(t, b.body)) != b.len() {
			t.Fatal("the count of samples is wrong")
		}
	})
}

// BenchmarkPoll takes 100,000 samples through the queue to compressed requests.
func BenchmarkPoll(b *testing.B) {
	q, err := queue.Open(b.TempDir(), 1<<30)
	if err != nil {
		b.Fatal(err)
	}
	defer q.Close()
	s, out, hosts := newSeries(false, q.Append), newSender(q, nil), exporttest.Hosts(2000, 50)
	b.ReportAllocs()
	for time := int64(1_800_000_000); b.Loop(); time += 15 {
		s.addHosts("compute", time, hosts)
		b.ReportMetric(float64(q.Stats().Waiting)/100_000, "queue-B/sample")
		for out.fill(); out.batch.len() > 0; out.fill() {
			out.compress(out.batch.body)
		}
		q.Commit()
	}
}
