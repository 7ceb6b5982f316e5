# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: A host is down only if no gmetad sees it up
    interval: 1m
    input_series:
      - series: 'ganglion_host_up{cluster="prod",host="n1",instance="a"}'
        values: 1x4 0x25
      - series: 'ganglion_host_up{cluster="prod",host="n1",instance="b"}'
        values: 1x4 0x25
      - series: 'ganglion_host_up{cluster="prod",host="n2",instance="a"}'
        values: 0x30
      - series: 'ganglion_host_up{cluster="prod",host="n2",instance="b"}'
        values: 1x30
    alert_rule_test:
      - { alertname: HostDown, eval_time: 6m }
      - alertname: HostDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning, cluster: prod, host: n1 }
            exp_annotations: { summary: "n1 in prod is down." }
  - name: A source stops answering
    interval: 1m
    input_series:
      - series: 'ganglion_source_up{source="prod"}'
        values: 1x4 0x25
    alert_rule_test:
      - { alertname: SourceUnreachable, eval_time: 6m }
      - alertname: SourceUnreachable
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical, source: prod }
            exp_annotations: { summary: "The data source prod does not answer." }
  - name: Quorum is lost, which unknown is not
    interval: 1m
    input_series:
      - series: 'ganglion_raft_state{cluster="prod",system="etcd",group="main",state="unknown"}'
        values: 1x4 0x25
      - series: 'ganglion_raft_state{cluster="prod",system="etcd",group="main",state="unavailable"}'
        values: 0x4 1x25
    alert_rule_test:
      - { alertname: RaftGroupNotServing, eval_time: 4m }
      - alertname: RaftGroupNotServing
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, cluster: prod, system: etcd, group: main, state: unavailable }
            exp_annotations: { summary: "etcd group main in prod is unavailable." }
  - name: A voter is down, which a group of one is not
    interval: 1m
    input_series:
      - series: 'ganglion_raft_can_lose{cluster="prod",system="etcd",group="main"}'
        values: 0x30
      - series: 'ganglion_raft_voters{cluster="prod",system="etcd",group="main"}'
        values: 1x9 3x20
      - series: 'ganglion_raft_voters_up{cluster="prod",system="etcd",group="main"}'
        values: 1x9 2x20
    alert_rule_test:
      - { alertname: RaftQuorumAtRisk, eval_time: 9m }
      - alertname: RaftQuorumAtRisk
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, cluster: prod, system: etcd, group: main }
            exp_annotations: { summary: "One more failure costs etcd group main its quorum." }
  - name: Elections repeat
    interval: 1m
    input_series:
      - series: 'ganglion_raft_elections_total{cluster="prod",system="etcd",group="main"}'
        values: 0x9 1x9 2+1x10
    alert_rule_test:
      - { alertname: RaftElectionsFrequent, eval_time: 19m }
      - alertname: RaftElectionsFrequent
        eval_time: 26m
        exp_alerts:
          - exp_labels: { severity: warning, cluster: prod, system: etcd, group: main }
            exp_annotations: { summary: "etcd group main keeps electing leaders." }
  - name: A store splits
    interval: 1m
    input_series:
      - series: 'ganglion_partitions_state{cluster="prod",system="hazelcast",state="split"}'
        values: 0x4 1x25
    alert_rule_test:
      - { alertname: PartitionsNotServing, eval_time: 4m }
      - alertname: PartitionsNotServing
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, cluster: prod, system: hazelcast, state: split }
            exp_annotations: { summary: "hazelcast in prod is split." }
  - name: A store stays degraded
    interval: 1m
    input_series:
      - series: 'ganglion_partitions_state{cluster="prod",system="hazelcast",state="degraded"}'
        values: 1x30
    alert_rule_test:
      - { alertname: PartitionsDegraded, eval_time: 9m }
      - alertname: PartitionsDegraded
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning, cluster: prod, system: hazelcast }
            exp_annotations: { summary: "hazelcast in prod has lost redundancy." }
  - name: gmetad stops
    interval: 1m
    input_series:
      - series: 'up{job="gmetad",instance="a"}'
        values: 1x4 0x25
    alert_rule_test:
      - { alertname: GmetadDown, eval_time: 6m }
      - alertname: GmetadDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical, job: gmetad, instance: a }
            exp_annotations: { summary: "gmetad at a cannot be scraped." }
  - name: A trouble lasts
    interval: 1m
    input_series:
      - series: 'gmetad_troubles{instance="a"}'
        values: 1x30
    alert_rule_test:
      - { alertname: GmetadInTrouble, eval_time: 14m }
      - alertname: GmetadInTrouble
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "gmetad at a needs attention; see its status page." }
  - name: The store is away
    interval: 1m
    input_series:
      - series: 'gmetad_remote_write_lag_seconds{instance="a"}'
        values: 0+60x30
    alert_rule_test:
      - { alertname: RemoteWriteBehind, eval_time: 10m }
      - alertname: RemoteWriteBehind
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations: { summary: "gmetad at a is behind with remote write." }
