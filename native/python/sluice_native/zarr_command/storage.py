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

# Filters that give back whatever they are given. Any other may suit only the input's values.
_LOSSLESS = {"transpose", "shuffle", "packbits", "zlib", "gzip", "bz2", "lzma", "lz4", "zstd"}
_LOSSLESS |= {"blosc", "crc32", "crc32c", "adler32", "fletcher32", "jenkins_lookup3"}


def read(path: Path, needs: Mapping[str, list[Run]]) -> NDArray[Any]:
    """Those places of an array, side by side. `needs` has its axes, in order."""
    try:
        array = zarr.open_array(path, mode="r")
        pieces = [array[_slices(runs)] for runs in itertools.product(*needs.values())]
    except MemoryError:
        raise
    except Exception as error:  # Each codec has its own.
        region = ", ".join(" and ".join(f"{a}:{b}" for a, b in runs) for runs in needs.values())
        cause = f"{path}: a chunk cannot be read in the region [{region}]: {error}"
        raise Error(cause, "corrupt_file") from None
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
    lossy = [name for name, own in map(_described, filters) if _loses(name, own, model.dtype)]
    if model.metadata.zarr_format == 2:
        more = {"order": model.order}
        more["chunk_key_encoding"] = {"name": "v2", "separator": model.metadata.dimension_separator}
    else:
        more = {"chunk_key_encoding": model.metadata.chunk_key_encoding}
        if model.shards:
            place = model.metadata.codecs[0].index_location
            more["shards"] = {"shape": tuple(along(model.shards, lengths)), "index_location": place}
        more["serializer"] = model.serializer if same_type and not lossy else "auto"
    if names := names_of(model):
        if "_ARRAY_DIMENSIONS" in attributes:
            attributes["_ARRAY_DIMENSIONS"] = along(names, {"C": "c"})
        if getattr(model.metadata, "dimension_names", None):
            more["dimension_names"] = along(names, {"C": "c"})
    if lossy:  # The others go too, as they may be for the type that a lossy one makes.
        warn(f"the filter {lossy[0]} could spoil new values, so only the compression was kept")
        filters = ()
    elif filters and not (same_type and same_axes):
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


def _described(codec: Any) -> tuple[str, dict[str, Any]]:
    """Its name and settings, in Zarr 2 or 3."""
    if hasattr(codec, "get_config"):
        return codec.codec_id, codec.get_config()
    said = codec.to_dict()
    return said["name"].removeprefix("numcodecs."), said.get("configuration", {})


def _loses(name: str, settings: Mapping[str, Any], dtype: np.dtype[Any]) -> bool:
    if name == "delta":  # Differences of integers wrap there and back, unless they are narrowed.
        own = np.dtype(settings.get("dtype") or dtype)
        return own.kind == "f" or np.dtype(settings.get("astype") or own) != own
    return name not in _LOSSLESS


def _slices(runs: Any) -> tuple[slice, ...]:
    return tuple(slice(*run) for run in runs)
