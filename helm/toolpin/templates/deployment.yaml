{{- $keys := .Values.tokens.keys }}
{{- if not (and $keys.ingest $keys.read) }}{{ fail "Set tokens.keys.ingest and tokens.keys.read: the server needs both." }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "toolpin.name" . }}
  labels: {{- include "toolpin.labels" . | nindent 4 }}
spec:
  # Only one process can hold the store, so the old pod ends before the new one starts.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels: {{- include "toolpin.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "toolpin.labels" . | nindent 8 }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      imagePullSecrets: {{- toYaml .Values.imagePullSecrets | nindent 8 }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
      containers:
        - name: toolpin
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [toolpin]
          args: [serve]
          workingDir: /data
          env:
            - {name: TOOLPIN_HOST, value: "0.0.0.0"}
            - {name: TOOLPIN_PORT, value: "8741"}
            - {name: TOOLPIN_DB, value: /data/toolpin.duckdb}
            - {name: TOOLPIN_CONFIG, value: /etc/toolpin/config/toolpin.toml}
            - {name: TOOLPIN_LOG_FORMAT, value: {{ quote .Values.logFormat }}}
            {{- with include "toolpin.publicUrl" . }}
            - {name: TOOLPIN_PUBLIC_URL, value: {{ quote . }}}
            {{- end }}
            {{- range $role, $key := $keys }}
            {{- if $key }}
            - {name: TOOLPIN_{{ upper $role }}_TOKEN_FILE, value: /etc/toolpin/tokens/{{ $role }}}
            {{- end }}
            {{- end }}
            # Matplotlib keeps a font cache there.
            - {name: HOME, value: /tmp}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          envFrom: {{- toYaml .Values.envFrom | nindent 12 }}
          ports:
            - {name: http, containerPort: 8741}
          startupProbe: # a large store takes a while to migrate, or to recover after a kill
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 360
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 10
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # No subPath, which would keep changes from reaching the pod.
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /etc/toolpin/config, readOnly: true}
            - {name: tokens, mountPath: /etc/toolpin/tokens, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: {{ .Values.persistence.existingClaim | default (include "toolpin.name" .) | quote }}
        - name: config
          configMap:
            name: {{ include "toolpin.name" . }}
        - name: tokens
          secret:
            secretName: {{ required "Set tokens.existingSecret." .Values.tokens.existingSecret | quote }}
            items:
              {{- range $role, $key := $keys }}
              {{- if $key }}
              - {key: {{ quote $key }}, path: {{ $role }}}
              {{- end }}
              {{- end }}
        - name: tmp
          emptyDir: {}
