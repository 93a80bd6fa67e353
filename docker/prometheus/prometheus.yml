global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: sluice
    static_configs:
      - targets: ["server:9464"]
    # The balancer profile's replicas, however many there are.
    dns_sd_configs:
      - names: [replica.]  # The dot keeps the host's search domains out.
        type: A
        port: 9464
        refresh_interval: 10s
