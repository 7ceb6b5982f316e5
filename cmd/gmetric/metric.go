package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/xdrproto"
)

type sender struct {
	*options
	out                io.Writer
	hostname, override string
}

func (s *sender) sendOne() error {
	r := s.reading
	if s.heartbeat && s.Given("spoof") {
		r.name, r.value, r.typeName, r.units, r.slope, r.tmax, r.dmax = "heartbeat", "0", "uint32", "", "zero", 0, 0
	} else if !s.Given("name") || !s.Given("value") || !s.Given("type") {
		return errors.New("--name, --value and --type are all needed; see gmetric --help")
	}
	return s.send(r)
}

func (s *sender) send(r reading) error {
	if err := r.check(); err != nil {
		return err
	}
	m := &xdrproto.Metric{
		Host: s.hostname, Name: r.name, Type: r.typeName, Units: r.units,
		Slope: xdrproto.Slope(model.ParseSlope(r.slope)), TMax: uint32(r.tmax), DMax: uint32(r.dmax),
	}
	if (r.spoof != "" || s.Given("spoof")) && !strings.Contains(r.spoof, ":") {
		return fmt.Errorf("the spoofed host %q has no colon; write it as IP:NAME", r.spoof)
	}
	if spoof := cmp.Or(r.spoof, s.override); spoof != "" {
		m.Host, m.Spoof = spoof, true
		m.With(model.SpoofHost, spoof)
	}
	if s.heartbeat {
		if !m.Spoof {
			return errors.New("--heartbeat needs --spoof IP:NAME")
		}
		m.Name = "heartbeat"
		m.With("SPOOF_HEARTBEAT", "yes")
	}
	optional := func(option, key, value string) {
		if value != "" || s.Given(option) {
			m.With(key, value)
		}
	}
	optional("cluster", "CLUSTER", r.cluster)
	for group := range strings.FieldsFuncSeq(r.group, func(c rune) bool { return c == ',' || c == ' ' }) {
		m.With("GROUP", group)
	}
	optional("desc", "DESC", r.desc)
	optional("title", "TITLE", r.title)
	return m.SendText(s.out, r.value)
}

func (r *reading) check() error {
	// A stock gmond copies these into its XML unescaped.
	if strings.Contains(r.name+r.value+r.units, `"`) {
		return errors.New(`a name, value or unit cannot contain a double quote, which would break a stock gmond's XML`)
	}
	if !slices.Contains(types(), r.typeName) {
		return fmt.Errorf("the type %q is not one of %s", r.typeName, strings.Join(types(), ", "))
	}
	if r.typeName != "string" && !isNumber(r.value) {
		return fmt.Errorf("the value %q is not a number such as 1234.5; for text, use the type string", r.value)
	}
	return nil
}

// isNumber reports whether C's strtod would leave nothing of the text, which is
// stock's test for every numeric type. So the empty text passes.
func isNumber(text string) bool {
	number := strings.ToLower(strings.TrimLeft(text, " \t\n\v\f\r"))
	if number != "" && (number[0] == '+' || number[0] == '-') {
		number = number[1:]
	}
	if strings.HasPrefix(number, "0x") && !strings.Contains(number, "p") {
		number += "p0"
	}
	_, err := strconv.ParseFloat(number, 64)
	return text == "" || (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.ContainsAny(number[:1], "+-") && !strings.Contains(number, "_")
}
