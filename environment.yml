# Everything that builds, lints and tests Sluice. `./dev` creates it; so does
# `micromamba create -f environment.yml`.
name: sluice
channels:
  - conda-forge
dependencies:
  # Toolchain
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-nvtx-dev
  - libcufft-dev
  - gxx=14
  - cmake>=3.28
  - ninja
  - ccache
  - pkg-config
  - patchelf
  # Libraries
  - libopencv=4.13.*=headless*
  - libblas=*=*netlib  # OpenCV links one and never calls it; OpenBLAS reserves memory for each core.
  - giflib
  - isa-l
  - lcms2
  - libavif
  - libdeflate
  - libjpeg-turbo
  - libjxl
  - libpng
  - libtiff
  - libwebp-base
  - openexr
  - openjpeg
  - pugixml
  - libgrpc
  - libprotobuf
  - spdlog
  - cli11
  - libhwy
  - nlohmann_json
  - indicators
  - prometheus-cpp
  - libuv
  - tbb-devel>=2022.3
  - openssl
  - zlib
  # The Python module and its wheel
  - nanobind
  - scikit-build-core
  - auditwheel
  # Tests
  - gtest
  - python=3.12
  - pytest
  - numpy
  - scipy
  - pillow
  - tifffile
  - scikit-image
  - astropy-base
  - grpcio
  - protobuf
  - pip
  - setuptools
  - pngcheck
  - nginx
  - grpcurl
  - docker-compose
  # Linters
  - clang-tools=22
  - clang-22  # The built-in headers, which clang-tidy needs and clang-tools lacks.
  - buf
  - ruff
  - mypy
  - types-protobuf
  - shellcheck
