package remotewrite

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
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
	"github.com/ganglion/ganglion/internal/export/remote"
	"github.com/ganglion/ganglion/internal/history"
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

// running is a writer and the log that it follows.
type running struct {
	*Writer
	log *history.Store
}

func startWriter(t testing.TB, address string, access remote.Access) running {
	return follows(t, exporttest.OpenLog(t, t.TempDir()), t.TempDir(), address, access)
}

func follows(t testing.TB, log *history.Store, oldQueue, address string, access remote.Access) running {
	client, err := remote.NewClient(address, access)
	if err != nil {
		t.Fatal(err)
	}
	w := Start(log.Follow("remote-write", 1<<30), log, oldQueue, Settings{Client: client, MaxBytes: 1 << 30, GridName: "G"}, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = w.Close() })
	return running{w, log}
}

func (w running) poll(second int64, hosts ...*model.Host) {
	w.log.Append(exporttest.Poll("c", second, hosts...)...)
}

func awaitStat(t *testing.T, w running, name string, atLeast float64) {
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
		w.poll(int64(1000+15*i), hosts...) // So long ago that the sender is in a hurry.
		awaitStat(t, w, "refused", float64(names*(i+1)))
		awaitStat(t, w, "samples", float64(i+1))
	}
	before := exporttest.Stat(w.Stats(), "remote_write_requests")
	for i := range int64(polls) {
		w.poll(time.Now().Unix()+i, hosts...)
		awaitStat(t, w, "refused", float64(names*(polls+i+1)))
	}
	awaitStat(t, w, "samples", 2*polls)
	if requests := exporttest.Stat(w.Stats(), "remote_write_requests") - before; requests > 2*names*strikesToBar+2*polls*barredRequests {
		t.Errorf("%v requests for %d polls", requests, polls)
	}

	store.mu.Lock()
	limited = false
	store.mu.Unlock()
	w.poll(time.Now().Unix()+100, hosts...)
	awaitStat(t, w, "samples", 2*polls+1+names)
}

func TestAFloodOfNewNamesCostsFewRequestsAndNoOtherSample(t *testing.T) {
	const polls, names = 4, 900
	store := newFakeStore(t, func(_ *http.Request, samples []string) int {
		if slices.ContainsFunc(samples, func(sample string) bool { return strings.Contains(sample, "job_") }) {
			return http.StatusBadRequest
		}
		return http.StatusOK
	})
	store.Start()
	w := startWriter(t, store.URL, remote.Access{})
	for poll := range polls + 1 {
		flood, growing := []string{"job", "1", "load", "1"}, []string{}
		for i := range names * min(poll, 1) {
			flood = append(flood, fmt.Sprint("job_", poll, "_", i), "1")
		}
		for i := range poll + 1 {
			growing = append(growing, fmt.Sprint("m", i), "1")
		}
		w.poll(time.Now().Unix()+int64(poll), exporttest.Host("a", flood...), exporttest.Host("healthy", growing...), exporttest.Host("z", flood...))
	}
	awaitStat(t, w, "refused", 2*names*(2*polls-1)) // with the markers that end them
	awaitStat(t, w, "samples", 4*(polls+1)+(polls+1)*(polls+2)/2)
	if requests := exporttest.Stat(w.Stats(), "remote_write_requests"); requests > polls*names/2 {
		t.Errorf("%v requests for %d polls", requests, polls)
	}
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
		w.poll(1000+i, exporttest.Host("h", "a.b", fmt.Sprint(i)))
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
			w.poll(time.Now().Unix()-age, exporttest.Hosts(5, 1000)...)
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
	w.poll(1000, exporttest.Hosts(4, 1000)...)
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
	failure := func(w running) string {
		w.poll(1000, exporttest.Host("h", "m", "1"))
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
	w.poll(1000, exporttest.Host("h", "m", "1"))
	awaitStat(t, w, "retries", 2)
	if message := w.Troubles()[0].Message; !strings.Contains(message, "Basic (hidden)") {
		t.Error(message)
	}
}

// The store fails before it has everything.
func TestARestartLosesNothingAndRepeatsLittle(t *testing.T) {
	const samples = 30_000
	offered, away := 0, true
	store := newFakeStore(t, func(_ *http.Request, samples []string) int {
		if offered += len(samples); away && offered > 25_000 {
			return 503
		}
		return 200
	})
	store.Start()
	dir := t.TempDir()
	w := follows(t, exporttest.OpenLog(t, dir), t.TempDir(), store.URL, remote.Access{})
	for i := range int64(10) {
		w.poll(1000+i, exporttest.Hosts(samples/10/50, 50)...)
	}
	awaitStat(t, w, "retries", 1)
	if err := errors.Join(w.Close(), w.log.Close()); err != nil {
		t.Fatal(err)
	}
	store.mu.Lock()
	away = false
	store.mu.Unlock()

	follows(t, exporttest.OpenLog(t, dir), t.TempDir(), store.URL, remote.Access{})
	testbed.Eventually(t, time.Minute, func() error {
		if distinct := len(slices.Compact(slices.Sorted(slices.Values(store.samples())))); distinct != samples {
			return fmt.Errorf("the store has %d samples", distinct)
		}
		return nil
	})
	if repeated := len(store.samples()) - samples; repeated > samples/10 {
		t.Errorf("%d samples were sent twice", repeated)
	}
}
