package web

import (
	"context"
	"crypto/x509"
	"encoding/csv"
	"encoding/pem"
	"encoding/xml"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/web/privacy"
)

// edits are all the ways to change something.
var edits = []string{
	"POST /api/v1/view?vn=v", "PATCH /api/v1/view?vn=v {}", `POST /api/v1/view/items?vn=v {"query": "m=a"}`, "DELETE /api/v1/view?vn=v",
	`POST /api/v1/events {"summary": "x"}`, `PUT /api/v1/event?id=e {"summary": "x"}`, "DELETE /api/v1/event?id=e",
	"GET /api/views.php?action=create_view&view_name=v", "GET /api/views.php?action=add_to_view&view_name=v&host_name=a&metric_name=m",
	"GET /api/views.php?action=delete_view&view_name=v", "HEAD /api/views.php?action=create_view&view_name=w",
	"GET /api/events.php?action=add&start_time=now&summary=x", "POST /api/events.php action=add&start_time=now&summary=x",
	"GET /api/events.php?action=edit&event_id=e", "GET /api/events.php?action=delete&event_id=e",
}

func (s *testSite) refusesAllEdits(status int, headers ...string) {
	s.t.Helper()
	for _, edit := range edits {
		s.do(edit, headers...).status(status)
	}
	if files, _ := os.ReadDir(s.dir); len(files) > 0 {
		s.t.Fatalf("a refused request wrote %v", files)
	}
}

func TestReadOnlyByDefault(t *testing.T) {
	s := newTestSite(t, func(o *Options) { o.Banner = "Simulated" })
	s.refusesAllEdits(403, annLogin, "X-Remote-User: ann")
	s.do("GET /api/v1/session", annLogin).has("can_edit", `false`).has("login", `"none"`).has("banner", `"Simulated"`)
}

func TestChangesNeedALogin(t *testing.T) {
	s := newTestSite(t, withPasswords(t))
	s.refusesAllEdits(401)
	s.get("/api/v1/grid")
	s.do(`POST /api/v1/session {"user": "ann", "password": "wrong"}`).status(401)
	login := s.do(`POST /api/v1/session {"user": "ann", "password": "secret"}`).status(200).has("can_edit", `true`)
	cookie, attributes, _ := strings.Cut(login.Header().Get("Set-Cookie"), ";")
	if !strings.Contains(attributes, "HttpOnly") || !strings.Contains(attributes, "SameSite=Lax") {
		t.Errorf("the cookie has %s", attributes)
	}
	s.do("POST /api/v1/view?vn=v", "Cookie: "+cookie, "Sec-Fetch-Site: same-origin").status(200)
	s.do("DELETE /api/v1/session", "Cookie: "+cookie).status(200).has("user", `""`)
	s.do("POST /api/v1/view?vn=w", "Cookie: "+cookie).status(401)
}

func TestNoCrossSiteRequestChangesAnything(t *testing.T) {
	s := newTestSite(t, withPasswords(t))
	s.refusesAllEdits(403, annLogin, "Sec-Fetch-Site: cross-site")
	s.refusesAllEdits(403, annLogin, "Sec-Fetch-Site: same-site")
	s.refusesAllEdits(403, annLogin, "Origin: http://other.example")
	s.refusesAllEdits(403, annLogin, "Origin: null")
	// An image on a plain HTTP page, with no referrer.
	s.do("GET /api/views.php?action=create_view&view_name=v", annLogin, "User-Agent: Mozilla/5.0").status(403)
	s.do(`POST /api/v1/session {"user": "ann", "password": "secret"}`, "Sec-Fetch-Site: cross-site").status(403)
	s.do("GET /api/views.php?action=create_view&view_name=v", annLogin, "User-Agent: curl/7.88").says("created")
}

