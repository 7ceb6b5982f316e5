package conf

import (
	"cmp"
	"strconv"
	"strings"
)

// Tokens that are not punctuation, which stands for itself.
const (
	endOfFile = 0
	word      = 'w'
)

type token struct {
	kind byte
	text string
	pos  Pos
}

func (t token) String() string {
	if t.kind == endOfFile {
		return "the end of the file"
	}
	return quote(t.text)
}

// lexer splits gmond.conf into the tokens that libconfuse would.
type lexer struct {
	loader *loader
	rest   string
	pos    Pos
}

func (x *lexer) advance(n int) {
	x.pos.Line += strings.Count(x.rest[:n], "\n")
	x.rest = x.rest[n:]
}

func (x *lexer) next() (token, error) {
	x.skipBlanks()
	t := token{kind: word, pos: x.pos}
	var err error
	switch {
	case x.rest == "":
		t.kind = endOfFile
	case strings.HasPrefix(x.rest, "+="):
		t.kind, t.text = '+', "+="
		x.advance(2)
	case strings.IndexByte("{}()=,", x.rest[0]) >= 0:
		t.kind, t.text = x.rest[0], x.rest[:1]
		x.advance(1)
	case x.rest[0] == '"' || x.rest[0] == '\'':
		t.text, err = x.quoted()
	default:
		t.text = x.bare()
	}
	return t, cmp.Or(x.loader.checkSize(t.pos), err)
}

// peek returns the kind of the next token if it is punctuation.
func (x *lexer) peek() byte {
	if x.skipBlanks(); x.rest == "" {
		return endOfFile
	}
	return x.rest[0]
}

func (x *lexer) skipBlanks() {
	for x.rest != "" {
		switch c := x.rest[0]; {
		case c == ' ' || c == '\t' || c == '\n':
			if x.rest = x.rest[1:]; c == '\n' {
				x.pos.Line++
			}
		case c == '#' || strings.HasPrefix(x.rest, "//"):
			line, _, _ := strings.Cut(x.rest, "\n")
			x.advance(len(line))
		case strings.HasPrefix(x.rest, "/*"):
			x.skipBlockComment()
		case c == '*' || (c == '+' && !strings.HasPrefix(x.rest, "+=")):
			x.loader.warn(x.pos, "%q outside quotes is dropped; put the whole value in quotes", c)
			x.advance(1)
		default:
			return
		}
	}
}

func (x *lexer) skipBlockComment() {
	comment, _, closed := strings.Cut(x.rest[2:], "*/")
	if !closed {
		x.loader.warn(x.pos, "this comment has no */, so it hides the rest of the file")
		x.advance(len(x.rest))
		return
	}
	x.advance(len("/*") + len(comment) + len("*/"))
}

func (x *lexer) bare() string {
	const ends = " \t\n#\"'={}()+,*"
	// gmetric reads this file for every value it sends, so a plain word is not copied.
	if n := strings.IndexAny(x.rest, ends+"$/"); n >= 0 && x.rest[n] != '$' && x.rest[n] != '/' {
		defer x.advance(n)
		return x.rest[:n]
	}
	var out strings.Builder
	for x.rest != "" && strings.IndexByte(ends, x.rest[0]) < 0 && !strings.HasPrefix(x.rest, "/*") {
		x.copyExpanded(&out)
	}
	return out.String()
}

// copyExpanded copies one byte, or the value of the variable that starts there.
func (x *lexer) copyExpanded(out *strings.Builder) {
	value, length := x.loader.cutVariable(x.rest)
	if length == 0 {
		value, length = x.rest[:1], 1
	}
	out.WriteString(value)
	x.advance(length)
}

func (x *lexer) quoted() (string, error) {
	start, mark := x.pos, x.rest[0]
	x.advance(1)
	if n := strings.IndexAny(x.rest, `"'\$`); n >= 0 && x.rest[n] == mark {
		defer x.advance(n + 1)
		return x.rest[:n], nil
	}
	var out strings.Builder
	for x.rest != "" {
		switch c := x.rest[0]; {
		case c == mark:
			x.advance(1)
			return out.String(), nil
		case strings.HasPrefix(x.rest, "\\\n"):
			x.advance(2)
		case mark == '"' && c == '\\' && len(x.rest) > 1:
			x.advance(1)
			out.WriteByte(x.escape())
		case mark == '"':
			x.copyExpanded(&out)
		case strings.HasPrefix(x.rest, `\'`) || strings.HasPrefix(x.rest, `\\`):
			out.WriteByte(x.rest[1])
			x.advance(2)
		default:
			out.WriteByte(c)
			x.advance(1)
		}
	}
	return "", start.errorf("the quote that opens here is never closed; add the closing %c", mark)
}

// escape reads what follows a backslash in double quotes.
func (x *lexer) escape() byte {
	if b, found := x.number(0, 8); found {
		return b
	}
	c := x.rest[0]
	if c == 'x' {
		if b, found := x.number(1, 16); found {
			return b
		}
	}
	x.advance(1)
	if i := strings.IndexByte("abefnrtv", c); i >= 0 {
		return "\a\b\x1b\f\n\r\t\v"[i]
	}
	return c
}

// number reads the longest numeric escape, which is at most three characters
// with the skipped x.
func (x *lexer) number(skip, base int) (byte, bool) {
	for end := min(3, len(x.rest)); end > skip; end-- {
		if n, err := strconv.ParseUint(x.rest[skip:end], base, 8); err == nil {
			x.advance(end)
			return byte(n), true
		}
	}
	return 0, false
}
