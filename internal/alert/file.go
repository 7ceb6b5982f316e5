package alert

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/ganglion/ganglion/internal/disk"
	"github.com/ganglion/ganglion/internal/model"
)

// fileVersion is that of silences.json and rules.json.
const fileVersion = 1

// file is a small JSON file of the engine's. One that cannot be read is never written over.
type file struct {
	path       string
	unreadable error
	unwritten  error
	since      int64
}

func (f *file) read(path string, into any) {
	*f = file{path: path, since: time.Now().Unix()}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	var header struct{ Version int }
	if err == nil {
		err = json.Unmarshal(text, &header)
	}
	if err == nil && header.Version != fileVersion {
		err = fmt.Errorf("it has version %d, and this release reads %d", header.Version, fileVersion)
	}
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	f.refuse(err)
}

func (f *file) refuse(err error) {
	if err != nil {
		f.unreadable = fmt.Errorf("%s cannot be read: %w. Restore or remove it, and restart gmetad", f.path, err)
	}
}

func (f *file) write(content any) error {
	if f.unreadable != nil {
		return f.unreadable
	}
	text, err := json.MarshalIndent(content, "", "  ")
	if err != nil {
		return err
	}
	return disk.Replace(f.path, append(text, '\n'))
}

func (f *file) troubles() []model.Trouble {
	switch {
	case f.unreadable != nil:
		return []model.Trouble{{Part: "alerts", Since: f.since, Message: f.unreadable.Error() + "."}}
	case f.unwritten != nil:
		return []model.Trouble{{Part: "alerts", Since: f.since, Message: fmt.Sprintf(
			"%s cannot be written: %v. Its latest changes hold only until gmetad restarts; check state_dir.", f.path, f.unwritten)}}
	}
	return nil
}
