{{- $values := .Values }}
{{- if and $values.tls.clientCaSecret (not $values.tls.secret) }}
{{- fail "tls.clientCaSecret needs tls.secret" }}
{{- end }}
{{- $resources := deepCopy ($values.resources | default dict) }}
{{- $tolerations := $values.tolerations | default list }}
{{- if $values.gpus }}
{{- $resources = merge $resources (dict "limits" (dict "nvidia.com/gpu" $values.gpus)) }}
{{- $tolerations = append $tolerations (dict "key" "nvidia.com/gpu" "operator" "Exists" "effect" "NoSchedule") }}
{{- end }}
{{- $hasSecrets := or $values.tls.secret $values.token.secret -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "sluice.metadata" . | nindent 2 }}
spec:
  {{- if not $values.autoscaling.enabled }}
  replicas: {{ $values.replicas }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "sluice.selector" . | nindent 6 }}
  strategy:
    rollingUpdate: {{ toJson $values.rollingUpdate }}
  template:
    metadata:
      labels:
        {{- merge (include "sluice.selector" . | fromYaml) ($values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # They would add SLUICE_* variables.
      terminationGracePeriodSeconds: {{ add (index $values.flags "drain-seconds") 15 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      {{- with $values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- with $tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $name, $value := pick $values "runtimeClassName" "priorityClassName" "nodeSelector" "affinity" "topologySpreadConstraints" }}
      {{- if $value }}
      {{ $name }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      containers:
        - name: server
          image: {{ printf "%s:%s" $values.image.repository ($values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          command: [sluice-server]
          args:
            - --listen=0.0.0.0:50051,unix:/tmp/sluice.sock
            - --metrics-listen=0.0.0.0:9464
            - --backend={{ if $values.gpus }}cuda{{ else }}cpu{{ end }}
            {{- if $values.tls.secret }}
            - --tls-cert=/etc/sluice/tls.crt
            - --tls-key=/etc/sluice/tls.key
            {{- end }}
            {{- if $values.tls.clientCaSecret }}
            - --tls-client-ca=/etc/sluice/ca.crt
            {{- end }}
            {{- if $values.token.secret }}
            - --token-file=/etc/sluice/token
            {{- end }}
            {{- range $name, $value := $values.flags }}
            {{- /* As JSON, since Helm would write a million as 1e+06. */}}
            - {{ printf "--%s=%s" $name (toJson $value | trimAll "\"") | quote }}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          resources:
            {{- toYaml $resources | nindent 12 }}
          startupProbe:
            {{- include "sluice.probe" . | nindent 12 }}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            {{- include "sluice.probe" . | nindent 12 }}
            periodSeconds: 5
          livenessProbe:
            {{- include "sluice.probe" . | nindent 12 }}
            periodSeconds: 10
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: socket, mountPath: /tmp}
            {{- if $hasSecrets }}
            - {name: secrets, mountPath: /etc/sluice, readOnly: true}
            {{- end }}
      volumes:
        - name: socket
          emptyDir: {medium: Memory}
        {{- if $hasSecrets }}
        - name: secrets
          projected:
            defaultMode: 288  # 0440
            sources:
              {{- with $values.tls.secret }}
              - secret:
                  name: {{ quote . }}
                  items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
              {{- end }}
              {{- with $values.tls.clientCaSecret }}
              - secret:
                  name: {{ quote . }}
                  items: [{key: ca.crt, path: ca.crt}]
              {{- end }}
              {{- with $values.token.secret }}
              - secret:
                  name: {{ quote . }}
                  items: [{key: token, path: token}]
              {{- end }}
        {{- end }}
