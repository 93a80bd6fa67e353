"""The image files that a step compares with."""

import io
import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._masks import is_masked

Reference: TypeAlias = NDArray[Any] | bytes | bytearray | memoryview | str | os.PathLike[str]

_KEYS = ("dark", "flat")
_MAX_FILE_BYTES = 4 << 30


def load_references(text: str, given: dict[str, Reference | None]) -> tuple[str, dict[str, bytes]]:
    """The step's text as the server takes it, and each reference's file.

    Those that are not `given` are read from the paths in the text. Raises ValueError or TypeError.
    """
    name, _, parameters = text.partition(":")
    named = _values(parameters) if name.strip().lower() == "calibrate" else {}
    files = {}
    for key in _KEYS:
        if (reference := given.get(key)) is not None:
            files[key] = _file(key, reference)
            if key not in named:
                text += f"{',' if ':' in text else ':'}{key}=attached"
        elif named.get(key):
            files[key] = _file(key, named[key])
    # A path may not be UTF-8, which the wire demands.
    return (text.encode(errors="replace").decode() if files else text), files


def _values(parameters: str) -> dict[str, str]:
    """As the server reads them: a comma that no `KEY=` follows belongs to the value."""
    values: dict[str, str] = {}
    key = ""
    for part in parameters.split(","):
        if "=" in part:
            key, _, value = part.partition("=")
            key = key.strip().lower()
            values[key] = value
        elif key:
            values[key] += f",{part}"
    return {key: value.rstrip(", \t\r\n").strip() for key, value in values.items()}


def _file(key: str, reference: Reference) -> bytes:
    if isinstance(reference, np.ndarray):
        return _npy(key, reference)
    if isinstance(reference, bytes | bytearray | memoryview):
        return bytes(reference)
    if not isinstance(reference, str | os.PathLike):
        kind = type(reference).__name__
        raise TypeError(f"{key} is a NumPy array, a file's bytes or a path, not {kind}")
    path = Path(reference)
    try:
        if path.stat().st_size > _MAX_FILE_BYTES or not path.is_file():
            raise ValueError(f"{key} file {path}: it is not a regular file of up to 4 GiB")
        return path.read_bytes()
    except OSError as error:
        raise ValueError(f"{key} file {path}: {error.strerror}") from None


def _npy(key: str, array: NDArray[Any]) -> bytes:
    if array.ndim not in (2, 3) or array.size == 0 or array.dtype.kind not in "buif":
        raise ValueError(
            f"{key} must be real numbers in 2 or 3 axes, not {array.dtype} {array.shape}"
        )
    if array.nbytes > _MAX_FILE_BYTES:
        raise ValueError(f"{key} is larger than 4 GiB")
    samples = np.asarray(array)
    if is_masked(array):
        samples = np.where(np.ma.getmaskarray(array), np.float32("nan"), samples)
    file = io.BytesIO()
    np.save(file, np.ascontiguousarray(samples))
    return file.getvalue()
