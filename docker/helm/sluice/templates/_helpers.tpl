{{- define "sluice.name" -}}
{{ contains "sluice" .Release.Name | ternary .Release.Name (printf "%s-sluice" .Release.Name) }}
{{- end }}

{{- define "sluice.selector" -}}
app.kubernetes.io/name: sluice
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{- define "sluice.metadata" -}}
name: {{ include "sluice.name" . }}
namespace: {{ quote .Release.Namespace }}
labels:
  {{- include "sluice.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "sluice.monitoringMetadata" -}}
{{ include "sluice.metadata" . }}
{{- with .Values.monitoring.labels }}
{{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* Prometheus's label, which keeps the alerts of two releases apart. */}}
{{- define "sluice.job" -}}
{{ .Release.Namespace }}/{{ include "sluice.name" . }}
{{- end }}

{{/* Kubernetes's gRPC probe cannot speak TLS, but the socket stays plain. */}}
{{- define "sluice.probe" -}}
{{- if .Values.tls.secret -}}
exec: {command: [sluice, health, --server, "unix:/tmp/sluice.sock", --timeout, "4"]}
{{- else -}}
grpc: {port: 50051}
{{- end }}
timeoutSeconds: 5
{{- end }}
