package access

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/ganglion/ganglion/internal/disk"
)

const (
	// A session ends after this long unused, so a wall display stays logged in.
	sessionIdle = 7 * 24 * time.Hour
	maxSessions = 10000
	// saveUseEvery is how far the file may lag behind on when sessions were used.
	saveUseEvery    = time.Hour
	sessionsVersion = 1
)

// sessions outlive a restart, as nobody is there to log a wall display in again.
// Tokens are kept only as digests, so the file lets no reader log in.
type sessions struct {
	path string // "" keeps them in memory
	log  *slog.Logger

	saving  sync.Mutex
	mu      sync.Mutex
	byToken map[string]session
	saved   time.Time
}

type session struct {
	User string `json:"user"`
	// Proof ties the session to the user's line in the htpasswd file.
	Proof string    `json:"proof"`
	Used  time.Time `json:"used"`
}

type sessionsFile struct {
	Version  int                `json:"version"`
	Sessions map[string]session `json:"sessions"`
}

func digestOf(token, hash string) string {
	sum := sha256.Sum256([]byte(token + ":" + hash))
	return hex.EncodeToString(sum[:])
}

func openSessions(path string, log *slog.Logger) *sessions {
	s := &sessions{path: path, log: log, byToken: map[string]session{}}
	var file sessionsFile
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &file)
	}
	if err == nil && file.Version == sessionsVersion {
		maps.Copy(s.byToken, file.Sessions)
	} else if !errors.Is(err, fs.ErrNotExist) {
		log.Warn("the saved sessions cannot be used, so everyone must log in again", "file", path, "error", err)
	}
	return s
}

func (s *sessions) start(user, hash string) string {
	defer s.save()
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.byToken, func(_ string, old session) bool { return time.Since(old.Used) > sessionIdle })
	if len(s.byToken) >= maxSessions {
		idlest, since := "", time.Now()
		for key, other := range s.byToken {
			if !other.Used.After(since) {
				idlest, since = key, other.Used
			}
		}
		delete(s.byToken, idlest)
	}
	token := rand.Text()
	s.byToken[digestOf(token, "")] = session{user, digestOf(token, hash), time.Now()}
	return token
}

// use returns the user of a live session whose password is still the same, or "".
func (s *sessions) use(token string, hashOf func(user string) string) string {
	key := digestOf(token, "")
	s.mu.Lock()
	found, ok := s.byToken[key]
	if ok = ok && time.Since(found.Used) <= sessionIdle; ok {
		found.Used = time.Now()
		s.byToken[key] = found
	}
	due := ok && time.Since(s.saved) > saveUseEvery
	if due {
		s.saved = time.Now()
	}
	s.mu.Unlock()
	if due {
		s.save()
	}
	if !ok || digestOf(token, hashOf(found.User)) != found.Proof {
		return ""
	}
	return found.User
}

func (s *sessions) end(token string) {
	key := digestOf(token, "")
	s.mu.Lock()
	_, live := s.byToken[key]
	delete(s.byToken, key)
	s.mu.Unlock()
	if live {
		s.save()
	}
}

func (s *sessions) save() {
	if s.path == "" {
		return
	}
	s.saving.Lock()
	defer s.saving.Unlock()
	s.mu.Lock()
	content, err := json.Marshal(sessionsFile{sessionsVersion, s.byToken})
	s.saved = time.Now()
	s.mu.Unlock()
	if err == nil {
		err = disk.Replace(s.path, content, renameio.WithStaticPermissions(0o600))
	}
	if err != nil {
		_ = os.Remove(s.path) // The older file could bring back a session that has ended.
		s.log.Warn("sessions cannot be saved, so they will end at a restart; check state_dir", "error", err)
	}
}
