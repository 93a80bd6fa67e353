"""Reads parts of Zarr arrays, and makes arrays that are stored as others are."""

import itertools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from sluice._error import Error

from ..blocks.job import Lengths, Part, Run
from .source import names_of


def read(path: Path, needs: Mapping[str, list[Run]]) -> NDArray[Any]:
    """Those places of an array, side by side. `needs` has its axes, in order."""
    try:
        array = zarr.open_array(path, mode="r")
        pieces = [array[_slices(runs)] for runs in itertools.product(*needs.values())]
    except MemoryError:
        raise
    except Exception as error:  # Each codec has its own.
        raise Error(f"{path}: a chunk cannot be read: {error}", "corrupt_file") from None
    for axis, runs in reversed(list(enumerate(needs.values()))):
        if (count := len(runs)) > 1:
            pieces = [
                np.concatenate(pieces[at : at + count], axis) for at in range(0, len(pieces), count)
            ]
    return np.asarray(pieces[0])


def write(path: Path, part: Part, samples: NDArray[Any]) -> None:
    """`part` has the array's axes, and is made of whole files of it."""
    array = zarr.open_array(path, mode="r+")
    # Without a fill value, a chunk that is left out would be undefined.
    array = array.with_config({"write_empty_chunks": array.fill_value is None})
    array[_slices(part.values())] = samples


def unit_of(array: Any) -> tuple[int, ...]:
    """The shape of one of its files."""
    return tuple(array.shards or array.chunks)


def create_like(
    model: Any,
    model_axes: str,
    path: Path,
    lengths: Lengths,
    dtype: str,
    fill_value: Any,
    warn: Callable[[str], None],
) -> None:
    def along(values: Any, default: Mapping[str, Any]) -> list[Any]:
        known = {**default, **dict(zip(model_axes, values, strict=True))}
        return [known[axis] for axis in lengths]

    same_type, same_axes = model.dtype.name == dtype, len(lengths) == model.ndim
    filters, attributes, more = model.filters, model.attrs.asdict(), {}
    if model.metadata.zarr_format == 2:
        more = {"order": model.order}
        more["chunk_key_encoding"] = {"name": "v2", "separator": model.metadata.dimension_separator}
    else:
        more = {"chunk_key_encoding": model.metadata.chunk_key_encoding}
        more["shards"] = model.shards and tuple(along(model.shards, lengths))
        more["serializer"] = model.serializer if same_type else "auto"
    if names := names_of(model):
        if "_ARRAY_DIMENSIONS" in attributes:
            attributes["_ARRAY_DIMENSIONS"] = along(names, {"C": "c"})
        if getattr(model.metadata, "dimension_names", None):
            more["dimension_names"] = along(names, {"C": "c"})
    if filters and not (same_type and same_axes):
        warn("the input's filters are for its own type and axes, so only its compression was kept")
        filters = ()
    zarr.create_array(
        path,
        shape=tuple(lengths.values()),
        dtype=model.dtype if same_type else dtype,
        chunks=tuple(along(model.chunks, lengths)),
        filters=filters or None,
        compressors=model.compressors or None,
        fill_value=fill_value,
        zarr_format=model.metadata.zarr_format,
        attributes=attributes,
        **more,
    )


def fill_value_of(model: Any, dtype: str, nodata: float | None, new_nodata: float | None) -> Any:
    """The model's, where `dtype` holds it. One that marks missing samples goes on doing so."""
    fill = model.fill_value
    if fill is None or model.dtype.name == dtype:
        return fill
    if new_nodata is not None and fill == nodata:
        fill = new_nodata
    with np.errstate(all="ignore"):
        cast = np.array(fill).astype(dtype)
    return cast.item() if np.array_equal(cast, fill, equal_nan=True) else np.zeros((), dtype).item()


def _slices(runs: Any) -> tuple[slice, ...]:
    return tuple(slice(*run) for run in runs)
