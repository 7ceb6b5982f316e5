package conf

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// key is one directive. Parsing, defaults, spelling suggestions and the
// reference pages all come from these entries.
type key struct {
	name  string
	def   string // the default, as a file would spell it; "" leaves the zero value
	value value
	help  string
}

// section is a kind of block in gmond.conf.
type section struct {
	name    string
	repeats bool // each block adds an instance; otherwise blocks merge
	titled  bool
	help    string
	open    func(title string) *block
}

// block is a set of directives bound to the settings that they fill.
type block struct {
	keys     []key
	sections []section
	// finish runs at the end of a block, to check its keys against each other.
	finish func() error

	start Pos
	given []Pos // where each key was last set
}

// newBlock applies the defaults of its keys.
func newBlock(keys []key, sections ...section) *block {
	for _, k := range keys {
		if k.def == "" {
			continue
		}
		if err := k.value.set(strings.Fields(k.def)); err != nil {
			panic(fmt.Sprintf("conf: the default of %s: %v", k.name, err))
		}
	}
	return &block{keys: keys, sections: sections, given: make([]Pos, len(keys))}
}

// merging declares a section whose blocks all fill the same settings.
func merging(name, help string, b *block) section {
	return section{name: name, help: help, open: func(string) *block { return b }}
}

// repeating declares a section whose every block adds an instance.
func repeating(name, help string, open func() *block) section {
	return section{name: name, repeats: true, help: help, open: func(string) *block { return open() }}
}

// index returns the place of a key in the block, or -1.
func (b *block) index(name string) int {
	for i := range b.keys {
		if strings.EqualFold(b.keys[i].name, name) {
			return i
		}
	}
	return -1
}

func (b *block) key(name string) *key {
	if i := b.index(name); i >= 0 {
		return &b.keys[i]
	}
	return nil
}

func (b *block) section(name string) *section {
	for i := range b.sections {
		if strings.EqualFold(b.sections[i].name, name) {
			return &b.sections[i]
		}
	}
	return nil
}

// has reports whether the file set a key.
func (b *block) has(name string) bool { return b.given[b.index(name)].Line > 0 }

// at returns where the first of these keys that the file set was last set, or
// else where the block starts.
func (b *block) at(names ...string) Pos {
	for _, name := range names {
		if b.has(name) {
			return b.given[b.index(name)]
		}
	}
	return b.start
}

// set gives a key the words that a file has for it.
func (l *loader) set(b *block, k *key, pos Pos, words []string) error {
	b.given[b.index(k.name)] = pos
	err := k.value.set(words)
	if text, ok := errors.AsType[notice](err); ok {
		l.warn(pos, "%s: %s", k.name, text)
	} else if err != nil {
		return pos.errorf("%s: %w", k.name, err)
	}
	return nil
}

// suggest returns the question to ask about a name that the block lacks, or ""
// if nothing in it is close.
func (b *block) suggest(name string) string {
	const longestName = 64
	if len(name) > longestName {
		return ""
	}
	name = strings.ToLower(name)
	best, bestDistance := "", max(2, len(name)/3)+1
	consider := func(known string) {
		distance := levenshtein.ComputeDistance(name, strings.ToLower(known))
		if distance < bestDistance && distance < len(known)-1 {
			best, bestDistance = known, distance
		}
	}
	for _, k := range b.keys {
		consider(k.name)
	}
	for _, s := range b.sections {
		consider(s.name)
	}
	consider("include")
	if best == "" || best == name {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", best)
}

// quote makes a user's text safe and short enough for a message.
func quote(text string) string { return fmt.Sprintf("%.80q", text) }
