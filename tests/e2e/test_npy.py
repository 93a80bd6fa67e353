"""Arrays that NumPy reads, though it does not write them so."""

import io
from pathlib import Path

import numpy as np
import pytest
from pictures import noise
from programs import Server


def npy(dtype: str, values: bytes, shape: str = "(2, 3)") -> bytes:
    header = f'{{"shape": {shape}, "fortran_order": False, "descr": "{dtype}"}}\n'.encode()
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + values


@pytest.mark.parametrize("dtype", ["u1", "=u2", "uint16", ">h", "float32", "<d", "B"])
def test_other_spellings_of_a_type(server: Server, source: Path, out: Path, dtype: str) -> None:
    (source / "a.npy").write_bytes(npy(dtype, noise(2, 3).astype(dtype).tobytes()))
    server.filter(source, "-o", out, "-f", "identity")
    assert np.array_equal(np.load(out / "a.npy"), np.load(source / "a.npy"))


def test_further_arrays_are_dropped_with_a_warning(server: Server, source: Path, out: Path) -> None:
    file = io.BytesIO()
    np.save(file, noise(5, 6))
    (source / "a.npy").write_bytes(file.getvalue() * 2)
    assert "further arrays" in server.filter(source, "-o", out, "-f", "identity").stderr
    assert np.array_equal(np.load(out / "a.npy"), noise(5, 6))


def test_an_empty_array_is_not_called_corrupt(server: Server, source: Path, out: Path) -> None:
    np.save(source / "a.npy", np.zeros((0, 4)))
    assert "not supported" in server.filter(source, "-o", out, "-f", "box", status=1).stderr
