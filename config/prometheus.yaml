# A Prometheus configuration for one gobot on the same machine. The alerts expect the job's name.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - prometheus-alerts.yaml

scrape_configs:
  - job_name: gobot
    static_configs:
      - targets: ["127.0.0.1:8390"]
