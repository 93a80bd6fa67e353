"""Device arrays that Sluice allocates, for any framework to take."""

from typing import Any

from . import _core

DLPACK_CUDA = 2
LEGACY_STREAM = 1  # DLPack's number for the default stream, which is CUDA's handle for it too.
UNORDERED = -1  # In place of a stream, where the consumer sees to the order.


class DeviceArray:
    """Pass it to `torch.from_dlpack`, or another framework's, which copies nothing.

    Its memory is used again only after all the work that was queued while it was held.
    """

    def __init__(self, memory: _core.Memory) -> None:
        self._memory = memory
        self._written: _core.Fence | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self._memory.shape

    @property
    def dtype(self) -> str:
        return self._memory.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, gpu={self._memory.device})"

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._memory.device or 0

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a DeviceArray is not copied; take it on its GPU, and copy that")
        if self._written is not None and stream != UNORDERED:
            self._written.make_wait(stream or LEGACY_STREAM)
        return self._memory.capsule()


def release_memory() -> None:
    """Frees the DeviceArrays that were dropped since a loader last gave a batch.

    No CUDA graph may be being captured.
    """
    _core.release_memory()
