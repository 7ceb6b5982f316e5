package ports

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/netip"
	"net/textproto"
	"net/url"
	"strings"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/model"
)

const maxRequest = 2048

// query selects part of the grid: /cluster/host/metric?filter=summary.
type query struct {
	forParent bool // it came on xml_port
	path      []string
	summary   bool
	// overHTTP makes "*" match every name, and an unknown name match nothing
	// where it would otherwise match everything.
	overHTTP bool
}

type request struct {
	query
	callback        string
	host            string // HTTP's
	fromForeignPage bool
}

func readRequest(from *bufio.Reader) (request, error) {
	var line []byte
	for {
		b, err := from.ReadByte()
		if b == '\r' || b == '\n' || errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return request{}, err
		}
		if line = append(line, b); len(line) > maxRequest {
			return request{}, errors.New("it is longer than 2048 bytes")
		}
	}
	parsed, err := parseRequest(gxml.Text(line))
	if parsed.overHTTP {
		// Scripts often send no headers at all, so only those at hand are read.
		headers, _ := from.Peek(from.Buffered())
		fields, _ := textproto.NewReader(bufio.NewReader(bytes.NewReader(bytes.TrimLeft(headers, "\n")))).ReadMIMEHeader()
		parsed.host, parsed.fromForeignPage = fields.Get("Host"), fromForeignPage(fields)
	}
	return parsed, err
}

func parseRequest(line string) (request, error) {
	var parsed request
	if target, isGet := strings.CutPrefix(line, "GET "); isGet {
		line, parsed.overHTTP = strings.TrimSuffix(strings.TrimSuffix(target, " HTTP/1.0"), " HTTP/1.1"), true
	}
	path, options, hasOptions := strings.Cut(line, "?")
	path, isAbsolute := strings.CutPrefix(path, "/")
	if !isAbsolute {
		return parsed, errors.New("it does not start with /")
	}
	if hasOptions && !strings.Contains(options, "=") {
		return parsed, errors.New("its filter has no =")
	}
	for option := range strings.SplitSeq(options, "&") {
		// Stock looks only at the value of a filter.
		if name, value, _ := strings.Cut(option, "="); name == "callback" {
			parsed.callback = value
		} else if value == "summary" {
			parsed.summary = true
		}
	}
	if path = strings.TrimRight(path, "/"); path != "" {
		parsed.path = strings.Split(path, "/")
	}
	for i, name := range parsed.path {
		if decoded, err := url.PathUnescape(name); parsed.overHTTP && err == nil {
			parsed.path[i] = decoded
		}
	}
	return parsed, nil
}

func fromForeignPage(fields textproto.MIMEHeader) bool {
	// A script element sends no Origin.
	origin := cmp.Or(fields.Get("Origin"), fields.Get("Referer"))
	if origin == "" {
		return fields.Get("Sec-Fetch-Site") == "cross-site"
	}
	page, err := url.Parse(origin)
	if err != nil {
		return true
	}
	address, _ := netip.ParseAddr(page.Hostname())
	return page.Hostname() != "localhost" && !address.IsLoopback()
}

// wantsStatus lets a cluster or grid called status-something be queried.
func (r request) wantsStatus(grid *model.Grid) bool {
	if len(r.path) == 0 || grid.Cluster(r.path[0]) != nil || grid.Child(r.path[0]) != nil {
		return false
	}
	return strings.HasPrefix(strings.ToLower(r.path[0]), "status")
}
