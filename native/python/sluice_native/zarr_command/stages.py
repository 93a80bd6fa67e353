"""The tasks of a run. Each reads and writes the files itself, so only tallies pass between them."""

import math
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from dask.task_spec import DataNode, Task, TaskRef
from numpy.typing import NDArray

from ..blocks.graphs import Graph, add_sum
from ..blocks.job import Lengths, Part, count_of, lengths_of, middle
from ..blocks.work import Tallies, Work
from . import storage
from .folder import Progress
from .sizes import parts_of, whole


class Stage(NamedTuple):
    """What is left to do of a stage, which must end before the next begins."""

    title: str
    graph: Graph
    keys: list[Any]
    parts: int  # With those that are done.


class Sweep(NamedTuple):
    """One round of one channel."""

    work: Work
    block: Lengths

    def bytes(self) -> int:
        """About the memory that one of its blocks takes."""
        part = middle(self.work.round.lengths, self.block)
        samples = math.prod(map(count_of, self.work.needs(part).values()))
        job, blocks = self.work.job, self.work.round.blocks
        read = samples * (2 * np.dtype(job.dtype).itemsize + (8 if job.carrier else 0))
        made = math.prod(self.block.values()) * np.dtype(blocks.dtype).itemsize
        return read + made + (0 if self.work.servers else self.work.scratch_bytes(part))


@dataclass(frozen=True)
class Writer(ABC):
    """Fills one array of the result, a part at a time."""

    progress: Progress
    number: int
    path: Path
    lengths: Lengths
    stored: str  # Its axes, which lack the depth after a projection.
    dtype: str
    size: Lengths  # Of a part.

    @abstractmethod
    def blocks(self, part: Part, notes: list[str]) -> Iterator[tuple[Part, NDArray[Any]]]:
        """Those that make up the part, each with its samples."""

    def bytes(self) -> int:
        """About the memory that a task takes. Zarr copies a part as it encodes it."""
        return 3 * math.prod(self.size.values()) * np.dtype(self.dtype).itemsize

    def stage(self, title: str) -> Stage:
        graph, shared = _graph_with(self, f"level-{self.number}")
        parts, keys = list(parts_of(whole(self.lengths), self.size)), []
        for number, part in enumerate(parts):
            if not self.progress.has(name := _name(f"level-{self.number}", part)):
                keys.append(key := (f"write-{shared.key}", number))
                graph[key] = Task(key, _write, shared, name, part)
        return Stage(title, graph, keys, len(parts))


def _write(writer: Writer, name: str, part: Part) -> None:
    if writer.progress.has(name):  # Dask repeats the tasks of a worker that it has lost.
        return
    notes: list[str] = []
    lengths = lengths_of(part)
    samples = np.empty(tuple(lengths.values()), writer.dtype)
    for block, made in writer.blocks(part, notes):
        samples[tuple(slice(a - part[x][0], b - part[x][0]) for x, (a, b) in block.items())] = made
    shape = [lengths[axis] for axis in writer.stored]
    storage.write(writer.path, {axis: part[axis] for axis in writer.stored}, samples.reshape(shape))
    writer.progress.note(notes)
    writer.progress.mark(name)


