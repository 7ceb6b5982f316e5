package timeline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ganglion/ganglion/internal/disk"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline/statelog"
	"github.com/ganglion/ganglion/internal/model"
)

const (
	memoryFile = "memory.json"
	// writerTick is how often a failed write is retried.
	writerTick = 2 * time.Second
	// memoryEvery is how often the judge's memory is compared with its file
	// when no transition suggests that it has changed.
	memoryEvery = 10 * time.Minute
)

// writer is the state of the goroutine that does a tracker's I/O.
type writer struct {
	wake, stop    chan struct{}
	done          chan error
	syncs         chan chan error
	memoryChanged atomic.Bool
	savedMemory   []byte
	memorySaved   time.Time

	mu         sync.Mutex
	failure    error
	failedAt   int64
	failures   int
	lostMemory *model.Trouble
	opened     int64
}

func (w *writer) nudge() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (t *Tracker) startWriter(unlock func()) {
	w := &t.writer
	w.wake, w.stop, w.done = make(chan struct{}, 1), make(chan struct{}), make(chan error, 1)
	w.syncs = make(chan chan error)
	w.opened = time.Now().Unix()
	go func() {
		tick := time.NewTicker(writerTick)
		defer tick.Stop()
		for {
			select {
			case <-w.stop:
				err := t.write(true)
				unlock()
				w.done <- err
				close(w.done)
				return
			case outcome := <-w.syncs:
				outcome <- t.saveMemory()
			case <-w.wake:
			case <-tick.C:
			}
			t.noteWrite(t.write(false))
		}
	}()
}

// Sync returns once the retirements so far would outlast a crash. The tracker must be open.
func (t *Tracker) Sync() error {
	outcome := make(chan error, 1)
	t.writer.syncs <- outcome
	return <-outcome
}

func (t *Tracker) stopWriter() error {
	select {
	case t.writer.stop <- struct{}{}:
	case err := <-t.writer.done:
		return err
	}
	return <-t.writer.done
}

func (t *Tracker) write(last bool) error {
	w := &t.writer
	if last || t.verdicts.Stats().Unwritten > 0 || time.Since(w.memorySaved) > memoryEvery {
		w.memoryChanged.Store(true)
	}
	var err error
	if w.memoryChanged.Swap(false) {
		if err = t.saveMemory(); err != nil {
			w.memoryChanged.Store(true)
		}
	}
	return cmp.Or(err, t.verdicts.Flush(last), t.hosts.Flush(last))
}

func (t *Tracker) noteWrite(err error) {
	w := &t.writer
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case err != nil && w.failure == nil:
		w.failedAt = time.Now().Unix()
		t.logger.Error("cannot write the health history; holding it in memory", "error", err)
	case err == nil && w.failure != nil:
		t.logger.Info("writing the health history again")
	}
	if w.failure = err; err != nil {
		w.failures++
	}
}

// loadMemory sets a file that it cannot use aside, so that it is not overwritten.
func (t *Tracker) loadMemory() health.Memory {
	path := filepath.Join(t.dir, memoryFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return health.Memory{}
	}
	var memory health.Memory
	if err == nil {
		err = json.Unmarshal(data, &memory)
	}
	if err == nil && memory.Version > health.MemoryVersion {
		err = errors.New("it is from a later release")
	}
	if err == nil {
		t.writer.savedMemory = data
		return memory
	}
	now := time.Now().Unix()
	aside := fmt.Sprintf("%s.%d", path, now)
	_ = os.Rename(path, aside) // if this fails, so will writing
	t.logger.Error("cannot read the list of expected members; starting afresh", "file", aside, "error", err)
	t.writer.lostMemory = &model.Trouble{Part: "health history", Since: now, Message: fmt.Sprintf(
		"The list of expected members could not be read (%v) and is kept as %s. Members that died before this start are no longer missed; check them yourself.", err, aside)}
	return health.Memory{}
}

func (t *Tracker) saveMemory() error {
	t.mu.Lock()
	data, err := json.Marshal(t.judge.Memory())
	t.mu.Unlock()
	if err == nil && !bytes.Equal(data, t.writer.savedMemory) {
		err = disk.Replace(filepath.Join(t.dir, memoryFile), data)
	}
	if err == nil {
		t.writer.savedMemory, t.writer.memorySaved = data, time.Now()
	}
	return err
}

func (t *Tracker) logStats() statelog.Stats {
	sum, hosts := t.verdicts.Stats(), t.hosts.Stats()
	sum.Bytes += hosts.Bytes
	sum.Unwritten += hosts.Unwritten
	sum.Dropped += hosts.Dropped
	maps.Copy(sum.Damaged, hosts.Damaged)
	return sum
}

// Stats returns the tracker's figures.
func (t *Tracker) Stats() []model.Stat {
	logs := t.logStats()
	t.writer.mu.Lock()
	failures := t.writer.failures
	t.writer.mu.Unlock()
	stats := []model.Stat{
		{Name: "health_log_bytes", Help: "Size of the health history on disk", Units: "bytes", Value: float64(logs.Bytes)},
		{Name: "health_unwritten_bytes", Help: "Health history waiting for the disk", Units: "bytes", Value: float64(logs.Unwritten)},
		{Name: "health_write_errors", Help: "Failed attempts to write the health history", Counter: true, Value: float64(failures)},
		{Name: "health_segments_dropped", Help: "Parts of the health history given up while the disk refused them", Counter: true, Value: float64(logs.Dropped)},
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return append(stats, t.judge.Stats()...)
}

// Troubles returns what the operator should mend.
func (t *Tracker) Troubles() []model.Trouble {
	w := &t.writer
	troubles := slowSources(t.grid.Load(), w.opened)
	w.mu.Lock()
	if w.failure != nil {
		troubles = append(troubles, model.Trouble{Part: "health history", Since: w.failedAt, Message: fmt.Sprintf(
			"The health history cannot be written and is held in memory. Make room in state_dir or mend its permissions, and writing resumes by itself (%v).", w.failure)})
	}
	w.mu.Unlock()
	if w.lostMemory != nil {
		troubles = append(troubles, *w.lostMemory)
	}
	damaged := t.logStats().Damaged
	for _, path := range slices.Sorted(maps.Keys(damaged)) {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			troubles = append(troubles, model.Trouble{Part: "health history", Since: w.opened, Message: fmt.Sprintf(
				"%s cannot be read to its end (%v), so its time shows as unknown. Restore it from a backup, or delete it.", path, damaged[path])})
		}
	}
	return troubles
}
