# toolpin, Prometheus and Grafana, on this machine's loopback only. See docs/monitoring.md.
name: toolpin

services:
  toolpin:
    build: .
    command: ${TOOLPIN_COMMAND:-serve}
    environment:
      TOOLPIN_INGEST_TOKEN: ${TOOLPIN_INGEST_TOKEN:?set it to the token that senders will use}
      TOOLPIN_READ_TOKEN: ${TOOLPIN_READ_TOKEN:?set it to the token for pages and metrics}
      # Passed on only if it is set. Without it, nobody can run experiments, prune or download the store.
      TOOLPIN_ADMIN_TOKEN:
      TOOLPIN_PUBLIC_URL: http://127.0.0.1:8741
    ports: ["127.0.0.1:8741:8741"]
    volumes:
      - toolpin:/data
      # - ./toolpin.toml:/data/toolpin.toml:ro
    stop_grace_period: 1m
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    secrets: [toolpin_read_token]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./dashboards/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:13.2.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it to the password for the user admin}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/toolpin/fleet.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./dashboards/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./dashboards/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./dashboards/grafana/dashboards:/etc/grafana/toolpin:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

secrets:
  toolpin_read_token:
    environment: TOOLPIN_READ_TOKEN

volumes:
  toolpin:
  prometheus:
  grafana:
