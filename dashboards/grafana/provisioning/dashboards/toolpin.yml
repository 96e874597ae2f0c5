apiVersion: 1
providers:
  - name: toolpin
    folder: toolpin
    type: file
    options:
      path: /etc/grafana/toolpin
