package health

import (
	"fmt"
	"slices"
	"strings"
)

// maxNamed is how many names a reason spells out.
const maxNamed = 3

// list writes "a", "a and b", "a, b and c" or "a, b, c and 2 more".
func list(names []string) string {
	last := len(names) - 1
	switch {
	case last < 1:
		return strings.Join(names, "")
	case len(names) > maxNamed:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// are writes "a is down" or "a and b are down", and nothing without names.
func are(names []string, what string) string {
	switch len(names) {
	case 0:
		return ""
	case 1:
		return names[0] + " is " + what
	}
	return list(names) + " are " + what
}

// sentence joins the clauses that are not empty.
func sentence(clauses ...string) string {
	return strings.Join(slices.DeleteFunc(clauses, func(clause string) bool { return clause == "" }), "; ")
}

// when returns the clause if the condition holds.
func when(condition bool, clause string) string {
	if condition {
		return clause
	}
	return ""
}

// absences says who is down and who cannot be seen, with the cause if all share it.
func absences(members []Member) string {
	clause := func(state Presence, what string) string {
		var names, notes []string
		for _, member := range members {
			if member.State == state {
				names, notes = append(names, member.Name), append(notes, member.Note)
			}
		}
		if notes = slices.Compact(notes); len(notes) == 1 && notes[0] != "" {
			what += " (" + notes[0] + ")"
		}
		return are(names, what)
	}
	return sentence(clause(Down, "down"), clause(Unseen, "out of sight"))
}
