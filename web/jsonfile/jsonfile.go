// Package jsonfile reads and writes the JSON files of Ganglia's frontend: views,
// reports and events. People edit these by hand, so reading allows a byte order
// mark, comments and trailing commas, and numbers may be quoted. Keys that we do
// not know survive a rewrite, which is atomic.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/google/renameio/v2"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ganglion/ganglion/internal/model"
)

// MaxSize is the most bytes that a file may hold.
const MaxSize = 32 << 20

// Broken names a file that could not be used, or not in full.
type Broken struct {
	File  string `json:"file"`
	Error string `json:"error"`
}

// Object is a JSON object whose values are read leniently.
type Object map[string]any

// Text returns a string, number or boolean as text, and anything else as "".
func (o Object) Text(key string) string {
	switch value := o[key].(type) {
	case string:
		return value
	case json.Number:
		return value.String()
	case bool:
		return strconv.FormatBool(value)
	}
	return ""
}

// Number returns a number, quoted or not, and anything else as NaN.
func (o Object) Number(key string) float64 {
	if number, ok := model.ParseNumber(o.Text(key)); ok {
		return number
	}
	return math.NaN()
}

// Flag reports whether a key is set to something other than false or zero.
func (o Object) Flag(key string) bool {
	text := strings.ToLower(o.Text(key))
	return text != "" && text != "0" && text != "false"
}

// List returns an array, or nil.
func (o Object) List(key string) []any {
	list, _ := o[key].([]any)
	return list
}

// Texts returns the strings in an array.
func (o Object) Texts(key string) []string {
	var texts []string
	for _, item := range o.List(key) {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// AsObject returns value if it is an object, and otherwise nil, which reads as empty.
func AsObject(value any) Object {
	if object, ok := value.(Object); ok {
		return object
	}
	object, _ := value.(map[string]any)
	return object
}

// Decode parses a file's content.
func Decode(content []byte) (any, error) {
	content, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	if err != nil {
		return nil, err
	}
	if content, err = hujson.Standardize(append(content, '\n')); err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	var value any
	err = decoder.Decode(&value)
	return value, err
}

// Write replaces a file so that a crash leaves either the old or the new content.
func Write(path string, value any) error {
	content, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	if len(content) >= MaxSize {
		return fmt.Errorf("%s would pass %d MiB; delete some entries", filepath.Base(path), MaxSize>>20)
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := renameio.WriteFile(path, append(content, '\n'), 0o644, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return syncDir(dir)
}

// Remove deletes a file for good.
func Remove(path string) error {
	if err := os.Remove(path); err != nil {
		return err
	}
	return syncDir(filepath.Dir(path))
}

func syncDir(dir string) error {
	handle, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer handle.Close()
	return handle.Sync()
}

// Names lists the files of a folder that begin and end as given. A folder that
// does not exist is empty.
func Names(dir, prefix, suffix string) ([]string, []Broken) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, []Broken{{dir, err.Error()}}
	}
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix) {
			names = append(names, name)
		}
	}
	return names, nil
}

// Folder reads one kind of file, and parses each again only when it changes.
// What it returns is shared, so callers must not change it.
type Folder[T any] struct {
	Dir   string // empty for none
	Parse func(value any) (T, error)

	mu    sync.Mutex
	files map[string]parsed[T]
}

type parsed[T any] struct {
	info  os.FileInfo
	value T
	err   error
}

// Read returns the named file's content, or os.ErrNotExist. No name leads outside the folder.
func (f *Folder[T]) Read(name string) (value T, err error) {
	if f.Dir == "" || name != filepath.Base(name) || len(name) > 255 || strings.ContainsRune(name, 0) {
		return value, os.ErrNotExist
	}
	path := filepath.Join(f.Dir, name)
	info, err := os.Stat(path)
	if err != nil {
		return value, err
	}
	f.mu.Lock()
	file, known := f.files[name]
	f.mu.Unlock()
	if known && os.SameFile(info, file.info) && info.ModTime().Equal(file.info.ModTime()) && info.Size() == file.info.Size() {
		return file.value, file.err
	}
	if !info.Mode().IsRegular() || info.Size() > MaxSize {
		return value, fmt.Errorf("it must be a plain file of at most %d MiB", MaxSize>>20)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	decoded, err := Decode(content)
	if err == nil {
		value, err = f.Parse(decoded)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.files == nil {
		f.files = map[string]parsed[T]{}
	}
	f.files[name] = parsed[T]{info, value, err}
	return value, err
}

// Forget drops what is known of a file that was just written or removed.
func (f *Folder[T]) Forget(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.files, name)
}
