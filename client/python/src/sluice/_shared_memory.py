"""Memory that a client shares with a server on its Unix socket. See docs/transport.md."""

import ctypes
import mmap
import os
import socket
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np

from ._addresses import Addresses

if sys.platform != "win32":
    import fcntl

_ALIGNMENT = 64  # The protocol needs 16. This keeps images out of each other's cache lines.
_OFFER_SECONDS = 5
_REFUSAL_SECONDS = 10  # The server may have room later, but logs each refusal.
_LOAN_SECONDS = 0.25
_MARGIN = 1.25
_FILE_HEADER_BYTES = 4096
_REMEMBERED_RESULTS = 16

# Linux's numbers. A Python that was built for an old C library, as conda's is, lacks their names.
_MFD_CLOEXEC, _MFD_ALLOW_SEALING = 1, 2
_F_ADD_SEALS, _F_SEAL_SHRINK = 1033, 2

_offers: weakref.WeakSet[socket.socket] = weakref.WeakSet()


class SharedMemory:
    """Lends blocks of a region, which is made on first use and replaced as needed. Thread-safe."""

    def __init__(self, addresses: Addresses, size: int) -> None:
        self._addresses = addresses
        self._size = size if sys.platform == "linux" else 0
        self._lock = threading.Lock()
        self._region: _Region | None = None
        self._refusal = "", 0.0  # An instance, and the time until which it is not asked again.
        self._result_sizes = deque([0], _REMEMBERED_RESULTS)

    def lend(self, instance: str, length: int) -> "Loan | None":
        """A block for an image of that length and its result, or None where it takes chunks."""
        if not instance or not 0 < 2 * length < self._size:
            return None
        # One vast result must not crowd out the images that follow it.
        expected = max(length, min(max(self._result_sizes.copy()), self._size // 4))
        room = min(int(_MARGIN * expected) + _FILE_HEADER_BYTES, self._size - _rounded(length))
        region = self._region_for(instance)
        if region is None:
            return None
        return region.lend(_rounded(length), room // _ALIGNMENT * _ALIGNMENT)

    def learn(self, result_size: int) -> None:
        self._result_sizes.append(result_size)

    def close(self) -> None:
        """The region goes with its last loan."""
        self._region = None

    def _region_for(self, instance: str) -> "_Region | None":
        with self._lock:
            if self._region and self._region.is_spent:
                self.close()  # First, so that the server has room for the next.
            if (region := self._region) and region.instance == instance:
                return region
            refused, until = self._refusal
            path = self._addresses.socket_path()
            if path is None or (refused == instance and time.monotonic() < until):
                return None
            with suppress(OSError, OverflowError):
                self._region = region = _Region(path, instance, self._size)
                return region
            self._refusal = instance, time.monotonic() + _REFUSAL_SECONDS
            return None


class _Region:
    """A memfd that one run of the server has accepted. Raises OSError where it does not."""

    def __init__(self, path: str, instance: str, size: int) -> None:
        self.instance = instance
        self._freed = threading.Condition()
        self._blocks: dict[int, int] = {}  # The end of each that is taken, by its start.
        self._lost_bytes = 0
        with ExitStack() as stack:
            file = _make_memfd()
            stack.callback(os.close, file)
            os.ftruncate(file, size)
            fcntl.fcntl(file, _F_ADD_SEALS, _F_SEAL_SHRINK)
            self.memory = np.frombuffer(mmap.mmap(file, size), np.uint8)
            self.token = self._offer(path, file)

    @property
    def is_spent(self) -> bool:
        return self._lost_bytes > len(self.memory) // 4

    def lend(self, input_size: int, room_size: int) -> "Loan | None":
        """Waits briefly where it is full, as each result that comes frees a block."""
        size = input_size + room_size
        with self._freed:
            if room_size <= 0 or size > len(self.memory) - self._lost_bytes:
                return None
            self._freed.wait_for(lambda: self._first_fit(size) is not None, _LOAN_SECONDS)
            if (start := self._first_fit(size)) is None:
                return None
            self._blocks[start] = start + size
        return Loan(self, start, input_size, room_size)

    def free(self, start: int) -> None:
        with self._freed:
            del self._blocks[start]
            self._freed.notify_all()

    def lose(self, start: int) -> None:
        with self._freed:
            self._lost_bytes += self._blocks[start] - start

    def _first_fit(self, size: int) -> int | None:
        gap = 0
        for start in sorted(self._blocks):
            if start - gap >= size:
                break
            gap = self._blocks[start]
        return gap if gap + size <= len(self.memory) else None

    def _offer(self, path: str, file: int) -> str:
        connection = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        weakref.finalize(self, connection.close)  # The token is good while it is open.
        _offers.add(connection)
        connection.settimeout(_OFFER_SECONDS)
        connection.connect(f"{path}.memory")
        socket.send_fds(connection, [b"sluice.v1"], [file])
        answer = connection.recv(1024).decode(errors="replace")
        # Another instance answers where the server has just been replaced, or is behind a proxy.
        if not answer.startswith(taken := f"ok {self.instance} "):
            raise ConnectionRefusedError(answer)
        return answer.removeprefix(taken)


class Loan:
    """An image's input, and after it the room for its result."""

    def __init__(self, region: _Region, start: int, input_size: int, room_size: int) -> None:
        self._region = region
        self._start = start
        self._room_start = start + input_size
        self.room = region.memory[self._room_start : self._room_start + room_size]

    def write(self, chunks: Iterable[memoryview]) -> None:
        at = self._start
        for chunk in chunks:  # NumPy copies without the GIL.
            self._region.memory[at : at + len(chunk)] = np.frombuffer(chunk, np.uint8)
            at += len(chunk)

    def places(self) -> dict[str, Any]:
        """The fields of the proto's SharedPlaces."""
        return {
            "token": self._region.token,
            "input_offset": self._start,
            "room_offset": self._room_start,
            "room_length": len(self.room),
        }

    def release(self) -> None:
        """Call it once all the image's results have come and were copied out."""
        self._region.free(self._start)

    def write_off(self) -> None:
        """Its stream has ended first. The server may still use it, so it is never lent again."""
        self._region.lose(self._start)


def _make_memfd() -> int:
    """Through the C library, as such a Python lacks os.memfd_create too."""
    create = getattr(ctypes.CDLL(None), "memfd_create", None)
    file: int = create(b"sluice", _MFD_CLOEXEC | _MFD_ALLOW_SEALING) if create else -1
    if file < 0:
        raise OSError("cannot make a memfd")
    return file


def _rounded(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


def _after_fork() -> None:
    """The child never uses its parent's regions, and must not make the server keep them."""
    for connection in list(_offers):
        connection.close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
