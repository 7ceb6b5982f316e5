package aggregate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/ganglion/ganglion/internal/disk"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	memoryVersion = 1
	maxRhythms    = 500_000
	// A sender's rhythm is forgotten after this many seconds of silence, or three of its intervals.
	rhythmLife = 40 * 86400
	// answerGrain is how exactly a source's last answer is remembered, in seconds.
	answerGrain = 300
)

// memory is what intake must know straight after a restart: which senders are
// slow, which sources were answering, and how many hosts were up. It is safe for concurrent use.
type memory struct {
	path    string // "" keeps no file
	log     *slog.Logger
	changed chan struct{}

	mu       sync.Mutex
	rhythms  map[model.Series]shownRhythm
	answered map[string]int64     // by label
	up       map[string]hostCount // by cluster
	latest   int64
	dirty    bool
}

type shownRhythm struct {
	Interval int64 `json:"interval"`
	Seen     int64 `json:"seen"`
}

type hostCount struct {
	Hosts int   `json:"hosts"`
	Seen  int64 `json:"seen"`
}

// memoryFile is described in docs/contributing/polling.md.
type memoryFile struct {
	Version  int                  `json:"version"`
	Answered map[string]int64     `json:"answered"`
	Up       map[string]hostCount `json:"up,omitempty"`
	Rhythms  []storedRhythm       `json:"rhythms"`
}

type storedRhythm struct {
	Cluster string `json:"cluster"`
	Host    string `json:"host"`
	Metric  string `json:"metric"`
	shownRhythm
}

func openMemory(path string, log *slog.Logger) *memory {
	m := &memory{path: path, log: log, changed: make(chan struct{}, 1), rhythms: map[model.Series]shownRhythm{}, answered: map[string]int64{}, up: map[string]hostCount{}}
	if err := m.load(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		log.Warn("cannot read the senders' rhythms, which will be learned again", "file", path, "error", err)
	}
	return m
}

func (m *memory) load() error {
	content, err := os.ReadFile(m.path)
	if err != nil {
		return err
	}
	file := memoryFile{Answered: m.answered, Up: m.up}
	if err := json.Unmarshal(content, &file); err != nil {
		return err
	}
	if file.Version > memoryVersion {
		m.path = ""
		return fmt.Errorf("version %d is from a later release, and is left alone", file.Version)
	}
	for _, r := range file.Rhythms {
		m.rhythms[model.Series{Cluster: r.Cluster, Host: r.Host, Metric: r.Metric}] = r.shownRhythm
	}
	return nil
}

// rhythm returns what a sender has shown, or nil.
func (m *memory) rhythm(series model.Series) *rhythm {
	m.mu.Lock()
	defer m.mu.Unlock()
	if shown, known := m.rhythms[series]; known {
		return &rhythm{[]int64{shown.Interval, shown.Interval}, shown.Interval}
	}
	return nil
}

// noteRhythm keeps a rhythm that calls for more patience than the sender's TMAX does.
func (m *memory) noteRhythm(series model.Series, d *model.Descriptor, r *rhythm, now int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	shown, known := m.rhythms[series]
	switch {
	case patience(d, r) == patience(d, nil):
		if known {
			delete(m.rhythms, series)
			m.change(now)
		}
	case !known && len(m.rhythms) >= maxRhythms:
	case 4*max(r.interval-shown.Interval, shown.Interval-r.interval) > r.interval || now-shown.Seen > rhythmLife/4:
		m.rhythms[series] = shownRhythm{r.interval, now}
		m.change(now)
	}
}

func (m *memory) lastAnswer(label string) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.answered[label]
}

func (m *memory) noteAnswer(label string, now int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if now/answerGrain != m.answered[label]/answerGrain {
		m.answered[label] = now
		m.change(now)
	}
}

func (m *memory) hostsUp(cluster string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.up[cluster].Hosts
}

func (m *memory) noteHosts(cluster string, up int, now int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch known := m.up[cluster]; {
	case up == 0:
		delete(m.up, cluster)
		m.dirty = m.dirty || known.Hosts != 0
	case up != known.Hosts || now-known.Seen > rhythmLife/4:
		m.up[cluster] = hostCount{up, now}
		m.change(now)
	}
}

func (m *memory) change(now int64) {
	m.dirty, m.latest = true, now
	signal(m.changed)
}

// keep saves changes until ctx ends. A large file is saved less often.
func (m *memory) keep(ctx context.Context) {
	defer m.save()
	for pause := time.Duration(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-m.changed:
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		pause = time.Second + time.Duration(m.save())*5*time.Millisecond
	}
}

// save returns the number of entries written.
func (m *memory) save() int {
	file, dirty := m.take()
	if !dirty || m.path == "" {
		return 0
	}
	content, err := json.Marshal(file)
	if err == nil {
		err = disk.Replace(m.path, content)
	}
	if err != nil {
		m.log.Warn("cannot save the senders' rhythms; check state_dir", "error", err)
	}
	return len(file.Rhythms) + len(file.Answered) + len(file.Up)
}

// take copies what is still of use, and forgets the rest.
func (m *memory) take() (file memoryFile, dirty bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.dirty {
		return file, false
	}
	m.dirty, file = false, memoryFile{Version: memoryVersion, Answered: map[string]int64{}}
	for label, at := range m.answered {
		if m.latest-at > model.AwaitSourceFor {
			delete(m.answered, label)
		} else {
			file.Answered[label] = at
		}
	}
	maps.DeleteFunc(m.up, func(_ string, count hostCount) bool { return m.latest-count.Seen > rhythmLife })
	file.Up = maps.Clone(m.up)
	for series, shown := range m.rhythms {
		if m.latest-shown.Seen > max(rhythmLife, 3*shown.Interval) {
			delete(m.rhythms, series)
		} else {
			file.Rhythms = append(file.Rhythms, storedRhythm{series.Cluster, series.Host, series.Metric, shown})
		}
	}
	return file, true
}
