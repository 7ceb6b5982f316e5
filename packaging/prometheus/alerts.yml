# Example alerts for a Prometheus that scrapes gmetad's /metrics, in a job named gmetad.
# gmetad raises most of them itself (see alerts.md), so use ganglion-grid only if
# Prometheus is to do all the paging. `gmetad --built-in-rules` prints the rules on
# disks, memory, GPUs and InfiniBand, which Prometheus can load as they are.
# Verdicts are taken without the labels of the scrape, so that two gmetads that
# poll the same clusters raise one alert.
groups:
  - name: ganglion-grid
    rules:
      - alert: HostDown
        expr: max by (cluster, host) (ganglion_host_up) == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.host }} in {{ $labels.cluster }} is down."
      - alert: SourceUnreachable
        expr: max by (source) (ganglion_source_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The data source {{ $labels.source }} does not answer."
      - alert: RaftGroupNotServing
        expr: max by (cluster, system, group, state) (ganglion_raft_state{state=~"unavailable|split"}) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.system }} group {{ $labels.group }} in {{ $labels.cluster }} is {{ $labels.state }}."
      - alert: RaftQuorumAtRisk
        expr: >
          max by (cluster, system, group)
          (ganglion_raft_can_lose == 0 and ganglion_raft_voters_up < ganglion_raft_voters) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "One more failure costs {{ $labels.system }} group {{ $labels.group }} its quorum."
      - alert: RaftElectionsFrequent
        expr: max by (cluster, system, group) (increase(ganglion_raft_elections_total[15m])) > 3
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.system }} group {{ $labels.group }} keeps electing leaders."
      - alert: PartitionsNotServing
        expr: max by (cluster, system, state) (ganglion_partitions_state{state=~"unavailable|split"}) == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.system }} in {{ $labels.cluster }} is {{ $labels.state }}."
      - alert: PartitionsDegraded
        expr: max by (cluster, system) (ganglion_partitions_state{state="degraded"}) == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.system }} in {{ $labels.cluster }} has lost redundancy."

  - name: ganglion-gmetad
    rules:
      - alert: GmetadDown
        expr: up{job="gmetad"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "gmetad at {{ $labels.instance }} cannot be scraped."
      - alert: GmetadInTrouble
        expr: gmetad_troubles > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "gmetad at {{ $labels.instance }} needs attention; see its status page."
      - alert: RemoteWriteBehind
        expr: gmetad_remote_write_lag_seconds > 300
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "gmetad at {{ $labels.instance }} is behind with remote write."
