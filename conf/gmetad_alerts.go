package conf

// Alerts holds the settings of the alert rules.
type Alerts struct {
	RuleFiles []string // patterns
	Off       []string // names of alerts
}

func (a *Alerts) keys() []key {
	// A file's name may have commas, so this is no ordinary list.
	files := value{kind: "list", list: true, set: func(words []string) error {
		a.RuleFiles = append(a.RuleFiles, words...)
		return nil
	}}
	return []key{
		{"alert_rules", "", files, "[Rule files](alerts.md#writing-rules) in Prometheus's format, such as `/etc/ganglia/rules/*.yml`. May be repeated."},
		{"alert_rules_off", "", names(&a.Off), "Names of alerts that are not to be raised, such as `GanglionSwapFull`. May be repeated."},
	}
}
