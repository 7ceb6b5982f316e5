package rrdstore

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"
)

const (
	// SummaryDir is the directory in which Ganglia keeps sums over hosts.
	SummaryDir = "__SummaryInfo__"

	defaultStateDir = ".ganglion"
	extension       = ".rrd"
	maxElement      = 255 - len(extension)
	// A name too long to spell becomes its start, digestMark and a digest.
	digestMark = "%-"
	digestAt   = 200
	digestSize = 16
)

// Escape returns the path element for a name. Different names get different
// elements. A name is its own element unless it is empty, reserved or over 251
// bytes, holds a slash or NUL, or is the element of such a name.
func Escape(name string) string {
	if !needsEscape(name) {
		return name
	}
	element := encodeName(name)
	if len(element) > maxElement {
		digest := sha256.Sum256([]byte(name))
		return fmt.Sprintf("%s%s%x", element[:digestAt], digestMark, digest[:digestSize])
	}
	return element
}

// Unescape returns the name that Escape made an element from. An element that
// ends in a digest cannot be undone, and is returned as it is.
func Unescape(element string) string {
	if name, ok := decodeName(element); ok && needsEscape(name) {
		return name
	}
	return element
}

func needsEscape(name string) bool {
	for {
		if !isElement(name) || reserved(name) || len(name) > maxElement || hasDigest(name) {
			return true
		}
		var ok bool
		if name, ok = decodeName(name); !ok {
			return false
		}
	}
}

// isElement reports whether text names an entry of a directory, and nothing beyond it.
func isElement(text string) bool {
	return text != "" && text != "." && text != ".." && strings.IndexByte(text, '/') < 0 && strings.IndexByte(text, 0) < 0
}

func reserved(name string) bool {
	return name == "." || name == ".." || name == SummaryDir || name == defaultStateDir
}

func hasDigest(name string) bool {
	return len(name) == digestAt+len(digestMark)+2*digestSize && strings.HasPrefix(name[digestAt:], digestMark)
}

func encodeName(name string) string {
	if name == "" {
		return "%"
	}
	var element []byte
	for i, c := range []byte(name) {
		if c == '%' || c == '/' || c == 0 || i == 0 && reserved(name) {
			element = fmt.Appendf(element, "%%%02X", c)
		} else {
			element = append(element, c)
		}
	}
	return string(element)
}

// decodeName undoes encodeName, if that can have made element from something else.
func decodeName(element string) (string, bool) {
	if element == "%" {
		return "", true
	}
	if strings.IndexByte(element, '%') < 0 {
		return "", false
	}
	name, err := url.PathUnescape(element)
	return name, err == nil && encodeName(name) == element
}
