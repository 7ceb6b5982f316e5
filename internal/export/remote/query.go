package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/export"
	"github.com/ganglion/ganglion/internal/model"
)

// MaxSkew is how far apart, in seconds, the clocks of two believed sources can be.
const MaxSkew = 120

// Querier asks a store's query API, and reports on how that goes. It is safe for concurrent use.
type Querier struct {
	client atomic.Pointer[Client]
	log    *slog.Logger

	queries, failures atomic.Int64
	unreadable        export.Fault
}

// NewQuerier returns one that asks the client's address.
func NewQuerier(client *Client, log *slog.Logger) *Querier {
	q := &Querier{log: log}
	q.SetClient(client)
	return q
}

// SetClient moves to another address or other credentials.
func (q *Querier) SetClient(client *Client) { q.client.Store(client) }

// Query visits the series of an answer as they arrive. The path is "query" or "query_range".
func (q *Querier) Query(ctx context.Context, path string, form url.Values, visit func(Result)) error {
	return ask(ctx, q, http.MethodPost, path, form, "result", visit)
}

// LabelValues visits the values that a label has ever had in the selected series.
func (q *Querier) LabelValues(ctx context.Context, label, selector string, visit func(string)) error {
	return ask(ctx, q, http.MethodGet, "label/"+label+"/values", everMatching(selector), "data", visit)
}

// Series visits the series that the selector has ever matched.
func (q *Querier) Series(ctx context.Context, selector string, visit func(Labels)) error {
	return ask(ctx, q, http.MethodGet, "series", everMatching(selector), "data", visit)
}

func everMatching(selector string) url.Values {
	return url.Values{"match[]": {selector}, "start": {"1"}, "end": {strconv.FormatInt(time.Now().Unix()+MaxSkew, 10)}}
}

func ask[T any](ctx context.Context, q *Querier, method, path string, form url.Values, key string, visit func(T)) error {
	body, err := q.client.Load().call(ctx, method, path, form)
	if err == nil {
		defer body.Close()
		err = readList(body, key, visit)
	}
	return q.note(ctx, err)
}

// call asks the query API, and returns the answer's body.
func (c *Client) call(ctx context.Context, method, path string, form url.Values) (io.ReadCloser, error) {
	address := *c.address
	address.Path, address.RawPath = apiRoot(address.Path)+path, ""
	if method == http.MethodPost {
		return c.do(ctx, method, &address, http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, []byte(form.Encode()))
	}
	address.RawQuery = strings.TrimPrefix(address.RawQuery+"&"+form.Encode(), "&")
	return c.do(ctx, method, &address, http.Header{}, nil)
}

// apiRoot takes the store's address with or without the API's own path.
func apiRoot(path string) string {
	root, _, _ := strings.Cut(path, "/api/v1/query")
	return strings.TrimSuffix(strings.TrimSuffix(root, "/"), "/api/v1") + "/api/v1/"
}

// note counts a query, and returns its error.
func (q *Querier) note(ctx context.Context, err error) error {
	q.queries.Add(1)
	if err == nil {
		q.unreadable.Clear()
	}
	if err == nil || ctx.Err() != nil {
		return err
	}
	q.failures.Add(1)
	if answer, ok := errors.AsType[*Refusal](err); ok && answer.Status == http.StatusUnprocessableEntity {
		return err // The store is well, but this query is past its limits.
	}
	if q.unreadable.Raise(fmt.Sprintf("History cannot be read (%v); check the store, remote_query_url and the credentials.", err)) {
		q.log.Warn("cannot query the remote store", "error", err)
	}
	return err
}

// Stats counts queries.
func (q *Querier) Stats() []model.Stat {
	return []model.Stat{
		{Name: "remote_queries", Help: "Queries made of the remote store.", Counter: true, Value: float64(q.queries.Load())},
		{Name: "remote_queries_failed", Help: "Queries of the remote store that failed.", Counter: true, Value: float64(q.failures.Load())},
	}
}

// Troubles says if the store cannot be read.
func (q *Querier) Troubles() []model.Trouble { return export.Troubles("remote history", &q.unreadable) }
