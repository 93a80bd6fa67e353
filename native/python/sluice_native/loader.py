"""Files to batches, decoded, filtered and stacked while the caller works on earlier ones."""

from __future__ import annotations

import itertools
import os
import re
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from sluice._error import Error, check_positive
from sluice._recipe import Chain

from . import _core
from ._errors import for_loader
from ._recipes import LoaderOptions, core_steps, load_steps, options_message
from .arrays import DeviceArray
from .pipeline import Pipeline

if TYPE_CHECKING:
    from typing_extensions import Unpack

Source: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview
StepsOfImage: TypeAlias = Callable[[int, tuple[int, int]], Chain]
Item = TypeVar("Item")

_SIZED_AHEAD = 2  # The batches whose files are read before their steps are asked for.


@dataclass(frozen=True, eq=False)
class Batch:
    """The results of the inputs that succeeded, and why the others did not.

    images: a DeviceArray, or on the CPU a NumPy array. `torch.from_dlpack` takes either.
    indices: the place of each image among all the inputs.
    errors: by that place. Each message names its file.
    warnings: likewise.
    """

    images: DeviceArray | NDArray[Any]
    indices: NDArray[np.int64]
    errors: dict[int, Error]
    warnings: dict[int, list[str]]


def batches(
    sources: Iterable[Source],
    steps: Chain | StepsOfImage = "identity",
    *,
    batch_size: int = 256,
    device: object = "cuda",
    layout: Literal["NCHW", "NHWC"] = "NCHW",
    prefetch: int = 8,
    max_megapixels: float = 200,
    **options: Unpack[LoaderOptions],
) -> Generator[Batch, None, None]:
    """Yields a Batch for each `batch_size` inputs, in order. It lacks those that failed.

    sources: paths, or files' bytes.
    steps: a chain, or a function that gives one for an input's index and (width, height). That is
        called in order, on the caller's thread.
    device: "cuda", "cuda:N" or "cpu", or such a torch.device.
    prefetch: the batches that are loaded at once.
    """
    if isinstance(sources, str | bytes | os.PathLike):
        raise TypeError("sources is one file; pass a list, such as sorted(Path(folder).iterdir())")
    if isinstance(steps, Pipeline):
        raise TypeError("steps is a Pipeline; pass its steps and options themselves")
    check_positive(batch_size=batch_size, prefetch=prefetch, max_megapixels=max_megapixels)
    if layout.upper() not in ("NCHW", "NHWC"):
        cause = f"layout is {layout!r}, but must be NCHW or NHWC"
        raise Error(cause, "bad_option", field="layout")
    try:
        loader = _core.Loader(
            core_steps(load_steps("identity" if callable(steps) else steps)),
            _core.Options(options_message(options, LoaderOptions)),
            _device_number(str(device)),
            layout.upper(),
            max_megapixels,
        )
    except Error as error:
        raise for_loader(error) from None
    parts = _parts(iter(sources), batch_size)
    return _run(loader, parts, steps if callable(steps) else None, prefetch)


class _Part:
    """The inputs of one batch."""

    def __init__(self, first: int, sources: tuple[str | bytes, ...]) -> None:
        self.first = first
        self.files = _core.Files(sources)
        self._sources = sources

    def load(self, loader: _core.Loader, own_steps: list[list[_core.Step]]) -> Batch:
        try:
            memory, errors, notes = loader.load(self.files, own_steps)
        except Error as refusal:
            raise for_loader(refusal) from None
        for place, error in errors.items():
            error.args = (f"{self._name(place)}: {error}",)
        warned: dict[int, list[str]] = {}
        for place, note in notes:
            text = f"{self._name(place)}: {note.decode(errors='replace')}"
            warned.setdefault(self.first + place, []).append(text)
        return Batch(
            memory.numpy() if memory.device is None else DeviceArray(memory),
            self.first + np.delete(np.arange(len(self._sources)), list(errors)),
            {self.first + place: error for place, error in errors.items()},
            warned,
        )

    def _name(self, place: int) -> str:
        source = self._sources[place]
        return repr(source) if isinstance(source, str) else f"input {self.first + place}"


