groups:
  - name: sluice
    rules:
      - alert: SluiceDown
        expr: up{job="sluice"} == 0
        for: 1m
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      # The server's own failures; a client's bad file is none.
      - alert: SluiceFailsImages
        expr: increase(sluice_errors_total{reason=~"device_fault|internal|out_of_memory"}[5m]) > 0
        annotations:
          summary: "{{ $labels.instance }} fails images with {{ $labels.reason }}"

      - alert: SluiceRefusesStreams
        expr: rate(sluice_refused_calls_total{cause="max_streams"}[1m]) > 0
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} is at --max-streams"

      - alert: SluiceIsSaturated
        expr: min_over_time(sluice_waiting_images[1m]) > 0
        for: 15m
        annotations:
          summary: "Images keep waiting for memory on {{ $labels.instance }}"
