package main

import (
	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/cli"
)

type options struct {
	cli.Command
	path, location, pidFile, convert           string
	debugLevel                                 int
	foreground, check, discover                bool
	printDefault, printMetrics, printBandwidth bool
}

func newOptions() *options {
	o := &options{path: conf.GmondPath}
	o.Command = cli.Command{
		Name:    "gmond",
		Summary: "measure this machine and hear its cluster",
		Description: "gmond sends this machine's metrics over UDP, keeps the latest values that it hears " +
			"from any host, and writes them as XML to each TCP client, such as gmetad or gstat.\n\n" +
			"SIGHUP reads the configuration again and keeps the values. SIGTERM stops it.",
		Options: []cli.Option{
			{Long: "conf", Short: "c", To: &o.path, Arg: "FILE", Help: "the configuration file"},
			{Long: "check", To: &o.check, Added: true, Help: "check the configuration, open no socket, and exit"},
			{Long: "discover", To: &o.discover, Added: true, Help: "find the grid systems on this machine, and print the modules that watch them"},
			{Long: "foreground", Short: "f", To: &o.foreground, Help: "stay attached, and log to standard error"},
			{Long: "debug", Short: "d", To: &o.debugLevel, Arg: "LEVEL", Help: "above 0, stay attached; above 1, log more"},
			{Long: "location", Short: "l", To: &o.location, Arg: "RACK,RANK,PLANE", Help: "where this machine is, in place of the file's location"},
			{Long: "pid-file", Short: "p", To: &o.pidFile, Arg: "FILE", Help: "write the process ID to this file"},
			{Long: "default_config", Short: "t", To: &o.printDefault, Help: "print the built-in configuration"},
			{Long: "metrics", Short: "m", To: &o.printMetrics, Help: "list the metrics that the configured modules offer"},
			{Long: "bandwidth", Short: "b", To: &o.printBandwidth, Help: "print stock's estimate of the least bandwidth used"},
			{Long: "convert", Short: "r", To: &o.convert, Arg: "FILE", Help: "not supported: stock's conversion of a Ganglia 2.5 file"},
		},
		Examples: []cli.Example{
			{Purpose: "Start a configuration from the built-in one", Line: "gmond -t > gmond.conf"},
			{Purpose: "Check it, then run with it in the terminal", Line: "gmond --check -c gmond.conf && gmond -f -c gmond.conf"},
			{Purpose: "Watch the etcd, Kafka or other member that runs here", Line: "sudo gmond --discover"},
		},
	}
	return o
}
