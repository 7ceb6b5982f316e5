// Package endpoint runs the frontend's handlers. It checks access, bounds their
// time and number, and writes their answers, so that a handler only computes and
// a stalled client holds up nobody else.
package endpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/ganglion/ganglion/internal/budget"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/web/access"
	"github.com/ganglion/ganglion/web/memory"
	"github.com/ganglion/ganglion/web/param"
	"github.com/ganglion/ganglion/web/privacy"
)

const (
	maxBody  = 64 << 10
	maxTime  = 30 * time.Second // to wait for a turn and compute
	maxTurns = 8                // handlers that read history at once

	// An answer is written in pieces, and a client must take each in time.
	piece     = 256 << 10
	pieceTime = 20 * time.Second
	maxUnsent = 256 << 20 // bytes of large answers that clients have yet to take
)

// Call is one request, with the snapshot and the moment that it is answered from.
type Call struct {
	*http.Request
	Query *param.Reader
	Grid  *model.Grid
	Now   time.Time
	Reply http.Header
	User  string // set in an Edit

	unlimited io.Reader       // the body
	change    string          // as Changed worded it
	body      strings.Builder // as far as it was decoded
}

// Window reads the native API's time parameters.
func (c *Call) Window() param.Window { return c.Query.Window("start", "end", c.Now) }

// Decode reads a JSON body into value.
func (c *Call) Decode(value any) error {
	if err := c.Query.Err(); err != nil {
		return err
	}
	decoder := json.NewDecoder(io.TeeReader(c.Body, &c.body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(value)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return param.Bad(cmp.Or(mistyped.Field, "body"), "it cannot be a %s", mistyped.Value)
	}
	if err != nil {
		return param.Bad("body", "%v; send a JSON object of at most %d KiB", err, maxBody>>10)
	}
	return nil
}

// ReadForm adds the fields of a posted form to the query.
func (c *Call) ReadForm() {
	form, err := io.ReadAll(io.TeeReader(c.Body, &c.body))
	c.Query = param.Parse(c.URL.RawQuery + "&" + string(form))
	if err != nil {
		c.Query.Fail("body", "%v; send a form of at most %d KiB", err, maxBody>>10)
	}
}

// ReadLargeForm is ReadForm with a higher limit. It charges for the form, and for what is parsed from it.
func (c *Call) ReadLargeForm(limit int) error {
	const parsedBytes = 64 // for each that is sent
	form, err := io.ReadAll(io.LimitReader(c.unlimited, int64(limit)+1))
	if err != nil || len(form) > limit {
		return param.Bad("body", "send a whole form of at most %d KiB", limit>>10)
	}
	c.Query = param.Parse(c.URL.RawQuery + "&" + string(form))
	return memory.Reserve(c.Context(), len(form)*parsedBytes)
}

// TakeFault returns the query's fault, for a handler that words refusals itself.
func (c *Call) TakeFault() error {
	err := c.Query.Err()
	c.Query = param.Parse("")
	return err
}

// Raw is an answer that is already encoded.
type Raw struct {
	Type     string
	Body     []byte
	Filename string // makes it a download
	Status   int    // 200 if unset
}

// Func computes an answer: a Raw, a value to send as JSON, or nil for none.
// A fault left in the call's Query overrides it.
type Func func(*Call) (any, error)

// Runner makes HTTP handlers of Funcs.
type Runner struct {
	now    func() time.Time
	guard  *access.Guard
	log    *slog.Logger
	memory memory.Pool

	turns, unsent                     *semaphore.Weighted
	requests, malformed, denied, busy atomic.Uint64
}

// NewRunner returns a runner that answers from what each request's viewer sees.
func NewRunner(now func() time.Time, guard *access.Guard, log *slog.Logger, shared *budget.Budget) *Runner {
	return &Runner{now: now, guard: guard, log: log, memory: memory.NewPool(shared), turns: semaphore.NewWeighted(maxTurns), unsent: semaphore.NewWeighted(maxUnsent)}
}

// Open serves f to anyone.
func (r *Runner) Open(f Func) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		r.requests.Add(1)
		ctx, cancel := context.WithTimeout(request.Context(), maxTime)
		defer cancel()
		ctx, release := r.memory.Open(ctx)
		defer release()
		call := &Call{Request: request.WithContext(ctx), Query: param.Parse(request.URL.RawQuery), Grid: privacy.From(ctx).Grid(), Now: r.now(), Reply: w.Header(), unlimited: request.Body}
		call.Body = http.MaxBytesReader(w, request.Body, maxBody)
		answer, err := f(call)
		var raw Raw
		if err == nil {
			err = call.Query.Err()
		}
		if err == nil {
			raw, err = encode(answer)
		}
		if err == nil && len(raw.Body) > piece {
			// Only the answer is still held, for as long as the client takes over it.
			err = memory.Keep(ctx, cap(raw.Body))
		}
		if err == nil {
			err = r.send(w, raw)
		}
		if err != nil {
			r.Refuse(w, request, err)
		}
	}
}

