# Stateless replicas with one GPU each. Push the image to your registry and name it below.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sluice
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: sluice
  strategy:
    # An extra pod would wait for ever where no GPU is spare.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: sluice
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # They would add SLUICE_* variables.
      terminationGracePeriodSeconds: 40  # Keep it longer than --drain-seconds.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: server
          image: sluice:0.2.0
          env:
            - {name: SLUICE_BACKEND, value: cuda}  # Fail, rather than serve on the CPU.
            - {name: SLUICE_LOG_FORMAT, value: json}
            - {name: SLUICE_METRICS_LISTEN, value: "0.0.0.0:9464"}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          resources:
            requests: {cpu: "4", memory: 16Gi}
            limits: {memory: 16Gi, nvidia.com/gpu: 1}
          startupProbe:
            grpc: {port: 50051}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            grpc: {port: 50051}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            grpc: {port: 50051}
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: socket, mountPath: /tmp}
      volumes:
        - name: socket
          emptyDir: {medium: Memory}
---
# Headless: the name gives every ready pod's address, and the client spreads its streams over them.
apiVersion: v1
kind: Service
metadata:
  name: sluice
  labels:
    app.kubernetes.io/name: sluice
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: sluice
  ports:
    - {name: grpc, port: 50051, appProtocol: kubernetes.io/h2c}
    - {name: metrics, port: 9464}
