package modules

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/collect"
)

// unknownParam returns an error if the block has a param that is not among the known.
func unknownParam(block collect.Settings, known ...string) error {
	for _, name := range slices.Sorted(maps.Keys(block.Named)) {
		if !slices.Contains(known, strings.ToLower(name)) {
			return fmt.Errorf("unknown param %q; it takes %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// param returns a param of a built-in module, whose name may be in any letter case.
func param(block collect.Settings, name, fallback string) string {
	for key, value := range block.Named {
		if strings.EqualFold(key, name) {
			return strings.TrimSpace(value)
		}
	}
	return fallback
}

func wholeParam(block collect.Settings, name string, fallback, most int) (int, error) {
	text := param(block, name, strconv.Itoa(fallback))
	number, err := strconv.Atoi(text)
	if err != nil || number < 1 || number > most {
		return 0, fmt.Errorf("param %s is %q; give a whole number from 1 to %d", name, text, most)
	}
	return number, nil
}

// patternParam returns a regular expression that must match a whole name.
func patternParam(block collect.Settings, name, fallback string) (*regexp.Regexp, error) {
	pattern, err := regexp.Compile("^(?:" + param(block, name, fallback) + ")$")
	if err != nil {
		return nil, fmt.Errorf("param %s must be a regular expression: %w", name, err)
	}
	return pattern, nil
}
