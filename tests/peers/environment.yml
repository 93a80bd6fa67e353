# The tools that users would otherwise do whole jobs with, and those that Sluice works with.
# `./dev peers` creates it. It is apart from the main environment, as it is large and libvips brings
# libraries under the GPL.
name: sluice-peers
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytest
  - numpy
  - pillow
  - grpcio
  - protobuf
  - tifffile
  - libvips
  - py-opencv=*=headless*
  - pytorch=*=cpu_generic*
  - torchvision=*=cpu*
  - dask-core
  - distributed
  - zarr>=3.1.6
  - ome-zarr>=0.12
  - pip
  - pip:
      - ray[data]>=2.61 # Its wheels are newer than conda-forge's packages.
      - webdataset
