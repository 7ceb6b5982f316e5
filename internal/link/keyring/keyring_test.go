package keyring

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/ganglion/ganglion/internal/link"
)

func TestATokenIsIssuedFoundAndRevoked(t *testing.T) {
	keys := In(filepath.Join(t.TempDir(), "not yet"))
	issued, err := keys.Issue(Grant{Name: "../prod", Pinned: true})
	if err != nil {
		t.Fatal(err)
	}
	token, err := link.ParseToken("\ufeff " + issued.Reveal() + "\r\n")
	if err != nil {
		t.Fatal(err)
	}
	if grant, err := keys.Find(token.ID); err != nil || grant.Name != "../prod" || !grant.Accepts(token.Secret) || grant.Accepts(token.Pin) || grant.Accepts(nil) {
		t.Errorf("found %+v, %v", grant, err)
	}
	secret := issued.Reveal()[len("ganglion1.")+link.IDLength+1:][:30]
	if printed := fmt.Sprintf("%v %+[1]v", token); strings.Contains(printed, secret) || !strings.Contains(printed, token.ID) {
		t.Errorf("it prints as %s", printed)
	}
	for _, path := range []string{keys.pathOf(token.ID), keys.Path("server.pem")} {
		content, _ := os.ReadFile(path)
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 || strings.Contains(string(content), secret[:8]) {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
	if _, err := link.ParseToken(issued.Reveal()[:90]); err == nil || strings.Contains(err.Error(), secret) {
		t.Errorf("a token that is cut short: %v", err)
	}
	if err := keys.Revoke(issued.Reveal()); err == nil || strings.Contains(err.Error(), secret) {
		t.Errorf("revoking by the whole token: %v", err)
	}
	if err := keys.Revoke(token.ID); err != nil {
		t.Fatal(err)
	}
	for _, id := range []string{token.ID, "../sources", ""} {
		if _, err := keys.Find(id); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("finding %q: %v", id, err)
		}
	}
}

func TestThoseWhoStartTogetherShareOneKey(t *testing.T) {
	keys, pins := In(t.TempDir()), make([][]byte, 8)
	var issuing sync.WaitGroup
	for i := range pins {
		issuing.Go(func() {
			token, _ := keys.Issue(Grant{Name: "prod", Pinned: true})
			pins[i] = token.Pin
		})
	}
	issuing.Wait()
	own, err := keys.Certificate()
	if err != nil {
		t.Fatal(err)
	}
	for _, pin := range pins {
		if !bytes.Equal(pin, link.PinOf(own.Leaf)) {
			t.Errorf("a token pins %x", pin)
		}
	}
}
