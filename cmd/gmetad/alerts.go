package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	prom "github.com/prometheus/common/model"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/cli"
	"github.com/ganglion/ganglion/internal/gmetad"
	"github.com/ganglion/ganglion/web/param"
)

// anyHost stands for the host list when a silence is of a cluster or of labels.
const anyHost = "*"

// loadWithRules lets --check refuse what a start or a reload would.
func loadWithRules(path string) (*conf.Gmetad, []conf.Warning, error) {
	settings, warnings, err := conf.LoadGmetad(path)
	if err == nil {
		_, err = gmetad.LoadRules(settings)
	}
	return settings, warnings, err
}

func silenceTask() task {
	return task{
		Option: cli.Option{Long: "silence", Arg: "HOSTLIST", Help: "tell nobody of these hosts' alerts for a time; '*' is any host or none"},
		needs: []cli.Option{
			{Long: "for", Arg: "DURATION", Help: "how long, such as 90m, 4h or 2d"},
			{Long: "why", Arg: "TEXT", Help: "the reason"},
		},
		takes: []cli.Option{
			clusterOption,
			{Long: "starting", Arg: "TIME", Help: "when to begin, such as '2027-03-01 08:00' or now+2h"},
			{Long: "labels", Arg: "NAME=VALUE,...", Help: "only the alerts that have these labels"},
		},
		example: cli.Example{Purpose: "Take a rack into maintenance", Line: "gmetad --silence 'n[01-40]' --for 4h --why 'new power feed'"},
		run: func(ctx context.Context, in invocation) error {
			silence, err := readSilence(in.text, time.Now())
			if err != nil {
				return err
			}
			return in.send(ctx, silence)
		},
	}
}

func readSilence(option func(string) string, now time.Time) (alert.Silence, error) {
	s := alert.Silence{Hosts: option("silence"), Cluster: option("cluster"), Why: option("why"), Start: now.Unix()}
	if s.Hosts == anyHost {
		s.Hosts = ""
	}
	if starting := option("starting"); starting != "" {
		var ok bool
		if s.Start, ok = param.ParseTime(starting, now); !ok {
			return s, fmt.Errorf("--starting=%q is not a time; write it as '2027-03-01 08:00' or now+2h", starting)
		}
	}
	length, err := prom.ParseDuration(strings.ToLower(strings.ReplaceAll(option("for"), " ", "")))
	if err != nil || time.Duration(length) < time.Second {
		return s, fmt.Errorf("--for=%q is not a length of time; write it as 90m, 4h, 1h30m or 2d", option("for"))
	}
	s.End = s.Start + int64(time.Duration(length)/time.Second)
	if option("labels") == "" {
		return s, nil
	}
	s.Labels = map[string]string{}
	for label := range strings.SplitSeq(option("labels"), ",") {
		name, value, paired := strings.Cut(label, "=")
		name, value = strings.TrimSpace(name), strings.Trim(strings.TrimSpace(value), `"`)
		if _, repeated := s.Labels[name]; !paired || repeated || strings.HasSuffix(name, "!") || strings.HasPrefix(value, "~") {
			return s, fmt.Errorf("--labels cannot take %q; give each label one exact value, as in alertname=GanglionDiskFull,mount=/scratch", label)
		}
		s.Labels[name] = value
	}
	return s, nil
}

func silencesTask() task {
	return task{
		Option: cli.Option{Long: "silences", Help: "list the silences that are in force or planned"},
		run:    func(ctx context.Context, in invocation) error { return in.send(ctx, struct{}{}) },
	}
}

func unsilenceTask() task {
	return task{
		Option: cli.Option{Long: "unsilence", Arg: "ID", Help: "end the silence with this ID, or with this host list"},
		run:    func(ctx context.Context, in invocation) error { return in.send(ctx, in.text("unsilence")) },
	}
}
