"""What differs between frameworks. None is imported here: an array's own is loaded already."""

import functools
import sys
from typing import Any

import numpy as np
from sluice._error import Error

from . import _core
from ._holds import hold
from .arrays import DLPACK_CUDA, LEGACY_STREAM, UNORDERED, DeviceArray

_DLPACK_CUDA_MANAGED = 13
_ADVICE = {
    "dask": "use sluice.dask.filter",
    "zarr": "use sluice.dask.filter on da.from_zarr(array), or read it whole with array[:]",
}


class Kind:
    """Any array with `__dlpack__`, such as JAX's. Without a current stream, it gets the default."""

    def stream(self, array: Any) -> int:
        return LEGACY_STREAM

    def view(self, array: Any) -> _core.View:
        if array.__dlpack_device__()[0] in (DLPACK_CUDA, _DLPACK_CUDA_MANAGED):
            return _core.View(array.__dlpack__(stream=LEGACY_STREAM))
        return _core.View(array.__dlpack__())

    def writable_view(self, array: Any) -> _core.View:
        cause = "out is for the arrays of NumPy, PyTorch and CuPy, as others may be immutable"
        raise Error(cause, "bad_request", field="out")

    def empty(
        self, like: Any, source: _core.View, shape: tuple[int, ...], dtype: str
    ) -> tuple[Any, _core.View]:
        if source.device is None:
            array = np.empty(shape, dtype)
            return array, _core.View(array)
        _core.release_memory()
        memory = _core.Memory(shape, dtype, source.device, LEGACY_STREAM)
        return DeviceArray(memory), _core.View(memory.capsule())

    def finish(self, array: Any, source: _core.View, result: Any, given: bool, stream: int) -> Any:
        """Follows the queued work, and returns what the caller gets. `given` says it was `out`."""
        if source.device is not None and (fence := _core.Fence.after(source.device, stream)):
            hold(source, source.nbytes, stream, fence)
            result._written = fence
        if hasattr(array, "__array_namespace__"):
            return array.__array_namespace__().from_dlpack(result)
        return result

    def namespace(self, array: Any) -> Any:
        return array.__array_namespace__()

    def cast(self, array: Any, dtype: str) -> Any:
        if not hasattr(array, "astype"):
            raise Error(f"convert the array to {dtype}: its own type is not taken", "bad_request")
        return array.astype(dtype)


class _Numpy(Kind):
    def view(self, array: Any) -> _core.View:
        if array.dtype.kind not in "buif" or array.itemsize > 8:
            cause = "but must hold integers, booleans, or floats of 16 to 64 bits"
            raise Error(f"the array is {array.dtype}, {cause}", "bad_request")
        if not (array.dtype.isnative and array.flags.aligned):
            array = array.astype(array.dtype.newbyteorder("="))
        return _core.View(array)

    def writable_view(self, array: Any) -> _core.View:
        if not (array.flags.writeable and array.flags.aligned and array.dtype.isnative):
            cause = "out must be writable, aligned, and in this machine's byte order"
            raise Error(cause, "bad_request", field="out")
        return self.view(array)

    def finish(self, array: Any, source: _core.View, result: Any, given: bool, stream: int) -> Any:
        if given and isinstance(result, np.ma.MaskedArray):
            result.mask = False
        return result

    def namespace(self, array: Any) -> Any:
        return np


