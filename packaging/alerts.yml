# Prometheus alert rules for `ibscope serve`, scraped as the job "ibscope".
groups:
  - name: ibscope-fabric
    rules:
      # Both shards of a link report it, hence the max. `ibscope explain ID` gives a finding's fix.
      # A host has one alert, however many of its rails have findings.
      - alert: InfinibandError
        expr: >-
          max by (id, guid, port, link, subject) (ibscope_finding{severity="error", host=""})
          or max by (host) (ibscope_finding{severity="error", host!=""})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: &summary >-
            {{ if $labels.host }}{{ $labels.host }}:
            {{- range printf "ibscope_finding{host=%q}" $labels.host | query | sortByLabel "link" }}
            {{ .Labels.id }}{{ with or .Labels.link .Labels.subject }} on {{ . }}{{ end }};
            {{- end }}{{ else }}{{ $labels.id }} on {{ or $labels.link $labels.subject "the subnet" }}{{ end }}
          description: Traffic cannot flow, or is being lost. Run `ibscope explain {{ or $labels.id "ID" }}`.

      - alert: InfinibandWarning
        expr: >-
          max by (id, guid, port, link, subject)
            (ibscope_finding{severity="warning", id!="link.congested", host=""})
          or (max by (host) (ibscope_finding{severity="warning", id!="link.congested", host!=""})
            unless on (host) ALERTS{alertname="InfinibandError", alertstate="firing"})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: *summary
          description: This costs bandwidth or reliability. Run `ibscope explain {{ or $labels.id "ID" }}`.

      # Congestion comes and goes with jobs, and spreads from one cause to many links.
      - alert: InfinibandCongested
        expr: count(max by (guid, port) (ibscope_finding{severity="warning", id="link.congested"}))
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: 'Congested links for half an hour: {{ $value }}'
          description: Follow the waiting ports downstream. Run `ibscope explain link.congested`.

      - alert: InfinibandCountersSaturated
        expr: count by (job, instance) (ibscope_port_saturated{counter!="transmit_wait"})
        for: 1h
        labels:
          severity: info
        annotations:
          summary: 'Counters stuck at their maximum: {{ $value }}'
          description: They count nothing more. Run `ibscope explain counter.saturated`.

  - name: ibscope-daemon
    rules:
      - alert: IbscopeDown
        expr: up{job="ibscope"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: ibscope on {{ $labels.instance }} does not answer

      - alert: IbscopeNotSweeping
        expr: ibscope_healthy == 0 unless on (instance) ibscope_finding{id="fabric.cut-off"}
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: ibscope on {{ $labels.instance }} serves old data
          description: Its /healthz says why.

      - alert: IbscopeNotSaving
        expr: ibscope_state_saving == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: ibscope on {{ $labels.instance }} cannot save its state
          description: Make room on its disk before restarting it.

      - alert: IbscopeSweepsOverrun
        expr: increase(ibscope_sweep_overruns_total[30m]) > 0.5 * increase(ibscope_sweeps_total[30m])
        for: 15m
        labels:
          severity: info
        annotations:
          summary: Most sweeps on {{ $labels.instance }} take longer than --sweep-time
          description: Raise --sweep-time or --window, or split the fabric with --shard.

  # From `ibscope sm --serve`. Its findings, and those about FEC and RoCE, raise the alerts above.
  - name: ibscope-subnet-manager
    rules:
      - alert: IbscopeManagerUnsettled
        expr: >-
          ibscope_sm_state{state="discovering"} == 1
          or (ibscope_sm_state{state="master"} == 1 and on (instance) ibscope_sm_settled == 0)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The subnet manager on {{ $labels.instance }} does not get the subnet up
          description: Run `ibscope console sm status` there.

      - alert: IbscopeManagerLostStandby
        expr: >-
          ibscope_sm_standbys == 0 and max_over_time(ibscope_sm_standbys[1d]) > 0
          and on (instance) ibscope_sm_state{state="master"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The subnet manager on {{ $labels.instance }} no longer has a standby
          description: If it stops, no port can come up.
