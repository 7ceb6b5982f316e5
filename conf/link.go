package conf

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
)

const (
	linkPort = 8653
	// TokenVariable holds the token of a link that names no file.
	TokenVariable = "GANGLION_TOKEN"
)

// Link is a connection to make to a gmetad.
type Link struct {
	Server    string // "host:port"
	TokenFile string // "" is TokenVariable
	CAFile    string
	// Collector sends every host that is heard, and not only this machine.
	Collector    bool
	Transient    bool
	BacklogBytes int64
}

// Links holds gmetad's settings for both ends of the link.
type Links struct {
	Listen          string // "host:port"; "" is off
	TLSCert, TLSKey string
	// Parents are each given ParentCAFile and BacklogBytes.
	Parents      []Link
	ParentCAFile string
	BacklogBytes int64
}

func parseServer(word string) (string, error) {
	address, err := hostPort(word, linkPort)
	if host, _, _ := net.SplitHostPort(address); err == nil && host == "" {
		err = fmt.Errorf("want HOST or HOST:PORT, not %s", quote(word))
	}
	return address, err
}

// tokenPath refuses a token in place of its file, as messages repeat a path.
func tokenPath(word string) (string, error) {
	if strings.HasPrefix(word, "ganglion1.") {
		return "", fmt.Errorf("this is the token itself; put it in a file and name that, or in %s", TokenVariable)
	}
	return word, nil
}

func (l *loader) linkBlock(g *Gmond) *block {
	var link Link
	b := newBlock([]key{
		{"server", "", scalar("address", &link.Server, parseServer), "`HOST:PORT` of the gmetad's `link_listen`. The port is 8653 unless given."},
		{"token_file", "", scalar("text", &link.TokenFile, tokenPath), "A file that holds the token. Left out, the token is in `" + TokenVariable + "`."},
		{"ca_file", "", text(&link.CAFile), "PEM certificates to check a gmetad that has `link_tls_cert` against. Left out, they are the machine's."},
		{"collector", "no", boolean(&link.Collector), "Send every host that this gmond hears, and not only this machine."},
		{"transient", "no", boolean(&link.Transient), "The machine comes and goes, so its leaving is no failure."},
		{"backlog_mb", "128", megabytes(&link.BacklogBytes, 1), "The most memory for samples that gmetad has yet to get."},
	})
	b.finish = func() error {
		switch {
		case link.Server == "":
			return b.start.errorf(`this link has no server; add server = "HOST:PORT"`)
		case l.sending:
			return nil
		case link.TokenFile == "" && os.Getenv(TokenVariable) == "":
			return b.start.errorf(`this link has no token; add token_file = "PATH", or set %s`, TokenVariable)
		case slices.ContainsFunc(g.Links, func(other Link) bool { return other.Server == link.Server }):
			return b.at("server").errorf("there is a link to %s already; keep one", link.Server)
		}
		l.need(b.at("token_file"), "token_file", link.TokenFile, pathExists)
		l.need(b.at("ca_file"), "ca_file", link.CAFile, pathExists)
		g.Links = append(g.Links, link)
		return nil
	}
	return b
}

func (k *Links) keys() []key {
	return []key{
		{"link_listen", "off", listenAddress(&k.Listen, linkPort), "`ADDRESS:PORT` on which to take [linked](link.md) gmonds and gmetads, `:PORT` for every address, or `off`. The port is 8653 unless given."},
		{"link_tls_cert", "", text(&k.TLSCert), "The site's PEM certificate chain, for tokens made from now on. Left out, gmetad makes its own."},
		{"link_tls_key", "", text(&k.TLSKey), "Its private key."},
		{"link_parent", "", value{kind: "list", list: true, set: k.addParent}, "`HOST[:PORT] TOKEN_FILE`: send this grid to that gmetad. Repeat it for a second parent."},
		{"link_parent_ca_file", "", text(&k.ParentCAFile), "PEM certificates to check a parent that has `link_tls_cert` against. Left out, they are the machine's."},
		{"link_backlog_mb", "256", megabytes(&k.BacklogBytes, 1), "The most memory for samples that a parent has yet to get."},
	}
}

func (k *Links) addParent(words []string) (err error) {
	if len(words) != 2 {
		return fmt.Errorf("want HOST[:PORT] and the token's file, not %d words", len(words))
	}
	var parent Link
	if parent.Server, err = parseServer(words[0]); err != nil {
		return err
	}
	if slices.ContainsFunc(k.Parents, func(other Link) bool { return other.Server == parent.Server }) {
		return fmt.Errorf("there is a link to %s already; keep one", parent.Server)
	}
	parent.TokenFile, err = tokenPath(words[1])
	k.Parents = append(k.Parents, parent)
	return err
}

func (r *gmetadReader) finishLinks() {
	k := &r.settings.Links
	for i := range k.Parents {
		k.Parents[i].CAFile, k.Parents[i].BacklogBytes = k.ParentCAFile, k.BacklogBytes
		r.need(r.table.at("link_parent"), "link_parent", k.Parents[i].TokenFile, pathExists)
	}
	for name, path := range map[string]string{"link_tls_cert": k.TLSCert, "link_tls_key": k.TLSKey, "link_parent_ca_file": k.ParentCAFile} {
		r.need(r.table.at(name), name, path, pathExists)
	}
}
