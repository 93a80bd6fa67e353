# The programs in which users open results. `./dev viewers` creates it. It is apart from the main
# environment, with whose libraries GDAL's do not solve.
name: sluice-viewers
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pytest
  - numpy
  - pip
  - astropy-base
  - imagecodecs
  - pillow
  - rasterio
  - roifile
  - tifffile
  - openjdk=17
  - pip:
      - OpenEXR>=3.3
