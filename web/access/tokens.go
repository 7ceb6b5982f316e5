package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/ganglion/ganglion/web/param"
)

// checkTokenFiles finds a file that cannot be used before any client does.
func (g *Guard) checkTokenFiles() error {
	for _, file := range g.settings.TokenFiles {
		if _, err := readSecret("http_token", file); err != nil {
			return err
		}
	}
	return nil
}

// bearer returns a request's token. Where none is configured it is somebody else's, such as a proxy's.
func (g *Guard) bearer(r *http.Request) (token string, sent bool) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.TrimSpace(token), len(g.settings.TokenFiles) > 0 && strings.EqualFold(scheme, "Bearer")
}

// tokenUser reads the files each time, so that a token can be changed without a reload.
func (g *Guard) tokenUser(r *http.Request, token string) (string, error) {
	sent, found := sha256.Sum256([]byte(token)), ""
	for user, file := range g.settings.TokenFiles {
		secret, err := readSecret("http_token", file)
		if err != nil {
			g.log.Error("a token cannot be read, so it lets nobody in", "error", err)
		} else if kept := sha256.Sum256([]byte(secret)); subtle.ConstantTimeCompare(sent[:], kept[:]) == 1 && (found == "" || user < found) {
			found = user
		}
	}
	if found == "" {
		g.log.Warn("wrong token for the frontend", "client", g.client(r))
		return "", param.Refuse(http.StatusUnauthorized, "wrong token")
	}
	return found, nil
}
