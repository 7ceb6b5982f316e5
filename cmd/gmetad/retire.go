package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/health/timeline"
)

// everyMember stands for the host when a whole instance is retired.
const everyMember = "*"

// retire asks the gmetad that runs on a configuration to stop expecting a member.
func retire(path string, r health.Retirement) error {
	if r.Host == "" || r.Cluster == "" || (r.Host == everyMember && r.Instance == "") {
		return errors.New("write --retire=HOST --cluster=NAME, perhaps with --instance=NAME; or --retire='*' with both")
	}
	if r.Host == everyMember {
		r.Host = ""
	}
	settings, _, err := conf.LoadGmetad(path)
	if err == nil {
		err = timeline.RequestRetirement(context.Background(), settings.StateDir, r)
	}
	if err == nil {
		fmt.Println("Retired. It is expected again if it reports again.")
	}
	return err
}

// acknowledge asks it to clear the news that a system may have lost data.
func acknowledge(path string, names health.Retirement) error {
	if names.Cluster == "" || names.Instance == "" || names.Host != "" {
		return errors.New("write --acknowledge --cluster=NAME --instance=NAME")
	}
	settings, _, err := conf.LoadGmetad(path)
	if err == nil {
		err = timeline.RequestAcknowledgement(context.Background(), settings.StateDir, health.Acknowledgement{Cluster: names.Cluster, Instance: names.Instance})
	}
	if err == nil {
		fmt.Println("Acknowledged.")
	}
	return err
}