def _parts(sources: Iterator[Source], size: int) -> Iterator[_Part]:
    for first in itertools.count(0, size):
        taken: list[str | bytes] = []
        try:
            taken.extend(map(_taken, itertools.islice(sources, size)))
        except Exception:
            if taken:
                yield _Part(first, tuple(taken))
            raise
        if not taken:
            return
        yield _Part(first, tuple(taken))


def _taken(source: Source) -> str | bytes:
    if isinstance(source, str | bytes):
        return source
    if isinstance(source, os.PathLike):
        return os.fsdecode(source)
    if isinstance(source, bytearray | memoryview):
        return bytes(source)  # Its owner may reuse it.
    raise TypeError(f"a source is a path or a file's bytes, not {type(source).__name__}")


def _run(
    loader: _core.Loader, parts: Iterator[_Part], steps_of: StepsOfImage | None, prefetch: int
) -> Generator[Batch, None, None]:
    owner, warned = os.getpid(), False
    threads = ThreadPoolExecutor(prefetch + _SIZED_AHEAD, "sluice loader")
    jobs = ((part, []) for part in parts) if steps_of is None else _sized(threads, parts, steps_of)
    loading = (threads.submit(part.load, loader, steps) for part, steps in jobs)
    try:
        for batch in _without_empty(map(Future.result, _ahead(loading, prefetch))):
            _core.release_memory()
            if batch.errors and not warned:
                warned = True
                first = next(iter(batch.errors.values()))
                warnings.warn(f"left out {first}; Batch.errors has every failure", stacklevel=2)
            yield batch
            if os.getpid() != owner:
                raise Error(
                    "a loader that began before a fork cannot go on after it", "bad_request"
                )
    finally:
        if os.getpid() == owner:
            threads.shutdown(cancel_futures=True)


def _without_empty(loaded: Iterator[Batch]) -> Iterator[Batch]:
    """A model could not take an empty batch, so its errors join those of a neighbour."""
    held = None
    try:
        for batch in loaded:
            if held is None:
                held = batch
            elif len(held.indices) and len(batch.indices):
                ready, held = held, batch
                yield ready
                del ready  # It would keep the batch's memory.
            else:
                errors, notes = held.errors | batch.errors, held.warnings | batch.warnings
                held = replace(batch if len(batch.indices) else held, errors=errors, warnings=notes)
    except Exception:
        if held is not None:
            yield held
        raise
    if held is not None:
        yield held


def _sized(
    threads: ThreadPoolExecutor, parts: Iterator[_Part], steps_of: StepsOfImage
) -> Iterator[tuple[_Part, list[list[_core.Step]]]]:
    def steps(index: int, size: tuple[int, int] | None) -> list[_core.Step]:
        return [] if size is None else core_steps(load_steps(steps_of(index, size)))

    reading: Iterator[tuple[_Part, Future[list[tuple[int, int] | None]]]] = (
        (part, threads.submit(part.files.sizes)) for part in parts
    )
    for part, sizes in _ahead(reading, _SIZED_AHEAD):
        yield part, [steps(*each) for each in enumerate(sizes.result(), part.first)]


def _ahead(items: Iterator[Item], count: int) -> Iterator[Item]:
    """Takes `count` items early. What the source raises comes after the items before it."""
    taken: deque[Item] = deque()
    failure = None
    try:
        for item in items:
            taken.append(item)
            if len(taken) > count:
                yield taken.popleft()
    except Exception as error:
        failure = error
    while taken:
        yield taken.popleft()
    if failure is not None:
        raise failure


def _device_number(device: str) -> int | None:
    if device == "cpu":
        return None
    if not (match := re.fullmatch(r"cuda(?::(\d{1,4}))?", device)):
        cause = f"device is {device!r}, but must be 'cuda', 'cuda:N' or 'cpu'"
        raise Error(cause, "bad_option", field="device")
    try:
        current = _core.current_device()
    except Error as error:
        suggested = {"device": ("cpu",)}
        cause = f"{error}; use device='cpu'"
        raise Error(cause, error.reason, field="device", suggestions=suggested) from None
    return int(match[1]) if match[1] else current
