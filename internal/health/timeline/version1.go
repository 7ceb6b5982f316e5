package timeline

import (
	"strings"

	"github.com/ganglion/ganglion/internal/health"
)

// causesOfVersion1 gives causes to a verdict that version 1 of the log recorded
// with a reason alone. Its figures tell whether backups were missing and whom it
// blames, and the rest of the reason is kept as it was written.
func causesOfVersion1(e entry) (causes []health.Cause) {
	if nodes, ok := e.body.(*health.Nodes); ok && e.State == health.Degraded && valueOf(nodes.Flapping) == 0 {
		down := valueOf(nodes.Down)
		return []health.Cause{{Kind: health.HostsSilent, Count: down, Of: down + valueOf(nodes.Up), Text: e.Reason}}
	}
	rest := e.Reason
	var backups health.Verdict
	if store, ok := e.body.(*health.Partitions); ok {
		backups = health.NewVerdict(e.State, e.Since, store.BackupCauses()...)
	}
	if backups.Reason != "" {
		rest = strings.Trim(strings.Replace("; "+rest, "; "+backups.Reason, "", 1), "; ")
	}
	if rest != "" {
		recorded := health.Cause{Kind: health.Recorded, Detail: rest, Text: rest}
		for _, member := range e.members() {
			if member.State != health.Up || member.Note != "" {
				recorded.Members = append(recorded.Members, member.Name)
			}
		}
		recorded.Count = int64(len(recorded.Members))
		causes = append(causes, recorded)
	}
	return append(causes, backups.Causes...)
}
