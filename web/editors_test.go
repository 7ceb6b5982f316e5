package web

import (
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestOnlyEditorsMakeChanges(t *testing.T) {
	s := newTestSite(t, withPasswords(t), func(o *Options) {
		o.Access.Editors = []string{"bob"}
		o.Access.Record = func(_, _, change string) { t.Errorf("recorded %s", change) }
	})
	s.refusesAllEdits(403, annLogin)
	s.do("POST /api/v1/view?vn=v", annLogin).says("http_editors")
	s.do("GET /api/v1/session", annLogin).has("user", `"ann"`).has("can_edit", `false`)
	s.do("GET /api/views.php?action=list", annLogin).status(200)
}

func TestEveryChangeIsRecordedWithItsUser(t *testing.T) {
	var recorded []string
	s := newTestSite(t, withPasswords(t), func(o *Options) {
		o.Access.Editors = []string{"bob", "ann"}
		o.Access.Record = func(user, from, change string) { recorded = append(recorded, user+" "+from+" "+change) }
	})
	s.do("POST /api/v1/view?vn=my%20view", annLogin).status(200)
	s.do("DELETE /api/v1/view?vn=missing", annLogin).status(404)
	s.do(`POST /api/v1/events {"summary": "x"}`, annLogin).status(200)
	s.do("GET /api/events.php?action=list", annLogin).status(200)
	s.do("GET /api/views.php?action=create_view&view_name=v", annLogin).says("created")
	want := []string{
		"ann 192.0.2.1 POST /api/v1/view?vn=my view",
		`ann 192.0.2.1 POST /api/v1/events {"summary": "x"}`,
		"ann 192.0.2.1 GET /api/views.php?action=create_view&view_name=v",
	}
	if !slices.Equal(recorded, want) {
		t.Errorf("recorded %q", recorded)
	}
}

func TestAProxyIsBelievedOnlyWithItsSecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte("0123456789abcdef\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := newTestSite(t, func(o *Options) {
		o.Access.ProxyUserHeader, o.Access.ProxySecretFile = "X-Remote-User", path
		o.Access.TrustedProxies = []netip.Prefix{netip.MustParsePrefix("192.0.2.1/32")}
	})
	s.refusesAllEdits(401, "X-Remote-User: ann")
	s.refusesAllEdits(401, "X-Remote-User: ann", "X-Ganglion-Secret: 0123456789abcde")
	s.do("POST /api/v1/view?vn=v", "X-Remote-User: ann", "X-Ganglion-Secret: 0123456789abcdef").status(200)
}