@dataclass(frozen=True)
class Filtering(Writer):
    source: Path
    channels: Sequence[Sequence[Sweep]]

    def blocks(self, part: Part, notes: list[str]) -> Iterator[tuple[Part, NDArray[Any]]]:
        for own in parts_of(part, {**self.size, "c": 1}):
            sweeps = self._sweeps(own)
            work, size = sweeps[-1]
            measured = self._measured(own, len(sweeps) - 1)
            for block in parts_of(own, size):
                pixels = storage.read(self.source, work.needs(block))
                yield block, work.filter(pixels, block, measured, notes)

    def bytes(self) -> int:
        return super().bytes() + max(each.bytes() for sweeps in self.channels for each in sweeps)

    def measuring_stages(self) -> Iterator[Stage]:
        """Each is made once those before it have run."""
        batch = {axis: run for axis, run in whole(self.lengths).items() if axis.islower()}
        for number in range(max(map(len, self.channels)) - 1):
            graph, shared = _graph_with(self, f"round-{number}")
            keys, count = [], 0
            for group, images in enumerate(parts_of(batch, {**self.size, "c": 1})):
                if number + 1 >= len(sweeps := self._sweeps(images)):
                    continue
                count += 1
                if self.progress.has(name := _tallies_name(number, images)):
                    continue
                work, size = sweeps[number]
                counted: list[Any] = []
                for block in parts_of({**whole(work.round.lengths), **images}, size):
                    counted.append(key := (f"count-{shared.key}", group, len(counted)))
                    graph[key] = Task(key, Filtering._count, shared, number, block)
                total = add_sum(graph, (f"sum-{shared.key}", group), counted)
                keys.append(saved := (f"save-{shared.key}", group))
                graph[saved] = Task(saved, self.progress.save_tallies, name, total)
            yield Stage(f"measuring, round {number + 1}", graph, keys, count)

    def _count(self, number: int, block: Part) -> Tallies:
        work, _ = self._sweeps(block)[number]
        notes: list[str] = []
        pixels = storage.read(self.source, work.needs(block))
        tallies = work.count(pixels, block, self._measured(block, number), notes)
        self.progress.note(notes)
        return tallies

    def _sweeps(self, part: Part) -> Sequence[Sweep]:
        return self.channels[part["c"][0] if "c" in part else 0]

    def _measured(self, part: Part, rounds: int) -> list[Tallies]:
        return [self.progress.tallies(_tallies_name(number, part)) for number in range(rounds)]


@dataclass(frozen=True)
class Shrinking(Writer):
    """A level of a pyramid. Each sample is the mean of those that it covers and are not missing."""

    source: Path
    factors: Lengths
    block: Lengths
    nodata: float | None

    def blocks(self, part: Part, notes: list[str]) -> Iterator[tuple[Part, NDArray[Any]]]:
        for block in parts_of(part, self.block):
            needs = {x: [(a * self.factors[x], b * self.factors[x])] for x, (a, b) in block.items()}
            yield block, self._means(storage.read(self.source, needs))

    def bytes(self) -> int:
        read = math.prod(self.block.values()) * math.prod(self.factors.values())
        return super().bytes() + read * (3 * np.dtype(self.dtype).itemsize + 16)

    def _means(self, samples: NDArray[Any]) -> NDArray[Any]:
        missing = np.nan if self.nodata is None else self.nodata
        present = ~np.isnan(samples) & (samples != missing)
        factors = list(self.factors.values())
        counts = _sums(present, factors, np.uint32)
        with np.errstate(invalid="ignore"):
            means = _sums(np.where(present, samples, 0), factors, np.float64) / counts
        if samples.dtype.kind != "f":
            means = means.round()
        if not counts.all():
            means[counts == 0] = missing
        return np.asarray(means, samples.dtype)


def _sums(samples: NDArray[Any], factors: list[int], dtype: type) -> NDArray[Any]:
    """The last along an axis may cover fewer."""
    for axis, factor in enumerate(factors):
        if factor > 1:
            along = np.moveaxis(samples, axis, 0)
            sums: NDArray[Any] = along[::factor].astype(dtype)
            for first in range(1, factor):
                sums[: len(along[first::factor])] += along[first::factor]
            samples = np.moveaxis(sums, 0, axis)
    return samples


def _graph_with(value: object, name: str) -> tuple[Graph, TaskRef]:
    """Its keys are this run's own, as a cluster may still hold those of a killed one."""
    key = f"{name}-{uuid.uuid4().hex}"
    return {key: DataNode(key, value)}, TaskRef(key)


def _name(kind: str, part: Part) -> str:
    return "-".join([kind, *(f"{first}_{end}" for first, end in part.values())])


def _tallies_name(number: int, part: Part) -> str:
    return _name(f"round-{number}", {axis: run for axis, run in part.items() if axis.islower()})
