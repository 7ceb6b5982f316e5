package timeline

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/ganglion/ganglion/internal/disk"
	"github.com/ganglion/ganglion/internal/health"
)

// A request is a file in the tracker's directory, and the answer is its new
// name. So whoever may write there may make one, with no login.
const (
	retireSuffix      = ".retire"
	acknowledgeSuffix = ".acknowledge"
	doneSuffix        = ".done"
	refusedSuffix     = ".refused"
	answerWithin      = 15 * time.Second
)

// RequestRetirement asks the gmetad that runs on a state directory to retire a
// member, and waits for its answer.
func RequestRetirement(ctx context.Context, stateDir string, r health.Retirement) error {
	// Verdicts write a member of another cluster as cluster/host.
	host, _, _ := strings.Cut(r.Host, "@")
	if slash := strings.LastIndex(host, "/"); slash >= 0 {
		r.Cluster, r.Host = r.Host[:slash], r.Host[slash+1:]
	}
	return request(ctx, stateDir, retireSuffix, r, "gmetad expects no such member; give the names as `gstat --health` shows them")
}

// RequestAcknowledgement does the same for a possible loss of data.
func RequestAcknowledgement(ctx context.Context, stateDir string, a health.Acknowledgement) error {
	return request(ctx, stateDir, acknowledgeSuffix, a, "gmetad knows of no loss of data there; give the names as `gstat --health` shows them")
}

func request(ctx context.Context, stateDir, requestSuffix string, body any, refusal string) error {
	dir := directory(stateDir)
	if _, err := os.Stat(dir); err != nil {
		return fmt.Errorf("no health history here; run this beside gmetad, as its user or root and with its configuration: %w", err)
	}
	path := filepath.Join(dir, rand.Text())
	defer func() {
		for _, suffix := range []string{requestSuffix, doneSuffix, refusedSuffix} {
			_ = os.Remove(path + suffix)
		}
	}()
	text, _ := json.Marshal(body) // only strings
	// gmetad must be able to read it, whatever root's umask.
	if err := disk.Replace(path+requestSuffix, text, renameio.IgnoreUmask()); err != nil {
		return fmt.Errorf("%w; this needs gmetad's user or root, and room on the disk", err)
	}
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	for {
		select {
		case <-ctx.Done():
			return errors.New("gmetad did not answer; start it, and try again")
		case <-time.After(100 * time.Millisecond):
		}
		if _, err := os.Stat(path + doneSuffix); err == nil {
			return nil
		}
		if _, err := os.Stat(path + refusedSuffix); err == nil {
			return errors.New(refusal)
		}
	}
}

func (t *Tracker) answerRequests() {
	files, _ := os.ReadDir(t.dir) // a directory that cannot be read holds no request
	for _, file := range files {
		path, suffix := filepath.Join(t.dir, file.Name()), filepath.Ext(file.Name())
		if suffix != retireSuffix && suffix != acknowledgeSuffix || !file.Type().IsRegular() {
			continue
		}
		answer := refusedSuffix
		if suffix == retireSuffix && grant(path, t.Retire) || suffix == acknowledgeSuffix && grant(path, t.Acknowledge) {
			answer = doneSuffix
		}
		if err := os.Rename(path, strings.TrimSuffix(path, suffix)+answer); err != nil {
			t.logger.Warn("cannot answer a request from the command line", "error", err)
		}
	}
}

func grant[T any](path string, do func(T) bool) bool {
	var body T
	data, err := os.ReadFile(path)
	return err == nil && json.Unmarshal(data, &body) == nil && do(body)
}
