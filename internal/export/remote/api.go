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
	"slices"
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

// readList visits the items of the array under the given key, and fails unless the store vouches for them all.
func readList[T any](from io.Reader, key string, visit func(T)) error {
	limited := &io.LimitedReader{R: from, N: maxAnswerBytes}
	decoder := json.NewDecoder(limited)
	var listed, partial bool
	var warnings []string
	var readField func(name string) error
	readField = func(name string) error {
		switch name {
		case key:
			listed = true
			return readMembers(decoder, '[', func(string) error {
				var item T
				err := decoder.Decode(&item)
				if err == nil {
					visit(item)
				}
				return err
			})
		case "data":
			return readMembers(decoder, '{', readField)
		case "warnings":
			return decoder.Decode(&warnings)
		case "isPartial":
			return decoder.Decode(&partial)
		}
		return decoder.Decode(new(json.RawMessage))
	}
	err := readMembers(decoder, '{', readField)
	if err == nil && !listed {
		err = fmt.Errorf("it has no %s", key)
	}
	// Some releases of Prometheus put advice among the warnings.
	warnings = slices.DeleteFunc(warnings, func(text string) bool { return strings.HasPrefix(text, "PromQL info") })
	switch {
	case limited.N == 0:
		return fmt.Errorf("the answer is over %d MB; ask for fewer hosts or a shorter time", maxAnswerBytes>>20)
	case err != nil:
		return fmt.Errorf("the answer is not a whole one from a Prometheus query API: %w", err)
	case len(warnings) > 0:
		return fmt.Errorf("the store warns that its answer may be incomplete: %.200q", warnings[0])
	case partial:
		return errors.New("the store says that its answer is partial")
	}
	_, _ = io.Copy(io.Discard, limited) // So that the connection is used again.
	return nil
}

// readMembers calls read for each item of an array, or each field of an object with its name.
func readMembers(decoder *json.Decoder, opening json.Delim, read func(name string) error) error {
	token, err := decoder.Token()
	if err == nil && token != opening {
		return fmt.Errorf("it has %.40q where %v belongs", fmt.Sprint(token), opening)
	}
	for err == nil && decoder.More() {
		if opening == '{' {
			token, err = decoder.Token()
		}
		if name, _ := token.(string); err == nil {
			err = read(name)
		}
	}
	if err == nil {
		_, err = decoder.Token() // An answer that is cut short does not close.
	}
	return err
}

func parseNumber(text []byte) (float64, bool) {
	if len(text) == 0 {
		return 0, false
	}
	return model.ParseNumber(string(text))
}
