{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "sluice.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "sluice.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]  # The server calls nobody, so no egress is allowed.
  ingress:
    - ports: [{port: 50051}]
      from:
        {{- toYaml .Values.networkPolicy.clients | nindent 8 }}
    - ports: [{port: 9464}]
      from:
        {{- toYaml .Values.networkPolicy.scrapers | nindent 8 }}
{{- end }}
