"""Sample types that the library lacks. Each is filtered as a wider one, and rounded back."""

from typing import Any

import numpy as np

from ._kinds import Kind

CARRIERS = {"int8": "int16", "int64": "float64", "uint64": "float64", "bfloat16": "float32"}
MOST_EXACT_INTEGER = 2**53


def cast_back(kind: Kind, result: Any, dtype: str) -> Any:
    if dtype == "bool":
        result = result.round().clip(0, 1)
    elif dtype == "int8":
        result = result.clip(-128, 127)
    elif "int" in dtype:
        limits = np.iinfo(dtype)
        # The greatest of 64 bits rounds up as a float, and would overflow.
        top = float(limits.max) if limits.bits < 64 else float(np.nextafter(float(limits.max), 0))
        result = result.round().clip(float(limits.min), top)
    return kind.cast(result, dtype)
