# For `promtool test rules`.
rule_files: [../../packaging/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy daemon, notes and passing trouble raise nothing
    interval: 1m
    input_series:
      - { series: 'up{job="ibscope", instance="a"}', values: 1x30 0 0 1x60 }
      - { series: 'ibscope_healthy{instance="a"}', values: 0 0 0 1x90 }
      - { series: 'ibscope_state_saving{instance="a"}', values: 1x90 }
      - { series: 'ibscope_sweeps_total{instance="a"}', values: 0+2x90 }
      - { series: 'ibscope_sweep_overruns_total{instance="a"}', values: 0x20 3x70 }
      - { series: 'ibscope_finding{id="link.errors", severity="note"}', values: 1x90 }
      - { series: 'ibscope_finding{id="link.congested", severity="warning", guid="0x1", port="1"}', values: 1x20 stale }
      - { series: 'ibscope_port_saturated{counter="transmit_wait", instance="a"}', values: 1x90 }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[90m])', eval_time: 90m, exp_samples: [] }

  - name: a link that two shards report is one alert
    interval: 1m
    input_series:
      - { series: 'ibscope_finding{id="link.errors", severity="warning", guid="0x1", port="5", link="a:5 <-> b:2", instance="a"}', values: 1x10 }
      - { series: 'ibscope_finding{id="link.errors", severity="warning", guid="0x1", port="5", link="a:5 <-> b:2", instance="b"}', values: 1x10 }
      - { series: 'ibscope_finding{id="fabric.no-subnet-manager", severity="error", instance="a"}', values: 1x10 }
    alert_rule_test:
      - { alertname: InfinibandWarning, eval_time: 4m, exp_alerts: [] }
      - alertname: InfinibandWarning
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, id: link.errors, guid: "0x1", port: "5", link: "a:5 <-> b:2" }
            exp_annotations:
              summary: link.errors on a:5 <-> b:2
              description: This costs bandwidth or reliability. Run `ibscope explain link.errors`.
      - alertname: InfinibandError
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, id: fabric.no-subnet-manager }
            exp_annotations:
              summary: fabric.no-subnet-manager on the subnet
              description: Traffic cannot flow, or is being lost. Run `ibscope explain fabric.no-subnet-manager`.

  - name: a host is one alert, which names its findings
    interval: 1m
    input_series:
      - { series: 'ibscope_finding{id="link.lost", severity="warning", link="n1 mlx5_0:1 <-> a:1", host="n1"}', values: 1x10 }
      - { series: 'ibscope_finding{id="link.flapping", severity="warning", link="n1 mlx5_1:1 <-> b:1", host="n1"}', values: 1x10 }
      - { series: 'ibscope_finding{id="link.lost", severity="warning", link="n2 mlx5_0:1 <-> a:2", host="n2"}', values: 1x10 }
      - { series: 'ibscope_finding{id="link.not-active", severity="error", link="n2 mlx5_1:1 <-> b:2", host="n2"}', values: 1x10 }
    alert_rule_test:
      - alertname: InfinibandWarning
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, host: n1 }
            exp_annotations:
              summary: "n1: link.lost on n1 mlx5_0:1 <-> a:1; link.flapping on n1 mlx5_1:1 <-> b:1;"
              description: This costs bandwidth or reliability. Run `ibscope explain ID`.

  - name: lasting trouble raises each of the others once
    interval: 1m
    input_series:
      - { series: 'up{job="ibscope", instance="b"}', values: 0x90 }
      - { series: 'ibscope_healthy{instance="a"}', values: 0x90 }
      - { series: 'ibscope_state_saving{instance="a"}', values: 0x90 }
      - { series: 'ibscope_sweeps_total{instance="a"}', values: 0+2x90 }
      - { series: 'ibscope_sweep_overruns_total{instance="a"}', values: 0+2x90 }
      - { series: 'ibscope_finding{id="link.congested", severity="warning", guid="0x1", port="1"}', values: 1x90 }
      - { series: 'ibscope_finding{id="link.congested", severity="warning", guid="0x1", port="2"}', values: 1x90 }
      - { series: 'ibscope_port_saturated{counter="symbol_error", instance="a"}', values: 1x90 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="IbscopeDown"}', value: 1 }
          - { labels: '{alertname="IbscopeNotSaving"}', value: 1 }
          - { labels: '{alertname="IbscopeNotSweeping"}', value: 1 }
          - { labels: '{alertname="IbscopeSweepsOverrun"}', value: 1 }
          - { labels: '{alertname="InfinibandCongested"}', value: 1 }
          - { labels: '{alertname="InfinibandCountersSaturated"}', value: 1 }

  - name: a master that loses its standby and does not settle
    interval: 1m
    input_series:
      - { series: 'ibscope_sm_state{state="master", instance="a"}', values: 1x40 }
      - { series: 'ibscope_sm_settled{instance="a"}', values: 0 1x20 0x20 }
      - { series: 'ibscope_sm_standbys{instance="a"}', values: 1x20 0x20 }
    promql_expr_test:
      - { expr: 'count(ALERTS{alertstate="firing"})', eval_time: 20m, exp_samples: [] }
      - { expr: 'count(ALERTS{alertstate="firing"})', eval_time: 40m, exp_samples: [{ value: 2 }] }
