package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ganglion/ganglion/internal/metrictext"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/xdrproto"
)

type sender struct {
	*options
	out                io.Writer
	hostname, override string
}

func (s *sender) sendOne() error {
	r := s.Reading
	if s.heartbeat && s.Given("spoof") {
		r.Name, r.Value, r.Type, r.Units, r.Slope, r.TMax, r.DMax = "heartbeat", "0", "uint32", "", "zero", 0, 0
	} else if !s.Given("name") || !s.Given("value") || !s.Given("type") {
		return errors.New("--name, --value and --type are all needed; see gmetric --help")
	}
	return s.send(r)
}

func (s *sender) send(r metrictext.Reading) error {
	base, labels, err := r.Split()
	if err != nil {
		return err
	}
	if r.Name, err = metrictext.Join(base, labels); err != nil {
		return err
	}
	if err := r.Check(); err != nil {
		return err
	}
	m := &xdrproto.Metric{
		Host: s.hostname, Name: r.Name, Type: r.Type, Units: r.Units,
		Slope: xdrproto.Slope(model.ParseSlope(r.Slope)), TMax: uint32(r.TMax), DMax: uint32(r.DMax),
	}
	if (r.Spoof != "" || s.Given("spoof")) && !strings.Contains(r.Spoof, ":") {
		return fmt.Errorf("the spoofed host %q has no colon; write it as IP:NAME", r.Spoof)
	}
	if spoof := cmp.Or(r.Spoof, s.override); spoof != "" {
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
	// An empty pair is sent only if its option was given.
	optional := func(option, key, value string) {
		if value != "" || s.Given(option) {
			m.With(key, value)
		}
	}
	optional("cluster", "CLUSTER", r.Cluster)
	for _, group := range r.Groups() {
		m.With("GROUP", group)
	}
	optional("desc", "DESC", r.Desc)
	optional("title", "TITLE", r.Title)
	return m.SendText(s.out, r.Value)
}
