package outbound

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

func TestARedirectIsAReplyAndErrorsKeepTheURLSecret(t *testing.T) {
	server := httptest.NewServer(http.RedirectHandler("/elsewhere", http.StatusFound))
	request, err := NewRequest(t.Context(), http.MethodPost, server.URL+"/hunter2", nil)
	if err != nil {
		t.Fatal(err)
	}
	client := NewClient(Options{})
	response, err := client.Do(request)
	if err != nil || response.StatusCode != http.StatusFound {
		t.Fatalf("got %v, %v", response, err)
	}
	response.Body.Close()
	server.Close()
	_, refused := client.Do(request) //nolint:bodyclose // There is no reply.
	_, malformed := NewRequest(t.Context(), http.MethodGet, "http://[/hunter2", nil)
	for _, err := range []error{refused, malformed} {
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestSecretFiles(t *testing.T) {
	for saved, want := range map[string]string{"a b": "a b", "\ufeffa b \r\n\r\n": "a b", "\n": "", "a\nb": "", "a\x00b\x00": ""} {
		got, err := Secret{File: testbed.WriteFile(t, "secret", saved), Setting: "token_file"}.Reveal()
		if got != want || want == "" && (err == nil || !strings.HasPrefix(err.Error(), "token_file: ")) {
			t.Errorf("%q gave %q, %v", saved, got, err)
		}
	}
}

func TestBackoffDoublesToItsLongest(t *testing.T) {
	var got []time.Duration
	for _, failures := range []int{0, 1, 5, 6, 1 << 30} {
		got = append(got, Backoff{First: time.Second, Longest: time.Minute}.After(failures)/time.Second)
	}
	if want := []time.Duration{1, 2, 32, 60, 60}; !slices.Equal(got, want) {
		t.Errorf("got %d s, want %d", got, want)
	}
}
