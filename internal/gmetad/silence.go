package gmetad

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/control"
)

func clockTime(second int64) string { return time.Unix(second, 0).Format("2006-01-02 15:04 MST") }

func (s *Server) silence(_ context.Context, call *control.Call, wanted alert.Silence) error {
	now := time.Now().Unix()
	wanted.By = call.User
	wanted.Cluster, _ = s.frontendGrid().Spelling(wanted.Cluster, "")
	made, err := s.alerts.Silence(wanted, func(string) bool { return true }, now)
	if invalid, ok := errors.AsType[rule.Invalid](err); ok {
		return errors.New(invalid.Reason)
	} else if err != nil {
		return err
	}
	call.Changed("silenced %s until %s: %s", made.Subject(), clockTime(made.End), made.Why)
	call.Say("Silenced %s from %s until %s. To end that early: gmetad --unsilence=%s", made.Subject(), clockTime(made.Start), clockTime(made.End), made.ID)
	if err := s.alerts.SilencesUnwritten(); err != nil {
		call.Progress("It will not outlast a restart: %v", err)
	}
	return nil
}

func (s *Server) listSilences(_ context.Context, call *control.Call, _ struct{}) error {
	now := time.Now().Unix()
	open := slices.DeleteFunc(s.alerts.Silences(), func(silence alert.Silence) bool { return silence.End <= now })
	if len(open) == 0 {
		call.Say("No silence is in force or planned.")
		return nil
	}
	table := tabwriter.NewWriter(call, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tFROM\tUNTIL\tWHAT\tBY\tWHY")
	for _, silence := range open {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", silence.ID, clockTime(silence.Start), clockTime(silence.End), silence.Subject(), silence.By, silence.Why)
	}
	return table.Flush()
}

// unsilence ends the silence with an ID, or all those with a host list as it was written.
func (s *Server) unsilence(_ context.Context, call *control.Call, which string) error {
	now, found := time.Now().Unix(), false
	for _, silence := range s.alerts.Silences() {
		if (silence.ID == which || silence.Hosts == which) && s.alerts.EndSilence(silence.ID, func(alert.Silence) bool { return true }, now) == nil {
			found = true
			call.Changed("ended the silence of %s", silence.Subject())
			call.Say("Ended the silence of %s. Whatever is still wrong is told now.", silence.Subject())
		}
	}
	if !found {
		return fmt.Errorf("no silence that is in force or planned has the ID or host list %q; gmetad --silences lists them", which)
	}
	return nil
}
