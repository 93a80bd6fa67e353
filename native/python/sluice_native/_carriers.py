"""Sample types that the library lacks. Each is filtered as a wider one, and rounded back."""

from typing import Any

import numpy as np

from ._kinds import Kind

CARRIERS = {"int8": "int16", "int64": "float64", "uint64": "float64", "bfloat16": "float32"}
MOST_EXACT_INTEGER = 2**53


def cast_back(kind: Kind, result: Any, dtype: str) -> Any:
    if dtype == "int8":
        result = result.clip(-128, 127)
    elif dtype != "bfloat16":
        low, high = (0, 1) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        # The greatest of 64 bits rounds up as a float, and would overflow.
        top = float(high if high < MOST_EXACT_INTEGER else np.nextafter(float(high), 0))
        result = kind.namespace(result).nan_to_num(result).round().clip(float(low), top)
    return kind.cast(result, dtype)
