package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestReadingASilence(t *testing.T) {
	now := time.Date(2027, 3, 1, 6, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		options    map[string]string
		want       string // its subject, or a part of the error
		start, end time.Duration
	}{
		{map[string]string{"silence": "n[1-4]", "for": "1H 30m"}, "n[1-4]", 0, 90 * time.Minute},
		{map[string]string{"silence": "*", "cluster": "prod", "for": "2d", "starting": "2027-03-01 08:00"}, "all of prod", 2 * time.Hour, 50 * time.Hour},
		{map[string]string{"silence": "n1", "for": "4h", "starting": "now+2h", "labels": `mount="/a=b", severity=warning`}, "mount=/a=b severity=warning on n1", 2 * time.Hour, 6 * time.Hour},
		{map[string]string{"for": "4"}, "not a length of time", 0, 0},
		{map[string]string{"for": "4h", "starting": "soon"}, "not a time", 0, 0},
		{map[string]string{"for": "4h", "labels": "a=~b.*"}, "one exact value", 0, 0},
		{map[string]string{"for": "4h", "labels": "a!=b"}, "one exact value", 0, 0},
		{map[string]string{"for": "4h", "labels": "a=b,a=c"}, "one exact value", 0, 0},
	} {
		s, err := readSilence(func(name string) string { return c.options[name] }, now)
		if c.end == 0 && err != nil && strings.Contains(err.Error(), c.want) {
			continue
		}
		if err != nil || s.Subject() != c.want || s.Start != now.Add(c.start).Unix() || s.End != now.Add(c.end).Unix() {
			t.Errorf("%v gives %+v, %v", c.options, s, err)
		}
	}
}

func TestCheckReadsTheRules(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"gmetad.conf": "data_source a 127.0.0.1\nalert_rules '" + dir + "/*.yml'\n",
		"a,b.yml":     "groups: [{name: g, rules: [{alert: A, expr: 'up >'}]}]",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if _, _, err := loadWithRules(filepath.Join(dir, "gmetad.conf")); err == nil || !strings.Contains(err.Error(), "a,b.yml: 1:") {
		t.Errorf("got %v", err)
	}
}
