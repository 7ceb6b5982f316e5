package health

import (
	"cmp"

	"github.com/ganglion/ganglion/internal/model/facts"
)

// service is the members' answers to the question that only a serving system can answer.
type service struct {
	served                           bool
	partial, refused, hangs, doubted []string // members
	doubt                            string   // why the first of those cannot tell
	part                             string   // which part does not serve, in the words of the first who says
}

func fails(answer string) bool { return answer == facts.Refused || answer == facts.Hangs }

func (s *service) add(m *memberState, answer string) {
	switch answer {
	case "":
	case facts.Served:
		s.served = true
	case facts.Partial:
		s.served, s.partial, s.part = true, append(s.partial, m.Name), cmp.Or(s.part, m.says.trouble(facts.Error))
	case facts.Refused:
		s.refused = append(s.refused, m.Name)
	case facts.Hangs:
		s.hangs = append(s.hangs, m.Name)
	default:
		s.doubted, s.doubt = append(s.doubted, m.Name), cmp.Or(s.doubt, m.says.trouble(facts.Error))
	}
}

// outage is the evidence that clients fail, if there is any.
func (s *service) outage() causes {
	if s.served {
		return naming(PartlyServing, s.partial, s.part)
	}
	return naming(NotServing, s.refused, "are refused").and(naming(NotServing, s.hangs, "hang"))
}

// unproven says that those who ask cannot tell. It is nothing if nobody asks, as with scripts.
func (s *service) unproven() causes { return naming(Unproven, s.doubted, s.doubt).when(!s.served) }

// majoritySilent finds most of some members' machines gone silent, with nothing to show that they still run.
func majoritySilent(members []*memberState, of int64) causes {
	var silent int64
	for _, m := range members {
		if m.hostSilent && !m.answers {
			silent++
		}
	}
	return counting(MajoritySilent, silent, of).when(silent >= majority(of))
}
