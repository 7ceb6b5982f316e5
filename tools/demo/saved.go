package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/ganglion/ganglion/internal/simulate"
)

// The views are in the format of Ganglia's PHP frontend.
const (
	onCallView = `{"view_name": "On call", "view_type": "standard", "items": [
  {"cluster": "compute", "graph": "load_report"},
  {"cluster": "web", "graph": "cpu_report"},
  {"hostname": "oss04", "metric": "part_max_used", "warning": 85, "critical": 95},
  {"aggregate_graph": "true", "title": "Storage traffic in", "graph_type": "stack",
   "host_regex": [{"regex": "^oss"}], "metric_regex": [{"regex": "^bytes_in$"}]}]}`
	gpuView = `{"view_name": "GPUs", "view_type": "standard", "items": [
  {"aggregate_graph": "true", "title": "GPU temperature", "graph_type": "line",
   "host_regex": [{"regex": "^gpu"}], "metric_regex": [{"regex": "^gpu0_temp$"}]},
  {"aggregate_graph": "true", "title": "GPU power", "graph_type": "stack",
   "host_regex": [{"regex": "^gpu"}], "metric_regex": [{"regex": "^gpu0_power_usage$"}]}]}`
)

// writeSavedFiles gives the frontend some views and events to show.
func writeSavedFiles(dir string, site *simulate.Site) error {
	var events []map[string]any
	for i, note := range site.Notes {
		event := map[string]any{"event_id": fmt.Sprint("demo", i), "start_time": note.Start, "summary": note.Summary, "host_regex": note.HostRegex}
		if note.End != 0 {
			event["end_time"] = note.End
		}
		events = append(events, event)
	}
	eventsText, err := json.Marshal(events)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for name, text := range map[string]string{"events.json": string(eventsText), "view_On_call.json": onCallView, "view_GPUs.json": gpuView} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
