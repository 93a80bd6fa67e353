"""Masked arrays, whose masked samples travel as a no-data value."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._error import Error, needing_floats
from ._wire import DTYPES, FORMATS, SAMPLE_TYPES

# From one of these types to the other, the server scales samples to keep their share of the range.
_GAINS = {("uint8", "uint16"): 257, ("uint16", "uint8"): 1 / 257}


@dataclass(frozen=True)
class Masking:
    """Turns a float32 result back into a masked array.

    The server would have to move an integer result off the no-data value, and so change it.
    """

    nodata: float
    dtype: str
    gain: float
    fill_value: Any

    def restore(self, samples: NDArray[Any]) -> NDArray[Any]:
        mask = np.isnan(samples) | (samples == self.nodata)
        if np.dtype(self.dtype).kind == "f":
            data = np.where(mask, np.float32("nan"), samples).astype(self.dtype, copy=False)
        else:
            limits = np.iinfo(self.dtype)
            scaled = np.where(mask, 0, samples) * np.float32(self.gain)
            data = np.clip(np.rint(scaled), limits.min, limits.max).astype(self.dtype)
        return np.ma.MaskedArray(data, mask, fill_value=self.fill_value)


def is_masked(array: NDArray[Any]) -> bool:
    """Astropy's masked arrays are not NumPy's, but have a mask that NumPy finds."""
    return isinstance(array, np.ma.MaskedArray) or np.ma.getmask(array) is not np.ma.nomask


def filters_of(steps: Iterable[Any]) -> set[str]:
    return {step.text.partition(":")[0].strip().lower() for step in steps}


def gives_floats(steps: Sequence[Any]) -> bool:
    """Whether the result is float32, unless a type is asked for."""
    sums = (re.match(r"\s*project\s*:.*\bsum\b", step.text, re.IGNORECASE) for step in steps)
    return "normalize" in filters_of(steps) or any(sums)


def unmask(
    array: NDArray[Any], options: Any, form: int, steps: Sequence[Any]
) -> tuple[NDArray[Any], Masking | None]:
    """The plain array to send, for which it changes the proto's `options`.

    There is no Masking where the result is a file, which states its own no-data value.
    """
    data, mask = np.asarray(array), np.ma.getmaskarray(array)
    own = data.dtype.name
    wanted = DTYPES[SAMPLE_TYPES.of(options.output_type)] if options.output_type else own
    given = options.nodata if options.HasField("nodata") else None
    if given is not None:
        mask = mask | (data == np.float32(given))
    fill_value = getattr(array, "fill_value", None)

    if form and FORMATS.of(form) != "raw":
        if not mask.any():
            return data, None
        options.nodata = _nodata_for_file(data, mask, (given, fill_value))
        if options.nodata != given:
            options.ClearField("exact_nodata")
        return np.where(mask, data.dtype.type(options.nodata), data), None

    # The server gives floats, so these steps cannot choose a type, or stretch to one, there.
    if gives_floats(steps) and not (options.output_type or options.keep_type):
        wanted = "float32"
    if "contrast" in filters_of(steps) and not wanted.startswith("float"):
        raise needing_floats(f"contrast cannot stretch a masked array to {wanted}")
    if wanted in ("int32", "uint32", "bool"):
        cause = f"a masked array's result cannot be {wanted}"
        raise Error(cause, "bad_option", field="dtype")
    nodata = _unused_value(data[~mask], ())
    if nodata is None:
        data, nodata = data.astype(np.float32), np.nan
    if mask.any() or given is not None:
        options.nodata = nodata
        options.ClearField("exact_nodata")
    else:
        nodata = np.nan
    options.output_type = SAMPLE_TYPES.numbers["f32"]
    masking = Masking(nodata, wanted, _GAINS.get((own, wanted), 1), _fill(fill_value, wanted, own))
    return (np.where(mask, data.dtype.type(nodata), data) if mask.any() else data), masking


def _fill(value: Any, wanted: str, own: str) -> Any:
    """The input's fill value, if the result can have it. NumPy's default fits no small integer."""
    return value if wanted == own and _holds(own, value) else None


def _holds(dtype: str, value: Any) -> bool:
    if value is None or dtype.startswith("float"):
        return value is not None
    return bool(np.iinfo(dtype).min <= value <= np.iinfo(dtype).max and value == int(value))


def _unused_value(samples: NDArray[Any], preferred: tuple[Any, ...]) -> float | None:
    """A value of the samples' type that none of them has: a preferred one, or else the greatest."""
    for value in preferred:
        if _holds(samples.dtype.name, value) and not (samples == value).any():
            return float(value)
    if samples.dtype.kind == "f":
        return np.nan
    limits = np.iinfo(samples.dtype)
    used = np.zeros(limits.max - limits.min + 1, bool)
    used[samples] = True  # Negative samples count from the end.
    values = np.arange(limits.min, limits.max + 1)
    unused = values[~used[values]]
    return float(unused[-1]) if unused.size else None


def _nodata_for_file(data: NDArray[Any], mask: NDArray[Any], preferred: tuple[Any, ...]) -> float:
    nodata = _unused_value(data[~mask], preferred[:1] if data.dtype.kind == "f" else preferred)
    if nodata is None:
        raise Error(
            f"the masked array uses every {data.dtype.name} value, so none can mark its masked "
            "samples in a file; convert it, as with .astype('float32')",
            "bad_request",
        )
    return nodata
