package health

// Hindsight returns a Judge for a past that has only now come to light. It expects whom this one does,
// but knows nothing of terms and losses, which would lie in its future. It hears from only some
// hosts, so it takes no other to be down.
func (j *Judge) Hindsight() *Judge {
	memory := j.Memory()
	for _, c := range memory.Clusters {
		for i, system := range c.Systems {
			c.Systems[i].Loss = nil
			for name, g := range system.Groups {
				system.Groups[name] = groupMemory{Configured: g.Configured, sizeMemory: g.sizeMemory}
			}
		}
	}
	past := NewJudge(memory)
	for _, c := range past.order {
		c.roster.incomplete = true
	}
	return past
}