// Read serves f to those who may read.
func (r *Runner) Read(f Func) http.HandlerFunc { return r.Open(Checked(r.guard.CheckRead, f)) }

// History is Read for an f that reads history, of which only a few run at once.
func (r *Runner) History(f Func) http.HandlerFunc {
	return r.Read(func(c *Call) (any, error) {
		if r.turns.Acquire(c.Context(), 1) != nil {
			return nil, param.Refuse(http.StatusServiceUnavailable, "too many graphs are being read at once; try again")
		}
		defer r.turns.Release(1)
		return f(c)
	})
}

// Checked runs f if check allows the request.
func Checked(check func(*http.Request) error, f Func) Func {
	return func(c *Call) (any, error) {
		if err := check(c.Request); err != nil {
			return nil, err
		}
		return f(c)
	}
}

func encode(answer any) (Raw, error) {
	switch answer := answer.(type) {
	case nil:
		return Raw{Status: http.StatusNoContent}, nil
	case Raw:
		return answer, nil
	}
	body, err := json.Marshal(answer)
	return JSON(body), err
}

// JSON is an answer that is already JSON.
func JSON(body []byte) Raw { return Raw{Type: "application/json", Body: body} }

func (r *Runner) send(w http.ResponseWriter, raw Raw) error {
	if size := min(int64(len(raw.Body)), maxUnsent); size > piece {
		if !r.unsent.TryAcquire(size) {
			return param.Refuse(http.StatusServiceUnavailable, "too many large answers are waiting for slow clients; try again")
		}
		defer r.unsent.Release(size)
	}
	if raw.Type != "" {
		w.Header().Set("Content-Type", raw.Type)
		w.Header().Set("Content-Length", strconv.Itoa(len(raw.Body)))
	}
	if raw.Filename != "" {
		w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": raw.Filename}))
	}
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(cmp.Or(raw.Status, http.StatusOK))
	for part := range slices.Chunk(raw.Body, piece) {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(pieceTime))
		_, _ = w.Write(part) // a client that has left needs no answer
	}
	return nil
}

// Refuse answers with an error, and counts it.
func (r *Runner) Refuse(w http.ResponseWriter, request *http.Request, err error) {
	refusal := r.Explain(w.Header(), request, err)
	raw, _ := encode(refusal)
	raw.Status = refusal.Status
	_ = r.send(w, raw) // too small to be refused
}

// Explain counts an error, sets the headers that go with it, and returns what to tell the client.
func (r *Runner) Explain(reply http.Header, request *http.Request, err error) *param.Error {
	refusal := param.Explain(err)
	switch refusal.Status {
	case http.StatusBadRequest:
		r.malformed.Add(1)
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests:
		r.denied.Add(1)
	case http.StatusServiceUnavailable:
		r.busy.Add(1)
	case http.StatusInternalServerError:
		r.log.Error("a request to the frontend failed", "path", request.URL.Path, "error", err)
	}
	// Our own pages have a login form, which the browser's dialog must not cover.
	native, _ := request.Context().Value(nativeKey{}).(bool)
	if refusal.Status == http.StatusUnauthorized && r.guard.Method() == "password" && (!native || !access.FromBrowser(request)) {
		reply.Set("WWW-Authenticate", `Basic realm="Ganglion", charset="UTF-8"`)
	}
	return refusal
}

type nativeKey struct{}

// Native marks requests as being for the API that our own pages use.
func Native(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), nativeKey{}, true)))
	})
}

// Stats counts requests and refusals.
func (r *Runner) Stats() []model.Stat {
	counter := func(name, help string, count *atomic.Uint64) model.Stat {
		return model.Stat{Name: name, Help: help, Counter: true, Value: float64(count.Load())}
	}
	return []model.Stat{
		counter("http_requests", "Requests to the frontend's API", &r.requests),
		counter("http_refused_invalid", "Requests with a bad parameter or past a limit", &r.malformed),
		counter("http_refused_access", "Requests without the right login, origin or host name", &r.denied),
		counter("http_refused_unavailable", "Requests that found the frontend busy or history unreadable", &r.busy),
	}
}

// Redirect sends the client to a relative address, which stays right behind any
// proxy. http.Redirect would make it absolute.
func Redirect(w http.ResponseWriter, relative, query string) {
	if query != "" {
		relative += "?" + query
	}
	w.Header().Set("Location", relative)
	w.WriteHeader(http.StatusFound)
}
