# Ganglion's built-in rules. To change one, copy it into a file that alert_rules
# names: an alert there replaces the built-in alert of its name.
#
# gmetad also raises these, which have no expression: GanglionHostDown,
# GanglionHostStale, GanglionNodes, GanglionPartitions, GanglionRaft,
# GanglionDataLoss and GanglionTrouble.
#
# Each rule compares some present value with a number. gmetad then reads history
# only for the hosts that pass that comparison.
groups:
  - name: ganglion-hosts
    interval: 30s
    rules:
      # Stock gmond reports only its fullest file system, as part_max_used.
      - alert: GanglionDiskFull
        expr: |-
          ganglia_fs_used_pct >= 95
          or (ganglia_part_max_used >= 95 unless on (cluster, host) ganglia_fs_used_pct)
        for: 5m
        keep_firing_for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ or $labels.mount "A file system" }} on {{ $labels.host }} is nearly full'
          description: &disk_used '{{ printf "%.1f" $value }}% of its space is used.'
          advice: &disk_advice "Find it with df -h, and what fills it with du -xh -d 2. lsof +L1 lists deleted files that still take space."
      - alert: GanglionDiskFull
        expr: |-
          ganglia_fs_used_pct >= 99
          or (ganglia_part_max_used >= 99 unless on (cluster, host) ganglia_fs_used_pct)
        for: 1m
        keep_firing_for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ or $labels.mount "A file system" }} on {{ $labels.host }} is full'
          description: *disk_used
          advice: *disk_advice
      - alert: GanglionInodesFull
        expr: ganglia_fs_inodes_used_pct >= 95
        for: 5m
        keep_firing_for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.mount }} on {{ $labels.host }} is running out of inodes"
          description: '{{ printf "%.1f" $value }}% of its inodes are used. At 100% no file can be created.'
          advice: "Look for a directory of many small files with du --inodes -x -d 3."
      - alert: GanglionDiskReadOnly
        expr: ganglia_fs_gone_read_only == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.mount }} on {{ $labels.host }} has gone read-only"
          description: "It should be writable, and is not."
          advice: "Read dmesg for I/O errors, and check the disk with smartctl before you remount it."

      - alert: GanglionThrashing
        expr: |-
          ganglia_mem_stalled_pct > 20
          or (ganglia_mem_major_faults > 1000 unless on (cluster, host) ganglia_mem_stalled_pct)
        for: 5m
        keep_firing_for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.host }} is thrashing"
          description: "Its programs wait for memory instead of working."
          advice: "Find the largest processes with ps aux --sort=-rss."
      - alert: GanglionSwapFull
        expr: |-
          100 * ganglia_swap_free / ganglia_swap_total < 10
          and ganglia_swap_free < 262144 and ganglia_swap_total > 0
        for: 5m
        keep_firing_for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.host }} has run out of swap"
          description: '{{ printf "%.1f" $value }}% of its swap is free.'
          advice: "Find the largest processes with ps aux --sort=-rss, and see with vmstat 1 whether it still swaps."

      - alert: GanglionGPULost
        expr: ganglia_gpu_lost > 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.host }} has lost a GPU"
          description: "nvidia-smi cannot reach {{ $value }} of its cards."
          advice: "Drain the node, and look for Xid errors in dmesg. A card that fell off the bus needs a power cycle."
      - alert: GanglionGPUTooHot
        expr: |-
          ganglia_gpu_too_hot == 1
          or (max by (cluster, host) ({__name__=~"ganglia_gpu[0-9]+_temp"} >= 90) unless on (cluster, host) ganglia_gpu_too_hot)
        for: 5m
        keep_firing_for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ with $labels.gpu }}GPU {{ . }}{{ else }}A GPU{{ end }} on {{ $labels.host }} is too hot'
          description: "{{ if $labels.gpu }}It is slowing itself to cool down.{{ else }}It is at {{ $value }} °C.{{ end }}"
          advice: "Run nvidia-smi -q -d TEMPERATURE,PERFORMANCE, and check the fans and the air that comes in."
      - alert: GanglionGPUMemoryErrors
        expr: ganglia_gpu_ecc_uncorrected > 0
        labels: { severity: critical }
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.host }} has uncorrected memory errors"
          description: "It has counted {{ $value }} since it was last reset, so its results may be wrong."
          advice: "Drain the node, read nvidia-smi -q -d ECC,ROW_REMAPPER, and reset the card."

      - alert: GanglionInfiniBandDown
        expr: ganglia_ib_link_up == 0
        for: 2m
        keep_firing_for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.port }} on {{ $labels.host }} is down"
          description: "The port has been active since the host booted, and is not now."
          advice: "Run ibstat. If it is Polling, check the cable and the switch; if it is Initializing, the subnet manager."
      - alert: GanglionInfiniBandErrors
        expr: ganglia_ib_link_errors > 0.1
        for: 10m
        keep_firing_for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.port }} on {{ $labels.host }} has link errors"
          description: 'It counts {{ printf "%.3g" $value }} a second.'
          advice: "Read its counters with perfquery, and reseat or replace the cable."

      - alert: GanglionTooHot
        expr: ganglia_temperature_margin < 3
        for: 10m
        keep_firing_for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.chip }} on {{ $labels.host }} is too hot"
          description: 'Its margin to its critical temperature is {{ printf "%.1f" $value }} °C.'
          advice: "Run sensors, and check the fans. If its neighbours are hot too, check the room's cooling."

  # These read history, or change slowly.
  - name: ganglion-trends
    interval: 2m
    rules:
      # The shorter range keeps one large copy that has finished from looking like a trend.
      - alert: GanglionDiskFilling
        expr: |-
          ganglia_fs_used_pct > 85
            and predict_linear(ganglia_fs_used_pct[1h], 8 * 3600) > 100
            and predict_linear(ganglia_fs_used_pct[15m], 16 * 3600) > 100
          or (
            ganglia_part_max_used > 85
              and predict_linear(ganglia_part_max_used[1h], 8 * 3600) > 100
              and predict_linear(ganglia_part_max_used[15m], 16 * 3600) > 100
            unless on (cluster, host) ganglia_fs_used_pct
          )
        for: 20m
        keep_firing_for: 20m
        labels: { severity: warning }
        annotations:
          summary: '{{ or $labels.mount "A file system" }} on {{ $labels.host }} will be full within 8 hours'
          description: '{{ printf "%.1f" $value }}% of its space is used, and that keeps rising.'
          advice: "Find what is being written with find -xdev -type f -mmin -10 -size +100M."
      - alert: GanglionOOMKill
        expr: increase(ganglia_mem_oom_kills[10m]) > 0 and ganglia_mem_oom_kills > 0
        keep_firing_for: 20m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.host }} killed a process for lack of memory"
          description: "The machine, or a job or container on it, ran out of memory."
          advice: "journalctl -k -g 'Killed process' says which."
      - alert: GanglionClockWrong
        expr: abs(ganglion_clock_offset_seconds) > 30
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The clock of {{ with $labels.host }}{{ . }}{{ else }}the gmond polled for {{ $labels.cluster }}{{ end }} is wrong"
          description: "It differs from gmetad's by {{ humanizeDuration $value }}."
          advice: "Run timedatectl or chronyc tracking there. If every host is named, look at gmetad's own clock."
