package conf

import (
	"errors"
	"fmt"
)

// addToken reads the words of an http_token.
func (h *HTTP) addToken(words []string) error {
	if len(words) != 2 || words[0] == "" || words[1] == "" {
		return errors.New("give a user and then the file that holds the token, as in: http_token grafana /etc/ganglia/grafana.token")
	}
	if h.TokenFiles[words[0]] != "" {
		return fmt.Errorf("%s has a token already; give this one another user", words[0])
	}
	if h.TokenFiles == nil {
		h.TokenFiles = map[string]string{}
	}
	h.TokenFiles[words[0]] = words[1]
	return nil
}
