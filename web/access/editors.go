package access

import (
	"net/http"
	"slices"

	"github.com/ganglion/ganglion/web/param"
)

// CheckEdit refuses a request that may not change anything.
func (g *Guard) CheckEdit(r *http.Request) error {
	if g.Method() == "none" {
		return param.Refuse(http.StatusForbidden, "this frontend is read-only; set http_htpasswd or http_proxy_user_header in gmetad.conf to allow changes")
	}
	if _, sent := g.bearer(r); sent {
		return param.Refuse(http.StatusForbidden, "a token may only read; log in with a password to make changes")
	}
	if err := g.CheckOrigin(r); err != nil {
		return err
	}
	if err := g.checkLogin(r, "log in to make changes"); err != nil {
		return err
	}
	if user, _ := g.User(r); !g.IsEditor(user) {
		return param.Refuse(http.StatusForbidden, "%.100q may only read; http_editors in gmetad.conf names who may make changes", user)
	}
	return nil
}

// IsEditor reports whether a user may make changes.
func (g *Guard) IsEditor(user string) bool {
	editors := g.settings.Editors
	return user != "" && (len(editors) == 0 || slices.Contains(editors, user) || slices.Contains(editors, "*"))
}

// Record notes a change that a request has made, with its user and address.
func (g *Guard) Record(r *http.Request, change string) {
	if g.settings.Record != nil {
		user, _ := g.User(r)
		g.settings.Record(user, g.client(r).String(), change)
	}
}
