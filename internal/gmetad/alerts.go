package gmetad

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/prometheus/promql"

	"github.com/ganglion/ganglion/conf"
	"github.com/ganglion/ganglion/internal/alert"
	"github.com/ganglion/ganglion/internal/alert/rule"
	"github.com/ganglion/ganglion/internal/control"
	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/model"
	"github.com/ganglion/ganglion/internal/query"
	"github.com/ganglion/ganglion/web/privacy"
	"github.com/ganglion/ganglion/web/saved"
)

// LoadRules reads and checks the rules that a configuration names.
func LoadRules(settings *conf.Gmetad) (*rule.Set, error) {
	return rule.Load(settings.Alerts.RuleFiles, settings.Alerts.Off)
}

func (s *Server) openAlerts(settings *conf.Gmetad) error {
	rules, err := LoadRules(settings)
	if err != nil {
		return err
	}
	s.alerts, err = alert.Open(alert.Options{
		StateDir: settings.StateDir, Retention: int64(settings.Health.Retention / time.Second), FoldHostCase: !settings.CaseSensitiveHostnames,
		Querier: s.queries, Record: s.ruleRecorder(), Troubles: s.troubles, Events: s.eventFinder(), Log: s.log,
	}, rules, NotifySettings(settings).Frontend)
	if err != nil {
		return err
	}
	s.reporters, s.closers = append(s.reporters, s.alerts), append(s.closers, closeFunc(s.closeAlerts))
	control.Handle(&s.commands, "silence", s.silence)
	control.Handle(&s.commands, "silences", s.listSilences)
	control.Handle(&s.commands, "unsilence", s.unsilence)
	return nil
}

// closeAlerts never fails a stop, as a site may have no writable directory at all.
func (s *Server) closeAlerts() error {
	if err := s.alerts.Close(); err != nil {
		s.log.Error("the alerts' states that were held in memory are lost; check state_dir", "error", err)
	}
	return nil
}

// Alerts returns the engine, so that the demo can give its past some silences.
func (s *Server) Alerts() *alert.Engine { return s.alerts }

func (s *Server) observeAlerts(grid *model.Grid, report health.Report, replayed []health.Report) {
	s.alerts.Observe(grid, report, replayed)
}

func (s *Server) troubles() (all []model.Trouble) {
	for _, reporter := range s.reporters {
		all = append(all, reporter.Troubles()...)
	}
	return all
}

// ruleRecorder stores the series of recording rules, whose groups run concurrently.
func (s *Server) ruleRecorder() func(string, int64, int64, promql.Vector) {
	var mu sync.Mutex
	recorders := map[string]*query.Recorder{}
	return func(group string, at, interval int64, series promql.Vector) {
		mu.Lock()
		if recorders[group] == nil {
			recorders[group] = &query.Recorder{Group: group}
		}
		batches := recorders[group].Batches(time.Unix(at, 0), interval, series)
		mu.Unlock()
		if len(batches) > 0 {
			s.history.Append(batches...)
		}
	}
}

// eventFinder finds the events that operators have marked on graphs. Whoever sees an
// alert sees its events, so they are those that all may see, and those of its own cluster.
func (s *Server) eventFinder() func(*model.Grid, int64, int64) func(cluster, host string) []alert.Change {
	var dir string
	var events *saved.Events
	return func(grid *model.Grid, from, to int64) func(cluster, host string) []alert.Change {
		settings := s.settings.Load().HTTP
		if events == nil || dir != settings.ConfDir {
			dir, events = settings.ConfDir, saved.NewEvents(settings.ConfDir)
		}
		all, _ := events.Between(privacy.With(context.Background(), privacy.Rules{}.Viewer("", grid)), from, to)
		if len(all) == 0 {
			return nil
		}
		public, _ := events.Between(privacy.With(context.Background(), privacy.Rules(settings.PrivateClusters).Viewer("", grid)), from, to)
		return func(cluster, host string) (changes []alert.Change) {
			own := slices.DeleteFunc(slices.Clone(all), func(event saved.Event) bool { return event.Cluster != cluster })
			for _, event := range saved.Concerning(slices.Concat(public, own), grid, cluster, host) {
				changes = append(changes, alert.Change{Time: event.Start, Kind: "event", Text: event.Summary})
			}
			return changes
		}
	}
}
