apiVersion: v2
name: sluice
description: A gRPC service that filters images on GPUs or CPUs
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"  # For gRPC probes.
