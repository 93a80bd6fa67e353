{{- if and .Values.monitoring.enabled .Values.monitoring.alerts }}
{{- $text := .Files.Get "files/alerts.yml" }}
{{- /* Pods come and go by design, so one that has gone is missed only while too few are left. */}}
{{- $least := .Values.autoscaling.enabled | ternary .Values.autoscaling.minReplicas .Values.replicas }}
{{- $text = replace `max_over_time(count(up{job="sluice"})[1h:1m])` (toString $least) $text }}
{{- $text = replace `job="sluice"` (printf "job=%q" (include "sluice.job" .)) $text }}
{{- $groups := (fromYaml $text).groups | required "files/alerts.yml must lead to docker/prometheus/alerts.yml; copy the chart with `cp -rL` or `helm package`" }}
{{- range $groups }}
{{- range .rules }}
{{- $_ := set . "labels" (merge dict ($.Values.monitoring.alertLabels | default dict) (.labels | default dict)) }}
{{- end }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "sluice.monitoringMetadata" . | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
