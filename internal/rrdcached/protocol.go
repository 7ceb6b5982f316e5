// Package rrdcached speaks both sides of rrdcached's protocol.
//
// Serve lets "rrdtool --daemon" read a store's files with their pending
// samples. It accepts nothing that changes data. Client hands a store's updates
// to a real rrdcached.
//
// A request is one line of fields. A reply begins with a line that holds a
// number and a message: the count of lines that follow, or -1 for an error.
package rrdcached

import "strings"

// maxLine is the longest request that rrdcached accepts, with its newline.
const maxLine = 4096

// splitFields splits a request at spaces. A backslash protects the next byte.
func splitFields(line string) (fields []string) {
	var field []byte
	for i := 0; i <= len(line); i++ {
		switch {
		case i == len(line) || line[i] == ' ':
			if len(field) > 0 {
				fields, field = append(fields, string(field)), field[:0]
			}
			continue
		case line[i] == '\\' && i+1 < len(line):
			i++
		}
		field = append(field, line[i])
	}
	return fields
}

func escapeField(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), " ", `\ `)
}
