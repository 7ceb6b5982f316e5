package conf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// gmondGrammar fills the top block from any number of files.
type gmondGrammar struct {
	*loader
	top *block
}

type gmondParser struct {
	gmondGrammar
	lexer lexer
	// openQuote is where the latest value began, if it ran over several lines.
	// A forgotten closing quote shows only later, as nonsense.
	openQuote Pos
}

func (g gmondGrammar) parseFile(file, text string) error {
	p := &gmondParser{gmondGrammar: g, lexer: lexer{g.loader, text, Pos{file, 1}}}
	return p.statements(g.top, "")
}

// statements reads up to the brace that closes a section, or to the end.
func (p *gmondParser) statements(b *block, in string) error {
	for {
		t, err := p.lexer.next()
		switch {
		case err != nil:
			return p.blameQuote(err)
		case t.kind == endOfFile && b != p.top:
			p.warn(b.start, "%s has no closing }", in)
			return nil
		case t.kind == endOfFile, t.kind == '}' && b != p.top:
			return nil
		case t.kind == '}':
			return t.pos.errorf("this } closes nothing; remove it, or restore the line that opened it")
		case t.kind != word:
			return p.blameQuote(t.pos.errorf("unexpected %s; a value with spaces or punctuation needs quotes", t))
		}
		if err := p.statement(b, in, t); err != nil {
			return err
		}
	}
}

func (p *gmondParser) statement(b *block, in string, name token) error {
	if k := b.key(name.text); k != nil {
		return p.assignment(b, k, name.pos)
	}
	if s := b.section(name.text); s != nil {
		return p.section(s, name.pos)
	}
	if b == p.top && strings.EqualFold(name.text, "include") {
		return p.includeCall(name.pos)
	}
	return p.blameQuote(p.unknown(b, in, name))
}

func (p *gmondParser) blameQuote(err error) error {
	if p.openQuote.Line == 0 {
		return err
	}
	return p.openQuote.errorf("this value runs past the end of its line; add the closing quote")
}

// expect reads a token of the given kind, or says what the statement at pos should look like.
func (p *gmondParser) expect(kind byte, pos Pos, name, form string) (token, error) {
	t, err := p.lexer.next()
	if err == nil && t.kind != kind {
		err = pos.errorf("unexpected %s; write %s %s", t, name, form)
	}
	return t, err
}

func (p *gmondParser) assignment(b *block, k *key, pos Pos) error {
	if _, err := p.expect('=', pos, k.name, "= VALUE"); err != nil {
		return err
	}
	t, err := p.lexer.next()
	if err != nil {
		return err
	}
	if p.openQuote = (Pos{}); p.lexer.pos.Line > t.pos.Line {
		p.openQuote = t.pos
	}
	// Line breaks mean nothing, so a missing value takes the next key for one.
	tookNextKey := t.pos.Line > pos.Line && (p.lexer.peek() == '=' || p.lexer.peek() == '{')
	switch {
	case t.kind == '{':
		return pos.errorf("%s takes one value, not a list", k.name)
	case t.kind != word || tookNextKey:
		return pos.errorf("%s has no value; give it one or remove the line", k.name)
	}
	return p.set(b, k, pos, []string{t.text})
}

func (p *gmondParser) section(s *section, pos Pos) (err error) {
	var title token
	form := "{ ... }"
	if s.titled {
		form = "NAME { ... }"
		if title, err = p.expect(word, pos, s.name, form); err != nil {
			return err
		}
	}
	if _, err := p.expect('{', pos, s.name, form); err != nil {
		return err
	}
	b := s.open(title.text)
	b.start = pos
	if err := p.statements(b, s.name); err != nil || b.finish == nil {
		return err
	}
	return b.finish()
}

func (p *gmondParser) includeCall(pos Pos) error {
	var tokens [3]token
	for i, kind := range []byte{'(', word, ')'} {
		var err error
		if tokens[i], err = p.expect(kind, pos, "include", `("PATH")`); err != nil {
			return err
		}
	}
	return p.include(pos, tokens[1].text, p.parseFile)
}

func (p *gmondParser) unknown(b *block, in string, name token) error {
	what, where := "key", " in "+in
	if p.lexer.peek() == '{' {
		what = "section"
	}
	if b == p.top {
		where = ""
	}
	var advice string
	switch home := p.top.homeOf(name.text); {
	case b == p.top && oldSyntax(name.text, p.lexer.peek()):
		advice = "this looks like a file for Ganglia 2.5, which is not supported; start from the output of gmond -t"
	case b != p.top && (p.top.section(name.text) != nil && what == "section" || strings.EqualFold(name.text, "include")):
		advice = fmt.Sprintf("is the } of %s on line %d missing?", in, b.start.Line)
	case home != "":
		advice = fmt.Sprintf("it belongs in %s { ... }", home)
	case name.text == ";":
		advice = "statements need no separator, so remove it"
	case b != p.top && what == "key" && p.lexer.peek() != '=':
		advice = cmp.Or(b.suggest(name.text), "if it is part of a value with spaces, put the value in quotes")
	default:
		advice = b.suggest(name.text)
	}
	return name.pos.errorf("unknown %s %s%s; %s", what, name, where, cmp.Or(advice, "remove it, or see gmond.conf(5)"))
}

// oldSyntax recognises the "name value" lines of Ganglia 2.5.
func oldSyntax(name string, next byte) bool {
	const oldKeys = "name owner latlong url location mcast_channel mcast_port mcast_if mcast_ttl mcast_threads " +
		"xml_port xml_threads trusted_hosts all_trusted num_nodes num_custom_metrics mute deaf debug_level no_setuid setuid no_gexec"
	return next != '=' && next != '{' && slices.Contains(strings.Fields(oldKeys), name)
}

// homeOf returns the first section below b that has a key or section of this name.
func (b *block) homeOf(name string) string {
	for _, s := range b.sections {
		inner := s.open("")
		if inner.key(name) != nil || inner.section(name) != nil {
			return s.name
		}
		if home := inner.homeOf(name); home != "" {
			return home
		}
	}
	return ""
}
