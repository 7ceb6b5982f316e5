package main

import (
	"context"
	"errors"

	"github.com/ganglion/ganglion/internal/cli"
	"github.com/ganglion/ganglion/internal/health"
)

// everyMember stands for the host when a whole instance is retired.
const everyMember = "*"

var instanceOption = cli.Option{Long: "instance", Arg: "NAME", Help: "the grid system"}

func retireTask() task {
	return task{
		Option:  cli.Option{Long: "retire", Arg: "HOST", Help: "stop missing HOST; '*' is every member of the instance"},
		needs:   []cli.Option{clusterOption},
		takes:   []cli.Option{instanceOption},
		example: cli.Example{Purpose: "Stop missing an etcd member that is gone for good", Line: "gmetad --retire=n3 --cluster=prod --instance=etcd"},
		run: func(ctx context.Context, in invocation) error {
			r := health.Retirement{Cluster: in.text("cluster"), Instance: in.text("instance"), Host: in.text("retire")}
			if r.Host == everyMember {
				if r.Host = ""; r.Instance == "" {
					return errors.New("--retire='*' needs --instance=NAME")
				}
			}
			return in.send(ctx, r)
		},
	}
}

func acknowledgeTask() task {
	return task{
		Option: cli.Option{Long: "acknowledge", Help: "say that a possible loss of data has been seen to"},
		needs:  []cli.Option{clusterOption, instanceOption},
		run: func(ctx context.Context, in invocation) error {
			return in.send(ctx, health.Acknowledgement{Cluster: in.text("cluster"), Instance: in.text("instance")})
		},
	}
}
