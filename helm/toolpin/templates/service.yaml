apiVersion: v1
kind: Service
metadata:
  name: {{ include "toolpin.name" . }}
  labels: {{- include "toolpin.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "toolpin.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
