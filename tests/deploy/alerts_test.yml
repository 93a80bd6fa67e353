rule_files: [../../docker/prometheus/alerts.yml]

tests:
  - name: a server that does not answer
    input_series:
      - {series: 'up{job="sluice",instance="a"}', values: 1x4 0x10}
    alert_rule_test:
      - {eval_time: 3m, alertname: SluiceDown, exp_alerts: []}
      - eval_time: 8m
        alertname: SluiceDown
        exp_alerts: &a_is_down
          - exp_labels: {job: sluice, instance: a}
            exp_annotations: {summary: a does not answer}

  - name: a replica that leaves discovery
    input_series:
      - {series: 'up{job="sluice",instance="a"}', values: 1x4 stale}
      - {series: 'up{job="sluice",instance="b"}', values: 1x90}
    alert_rule_test:
      - {eval_time: 8m, alertname: SluiceDown, exp_alerts: *a_is_down}
      - {eval_time: 80m, alertname: SluiceDown, exp_alerts: []}

  - name: the last replica leaves
    input_series:
      - {series: 'up{job="sluice",instance="a"}', values: 1x4 stale}
    alert_rule_test:
      - {eval_time: 8m, alertname: SluiceDown, exp_alerts: *a_is_down}

  - name: a replica that comes back at another address
    input_series:
      - {series: 'up{job="sluice",instance="a"}', values: 1x4 stale}
      - {series: 'up{job="sluice",instance="b"}', values: _x6 1x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: SluiceDown, exp_alerts: []}
