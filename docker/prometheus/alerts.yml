# The Helm chart reads this file too, and puts its own job's name into every selector.
groups:
  - name: sluice
    rules:
      # A stopped replica leaves DNS, and then has no `up` at all. It counts for an hour, unless
      # another has taken its place. The chart puts its least number of replicas after the `>=`.
      - alert: SluiceDown
        expr: >
          up{job="sluice"} == 0
          or (
            (max_over_time(up{job="sluice"}[1h]) unless up{job="sluice"})
            unless on () count(up{job="sluice"}) >= max_over_time(count(up{job="sluice"})[1h:1m])
          )
        for: 1m
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      # The server's own failures; a client's bad file is none.
      - alert: SluiceFailsImages
        expr: increase(sluice_errors_total{job="sluice",reason=~"device_fault|internal|out_of_memory"}[5m]) > 0
        annotations:
          summary: "{{ $labels.instance }} fails images with {{ $labels.reason }}"

      - alert: SluiceRefusesStreams
        expr: rate(sluice_refused_calls_total{job="sluice",cause="max_streams"}[1m]) > 0
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} is at --max-streams"

      - alert: SluiceIsSaturated
        expr: min_over_time(sluice_waiting_images{job="sluice"}[1m]) > 0
        for: 15m
        annotations:
          summary: "Images keep waiting for memory on {{ $labels.instance }}"

      # It must last longer than its window, so that one burst is not enough.
      - alert: SluiceMissesDeadlines
        expr: rate(sluice_missed_deadlines_total{job="sluice"}[5m]) > 0
        for: 10m
        annotations:
          summary: "Calls keep passing their deadlines on {{ $labels.instance }}"
