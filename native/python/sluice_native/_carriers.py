"""Sample types that the library lacks. Each is filtered as a wider one, and rounded back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sluice._error import needing_floats
from sluice._masks import filters_of, gives_floats

from ._kinds import Kind

CARRIERS = {"int8": "int16", "int64": "float64", "uint64": "float64", "bfloat16": "float32"}
MOST_EXACT_INTEGER = 2**53


def keeps_type(own: str, steps: Sequence[Any], options: Any) -> bool:
    """Whether a result is cast back. Raises where that would spoil it."""
    kept = not options.output_type and (options.keep_type or not gives_floats(steps))
    if kept and "contrast" in filters_of(steps) and own != "bfloat16":
        raise needing_floats(f"contrast cannot stretch to {own}")
    return kept


def widened(kind: Kind, array: Any, own: str, carrier: str, notes: list[str]) -> Any:
    wide = kind.cast(array, carrier)
    source = kind.view(wide)
    # A device array is not waited for, so it cannot be looked at.
    looks = "int64" in own and source.device is None and source.nbytes > 0
    if looks and abs(wide).max() >= MOST_EXACT_INTEGER:
        notes.append(f"{own} samples past 2^53 lost digits, as they passed through float64")
    return wide


def cast_back(kind: Kind, result: Any, dtype: str) -> Any:
    if dtype == "int8":
        result = result.clip(-128, 127)
    elif dtype != "bfloat16":
        low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        # The greatest of 64 bits rounds up as a float, and would overflow.
        top = float(high if high < MOST_EXACT_INTEGER else np.nextafter(float(high), 0))
        result = kind.namespace(result).nan_to_num(result).round().clip(float(low), top)
    return kind.cast(result, dtype)
