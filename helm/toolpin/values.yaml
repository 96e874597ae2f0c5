image:
  # No image is published: build the project's Dockerfile, and push it to your own registry.
  repository: toolpin
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

tokens:
  # A Secret that you make. A key may hold several tokens, one on each line; Prometheus needs one alone.
  existingSecret: toolpin-tokens
  # Its key for each token. Set metrics or admin to "" to do without that token.
  # Without admin, nobody can run experiments, prune or download the store.
  keys:
    ingest: ingest
    read: read
    metrics: metrics
    admin: admin

# The text of toolpin.toml. Teams, holds and prices change without a restart.
config: ""

# Where people reach the pages, for the links in alerts and mail. By default, the Ingress.
publicUrl: ""
logFormat: json
# More TOOLPIN_ variables, such as TOOLPIN_REPORT_TO from a Secret.
env: []
envFrom: []

persistence:
  existingClaim: ""
  storageClass: ""
  size: 20Gi

service:
  type: ClusterIP
  port: 8741

ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

prometheusRule:
  enabled: false
  labels: {}

dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1" # what Grafana's sidecar looks for

resources:
  requests:
    cpu: 500m
    memory: 1Gi
  limits:
    memory: 4Gi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile:
    type: RuntimeDefault

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
