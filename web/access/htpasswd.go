package access

import (
	"context"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/GehirnInc/crypt"
	"github.com/GehirnInc/crypt/apr1_crypt"
	"github.com/GehirnInc/crypt/md5_crypt"
	"github.com/GehirnInc/crypt/sha256_crypt"
	"github.com/GehirnInc/crypt/sha512_crypt"
	"golang.org/x/crypto/bcrypt"

	"github.com/ganglion/ganglion/web/jsonfile"
)

// maxPassword is htpasswd's own limit. SHA-crypt's cost grows with its square.
const maxPassword = 256

// Users are those of an htpasswd file, which is read again when it changes.
// If it can no longer be read, nobody logs in.
type Users struct {
	path    string
	log     *slog.Logger
	pepper  string
	hashing chan struct{} // one slow hash at a time, so guessing cannot starve polls

	mu       sync.Mutex
	info     os.FileInfo
	hashes   map[string]string
	decoy    string            // costs an unknown user the same time
	verified map[string]digest // spares scripts a slow hash on each request
}

// OpenUsers reads an htpasswd file. Lines that cannot be used are logged.
func OpenUsers(path string, log *slog.Logger) (*Users, error) {
	u := &Users{path: path, log: log, pepper: rand.Text(), hashing: make(chan struct{}, 1)}
	if err := u.refresh(); err != nil {
		return nil, fmt.Errorf("http_htpasswd: %w; it must be readable by the user that gmetad runs as", err)
	}
	return u, nil
}

func (u *Users) refresh() error {
	info, err := os.Stat(u.path)
	if err == nil && jsonfile.Unchanged(u.info, info) {
		return nil
	}
	u.info, u.hashes, u.verified = nil, map[string]string{}, map[string]digest{}
	content, err := os.ReadFile(u.path)
	if err == nil {
		content, err = jsonfile.ToUTF8(content)
	}
	if err != nil {
		return err
	}
	u.info = info
	for number, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content)), "\n") {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !u.add(line) {
			u.log.Warn("a line of the htpasswd file is ignored, as it has no bcrypt, MD5 or SHA hash; set the password again with htpasswd -B",
				"file", u.path, "line", number+1)
		}
	}
	return nil
}

func (u *Users) add(line string) bool {
	user, rest, _ := strings.Cut(line, ":")
	hash, _, _ := strings.Cut(rest, ":") // a third field is a comment
	user, hash = strings.TrimSpace(user), strings.TrimSpace(hash)
	if user == "" || checker(hash) == nil {
		return false
	}
	if u.hashes[user] == "" { // the first line wins, as in Apache
		u.hashes[user], u.decoy = hash, hash
	}
	return true
}

func (u *Users) hashOf(user string) string {
	u.mu.Lock()
	defer u.mu.Unlock()
	if err := u.refresh(); err != nil {
		u.log.Error("the htpasswd file cannot be read, so nobody can log in", "error", err)
	}
	return u.hashes[user]
}

// Check reports whether a password is right, and returns the hash that it matched.
func (u *Users) Check(ctx context.Context, user, password string) (string, bool) {
	hash := u.hashOf(user)
	proof := sha256.Sum256([]byte(u.pepper + hash + ":" + password))
	u.mu.Lock()
	known, decoy := u.verified[user], u.decoy
	u.mu.Unlock()
	if subtle.ConstantTimeCompare(known[:], proof[:]) == 1 {
		return hash, true
	}
	if len(password) > maxPassword || decoy == "" {
		return "", false
	}
	select {
	case u.hashing <- struct{}{}:
		defer func() { <-u.hashing }()
	case <-ctx.Done():
		return "", false
	}
	if hash == "" {
		checker(decoy)(password)
		return "", false
	}
	if !checker(hash)(password) {
		return "", false
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.verified[user] = proof
	return hash, true
}

// checker returns the test for a hash, or nil if its kind is not supported.
// DES crypt and plain text cannot be told apart, and neither protects anything.
func checker(hash string) func(password string) bool {
	if _, err := bcrypt.Cost([]byte(hash)); err == nil {
		return func(password string) bool {
			return bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) == nil
		}
	}
	crypters := map[string]func() crypt.Crypter{"$apr1$": apr1_crypt.New, "$1$": md5_crypt.New, "$5$": sha256_crypt.New, "$6$": sha512_crypt.New}
	for prefix, crypter := range crypters {
		if salt := hash[:max(strings.LastIndex(hash, "$"), 0)]; strings.HasPrefix(salt, prefix) {
			return func(password string) bool {
				again, err := crypter().Generate([]byte(password), []byte(salt))
				return err == nil && subtle.ConstantTimeCompare([]byte(again), []byte(hash)) == 1
			}
		}
	}
	kind, encoded, _ := strings.Cut(hash, "}")
	salted, err := base64.StdEncoding.DecodeString(encoded)
	if kind != "{SHA" && kind != "{SSHA" || err != nil || len(salted) < sha1.Size {
		return nil
	}
	return func(password string) bool {
		sum := sha1.Sum(slices.Concat([]byte(password), salted[sha1.Size:]))
		return subtle.ConstantTimeCompare(sum[:], salted[:sha1.Size]) == 1
	}
}
