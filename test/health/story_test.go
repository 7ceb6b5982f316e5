package health

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion/ganglion/internal/health"
	"github.com/ganglion/ganglion/internal/testbed"
)

const patience = 2 * time.Minute

// group is a verdict under the field names that the API promises.
type group struct {
	Instance string `json:"instance"`
	State    string `json:"state"`
	Reason   string `json:"reason"`
	Since    int64  `json:"since"`
	Leader   string `json:"leader"`
	Term     uint64 `json:"term"`
	Voters   int    `json:"voters"`
	VotersUp int    `json:"voters_up"`
	CanLose  int    `json:"can_lose"`
}

// scene is what the API said of one system at one second.
type scene struct {
	group
	name string
	time int64
}

func (s *site) look(instance, query string) (scene, error) {
	var report struct {
		Time int64   `json:"time"`
		Raft []group `json:"raft"`
	}
	err := s.get("health"+query, &report)
	i := slices.IndexFunc(report.Raft, func(g group) bool { return g.Instance == instance })
	if i < 0 {
		return scene{}, errors.Join(err, fmt.Errorf("no verdict on %s", instance))
	}
	return scene{group: report.Raft[i], time: report.Time}, nil
}

// await waits until the API shows each system with so many voters up, under the
// leader that the members themselves name.
func (s *site) await(name, state string, votersUp int) (scenes []scene) {
	s.Helper()
	began := time.Now().Unix()
	for _, system := range s.systems {
		var first scene
		testbed.Eventually(s, patience, func() error {
			got, err := s.look(system.instance, "")
			if err != nil {
				return err
			}
			// Without a quorum, members may not say how many of them there are.
			counted := state == "unavailable" || (got.VotersUp == votersUp && got.CanLose == votersUp-2)
			if got.State != state || got.Voters != 3 || !counted || (got.Leader == "") != (state == "unavailable") {
				return fmt.Errorf("%s: %+v", name, got.group)
			}
			if got.Leader != "" && got.Leader != hostName(s.leader(system)) {
				return fmt.Errorf("%s: another member leads than in %+v", name, got.group)
			}
			if got.group != first.group {
				first = scene{got.group, name, got.time}
			}
			var lanes health.Lanes
			if err := s.get("health/lanes", &lanes); err != nil || lanes.Settled <= first.time+1 {
				return errors.Join(err, errors.New("the history of that second may yet change"))
			}
			return nil
		})
		scenes = append(scenes, first)
		s.Logf("%s: %s showed it after %d s: %+v", name, system.instance, first.time-began, first.group)
	}
	return scenes
}

// kill ends a member of each system: the leader, or the one so many nodes after it.
func (s *site) kill(afterLeader int) {
	for _, system := range s.systems {
		var leader int
		testbed.Eventually(s, patience, func() error {
			if leader = s.leader(system); leader < 0 {
				return errors.New("no leader")
			}
			return nil
		})
		system.members[(leader+afterLeader)%3].Kill()
	}
}

func (s *site) revive() {
	for _, system := range s.systems {
		for i, member := range system.members {
			select {
			case <-member.Exited():
				system.members[i] = system.start(i)
			default:
			}
		}
	}
}

func (s *site) expectExit(want int) {
	s.Helper()
	cmd := testbed.Ours(s, "gstat", "--health="+s.gmetad.HTTP)
	if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want {
		s.Errorf("gstat exits with %d, want %d:\n%s", cmd.ProcessState.ExitCode(), want, output)
	}
}

func (s *site) awaitAlert(part string) {
	s.Helper()
	for {
		select {
		case message := <-s.alerts:
			if strings.Contains(message, part) {
				return
			}
		case <-time.After(patience):
			s.Fatalf("no alert with %s", part)
		}
	}
}

