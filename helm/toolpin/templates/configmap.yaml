apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "toolpin.name" . }}
  labels: {{- include "toolpin.labels" . | nindent 4 }}
data:
  toolpin.toml: {{ toJson .Values.config }}
