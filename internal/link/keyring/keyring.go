// Package keyring keeps gmetad's side of the link's tokens, and its own certificate.
//
// Each token is one file, so commands and the daemon share the directory without a lock,
// and a token works or is revoked whether or not gmetad is running. Only a hash of a secret is kept.
package keyring

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/ganglion/ganglion/internal/disk"
	"github.com/ganglion/ganglion/internal/link"
)

const (
	version = 1
	suffix  = ".json"
)

// Keyring is the link's directory in a state_dir.
type Keyring struct{ dir string }

// In returns the keyring of a state directory, which need not exist yet.
func In(stateDir string) Keyring { return Keyring{filepath.Join(stateDir, "link")} }

// Grant is what a token admits to.
type Grant struct {
	Version int    `json:"version"`
	ID      string `json:"-"`
	// Name is the cluster's, or with Grid the child grid's.
	Name string `json:"name"`
	Grid bool   `json:"grid,omitempty"`
	// Pinned tokens are shown gmetad's own certificate, and the others the site's.
	Pinned bool   `json:"pinned"`
	Made   int64  `json:"made"`
	Hash   []byte `json:"sha256"`
}

// Accepts reports whether the secret is the token's.
func (g Grant) Accepts(secret []byte) bool {
	hash := sha256.Sum256(secret)
	return subtle.ConstantTimeCompare(hash[:], g.Hash) == 1
}

// Path returns where a file of the link's is kept.
func (k Keyring) Path(name string) string { return filepath.Join(k.dir, name) }

func (k Keyring) pathOf(id string) string { return filepath.Join(k.dir, "tokens", id+suffix) }

// Issue makes a token for the grant's Name, Grid and Pinned.
func (k Keyring) Issue(grant Grant) (link.Token, error) {
	random := make([]byte, link.IDLength/2+link.SecretSize)
	_, _ = rand.Read(random) // It never fails.
	token := link.Token{ID: hex.EncodeToString(random[link.SecretSize:]), Secret: random[:link.SecretSize]}
	if grant.Pinned {
		own, err := k.Certificate()
		if err != nil {
			return link.Token{}, err
		}
		token.Pin = link.PinOf(own.Leaf)
	}
	hash := sha256.Sum256(token.Secret)
	grant.Version, grant.Made, grant.Hash = version, time.Now().Unix(), hash[:]
	content, err := json.Marshal(grant)
	if err != nil {
		return link.Token{}, err
	}
	return token, disk.Replace(k.pathOf(token.ID), content, renameio.WithStaticPermissions(0o600))
}

// Find returns a token's grant. The error is fs.ErrNotExist if there is no such token.
func (k Keyring) Find(id string) (Grant, error) {
	if !link.ValidID(id) {
		return Grant{}, fs.ErrNotExist
	}
	content, err := os.ReadFile(k.pathOf(id))
	if err != nil {
		return Grant{}, err
	}
	grant := Grant{ID: id}
	if err := json.Unmarshal(content, &grant); err != nil || grant.Version != version || grant.Name == "" {
		return Grant{}, fmt.Errorf("%s is damaged, or from a later release; revoke the token and make another", k.pathOf(id))
	}
	return grant, nil
}

// IDs lists the tokens, in order.
func (k Keyring) IDs() (ids []string, err error) {
	entries, err := os.ReadDir(filepath.Dir(k.pathOf("")))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if id, found := strings.CutSuffix(entry.Name(), suffix); found && link.ValidID(id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// List returns the grants that can be read, by name and age, and why any cannot.
func (k Keyring) List() (grants []Grant, err error) {
	ids, err := k.IDs()
	for _, id := range ids {
		if grant, failure := k.Find(id); failure != nil {
			err = errors.Join(err, failure)
		} else {
			grants = append(grants, grant)
		}
	}
	slices.SortFunc(grants, func(a, b Grant) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Made, b.Made)) })
	return grants, err
}

// Revoke removes a token.
func (k Keyring) Revoke(id string) error {
	// What was typed is not repeated, as it may be a whole token.
	if !link.ValidID(id) {
		return errors.New("that is not a token's ID; gmetad --list-tokens shows them")
	}
	if err := os.Remove(k.pathOf(id)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no token %s; gmetad --list-tokens shows them", id)
	} else if err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(k.pathOf(id)))
}
