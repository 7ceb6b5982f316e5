package endpoint

import (
	"fmt"
	"net/http"
	"net/url"
)

// maxDescription bounds what one request can add to the record of changes.
const maxDescription = 2000

// Edit serves f to those who may make changes, and records each change that it makes.
func (r *Runner) Edit(f Func) http.HandlerFunc { return r.Open(r.Editing(f)) }

// Editing is Edit for a route on which only some requests change anything.
func (r *Runner) Editing(f Func) Func {
	return Checked(r.guard.CheckEdit, func(c *Call) (any, error) {
		c.User, _ = r.guard.User(c.Request)
		answer, err := f(c)
		if err == nil && c.Query.Err() == nil {
			r.guard.Record(c.Request, fmt.Sprintf("%.*s", maxDescription, c.describeChange()))
		}
		return answer, err
	})
}

// Changed words the change for the record: "silenced n3". Without it, the request itself is recorded.
func (c *Call) Changed(format string, args ...any) { c.change = fmt.Sprintf(format, args...) }

func (c *Call) describeChange() string {
	if c.change != "" {
		return c.change
	}
	request := c.Method + " " + c.URL.Path
	if query, _ := url.QueryUnescape(c.URL.RawQuery); query != "" {
		request += "?" + query
	}
	if c.body.Len() > 0 {
		request += " " + c.body.String()
	}
	return request
}
