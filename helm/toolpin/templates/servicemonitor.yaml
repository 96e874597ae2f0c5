{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "toolpin.name" . }}
  labels: {{- include "toolpin.labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  jobLabel: app.kubernetes.io/name # the rules expect job="toolpin"
  selector:
    matchLabels: {{- include "toolpin.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      authorization:
        credentials:
          name: {{ quote .Values.tokens.existingSecret }}
          key: {{ .Values.tokens.keys.metrics | default .Values.tokens.keys.read | quote }}
      # A new pod keeps its series, so that a restart resets no alert.
      relabelings:
        - {action: replace, targetLabel: instance, replacement: "{{ include "toolpin.name" . }}.{{ .Release.Namespace }}.svc:{{ .Values.service.port }}"}
        - {action: labeldrop, regex: pod}
{{- end }}
