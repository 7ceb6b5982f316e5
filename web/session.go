package web

import (
	"github.com/ganglion/ganglion/internal/version"
	"github.com/ganglion/ganglion/web/endpoint"
	"github.com/ganglion/ganglion/web/privacy"
)

func (s *Server) session(c *endpoint.Call) (any, error) {
	user, _ := s.guard.User(c.Request) // with wrong credentials, nobody is logged in
	return s.describeSession(c, user), nil
}

func (s *Server) describeSession(c *endpoint.Call, user string) any {
	limited := privacy.Rules(s.options.Access.PrivateClusters).Viewer(user, c.Grid).Restricted()
	return struct {
		User    string `json:"user"`
		CanRead bool   `json:"can_read"`
		CanEdit bool   `json:"can_edit"`
		Limited bool   `json:"limited"`
		Login   string `json:"login"`
		Banner  string `json:"banner"`
		Version string `json:"version"`
		Time    int64  `json:"time"`
	}{user, user != "" || s.guard.CheckRead(c.Request) == nil, s.guard.IsEditor(user), limited, s.guard.Method(), s.options.Banner, version.Number, c.Now.Unix()}
}

func (s *Server) login(c *endpoint.Call) (any, error) {
	var credentials struct {
		User     string `json:"user"`
		Password string `json:"password"`
	}
	if err := c.Decode(&credentials); err != nil {
		return nil, err
	}
	return s.describeSession(c, credentials.User), s.guard.Login(c.Reply, c.Request, credentials.User, credentials.Password)
}

func (s *Server) logout(c *endpoint.Call) (any, error) {
	s.guard.Logout(c.Reply, c.Request)
	c.Request = s.guard.Identify(c.Request) // The user that it came with is gone.
	return s.session(c)
}
