// Gmetric sends metrics on the channels of gmond.conf.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/agent/channel"
)

func main() {
	o := newOptions()
	if code, done := o.Parse(os.Args[1:], os.Stdout, os.Stderr); done {
		os.Exit(code)
	}
	if err := o.run(); err != nil {
		fmt.Fprintln(os.Stderr, "gmetric:", err)
		os.Exit(1)
	}
}

func (o *options) run() error {
	// The file's warnings are left to gmond --check: cron would mail them at every call.
	settings, err := conf.LoadGmetric(o.path)
	if errors.Is(err, fs.ErrNotExist) && !o.Given("conf") {
		settings, _, err = conf.ParseGmond("built-in", []byte(conf.DefaultGmond))
	}
	if err != nil {
		return err
	}
	if len(settings.SendChannels) == 0 {
		return fmt.Errorf("%s has no udp_send_channel; add one, or name another file with -c", o.path)
	}
	sender := sender{options: o, override: channel.Override(settings)}
	sender.hostname, _ = os.Hostname() // only collectd reads it
	out := connect(settings.SendChannels)
	sender.out = out
	if o.batch {
		err = sender.sendBatch(os.Stdin, os.Stderr)
	} else {
		err = sender.sendOne()
	}
	return errors.Join(err, out.failure)
}

// output keeps the first failure and carries on, so that a dead channel does not
// cost the live ones their value.
type output struct {
	fanout  channel.Fanout
	failure error
}

func connect(channels []conf.SendChannel) *output {
	out := &output{fanout: channel.NewFanout(channels)}
	for _, sender := range out.fanout.Senders {
		if _, err := sender.Connect(context.Background()); err != nil {
			out.failure = errors.Join(out.failure, fmt.Errorf("cannot open the channel to %s: %w; check its name and the route to it", sender, err))
		}
	}
	return out
}

func (out *output) Write(datagram []byte) (int, error) {
	size, err := out.fanout.Write(datagram)
	if err != nil && out.failure == nil {
		out.failure = fmt.Errorf("cannot send: %w; check that the receiving gmond runs, and the route to it", err)
	}
	return size, nil
}
