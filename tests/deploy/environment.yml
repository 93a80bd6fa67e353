# The tools that check the chart, the manifests and the alerts. `./dev cluster` creates it. It is apart
# from the main environment, as nothing else needs them.
name: sluice-cluster
channels:
  - conda-forge
dependencies:
  - kubernetes-helm>=4
  - kubernetes-server>=1.33
  - etcd
