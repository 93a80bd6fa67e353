# docs/clusters.md explains these. values.schema.json refuses any other.

image:
  repository: sluice  # Push the image to your registry, and name it here.
  tag: ""  # The chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: []  # Their names.

replicas: 2  # Unless autoscaling is enabled.
gpus: 1  # For each pod; 0 serves on the CPU.
resources:
  requests: {cpu: 4}
  limits: {memory: 16Gi}  # The server's budgets follow it.

# The flags of sluice-server without their dashes, such as `pool-mib: 512`.
flags:
  log-format: json
  drain-seconds: 25  # A stopping pod is killed 15 s after this.

# The names of Secrets that exist already.
tls:
  secret: ""  # With tls.crt and tls.key.
  clientCaSecret: ""  # With ca.crt, for mutual TLS.
token:
  secret: ""  # With token.

# An extra pod would wait for ever where no GPU is spare.
rollingUpdate: {maxSurge: 0, maxUnavailable: 1}

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# It needs the metric sluice_queued_images from prometheus-adapter.
autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 8
  queuedImages: 32  # The target for each pod.
  behavior:
    # A new pod gets streams within a minute, and the metric is the mean of two.
    scaleUp:
      stabilizationWindowSeconds: 60
      policies:
        - {type: Percent, value: 100, periodSeconds: 180}
    scaleDown:
      stabilizationWindowSeconds: 300
      policies:
        - {type: Percent, value: 50, periodSeconds: 180}

# It needs the Prometheus Operator.
monitoring:
  enabled: false
  labels: {}  # Those by which your Prometheus selects its monitors and rules.
  intervalSeconds: 15
  alerts: true
  alertLabels: {}  # For each alert, such as `severity: warning`.

# Each list holds the peers of a NetworkPolicy.
networkPolicy:
  enabled: false
  clients:
    - podSelector: {}  # The release's namespace.
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}

podAnnotations: {}
podLabels: {}
runtimeClassName: ""
priorityClassName: ""
nodeSelector: {}
affinity: {}
tolerations: []  # A pod with GPUs also tolerates nvidia.com/gpu.
topologySpreadConstraints: []
