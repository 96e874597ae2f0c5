{{- define "toolpin.name" -}}
{{- ternary .Release.Name (printf "%s-toolpin" .Release.Name) (contains "toolpin" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "toolpin.selector" -}}
app.kubernetes.io/name: toolpin
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "toolpin.labels" -}}
{{ include "toolpin.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "toolpin.publicUrl" -}}
{{- if .Values.publicUrl -}}
{{ .Values.publicUrl }}
{{- else if .Values.ingress.enabled -}}
{{ empty .Values.ingress.tlsSecret | ternary "http" "https" }}://{{ .Values.ingress.host }}
{{- end -}}
{{- end -}}
