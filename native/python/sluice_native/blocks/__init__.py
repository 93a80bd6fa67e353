"""Filters an array that is too large for memory, block by block, for Dask and for Zarr."""
