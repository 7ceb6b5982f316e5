package access

import (
	"bytes"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
	"github.com/ganglion/ganglion/web/param"
)

const password = "pä ss:1"

// The hashes are from OpenSSL and PHP.
const usersFile = `# operators
apr:$apr1$EETt2mAF$H6/py8EXLTZpsAHXJGem..
md5:$1$SwSoPC2l$Ahdg7denMBrip2BWbKbmu1
sha256:$5$kRTeNAgsGnzDHUcI$OXnJRgfCOUP2kMc76Cu7sNwlxbFj6fAH9iKvKHGCBH4
sha512:$6$2MFtW8GGsxqQSJNY$QN1BfY18kzaMIT4fh2gypPPd0dfbyLYmHh8OdP4cKLccCzhRkLlNI0gb8mQe5CEeirDX7EZxLie0s3WwSmlSM1
rounds:$6$rounds=1500$abc$vAztMeAwz4VK4eOSTIReEW.75YkaPymXVH36N/bKHtxP6cX4P/CjKcgEB5qHSnkYhm5ZLBGt5HlmtxiBjIeEs/

bcrypt:$2y$05$fAjXxvNgvZ6G9F/ju4MYje1YV/uJm3Vo6p0IDFNNWL2lsQqhjTNuO:Bea, second floor
sha:{SHA}Q5ary0oS4iLlvLJ3yasC5UNiMA4=
ssha:{SSHA}2XnoU9cskMwLLzoPu93dYmhWD8JzYWx0
des:abZp1BL9OPNv2
plain:` + password + `
empty:
torn:$6$rounds=$
`

func TestHashKinds(t *testing.T) {
	for _, content := range []string{usersFile, "\ufeff" + strings.ReplaceAll(usersFile, "\n", " \r\n")} {
		var log bytes.Buffer
		users, err := OpenUsers(testbed.WriteFile(t, "htpasswd", content), slog.New(slog.NewTextHandler(&log, nil)))
		if err != nil {
			t.Fatal(err)
		}
		accepts := func(user, guess string) bool {
			_, ok := users.Check(t.Context(), user, guess)
			return ok
		}
		for user := range strings.FieldsSeq("apr md5 sha256 sha512 rounds bcrypt sha ssha") {
			first := accepts(user, password) // and after it, from memory
			if !first || !accepts(user, password) || accepts(user, password+"x") || accepts(user, "") {
				t.Errorf("%s is judged wrongly", user)
			}
		}
		for _, user := range []string{"des", "plain", "empty", "torn", "nobody", ""} {
			if accepts(user, password) || accepts(user, "") || accepts(user, "abZp1BL9OPNv2") {
				t.Errorf("%q got in", user)
			}
		}
		if text := log.String(); !strings.Contains(text, "line=11") || strings.Contains(text, "pä") {
			t.Errorf("the log says %s", text)
		}
	}
}

func newGuard(t *testing.T) (guard *Guard, file string) {
	file = testbed.WriteFile(t, "htpasswd", usersFile)
	guard, err := New(Settings{Htpasswd: file}, "", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return guard, file
}

func loggedIn(t *testing.T, guard *Guard, user string) (stillIn func() bool) {
	request, reply := httptest.NewRequest(http.MethodPost, "/", nil), http.Header{}
	if err := guard.Login(reply, request, user, password); err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Cookie", strings.Split(reply.Get("Set-Cookie"), ";")[0])
	return func() bool { return guard.CheckEdit(request) == nil }
}

func TestSessionsEndWithTheirPassword(t *testing.T) {
	guard, file := newGuard(t)
	removed, kept := loggedIn(t, guard, "apr"), loggedIn(t, guard, "sha")
	if err := os.WriteFile(file, []byte(strings.Replace(usersFile, "apr:", "#apr:", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	if removed() || !kept() {
		t.Errorf("the removed user is in: %v; the other: %v", removed(), kept())
	}
	if err := os.Remove(file); err != nil || kept() {
		t.Errorf("a user is in without the file (%v)", err)
	}
}

func TestIdleSessionsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, _ := newGuard(t)
		idle, used := loggedIn(t, guard, "sha"), loggedIn(t, guard, "sha")
		for range 8 {
			if time.Sleep(24 * time.Hour); !used() {
				t.Fatal("a session in use ended")
			}
		}
		if idle() {
			t.Error("an idle session lives on")
		}
	})
}

func TestGuessingIsSlowedForTheGuesserAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, _ := newGuard(t)
		try := func(address, guess string) int {
			request := httptest.NewRequest(http.MethodPost, "/", nil)
			request.RemoteAddr = address
			request.SetBasicAuth("sha", guess)
			if err := guard.CheckEdit(request); err != nil {
				return param.Explain(err).Status
			}
			return http.StatusOK
		}
		for range 10 {
			if status := try("192.0.2.1:1", "wrong"); status != 401 {
				t.Fatal(status)
			}
		}
		if got := [3]int{try("192.0.2.1:2", "wrong"), try("192.0.2.1:3", password), try("192.0.2.2:1", password)}; got != [3]int{429, 429, 200} {
			t.Errorf("got %v", got)
		}
		if time.Sleep(time.Minute); try("192.0.2.1:4", password) != 200 {
			t.Error("still locked out after a minute")
		}
	})
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	for _, settings := range []Settings{{ProxyUserHeader: "X-User"}, {RequireLogin: true}, {Htpasswd: t.TempDir() + "/absent"}} {
		if _, err := New(settings, "", slog.New(slog.DiscardHandler)); err == nil {
			t.Errorf("%+v was accepted", settings)
		}
	}
}
