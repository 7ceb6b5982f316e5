package hub

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/ganglion/ganglion/internal/disk"
)

const (
	memoryFile    = "sources.json"
	memoryVersion = 1
)

// memory lists the feeds, so that one which does not return after a restart is missed.
type memory struct {
	Version int        `json:"version"`
	Sources []identity `json:"sources"`
}

func (h *Hub) load() {
	var remembered memory
	content, err := os.ReadFile(h.Keyring.Path(memoryFile))
	if err == nil {
		err = json.Unmarshal(content, &remembered)
	}
	if err == nil && remembered.Version != memoryVersion {
		err = errors.New("it is from a later release")
	}
	if err != nil {
		if !errors.Is(err, fs.ErrNotExist) {
			h.Log.Warn("cannot read which sources were linked, so those that do not return are not missed", "file", h.Keyring.Path(memoryFile), "error", err)
		}
		return
	}
	h.saved = content
	for _, id := range remembered.Sources {
		h.feeds[id.label()] = &feed{identity: id, byName: map[string]*node{}, heard: h.checked}
		h.Intake.Expect(id.label(), id.Name)
	}
}

func (h *Hub) save() {
	remembered := memory{Version: memoryVersion}
	feeds := h.sortedFeeds()
	h.mu.Lock()
	for _, f := range feeds {
		remembered.Sources = append(remembered.Sources, f.identity)
	}
	h.mu.Unlock()
	content, err := json.Marshal(remembered)
	if err == nil && !bytes.Equal(content, h.saved) && (len(feeds) > 0 || h.saved != nil) {
		if err = disk.Replace(h.Keyring.Path(memoryFile), content); err == nil {
			h.saved = content
		}
	}
	if err != nil {
		h.complain("memory", fmt.Sprintf("The list of linked sources cannot be saved. Make room in state_dir, or mend its permissions (%v).", err))
	}
}
