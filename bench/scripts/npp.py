"""NPP's general filters on CuPy arrays, through ctypes."""

import ctypes
from typing import Any

import cupy

BORDER_REPLICATE = 2  # The only border that these functions have.


class Pair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


class StreamContext(ctypes.Structure):
    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("device", ctypes.c_int),
        ("multiprocessors", ctypes.c_int),
        ("threads_per_multiprocessor", ctypes.c_int),
        ("threads_per_block", ctypes.c_int),
        ("shared_bytes_per_block", ctypes.c_size_t),
        ("major", ctypes.c_int),
        ("minor", ctypes.c_int),
        ("stream_flags", ctypes.c_uint),
        ("reserved", ctypes.c_int),
    )


class Npp:
    """Queues its work in the stream that is current when it is made, a non-blocking one."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL("libnppif.so.13")
        gpu = cupy.cuda.runtime.getDeviceProperties(0)
        keys = ["multiProcessorCount", "maxThreadsPerMultiProcessor", "maxThreadsPerBlock"]
        keys += ["sharedMemPerBlock", "major", "minor"]
        stream = cupy.cuda.get_current_stream().ptr
        self.context = StreamContext(stream, 0, *(gpu[key] for key in keys), 1, 0)

    def convolve(self, source: Any, taps: Any, result: Any) -> None:
        """Images are rows x columns x channels. A row or a column of taps gets NPP's own code."""
        height, width, channels = source.shape
        rows, columns = taps.shape
        samples = {"float32": "_32f", "uint8": "32f_8u", "uint16": "32f_16u", "int16": "32f_16s"}
        kind = "Row" if rows == 1 else "Column" if columns == 1 else ""
        size_and_anchor: tuple[Any, Any] = (taps.size, (taps.size - 1) // 2)
        if not kind:
            size_and_anchor = (Pair(columns, rows), Pair((columns - 1) // 2, (rows - 1) // 2))
        name = f"nppiFilter{kind}Border{samples[source.dtype.name]}_C{channels}R_Ctx"
        whole = Pair(width, height)
        status = self.library[name](
            *(ctypes.c_void_p(source.data.ptr), source.strides[0], whole, Pair(0, 0)),
            *(ctypes.c_void_p(result.data.ptr), result.strides[0], whole),
            *(ctypes.c_void_p(taps.data.ptr), *size_and_anchor, BORDER_REPLICATE, self.context),
        )
        if status != 0:
            raise RuntimeError(f"{name} returned {status}")
