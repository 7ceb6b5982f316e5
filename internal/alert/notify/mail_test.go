package notify

import (
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
)

// mailServer is a real SMTP server, Debian's aiosmtpd.
type mailServer struct{ address, maildir, certificate string }

func startMailServer(t *testing.T, tls string) mailServer {
	modules := testbed.PeerPath("usr/lib/python3/dist-packages")
	if _, err := os.Stat(filepath.Join(modules, "aiosmtpd")); err != nil {
		testbed.Missing(t, "Debian's aiosmtpd is not unpacked; run `make peers`")
	}
	port, dir := testbed.FreePort(t), t.TempDir()
	s := mailServer{testbed.Loopback(port), filepath.Join(dir, "mail"), filepath.Join(dir, "server.pem")}
	testbed.Run(t, testbed.Tool(t, "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-days", "2",
		"-subj", "/CN=mail", "-addext", "subjectAltName=IP:127.0.0.1", "-out", s.certificate, "-keyout", s.certificate))
	python := testbed.Tool(t, "python3", "-B", "testdata/smtpd.py", strconv.Itoa(port), s.maildir, s.certificate, tls)
	python.Env = append(os.Environ(), "PYTHONPATH="+modules)
	testbed.Start(t, python).AwaitPort(t, s.address)
	return s
}

// take returns the one letter that has arrived, decoded, and removes it.
func (s mailServer) take(t *testing.T) (header mail.Header, subject, body string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(s.maildir, "new", "*"))
	if len(files) != 1 {
		t.Fatalf("%d letters", len(files))
	}
	content, _ := os.ReadFile(files[0])
	_ = os.Remove(files[0])
	letter, err := mail.ReadMessage(strings.NewReader(string(content)))
	if err != nil {
		t.Fatal(err)
	}
	subject, _ = new(mime.WordDecoder).DecodeHeader(letter.Header.Get("Subject"))
	text, _ := io.ReadAll(quotedprintable.NewReader(letter.Body))
	return letter.Header, subject, string(text)
}

func TestMailArrivesAtARealServer(t *testing.T) {
	for _, tls := range []string{"starttls", "on", "off"} {
		t.Run(tls, func(t *testing.T) {
			t.Parallel()
			s := startMailServer(t, tls)
			line := "notify_mail ops@example.org from=ganglion@example.org server=" + s.address
			login := " user=ann password_file=KEYFILE"
			trust := " ca_file=" + s.certificate
			refused := map[string]string{login + trust: "STARTTLS"} // A password never goes in the clear.
			options := ""
			if tls != "off" {
				options = " tls=" + tls + login + trust
				refused = map[string]string{" tls=" + tls + login: "certificate", options + " user=bob": "535", " tls=" + tls + trust: "530"}
			}
			for options, want := range refused {
				if got := fmt.Sprint(sendOnce(t, line+options, down(1, 1))); !strings.Contains(got, want) || strings.Contains(got, "s3cret") {
					t.Errorf("with%s: %s", options, got)
				}
			}

			if err := sendOnce(t, line+options, down(1, 40, "cluster", "größe")); err != nil {
				t.Fatal(err)
			}
			header, subject, body := s.take(t)
			if subject != "[Warning] 40 hosts down in größe: n[01-40]" || header.Get("X-MailFrom") != "ganglion@example.org" ||
				header.Get("Date") == "" || header.Get("Message-ID") == "" || !strings.Contains(body, "http://ganglia.example/g/?c=gr%C3%B6%C3%9Fe&page=alerts") {
				t.Errorf("got %v\n%s\n%s", header, subject, body)
			}

			if err := sendOnce(t, line+options, hostileAlert()); err != nil {
				t.Fatal(err)
			}
			if header, _, body = s.take(t); header.Get("X-RcptTo") != "ops@example.org" || header.Get("Bcc") != "" || !strings.Contains(body, "Since: ") {
				t.Errorf("got %v\n%s", header, body)
			}
		})
	}
}
