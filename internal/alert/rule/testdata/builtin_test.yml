# promtool test rules builtin_test.yml
# The hosts named well, busy and the like must raise nothing.
rule_files: [../builtin.yml]
evaluation_interval: 1m

tests:
  - name: A full disk is one alert of each severity, whichever gmond reports it
    interval: 1m
    input_series:
      - { series: 'ganglia_part_max_used{cluster="c",host="stock"}', values: 96x10 }
      - { series: 'ganglia_part_max_used{cluster="c",host="ours"}', values: 100x10 }
      - { series: 'ganglia_fs_used_pct{cluster="c",host="ours",mount="/data"}', values: 100x10 }
      - { series: 'ganglia_fs_used_pct{cluster="c",host="well",mount="/data"}', values: 94x10 }
    promql_expr_test:
      - expr: count by (alertname, host, severity) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="GanglionDiskFull",host="stock",severity="warning"}', value: 1 }
          - { labels: '{alertname="GanglionDiskFull",host="ours",severity="warning"}', value: 1 }
          - { labels: '{alertname="GanglionDiskFull",host="ours",severity="critical"}', value: 1 }
    alert_rule_test:
      - alertname: GanglionDiskFull
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, cluster: c, host: ours, mount: /data }
            exp_annotations:
              summary: /data on ours is full
              description: 100.0% of its space is used.
              advice: Find it with df -h, and what fills it with du -xh -d 2. lsof +L1 lists deleted files that still take space.
  - name: A disk that keeps filling, but not one that took one large copy, is slow, or has room
    interval: 1m
    input_series:
      - { series: 'ganglia_part_max_used{cluster="c",host="stock"}', values: 86+0.05x70 }
      - { series: 'ganglia_fs_used_pct{cluster="c",host="ours",mount="/data"}', values: 86+0.05x70 }
      - { series: 'ganglia_fs_used_pct{cluster="c",host="copied",mount="/data"}', values: 60x39 90x30 }
      - { series: 'ganglia_fs_used_pct{cluster="c",host="slow",mount="/data"}', values: 86+0.01x70 }
      - { series: 'ganglia_fs_used_pct{cluster="c",host="roomy",mount="/data"}', values: 10+1x70 }
    promql_expr_test:
      - expr: count by (alertname, host, severity) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="GanglionDiskFilling",host="stock",severity="warning"}', value: 1 }
          - { labels: '{alertname="GanglionDiskFilling",host="ours",severity="warning"}', value: 1 }
  - name: Inodes, and a file system gone read-only
    interval: 1m
    input_series:
      - { series: 'ganglia_fs_inodes_used_pct{cluster="c",host="a",mount="/data"}', values: 96x10 }
      - { series: 'ganglia_fs_gone_read_only{cluster="c",host="b",mount="/data"}', values: 0x5 1x5 }
      - { series: 'ganglia_fs_gone_read_only{cluster="c",host="well",mount="/data"}', values: 0x10 }
    promql_expr_test:
      - expr: count by (alertname, host, severity) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="GanglionInodesFull",host="a",severity="warning"}', value: 1 }
          - { labels: '{alertname="GanglionDiskReadOnly",host="b",severity="critical"}', value: 1 }
  - name: Memory
    interval: 1m
    input_series:
      - { series: 'ganglia_mem_stalled_pct{cluster="c",host="a"}', values: 30x15 }
      - { series: 'ganglia_mem_major_faults{cluster="c",host="b"}', values: 5000x15 }
      - { series: 'ganglia_mem_major_faults{cluster="c",host="reading"}', values: 5000x15 }
      - { series: 'ganglia_mem_stalled_pct{cluster="c",host="reading"}', values: 1x15 }
      - { series: 'ganglia_swap_free{cluster="c",host="c"}', values: 0x15 }
      - { series: 'ganglia_swap_total{cluster="c",host="c"}', values: 8388608x15 }
      - { series: 'ganglia_swap_free{cluster="c",host="swapless"}', values: 0x15 }
      - { series: 'ganglia_swap_total{cluster="c",host="swapless"}', values: 0x15 }
      - { series: 'ganglia_swap_free{cluster="c",host="small"}', values: 100000x15 }
      - { series: 'ganglia_swap_total{cluster="c",host="small"}', values: 100000x15 }
      - { series: 'ganglia_mem_oom_kills{cluster="c",host="d"}', values: 0x11 1x3 }
      - { series: 'ganglia_mem_oom_kills{cluster="c",host="long_ago"}', values: 7x15 }
      - { series: 'ganglia_mem_oom_kills{cluster="c",host="rebooted"}', values: 7x11 0x3 }
      - { series: 'ganglia_cpu_idle{cluster="c",host="busy"}', values: 0x15 }
      - { series: 'ganglia_load_one{cluster="c",host="busy"}', values: 500x15 }
    promql_expr_test:
      - expr: count by (alertname, host, severity) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="GanglionThrashing",host="a",severity="warning"}', value: 1 }
          - { labels: '{alertname="GanglionThrashing",host="b",severity="warning"}', value: 1 }
          - { labels: '{alertname="GanglionSwapFull",host="c",severity="warning"}', value: 1 }
          - { labels: '{alertname="GanglionOOMKill",host="d",severity="warning"}', value: 1 }
  - name: GPUs
    interval: 1m
    input_series:
      - { series: 'ganglia_gpu_lost{cluster="c",host="a"}', values: 1x10 }
      - { series: 'ganglia_gpu_too_hot{cluster="c",host="b",gpu="0"}', values: 1x10 }
      - { series: 'ganglia_gpu0_temp{cluster="c",host="stock"}', values: 93x10 }
      - { series: 'ganglia_gpu1_temp{cluster="c",host="stock"}', values: 91x10 }
      - { series: 'ganglia_gpu0_temp{cluster="c",host="hardy"}', values: 93x10 }
      - { series: 'ganglia_gpu_too_hot{cluster="c",host="hardy",gpu="0"}', values: 0x10 }
      - { series: 'ganglia_gpu_ecc_uncorrected{cluster="c",host="c",gpu="0"}', values: 0x9 2 }
    promql_expr_test:
      - expr: count by (alertname, host, severity) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="GanglionGPULost",host="a",severity="critical"}', value: 1 }
          - { labels: '{alertname="GanglionGPUTooHot",host="b",severity="warning"}', value: 1 }
          - { labels: '{alertname="GanglionGPUTooHot",host="stock",severity="warning"}', value: 1 }
          - { labels: '{alertname="GanglionGPUMemoryErrors",host="c",severity="critical"}', value: 1 }
  - name: InfiniBand, temperatures and clocks
    interval: 1m
    input_series:
      - { series: 'ganglia_ib_link_up{cluster="c",host="a",port="mlx5_0_port1"}', values: 1x5 0x9 }
      - { series: 'ganglia_ib_link_errors{cluster="c",host="b",port="mlx5_0_port1"}', values: 2x15 }
      - { series: 'ganglia_ib_link_errors{cluster="c",host="blip",port="mlx5_0_port1"}', values: 0x5 50 0x8 }
      - { series: 'ganglia_temperature_margin{cluster="c",host="c",chip="nvme0"}', values: 1x15 }
      - { series: 'ganglia_temperature_margin{cluster="c",host="busy",chip="coretemp.0"}', values: 6x15 }
      - { series: 'ganglion_clock_offset_seconds{cluster="c",host="d"}', values: -45x15 }
      - { series: 'ganglion_clock_offset_seconds{cluster="c",host="well"}', values: 2x15 }
    promql_expr_test:
      - expr: count by (alertname, host, severity) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="GanglionInfiniBandDown",host="a",severity="warning"}', value: 1 }
          - { labels: '{alertname="GanglionInfiniBandErrors",host="b",severity="warning"}', value: 1 }
          - { labels: '{alertname="GanglionTooHot",host="c",severity="warning"}', value: 1 }
          - { labels: '{alertname="GanglionClockWrong",host="d",severity="warning"}', value: 1 }
