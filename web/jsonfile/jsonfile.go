// Package jsonfile reads and writes the JSON files of Ganglia's frontend: views,
// reports and events. People edit these by hand, so reading allows a byte order
// mark, comments and trailing commas, and numbers may be quoted. Keys that we do
// not know survive a rewrite, which is atomic.
package jsonfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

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

// Fault reports an error in reading a file, unless the file is only absent.
func Fault(file string, err error) []Broken {
	if err == nil || errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return []Broken{{file, err.Error()}}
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

// AsList returns an array. PHP writes one that is empty, or from which an item
// was removed, as an object with numbers for keys.
func AsList(value any) ([]any, error) {
	if list, ok := value.([]any); ok {
		return list, nil
	}
	numbered := AsObject(value)
	keys := slices.SortedFunc(maps.Keys(numbered), func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
	if numbered == nil || strings.Trim(strings.Join(keys, ""), "0123456789") != "" {
		return nil, errors.New("it must be a list, in [ ]")
	}
	list := make([]any, len(keys))
	for i, key := range keys {
		list[i] = numbered[key]
	}
	return list, nil
}

// Integer returns a number as Decode would.
func Integer(number int64) json.Number { return json.Number(strconv.FormatInt(number, 10)) }

// ToUTF8 returns a text file's content without its byte order mark.
func ToUTF8(content []byte) ([]byte, error) {
	content, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	return content, err
}

// Unchanged reports whether a file is as it was before, which may be nil.
func Unchanged(before, now os.FileInfo) bool {
	return before != nil && os.SameFile(before, now) && before.ModTime().Equal(now.ModTime()) && before.Size() == now.Size()
}

// Decode parses a file's content.
func Decode(content []byte) (any, error) {
	content, err := ToUTF8(content)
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
