package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
)

const maxAnswerBytes = 512 << 20

// seriesLabels are those that we write, or add in a query.
type seriesLabels struct {
	Name      string `json:"__name__"`
	Series    string `json:"series"` // the name, where a function has dropped it
	Grid      string `json:"grid"`
	Cluster   string `json:"cluster"`
	Host      string `json:"host"`
	Metric    string `json:"metric"`
	Authority string `json:"authority"`
}

// result is one series of an answer.
type result struct {
	Labels seriesLabels `json:"metric"`
	Points points       `json:"values"`
}

type point struct {
	time  int64
	value float64
}

// points are in time order.
type points []point

// UnmarshalJSON reads [[time,"value"],...] without an allocation for each point.
// It leaves out what is not finite, as are the stale markers that some stores return.
func (p *points) UnmarshalJSON(data []byte) error {
	*p = make(points, 0, bytes.Count(data, []byte{'"'})/2)
	for {
		before, rest, more := bytes.Cut(data, []byte{'"'})
		if !more {
			return nil
		}
		var text []byte
		text, data, _ = bytes.Cut(rest, []byte{'"'})
		seconds, ok := parseNumber(bytes.TrimRight(before[bytes.LastIndexByte(before, '[')+1:], ", \t\r\n"))
		if !ok || math.Abs(seconds) > 1<<40 {
			return errors.New("a sample has no time")
		}
		if value, ok := parseNumber(text); ok && (len(*p) == 0 || int64(seconds) > (*p)[len(*p)-1].time) {
			*p = append(*p, point{int64(seconds), value})
		}
	}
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

// query visits the series of an answer as they arrive.
func (c *Client) query(ctx context.Context, path string, form url.Values, visit func(result)) error {
	body, err := c.call(ctx, http.MethodPost, path, form)
	if err != nil {
		return err
	}
	defer body.Close()
	return readList(body, "result", visit)
}

// list visits the label values or label sets that the selector has ever matched.
func list[T any](ctx context.Context, c *Client, path, selector string, now int64, visit func(T)) error {
	form := url.Values{"match[]": {selector}, "start": {"1"}, "end": {strconv.FormatInt(now+maxSkew, 10)}}
	body, err := c.call(ctx, http.MethodGet, path, form)
	if err != nil {
		return err
	}
	defer body.Close()
	return readList(body, "data", visit)
}

// readList visits the items of the first array that follows the given key.
func readList[T any](from io.Reader, key string, visit func(T)) error {
	limited := &io.LimitedReader{R: from, N: maxAnswerBytes}
	decoder := json.NewDecoder(limited)
	err := seekArray(decoder, key)
	for err == nil && decoder.More() {
		var item T
		if err = decoder.Decode(&item); err == nil {
			visit(item)
		}
	}
	if err == nil {
		_, err = decoder.Token() // An answer that is cut short has no closing bracket.
	}
	switch {
	case limited.N == 0:
		return fmt.Errorf("the answer is over %d MB; ask for fewer hosts or a shorter time", maxAnswerBytes>>20)
	case err != nil:
		return fmt.Errorf("the answer is not a whole one from a Prometheus query API: %w", err)
	}
	_, _ = io.Copy(io.Discard, limited) // So that the connection is used again.
	return nil
}

func seekArray(decoder *json.Decoder, key string) error {
	for previous := json.Token(nil); ; {
		token, err := decoder.Token()
		if err != nil || previous == key && token == json.Delim('[') {
			return err
		}
		previous = token
	}
}

func parseNumber(text []byte) (float64, bool) {
	if len(text) == 0 {
		return 0, false
	}
	return model.ParseNumber(string(text))
}
