package conf

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// stockPrivacy is a cluster that ganglia-web keeps from guests. Where a file
// cannot be understood it is everyCluster, with the reason.
type stockPrivacy struct {
	pos          Pos
	cluster, why string
}

// stockReader reads ganglia-web's private_clusters, and the access list in its PHP settings.
type stockReader struct {
	loader
	found []stockPrivacy
	read  []fs.FileInfo
}

func readStockPrivacy(paths []string) []stockPrivacy {
	var r stockReader
	for _, path := range paths {
		r.readOnce(path)
	}
	return r.found
}

func (r *stockReader) add(pos Pos, cluster string) {
	if cluster = strings.TrimSpace(latin1ToUTF8(cluster)); cluster != "" {
		r.found = append(r.found, stockPrivacy{pos, cluster, "ganglia-web keeps all clusters from guests"})
	}
}

func (r *stockReader) unclear(pos Pos, why string) {
	r.found = append(r.found, stockPrivacy{pos, everyCluster, why})
}

func (r *stockReader) readOnce(path string) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New("it is not a regular file")
	case slices.ContainsFunc(r.read, func(other fs.FileInfo) bool { return os.SameFile(info, other) }):
		return
	default:
		r.read = append(r.read, info)
		var data []byte
		if data, _, err = readAtMost(path, maxBytes-r.bytes+1); err == nil {
			err = r.readBytes(path, data, r.parse)
		}
	}
	if err != nil {
		r.unclear(Pos{File: path}, fmt.Sprintf("this file may name private clusters, but cannot be read (%v)", err))
	}
}

func (r *stockReader) parse(file, text string) error {
	if strings.EqualFold(filepath.Ext(file), ".php") || strings.Contains(text, "<?") {
		r.parsePHP(file, text)
		return nil
	}
	// Each line is CLUSTER = PASSWORD. One without a password is taken to mean the same.
	for number, line := range strings.Split(text, "\n") {
		if name, _, _ := strings.Cut(line, "="); !isComment(line) {
			r.add(Pos{file, number + 1}, strings.Trim(strings.TrimSpace(name), `"'`))
		}
	}
	return nil
}

const phpString = `'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"`

var (
	// A comment of one line ends at ?> too.
	phpStringOrComment = regexp.MustCompile(`(?s)` + phpString + `|/\*.*?\*/|(?:#|//)[^\n]*?(?:\?>|\n|$)`)
	phpCall            = regexp.MustCompile(`(?is)\b(addPrivateCluster|deny|removeAllow)\b\s*(?:\(((?:` + phpString + `|[^()'"])*)\))?`)
	phpArgument        = regexp.MustCompile(`(?s)(?:` + phpString + `|[^,'"])+`)
	phpLiteral         = regexp.MustCompile(`^(?:'(?:[^'\\]|\\.)*'|"[^"\\$]*")$`)
	phpInclude         = regexp.MustCompile(`(?i)\b(?:include|require)(?:_once)?\b([^;'"]*)['"]([^'"]+)['"]\s*\)?\s*;`)
)

// parsePHP finds the calls that keep a cluster from anyone. It runs no code, so
// it takes a call to apply whatever conditions are around it.
func (r *stockReader) parsePHP(file, text string) {
	code := phpStringOrComment.ReplaceAllStringFunc(text, func(token string) string {
		if token[0] == '"' || token[0] == '\'' {
			return token
		}
		return " " + strings.Repeat("\n", strings.Count(token, "\n"))
	})
	pos, counted := Pos{file, 1}, 0
	for _, call := range phpCall.FindAllStringSubmatchIndex(code, -1) {
		pos.Line, counted = pos.Line+strings.Count(code[counted:call[0]], "\n"), call[0]
		var arguments []string
		if call[4] >= 0 {
			arguments = phpArgument.FindAllString(code[call[4]:call[5]], -1)
		}
		if strings.EqualFold(code[call[2]:call[3]], "addPrivateCluster") {
			r.addResource(pos, append(arguments, "")[0])
		} else if strings.HasSuffix(strings.TrimRight(code[:call[0]], " \t\n"), "->") && !onlyEditing(arguments) {
			r.addResource(pos, append(arguments, "", "")[1])
		}
	}
	for _, include := range phpInclude.FindAllStringSubmatch(code, -1) {
		path := include[2]
		if !filepath.IsAbs(path) || strings.Contains(include[1], ".") { // as in __DIR__ . "/acl.php"
			path = filepath.Join(filepath.Dir(file), path)
		}
		// The library defines these calls, and makes nothing private.
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) && filepath.Base(path) != "GangliaAcl.php" {
			r.readOnce(path)
		}
	}
}

// onlyEditing reports whether the arguments of deny leave the right to view alone.
func onlyEditing(arguments []string) bool {
	return len(arguments) == 3 && slices.Contains([]string{"gangliaacl::edit", "'edit'", `"edit"`}, strings.ToLower(strings.TrimSpace(arguments[2])))
}

func (r *stockReader) addResource(pos Pos, argument string) {
	argument = strings.TrimSpace(argument)
	if !phpLiteral.MatchString(argument) || strings.HasPrefix(argument[1:], "all_") {
		r.unclear(pos, "ganglia-web keeps something private here that is not one cluster's name in quotes")
		return
	}
	r.add(pos, strings.NewReplacer(`\'`, `'`, `\\`, `\`).Replace(argument[1:len(argument)-1]))
}

// latin1ToUTF8 reads a name from a file saved as ISO-8859-1, as gmetad reads a cluster's.
func latin1ToUTF8(name string) string {
	if !utf8.ValidString(name) {
		name, _ = charmap.ISO8859_1.NewDecoder().String(name)
	}
	return name
}
