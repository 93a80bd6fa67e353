"""The command `sluice-zarr`."""
