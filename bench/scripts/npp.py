"""NPP's filters on CuPy arrays, through ctypes."""

import ctypes
from collections.abc import Callable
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


def pointer(array: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.data.ptr)


def format_of(image: Any) -> str:
    samples = {"uint8": "8u", "uint16": "16u", "float32": "32f"}
    return f"{samples[image.dtype.name]}_C{image.shape[2]}R"


class Npp:
    """Queues its work in the stream that is current when it is made, a non-blocking one."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL("libnppif.so.13")
        self.morphology = ctypes.CDLL("libnppim.so.13")
        gpu = cupy.cuda.runtime.getDeviceProperties(0)
        keys = ["multiProcessorCount", "maxThreadsPerMultiProcessor", "maxThreadsPerBlock"]
        keys += ["sharedMemPerBlock", "major", "minor"]
        stream = cupy.cuda.get_current_stream().ptr
        self.context = StreamContext(stream, 0, *(gpu[key] for key in keys), 1, 0)

    def convolve(self, source: Any, taps: Any, result: Any) -> None:
        """Images are rows x columns x channels. A row or a column of taps gets NPP's own code."""
        channels = source.shape[2]
        rows, columns = taps.shape
        samples = {"float32": "_32f", "uint8": "32f_8u", "uint16": "32f_16u", "int16": "32f_16s"}
        kind = "Row" if rows == 1 else "Column" if columns == 1 else ""
        size_and_anchor: tuple[Any, Any] = (taps.size, (taps.size - 1) // 2)
        if not kind:
            size_and_anchor = (Pair(columns, rows), Pair((columns - 1) // 2, (rows - 1) // 2))
        name = f"nppiFilter{kind}Border{samples[source.dtype.name]}_C{channels}R_Ctx"
        self.with_border(self.library, name, source, result, pointer(taps), *size_and_anchor)

    def gaussian(self, source: Any, taps: Any, result: Any) -> None:
        name = f"nppiFilterGaussAdvancedBorder_{format_of(source)}_Ctx"
        self.with_border(self.library, name, source, result, taps.size, pointer(taps))

    def median(self, source: Any, side: int, result: Any) -> Callable[[], None]:
        """It leaves out the pixels whose window passes an edge."""
        inner = [array[side // 2 :, side // 2 :] for array in (source, result)]
        region = Pair(source.shape[1] - side + 1, source.shape[0] - side + 1)
        size = ctypes.c_uint()
        ask = f"nppiFilterMedianGetBufferSize_{format_of(source)}_Ctx"
        self.call(self.library, ask, region, Pair(side, side), ctypes.byref(size))
        scratch = cupy.empty(size.value + 1, cupy.uint8)
        return lambda: self.call(
            self.library,
            f"nppiFilterMedian_{format_of(source)}_Ctx",
            *(pointer(inner[0]), source.strides[0], pointer(inner[1]), result.strides[0]),
            *(region, Pair(side, side), Pair(side // 2, side // 2), pointer(scratch)),
        )

    def dilate(self, source: Any, mask: Any, result: Any) -> None:
        side = len(mask)
        window = (pointer(mask), Pair(side, side), Pair(side // 2, side // 2))
        name = f"nppiDilateBorder_{format_of(source)}_Ctx"
        self.with_border(self.morphology, name, source, result, *window)

    def maximum(self, source: Any, side: int, result: Any) -> None:
        window = (Pair(side, side), Pair(side // 2, side // 2))
        name = f"nppiFilterMaxBorder_{format_of(source)}_Ctx"
        self.with_border(self.library, name, source, result, *window)

    def bilateral(self, source: Any, side: int, sigmas: tuple[float, float], result: Any) -> None:
        """The sigmas are for colour and for space."""
        name = "nppiFilterBilateralGaussBorder_8u_C3R_Ctx"
        variances = (ctypes.c_float(sigma**2) for sigma in sigmas)
        self.with_border(self.library, name, source, result, side // 2, 1, *variances)

    def with_border(self, library: Any, name: str, source: Any, result: Any, *window: Any) -> None:
        whole = Pair(source.shape[1], source.shape[0])
        self.call(
            library,
            name,
            *(pointer(source), source.strides[0], whole, Pair(0, 0)),
            *(pointer(result), result.strides[0], whole, *window, BORDER_REPLICATE),
        )

    def call(self, library: Any, name: str, *arguments: Any) -> None:
        status = library[name](*arguments, self.context)
        if status != 0:
            raise RuntimeError(f"{name} returned {status}")
