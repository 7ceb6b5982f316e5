package main

import (
	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/cli"
	"github.com/ganglion/ganglion/internal/metrictext"
)

type options struct {
	cli.Command
	metrictext.Reading
	path             string
	heartbeat, batch bool
}

func newOptions() *options {
	o := &options{path: conf.GmondPath, Reading: metrictext.Reading{Slope: "both", TMax: 60}}
	o.Command = cli.Command{
		Name:    "gmetric",
		Summary: "send a metric to gmond",
		Description: "gmetric sends one value, with its description, on every udp_send_channel of gmond.conf. " +
			"It needs --name, --value and --type.\n\n" +
			"With --batch it sends one for each line of standard input. A line is NAME VALUE, then any of " +
			"label=, type=, units=, slope=, tmax=, dmax=, group=, cluster=, desc=, title= and spoof=. " +
			"Quote what contains spaces. The options are each line's defaults, and the default type is double.",
		Options: []cli.Option{
			{Long: "conf", Short: "c", To: &o.path, Arg: "FILE", Help: "the configuration file"},
			{Long: "name", Short: "n", To: &o.Reading.Name, Arg: "NAME", Help: "the metric's name"},
			{Long: "value", Short: "v", To: &o.Value, Help: "its value"},
			{Long: "type", Short: "t", To: &o.Type, Arg: "TYPE", Help: "its type", Choices: metrictext.Types()},
			{Long: "units", Short: "u", To: &o.Units, Arg: "UNITS", Help: "its units, such as bytes"},
			{Long: "slope", Short: "s", To: &o.Slope, Arg: "SLOPE", Help: "how it moves; a positive or derivative one is graphed as a rate",
				Choices: []string{"zero", "positive", "negative", "both", "derivative"}},
			{Long: "tmax", Short: "x", To: &o.TMax, Arg: "SECONDS", Help: "the longest time until its next value"},
			{Long: "dmax", Short: "d", To: &o.DMax, Arg: "SECONDS", Help: "forget it after this long without a value; by default, never"},
			{Long: "group", Short: "g", To: &o.Group, Arg: "GROUPS", Help: "its groups, split at commas and spaces"},
			{Long: "cluster", Short: "C", To: &o.Cluster, Arg: "NAME", Help: "a cluster to note with it; this does not move it"},
			{Long: "desc", Short: "D", To: &o.Desc, Arg: "TEXT", Help: "its description"},
			{Long: "title", Short: "T", To: &o.Title, Arg: "TEXT", Help: "the title of its graph"},
			{Long: "spoof", Short: "S", To: &o.Spoof, Arg: "IP:NAME", Help: "report for another host"},
			{Long: "heartbeat", Short: "H", To: &o.heartbeat, Help: "with --spoof, send that host's heartbeat and no metric"},
			{Long: "label", Short: "l", To: &o.Labels, Arg: "NAME=VALUE", Added: true, Help: "a label, such as device=sda; give it once for each"},
			{Long: "batch", To: &o.batch, Added: true, Help: "read metrics from standard input, one a line"},
		},
		Examples: []cli.Example{
			{Purpose: "Report a number", Line: "gmetric -n queue_depth -v 42 -t uint32 -u jobs -g billing"},
			{Purpose: "Report for a device that runs no gmond", Line: "gmetric -S 192.0.2.7:ups7 -n battery -v 98.5 -t float -u %"},
			{Purpose: "Report one of several like things", Line: "gmetric -n queue_depth -l queue=billing -v 42 -t uint32"},
			{Purpose: "Report many values from one process", Line: `printf '%s\n' 'waiting 42' 'oldest 3.5 units=s' | gmetric --batch -g billing`},
		},
	}
	return o
}
