# Headless: the name gives every ready pod's address, and the client spreads its streams over them.
apiVersion: v1
kind: Service
metadata:
  {{- include "sluice.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "sluice.selector" . | nindent 4 }}
  ports:
    - name: grpc
      port: 50051
      appProtocol: {{ if .Values.tls.secret }}tls{{ else }}kubernetes.io/h2c{{ end }}
    - {name: metrics, port: 9464}
