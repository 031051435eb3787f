global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts and the dashboards know the job by this name.
  - job_name: leadhand
    static_configs:
      - targets: ["127.0.0.1:9477"] # metrics.listen