class _Torch(Kind):
    def __init__(self) -> None:
        self._torch = torch = sys.modules["torch"]
        self._export = torch.utils.dlpack.to_dlpack
        self._is_tracing = torch._C._is_tracing
        self._streams: dict[tuple[int, int], Any] = {}

    def stream(self, array: Any) -> int:
        # As Triton asks. The public call makes a Stream object, which takes as long as a launch.
        return self._torch._C._cuda_getCurrentRawStream(array.get_device()) if array.is_cuda else 0

    def view(self, array: Any) -> _core.View:
        if self._is_tracing():
            raise Error("torch.jit.trace cannot record a filter; call it outside", "bad_request")
        if array.requires_grad and self._torch.is_grad_enabled():
            cause = "a filter has no gradient; pass tensor.detach(), or use torch.no_grad()"
            raise Error(cause, "bad_request")
        return _core.View(self._export(array.resolve_neg() if array.is_neg() else array))

    def writable_view(self, array: Any) -> _core.View:
        if array.is_neg():
            raise Error(
                "out is a negated view, which cannot be written", "bad_request", field="out"
            )
        view = self.view(array)
        self._torch.autograd.graph.increment_version(array)
        return view

    def empty(
        self, like: Any, source: _core.View, shape: tuple[int, ...], dtype: str
    ) -> tuple[Any, _core.View]:
        torch = self._torch
        wanted, order = getattr(torch, dtype), torch.channels_last
        if like.is_contiguous() and like.dtype is wanted:
            array = like.new_empty(shape)  # The quickest to parse.
        else:
            if (
                len(shape) != 4
                or like.is_contiguous()
                or not like.is_contiguous(memory_format=order)
            ):
                order = torch.contiguous_format
            array = torch.empty(shape, dtype=wanted, device=like.device, memory_format=order)
        return array, _core.View(self._export(array))

    def finish(self, array: Any, source: _core.View, result: Any, given: bool, stream: int) -> Any:
        if (device := source.device) is not None:
            if (current := self._streams.get((device, stream))) is None:
                current = self._streams[device, stream] = self._torch.cuda.current_stream(device)
            # Its allocator then keeps a dropped tensor from other streams.
            array.record_stream(current)
            if given:
                result.record_stream(current)
        return result

    def namespace(self, array: Any) -> Any:
        return self._torch

    def cast(self, array: Any, dtype: str) -> Any:
        return array.to(getattr(self._torch, dtype))


class _Cupy(Kind):
    def __init__(self) -> None:
        self._cupy = sys.modules["cupy"]

    def stream(self, array: Any) -> int:
        return int(self._cupy.cuda.get_current_stream(array.data.device_id).ptr)

    def view(self, array: Any) -> _core.View:
        return _core.View(array.__dlpack__(stream=UNORDERED))

    writable_view = view

    def empty(
        self, like: Any, source: _core.View, shape: tuple[int, ...], dtype: str
    ) -> tuple[Any, _core.View]:
        if self._cupy.cuda.runtime.getDevice() == source.device:
            array = self._cupy.ndarray(shape, dtype)
        else:
            with like.device:
                array = self._cupy.ndarray(shape, dtype)
        return array, self.view(array)

    def finish(self, array: Any, source: _core.View, result: Any, given: bool, stream: int) -> Any:
        if fence := _core.Fence.after(array.data.device_id, stream):
            for each in (array, result) if given else (array,):
                hold(each, each.nbytes, stream, fence)
        return result

    def namespace(self, array: Any) -> Any:
        return self._cupy


_KINDS: dict[tuple[str, str], type[Kind]] = {
    ("numpy", "ndarray"): _Numpy,
    ("torch", "Tensor"): _Torch,
    ("cupy", "ndarray"): _Cupy,
}


_instances: dict[type[Kind], Kind] = {}


@functools.cache
def kind_of(array_type: type) -> Kind:
    for base in array_type.__mro__:
        if kind := _KINDS.get((base.__module__, base.__name__)):
            return _instances.setdefault(kind, kind())
    if not hasattr(array_type, "__dlpack__"):
        cause = f"an array must support DLPack, and {named(array_type)} does not"
        advice = _ADVICE.get(package_of(array_type), "for files, use batches or a Client")
        raise Error(f"{cause}; {advice}", "bad_request")
    return _instances.setdefault(Kind, Kind())


def package_of(array_type: type) -> str:
    return array_type.__module__.partition(".")[0]


def named(array_type: type) -> str:
    """For a message. Many packages call theirs just Array."""
    package = package_of(array_type)
    name = array_type.__name__ if package == "builtins" else f"{package}.{array_type.__name__}"
    return f"{'an' if name[0].lower() in 'aeioux' else 'a'} {name}"
