global:
  scrape_interval: 30s
  evaluation_interval: 1m

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: toolpin
    authorization:
      credentials_file: /run/secrets/toolpin_read_token
    static_configs:
      - targets: ["toolpin:8741"]