func TestReadingCanNeedALogin(t *testing.T) {
	s := newTestSite(t, withPasswords(t), func(o *Options) {
		o.Access.RequireLogin, o.Extra = true, map[string]func(*privacy.Viewer) http.Handler{
			"/metrics": func(*privacy.Viewer) http.Handler { return http.NotFoundHandler() },
		}
	})
	spec, _ := apiSpec()
	paths := []string{"/metrics", "/graph.php", "/stacked.php", "/get_overlay_events.php", "/api/host.php", "/api/rundeck.php", "/api/events.php", "/nagios/check_for_stuck_gmonds.php"}
	for path, item := range spec.Paths.Map() {
		if item.Get != nil && path != "/session" && path != "/openapi.yaml" {
			paths = append(paths, "/api/v1"+path)
		}
	}
	for _, path := range paths {
		if s.do("GET "+path).status(401).Header().Get("WWW-Authenticate") == "" {
			t.Errorf("%s does not ask for credentials", path)
		}
	}
	if s.do("GET /api/v1/grid", "Sec-Fetch-Site: same-origin").status(401).Header().Get("WWW-Authenticate") != "" {
		t.Error("the browser's dialog would cover the login page")
	}
	s.do("GET /api/v1/grid", annLogin).status(200)
	s.get("/api/v1/session").has("can_read", `false`)
	s.get("/")
	s.get("/-/ready")
}

func TestTheProxyHeaderIsBelievedOnlyFromTheProxy(t *testing.T) {
	trusting := func(network string) *testSite {
		return newTestSite(t, func(o *Options) {
			o.Access.ProxyUserHeader, o.Access.TrustedProxies = "X-Remote-User", []netip.Prefix{netip.MustParsePrefix(network)}
		})
	}
	trusting("10.0.0.0/8").refusesAllEdits(401, "X-Remote-User: ann", "X-Forwarded-For: 10.0.0.1")
	s := trusting("192.0.2.0/24") // where recorded requests come from
	s.refusesAllEdits(401, "X-Remote-User: root", "X-Remote-User: ann")
	s.refusesAllEdits(403, "X-Remote-User: ann", "Sec-Fetch-Site: cross-site")
	s.do("POST /api/v1/view?vn=v", "X-Remote-User: ann").status(200)
}

func TestForeignHostsAreRefusedOnLoopback(t *testing.T) {
	s := newTestSite(t, func(o *Options) { o.Access.AllowedHosts = []string{"Ganglia.example"} })
	for host, status := range map[string]int{
		"localhost:8640": 200, "127.0.0.1": 200, "[::1]:80": 200, "ganglia.EXAMPLE.:443": 200,
		"other.example": 403, "localhost.other.example": 403, "127.0.0.1.other.example": 403,
	} {
		s.do("GET /api/v1/grid", "Host: "+host).status(status)
	}
	request := httptest.NewRequest(http.MethodGet, "http://any.example/", nil)
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, request.WithContext(context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 9)})))
	if recorder.Code != 200 {
		t.Errorf("on another address the status is %d", recorder.Code)
	}
}

func TestEveryAnswerHasThePolicy(t *testing.T) {
	s := newTestSite(t, withPasswords(t))
	for _, path := range []string{"/", "/nope", "/api/v1/grid", "/graph.php?image_format=svg"} {
		header := s.do("GET " + path).Header()
		policy := header.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'self'") || strings.Contains(policy, "unsafe") ||
			!strings.Contains(policy, "frame-ancestors 'self'") || header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s has %v", path, header)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	s := newTestSite(t)
	query := "/api/v1/graph?c=web&h=a&m=" + url.QueryEscape(hostile)
	var text strings.Builder
	for decoder := xml.NewDecoder(s.get(query + "&format=svg&width=900&title=%00%ff%0d%0a").Body); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == "script" {
			t.Fatal("the SVG has a script")
		} else if data, ok := token.(xml.CharData); ok {
			text.Write(data)
		}
	}
	if !strings.Contains(text.String(), hostile) {
		t.Errorf("the SVG says only %s", &text)
	}
	download := s.get(query + "&format=csv")
	if rows, err := csv.NewReader(download.Body).ReadAll(); err != nil || rows[0][1] != "'"+hostile+" ("+hostile+")" {
		t.Errorf("the CSV begins %q: %v", rows[:1], err)
	}
	if header := download.Header().Get("Content-Disposition"); header != "attachment; filename=a-_script_script.csv" {
		t.Errorf("the download is %s", header)
	}
}

