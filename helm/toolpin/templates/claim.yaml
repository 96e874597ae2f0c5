{{- if not .Values.persistence.existingClaim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ include "toolpin.name" . }}
  labels: {{- include "toolpin.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep # uninstalling must not delete the store
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.persistence.size }}
{{- end }}
