//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/ganglion/ganglion/internal/testbed"
)

func apiURL(g *testbed.Gmetad, path string) string { return "http://" + g.HTTP + "/api/v1/" + path }

// fetch accepts and undoes compression, as a browser does.
func fetch(url string) ([]byte, error) {
	response, err := (&http.Client{Timeout: 2 * time.Minute}).Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %.200s", url, response.Status, body)
	}
	return body, err
}

func (r *run) get(url string) []byte {
	body, err := fetch(url)
	r.check(err)
	return body
}

func (r *run) post(url string, body io.Reader) {
	response, err := (&http.Client{Timeout: 10 * time.Minute}).Post(url, "application/json", body)
	r.check(err)
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode/100 != 2 {
		r.Fatalf("%s: %s: %.200s", url, response.Status, answer)
	}
}

func (r *run) getJSON(url string, into any) { r.check(json.Unmarshal(r.get(url), into)) }

// timeGet notes how long an answer takes, which must hold the given text.
func (r *run) timeGet(name, program, url, holds string) {
	r.time(name, program, func() {
		if body := r.get(url); !bytes.Contains(body, []byte(holds)) {
			r.Fatalf("%s lacks %q: %.200q", url, holds, body)
		}
	})
}

// ask reads an XML port into a reused buffer, so that the client costs little.
func (r *run) ask(address, request string, answer *bytes.Buffer) {
	conn, err := net.Dial("tcp", address)
	r.check(err)
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(2 * time.Minute))
	_, err = io.WriteString(conn, request)
	r.check(err)
	answer.Reset()
	_, err = answer.ReadFrom(conn)
	r.check(err)
}
