# One job in eight shards, each in a pod with a GPU and a private server. Name your image, buckets
# and steps below. It needs Kubernetes 1.29 or later.
apiVersion: batch/v1
kind: Job
metadata:
  name: sluice-filter
spec:
  completionMode: Indexed
  completions: 8  # Keep it equal to the N of --shard.
  parallelism: 4  # The GPUs to use at once.
  # A shard with failed images (status 1) or without a server (3) gets two more tries, and the
  # others go on. A try filters only what has no result yet.
  backoffLimitPerIndex: 2
  podFailurePolicy:
    rules:
      # Eviction and preemption are not the shard's fault.
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      # A wrong command is wrong in every shard.
      - action: FailJob
        onExitCodes: {containerName: filter, operator: In, values: [2]}
  template:
    spec:
      restartPolicy: Never
      # For web identity, name the account that has the role:
      # serviceAccountName: sluice
      automountServiceAccountToken: false
      enableServiceLinks: false  # They would add SLUICE_* variables.
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: filter
          image: sluice:0.2.0
          command: [sluice, filter]
          args:
            - s3://photos/raw
            - --output=s3://photos/small
            - --filter=resize:width=1024
            - --shard=$(JOB_COMPLETION_INDEX)/8
            - --skip-existing
          env:
            - {name: SLUICE_BACKEND, value: cuda}  # Fail, rather than filter on the CPU.
          envFrom:
            # AWS_REGION, and any of AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
            - secretRef: {name: sluice-s3, optional: true}
          resources:
            requests: {cpu: "8", memory: 16Gi}
            limits: {memory: 16Gi, nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: scratch
          emptyDir: {}
