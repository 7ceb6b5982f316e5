// Package export holds what gmetad's outputs share: how metrics are named in
// Prometheus, how values are written, and how an output reports a fault.
//
// The outputs are its subpackages: carbon, scrape (/metrics) and remote (remote
// write, and history read back from the store). docs/exports.md describes them.
package export

import (
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
)

// AppendName appends a host metric's Prometheus name. If that is not exact, the
// series needs a MetricLabel.
func AppendName(out []byte, metric string) (_ []byte, exact bool) {
	out, exact = append(out, Prefix...), true
	for _, r := range metric {
		if r != '_' && (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z') {
			r, exact = '_', false
		}
		out = append(out, byte(r))
	}
	return out, exact
}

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
	for i := range len(text) {
		if c := text[i]; c-'0' > 9 && c != '.' && c != '-' && c != 'e' && c != 'E' {
			return strconv.AppendFloat(out, number, 'g', -1, 64), true
		}
	}
	return append(out, text...), true
}
