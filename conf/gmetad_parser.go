package conf

import (
	"cmp"
	"strings"
)

// gmetadReader fills the settings from any number of files.
type gmetadReader struct {
	loader
	settings *Gmetad
	table    *block
	pos      Pos            // of the directive being read
	sources  map[string]int // by name, the index in settings.Sources
}

func newGmetadReader(start Pos) *gmetadReader {
	r := &gmetadReader{settings: &Gmetad{}, sources: map[string]int{}}
	var keys []key
	for _, topic := range r.topics() {
		keys = append(keys, topic.keys...)
	}
	r.table = newBlock(keys)
	r.table.start = start
	return r
}

func (r *gmetadReader) parseFile(file, text string) error {
	var joined strings.Builder
	number, first, inComment := 0, 1, false
	for line := range strings.SplitSeq(text+"\n", "\n") {
		number++
		if number == first {
			inComment = isComment(line)
		} else if inComment && !isComment(line) && strings.TrimSpace(line) != "" {
			r.warn(Pos{file, number}, "this line is part of the comment above, which ends in a backslash")
		}
		line, continues := cutContinuation(line)
		if joined.WriteString(line); continues {
			continue
		}
		if err := r.directive(Pos{file, first}, joined.String()); err != nil {
			return err
		}
		joined.Reset()
		first = number + 1
	}
	return nil
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, " \t"), "#") }

// cutContinuation takes off a final backslash that is not itself escaped.
func cutContinuation(line string) (string, bool) {
	trimmed := strings.TrimRight(line, " \t")
	if strings.HasSuffix(trimmed, `\`) && !strings.HasSuffix(trimmed, `\\`) {
		return trimmed[:len(trimmed)-1], true
	}
	return line, false
}

func (r *gmetadReader) directive(pos Pos, line string) error {
	words := r.split(pos, line)
	if err := r.checkSize(pos); err != nil || len(words) == 0 {
		return err
	}
	name, words := words[0], words[1:]
	if len(words) > 1 && words[0] == "=" {
		r.warn(pos, `gmetad.conf has no "=" between a directive and its value; remove it`)
		words = words[1:]
	}
	if strings.EqualFold(name, "include") {
		if len(words) != 1 {
			return pos.errorf("include takes one file or pattern")
		}
		return r.include(pos, words[0], r.parseFile)
	}
	k := r.table.key(name)
	switch {
	case k == nil:
		return pos.errorf("unknown directive %s; %s", quote(name), cmp.Or(r.table.suggest(name), "remove the line, or see gmetad.conf(5)"))
	case len(words) == 0 && k.value.alone == "":
		return pos.errorf("%s has no value; give it one or remove the line", k.name)
	case len(words) == 0:
		words = []string{k.value.alone}
	case len(words) > 1 && !k.value.list:
		r.warn(pos, "%s takes one value, so all after the first is ignored; a value with spaces needs quotes", k.name)
	}
	r.pos = pos
	return r.set(r.table, k, pos, words)
}

// split cuts a line into words as dotconf does: quotes may open anywhere in a
// word, a backslash protects the next character, and variables expand even in
// single quotes.
func (r *gmetadReader) split(pos Pos, line string) (words []string) {
	var current strings.Builder
	var mark byte
	inWord := false
	endWord := func() {
		if inWord {
			words = append(words, current.String())
		}
		current.Reset()
		inWord = false
	}
	for i := 0; i < len(line) && (mark != 0 || line[i] != '#'); i++ {
		c := line[i]
		if mark == 0 && strings.IndexByte(" \t\f\v", c) >= 0 {
			endWord()
			continue
		}
		inWord = true
		switch value, length := r.cutVariable(line[i:]); {
		case length > 0:
			current.WriteString(value)
			i += length - 1
		case c == '\\' && i+1 < len(line):
			i++
			current.WriteByte(line[i])
		case c == mark:
			mark = 0
		case mark == 0 && (c == '"' || c == '\''):
			mark = c
		default:
			current.WriteByte(c)
		}
	}
	if mark != 0 {
		r.warn(pos, "a quote is never closed, so the value runs to the end of the line")
	}
	endWord()
	return words
}