func TestBadNight(t *testing.T) {
	s := newSite(t)
	start := s.await("start", "ok", 3)
	s.expectExit(0)

	s.kill(1)
	followerDead := s.await("a follower is killed", "degraded", 2)
	s.expectExit(1)
	s.revive()
	whole := s.await("it is back", "ok", 3)

	s.kill(0)
	leaderDead := s.await("the leader is killed", "degraded", 2)
	for i, after := range leaderDead {
		if before := whole[i]; after.Leader == before.Leader || after.Term <= before.Term || !strings.Contains(after.Reason, before.Leader) {
			t.Errorf("from %+v to %+v", before.group, after.group)
		}
	}

	s.kill(0)
	noQuorum := s.await("the new leader is killed too", "unavailable", 1)
	s.expectExit(2)
	s.awaitAlert(`"groupLabels":{"alertname":"GanglionRaft","cluster":"prod","instance":"etcd","severity":"critical","state":"unavailable"}`)
	s.revive()
	recovered := s.await("both are back", "ok", 3)

	isolated := s.nodes[s.leader(s.systems[0])]
	isolated.Cut()
	cut := s.await("etcd's leader is cut off", "degraded", 2)

	// The other scenes are on disk by now, and gmetad gets no chance to tidy up.
	s.gmetad.Kill()
	gap := time.Now().Unix() + 1
	time.Sleep(time.Until(time.Unix(gap+1, 0)))
	s.gmetad.Restart(t)
	for i, after := range s.await("gmetad is restarted", "degraded", 2) {
		if after.Term == cut[i].Term && after.Since != cut[i].Since {
			t.Errorf("since went from %d to %d", cut[i].Since, after.Since)
		}
	}
	isolated.Heal()
	healed := s.await("the network is healed", "ok", 3)

	scenes := slices.Concat(start, followerDead, whole, leaderDead, noQuorum, recovered, healed)
	for _, want := range scenes {
		if got, err := s.look(want.Instance, fmt.Sprint("?at=", want.time)); err != nil || got.group != want.group {
			t.Errorf("%s: it was %+v and reads as %+v, %v", want.name, want.group, got.group, err)
		}
	}
	if got, err := s.look("etcd", fmt.Sprint("?at=", gap)); err != nil || got.State != "unknown" || got.Leader != "" {
		t.Errorf("while gmetad was down: %+v, %v", got.group, err)
	}
	s.checkIncidents(start, whole, leaderDead, noQuorum)
	s.checkPage(start[0].time, scenes, gap)
	s.checkRetirement()
}

func (s *site) checkIncidents(start, whole, leaderDead, noQuorum []scene) {
	var answer health.Incidents
	if err := s.get(fmt.Sprint("health/incidents?start=", start[len(start)-1].time), &answer); err != nil {
		s.Fatal(err)
	}
	var story strings.Builder
	for _, incident := range answer.Incidents {
		fmt.Fprintln(&story, time.Unix(incident.Start, 0).Format(time.TimeOnly), incident.Text)
		if incident.State == health.Split {
			s.Errorf("there was never a split: %s", incident.Text)
		}
	}
	s.Log("\n" + story.String())
	for i, system := range s.systems {
		for _, want := range []string{
			"was degraded for",
			fmt.Sprintf("elected %s in place of %s, in term %d", leaderDead[i].Leader, whole[i].Leader, leaderDead[i].Term),
			"was unavailable for",
		} {
			if !strings.Contains(story.String(), system.instance+" "+want) {
				s.Errorf("the incidents do not say that %s %s", system.instance, want)
			}
		}
		if !strings.Contains(story.String(), noQuorum[i].Reason) {
			s.Errorf("the incidents do not say %q", noQuorum[i].Reason)
		}
	}
}

// checkRetirement uses the way that needs no login: ZooKeeper is switched off for good.
func (s *site) checkRetirement() {
	for i, member := range s.systems[1].members {
		member.Kill()
		s.agents[i].Kill()
	}
	retire := func(args ...string) *exec.Cmd {
		return testbed.Ours(s, "gmetad", append([]string{"-c", s.gmetad.Cmd.Args[len(s.gmetad.Cmd.Args)-1], "--cluster=prod"}, args...)...)
	}
	if output, err := retire("--retire=n9").CombinedOutput(); err == nil || !strings.Contains(string(output), "no such member") {
		s.Errorf("retiring a stranger: %v: %s", err, output)
	}
	testbed.Run(s, retire("--retire=*", "--instance=zookeeper"))
	testbed.Eventually(s, patience, func() error {
		if got, err := s.look("zookeeper", ""); err == nil {
			return fmt.Errorf("still judged: %+v", got.group)
		}
		_, err := s.look("etcd", "")
		return err
	})
}
