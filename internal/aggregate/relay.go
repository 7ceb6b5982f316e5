package aggregate

import "github.com/ganglion/ganglion/internal/model"

// maxWait is how long a child gmetad may be late in polling a cluster before that
// counts as silent. Stock never says so itself.
const maxWait = 80

// waited returns how long ago a child gmetad polled the host. The child adds that
// time to TN and leaves the gmond's own times alone, so no two clocks are compared.
func waited(host *model.Host, localTime, now int64) int64 {
	if host.Reported == 0 {
		return 0
	}
	return max(now-host.Heard-max(localTime-host.Reported, 0), 0)
}

// rejudge judges a relayed cluster's hosts as they stood when the child polled them,
// and notes whether the child has lost the cluster.
func rejudge(cluster *model.Cluster, now int64) {
	if len(cluster.Hosts) == 0 {
		return
	}
	least := waited(cluster.Hosts[0], cluster.LocalTime, now)
	for _, host := range cluster.Hosts {
		least = min(least, waited(host, cluster.LocalTime, now))
	}
	limit := maxWait + max(cluster.Step, 0)
	for _, host := range cluster.Hosts {
		host.Poll.Waited = min(least, limit)
		host.Up = model.Alive(now-host.Heard-host.Poll.Waited, host.TMax)
	}
	if least > limit {
		cluster.Silent = max(cluster.Silent, least)
	}
}

// await keeps the sums that a silent cluster or grid had a part in unknown, for as long as the child does.
func (r *report) await(silent int64, sums model.Summary, hosts []*model.Host) {
	if silent >= model.AwaitSourceFor {
		return
	}
	for _, sum := range sums.Metrics {
		r.awaited[sum.Name] = true
	}
	for _, host := range hosts {
		for _, metric := range host.Metrics {
			r.awaited[metric.Name] = true
		}
	}
}
