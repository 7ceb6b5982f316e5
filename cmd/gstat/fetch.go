package main

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"github.com/ganglion/ganglion/internal/gxml"
	"github.com/ganglion/ganglion/internal/netserve"
)

const patience = 30 * time.Second

func fetch(host string, port int) (*gxml.Document, error) {
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(host, strconv.Itoa(port)), patience)
	if err != nil {
		return nil, fmt.Errorf("%w; check that gmond is running there, or name another with -i and -p", err)
	}
	defer conn.Close()

	buffered := bufio.NewReader(netserve.Impatient(conn, patience))
	var xml io.Reader = buffered
	magic, err := buffered.Peek(2)
	if string(magic) == "\x1f\x8b" {
		xml, err = gzip.NewReader(buffered)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	limits := gxml.Limits{Bytes: 16 << 30, Hosts: 1_000_000, Metrics: 50_000_000}
	return gxml.NewScanner(gxml.NewCatalog(gxml.Gmond), limits).Scan(xml, time.Now().Unix())
}
