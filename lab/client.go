//go:build linux

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Dial connects from the machine.
func (m *Machine) Dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	// With no fallback, the dialer stays on the thread that is inside the machine.
	m.Do(func() { conn, err = (&net.Dialer{FallbackDelay: -1}).DialContext(ctx, network, address) })
	return conn, err
}

func (m *Machine) httpClient() *http.Client {
	return &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DialContext: m.Dial, IdleConnTimeout: 10 * time.Second}}
}

// Dial connects from the client's machine.
func (l *Lab) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return l.Client.Dial(ctx, network, address)
}

// GetJSON fetches a document from the client's machine.
func (l *Lab) GetJSON(url string, into any) error { return getJSON(l.HTTP, url, into) }

func getJSON(client *http.Client, url string, into any) error {
	reply, err := client.Get(url)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if err := refusal(reply); err != nil {
		return err
	}
	return json.NewDecoder(reply.Body).Decode(into)
}

func refusal(reply *http.Response) error {
	if reply.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(reply.Body, 300))
	return fmt.Errorf("%s: %s: %s", reply.Request.URL, reply.Status, body)
}

// Probe starts an attempt in the middle of every second. That second is served
// if the attempt succeeds within a second.
func (l *Lab) Probe(subject Subject, attempt func(context.Context) error) {
	record := l.truth.add(subject)
	running, stop := context.WithCancel(context.Background())
	var probing sync.WaitGroup
	l.T.Cleanup(func() { stop(); probing.Wait() })
	probing.Go(func() {
		for {
			due := time.Now().Round(time.Second).Add(time.Second / 2)
			select {
			case <-running.Done():
				return
			case <-time.After(time.Until(due)):
			}
			if l.truth.resting.Load() {
				continue
			}
			go func() {
				ctx, cancel := context.WithTimeout(running, time.Second)
				defer cancel()
				err := attempt(ctx)
				if err == nil {
					err = ctx.Err()
				}
				if err != nil {
					record(due.Unix(), err.Error())
				} else {
					record(due.Unix(), served)
				}
			}()
		}
	})
}

// StartClient runs a program on the client's machine that prints a line for each
// attempt, as clients/Probe.java does: "probe NUMBER SUBJECT SECOND OUTCOME".
func (l *Lab) StartClient(cmd *exec.Cmd) {
	name := fmt.Sprint("client", len(l.Client.processes)+1)
	log, err := os.Create(filepath.Join(l.Client.Dir, name+".out"))
	l.Check(err)
	output, input, err := os.Pipe()
	l.Check(err)
	defer input.Close()
	cmd.Stdout = input
	l.Client.Start(name, cmd)
	go func() {
		defer log.Close()
		defer output.Close()
		probes := map[string]func(int64, string){}
		for lines := bufio.NewScanner(io.TeeReader(output, log)); lines.Scan(); {
			fields := strings.SplitN(lines.Text(), " ", 5)
			if len(fields) < 5 || fields[0] != "probe" {
				continue
			}
			if probes[fields[1]] == nil {
				probes[fields[1]] = l.truth.add(Subject(fields[2]))
			}
			if second, err := strconv.ParseInt(fields[3], 10, 64); err == nil {
				probes[fields[1]](second, fields[4])
			}
		}
	}()
}
