rule_files: [../../docker/prometheus/alerts.yml]

tests:
  - name: a server that does not answer
    interval: 1m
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
    interval: 1m
    input_series:
      - {series: 'up{job="sluice",instance="a"}', values: 1x4 stale}
      - {series: 'up{job="sluice",instance="b"}', values: 1x90}
    alert_rule_test:
      - {eval_time: 8m, alertname: SluiceDown, exp_alerts: *a_is_down}
      - {eval_time: 80m, alertname: SluiceDown, exp_alerts: []}

  - name: the last replica leaves
    interval: 1m
    input_series:
      - {series: 'up{job="sluice",instance="a"}', values: 1x4 stale}
    alert_rule_test:
      - {eval_time: 8m, alertname: SluiceDown, exp_alerts: *a_is_down}

  - name: a replica that comes back at another address
    interval: 1m
    input_series:
      - {series: 'up{job="sluice",instance="a"}', values: 1x4 stale}
      - {series: 'up{job="sluice",instance="b"}', values: _x6 1x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: SluiceDown, exp_alerts: []}

  - name: the server's own failures, and a client's bad files
    interval: 1m
    input_series:
      - {series: 'sluice_errors_total{job="sluice",instance="a",reason="device_fault"}', values: 0x4 1x20}
      - {series: 'sluice_errors_total{job="sluice",instance="a",reason="corrupt_file"}', values: 0+9x25}
    alert_rule_test:
      - {eval_time: 3m, alertname: SluiceFailsImages, exp_alerts: []}
      - eval_time: 6m
        alertname: SluiceFailsImages
        exp_alerts:
          - exp_labels: {job: sluice, instance: a, reason: device_fault}
            exp_annotations: {summary: a fails images with device_fault}
      - {eval_time: 12m, alertname: SluiceFailsImages, exp_alerts: []}

  - name: a server that stays full, and one that refuses a wrong token
    interval: 15s
    input_series:
      - {series: 'sluice_refused_calls_total{job="sluice",instance="a",cause="max_streams"}', values: 0+1x40}
      - {series: 'sluice_refused_calls_total{job="sluice",instance="b",cause="unauthenticated"}', values: 0+1x40}
    alert_rule_test:
      - {eval_time: 4m, alertname: SluiceRefusesStreams, exp_alerts: []}
      - eval_time: 8m
        alertname: SluiceRefusesStreams
        exp_alerts:
          - exp_labels: {job: sluice, instance: a, cause: max_streams}
            exp_annotations: {summary: a is at --max-streams}

  - name: images that always wait for memory, and some that wait now and then
    interval: 15s
    input_series:
      - {series: 'sluice_waiting_images{job="sluice",instance="a"}', values: 3x80}
      - {series: 'sluice_waiting_images{job="sluice",instance="b"}', values: 3x40 0x4 3x40}
    alert_rule_test:
      - {eval_time: 14m, alertname: SluiceIsSaturated, exp_alerts: []}
      - eval_time: 18m
        alertname: SluiceIsSaturated
        exp_alerts:
          - exp_labels: {job: sluice, instance: a}
            exp_annotations: {summary: Images keep waiting for memory on a}

  - name: deadlines that are missed for a while, in one burst, and before a restart
    interval: 1m
    input_series:
      - {series: 'sluice_missed_deadlines_total{job="sluice",instance="a"}', values: 0+1x15 15x15}
      - {series: 'sluice_missed_deadlines_total{job="sluice",instance="b"}', values: 0 500x30}
      - {series: 'sluice_missed_deadlines_total{job="sluice",instance="c"}', values: 7x1 0x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: SluiceMissesDeadlines, exp_alerts: []}
      - eval_time: 12m
        alertname: SluiceMissesDeadlines
        exp_alerts:
          - exp_labels: {job: sluice, instance: a}
            exp_annotations: {summary: Calls keep passing their deadlines on a}
      - {eval_time: 22m, alertname: SluiceMissesDeadlines, exp_alerts: []}
