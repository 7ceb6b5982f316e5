// Package export holds what gmetad's outputs share: how metrics are named in
// Prometheus, how values are written, and how an output reports a fault.
//
// The outputs are its subpackages: scrape (/metrics), and carbon and remotewrite, which follow
// the log. remotequery and shares read a remote store back. docs/exports.md describes them.
package export

import (
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
)

// HostLabel returns the value of a host's label. With fold, the spellings of one
// host are one series.
func HostLabel(name string, fold bool) string {
	if fold {
		return strings.ToLower(name)
	}
	return name
}

// AppendNumber appends a value in a form that every receiver reads, if it is a
// finite number. Plain decimals keep the sender's digits.
func AppendNumber(out []byte, text string) (_ []byte, ok bool) {
	number, ok := model.ParseNumber(text)
	if !ok {
		return out, false
	}
	if !IsPlainNumber(text) {
		return strconv.AppendFloat(out, number, 'g', -1, 64), true
	}
	return append(out, text...), true
}

// IsPlainNumber reports whether every receiver reads a number as its sender wrote it.
func IsPlainNumber[T string | []byte](text T) bool {
	for i := range len(text) {
		if c := text[i]; c-'0' > 9 && c != '.' && c != '-' && c != 'e' && c != 'E' {
			return false
		}
	}
	return true
}