func TestPrefix(t *testing.T) {
	s := newTestSite(t, func(o *Options) { o.Prefix = "/mon/ganglia" })
	if location := s.do("GET /mon/ganglia?c=web").status(302).Header().Get("Location"); location != "./ganglia/?c=web" {
		t.Errorf("redirected to %s", location)
	}
	for _, path := range []string{"/", "/api/v1/grid", "/graph.php?c=web", "/nagios/check_heartbeat.php?host=a", "/-/healthy"} {
		s.get("/mon/ganglia" + path)
		s.get(path) // behind a proxy that strips it
	}
	module := regexp.MustCompile(`src="(static/\w+/app.js)"`).FindStringSubmatch(s.get("/mon/ganglia/").Body.String())
	if module == nil || !strings.Contains(s.get("/mon/ganglia/"+module[1]).Header().Get("Cache-Control"), "immutable") {
		t.Errorf("the page does not name a module that browsers may keep: %q", module)
	}
	s.do("GET /mon/ganglia/static/0123/app.js").status(404)
}

func TestTLS(t *testing.T) {
	// The standard library's test server lends its certificate and a client that trusts it.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, _ := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	s := newTestSite(t, withPasswords(t), func(o *Options) {
		o.TLSCert = testbed.WriteFile(t, "cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})))
		o.TLSKey = testbed.WriteFile(t, "key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	})
	address := s.listen()
	login := func() string {
		lender.Client().CloseIdleConnections()
		response, err := lender.Client().Post("https://"+address+"/api/v1/session", "application/json", strings.NewReader(`{"user": "ann", "password": "secret"}`))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.Header.Get("Set-Cookie")
	}
	if cookie := login(); !strings.Contains(cookie, "Secure") {
		t.Errorf("the cookie is %q", cookie)
	}
	if err := os.WriteFile(s.options.TLSCert, []byte("half a renewal"), 0o600); err != nil || login() == "" {
		t.Errorf("the old certificate did not stay: %v", err)
	}
	if _, err := New(s.options.Options); err == nil || !strings.Contains(err.Error(), "http_tls_cert") {
		t.Errorf("starting with it gave %v", err)
	}
}

func TestALoginOutlivesARestartButNotALogoutOrANewPassword(t *testing.T) {
	passwords, file := &Options{}, filepath.Join(t.TempDir(), "sessions.json")
	withPasswords(t)(passwords)
	restart := func() *testSite {
		return newTestSite(t, func(o *Options) { o.Access.Htpasswd, o.Access.SessionFile = passwords.Access.Htpasswd, file })
	}
	logIn := func() string {
		cookie, _, _ := strings.Cut(restart().do(`POST /api/v1/session {"user": "ann", "password": "secret"}`).Header().Get("Set-Cookie"), ";")
		return "Cookie: " + cookie
	}
	wall, desk := logIn(), logIn()
	restart().do("DELETE /api/v1/session", desk)
	restart().do("GET /api/v1/session", desk).has("user", `""`)
	restart().do("GET /api/v1/session", wall).has("user", `"ann"`)
	saved, _ := os.ReadFile(file)
	if _, token, _ := strings.Cut(wall, "="); strings.Contains(string(saved), token) {
		t.Error("the file holds a token")
	}
	if err := os.WriteFile(passwords.Access.Htpasswd, []byte("ann:{SHA}W6ph5Mm5Pz8GgiULbPgzG37mj9g=\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	restart().do("GET /api/v1/session", wall).has("user", `""`)
}

func TestLoginsOnTwoPortsOfOneHostBothLast(t *testing.T) {
	jar, _ := cookiejar.New(nil)
	sites := map[string]*testSite{"localhost:8640": newTestSite(t, withPasswords(t)), "localhost:8641": newTestSite(t, withPasswords(t))}
	for host, s := range sites {
		cookie, err := http.ParseSetCookie(s.do(`POST /api/v1/session {"user": "ann", "password": "secret"}`, "Host: "+host).Header().Get("Set-Cookie"))
		if err != nil {
			t.Fatal(err)
		}
		jar.SetCookies(&url.URL{Scheme: "http", Host: host}, []*http.Cookie{cookie})
	}
	for host, s := range sites {
		headers := []string{"Host: " + host}
		for _, cookie := range jar.Cookies(&url.URL{Scheme: "http", Host: host}) {
			headers = append(headers, "Cookie: "+cookie.String())
		}
		s.do("GET /api/v1/session", headers...).has("user", `"ann"`)
	}
}
