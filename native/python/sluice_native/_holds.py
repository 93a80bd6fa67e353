"""Keeps device arrays alive until the work that is queued on them is done.

A framework would give a dropped array's memory to its next one, perhaps in another stream.
"""

import os
import threading
import time

from . import _core

# A loop that makes each input anew would otherwise hold as many as the GPU's queue has room for.
_MOST_BYTES = 1 << 30
_LEAST_ARRAYS = 4
_POLL_SECONDS = 0.02


class _Holds:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        # By array and stream, the oldest first.
        self._held: dict[tuple[int, int], tuple[_core.Fence, object, int]] = {}
        self._bytes = 0
        self._polled = False

    def add(self, array: object, size: int, stream: int, fence: _core.Fence) -> None:
        with self._lock:
            self._drop((id(array), stream))
            self._drop_finished()
            self._held[id(array), stream] = fence, array, size
            self._bytes += size
            too_many = self._bytes > _MOST_BYTES and len(self._held) > _LEAST_ARRAYS
            oldest = next(iter(self._held.values()))[0]
            if not self._polled:
                threading.Thread(target=self._poll, name="sluice holds", daemon=True).start()
                self._polled = True
        if too_many:
            oldest.wait()

    def _drop(self, key: tuple[int, int]) -> None:
        if entry := self._held.pop(key, None):
            self._bytes -= entry[2]

    def _drop_finished(self) -> None:
        while self._held and self._held[key := next(iter(self._held))][0].done():
            self._drop(key)

    def _poll(self) -> None:
        """Frees the last call's arrays, which no later call may come to do."""
        while True:
            time.sleep(_POLL_SECONDS)
            with self._lock:
                self._drop_finished()
                if not self._held:
                    self._polled = False
                    return


_holds = _Holds()
_inherited: list[_Holds] = []  # Never dropped, as a forked child cannot use the GPU.


def hold(array: object, size: int, stream: int, fence: _core.Fence) -> None:
    _holds.add(array, size, stream, fence)


def _after_fork() -> None:
    global _holds
    _inherited.append(_holds)
    _holds = _Holds()


os.register_at_fork(after_in_child=_after_fork)
