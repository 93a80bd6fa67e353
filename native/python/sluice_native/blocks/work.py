"""What a task does with the pixels of one block."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sluice._error import Error

from .. import _core
from .._carriers import cast_back, widened
from .._kinds import kind_of
from .job import Job, Part, Round, in_space, lengths_of
from .servers import Servers

# One for each image of a part, in the order of the array. It is empty where the image needed none.
Tallies: TypeAlias = list[bytes]


class _Image(NamedTuple):
    number: int
    place: dict[str, int]  # In its block, along the axes that count images.
    blocks: _core.Blocks
    target: Any


@dataclass(frozen=True)
class Work:
    """One round of a job. `measured` has the sum of the tallies of each round before it."""

    job: Job
    number: int
    iterations: int
    servers: Servers | None

    @property
    def round(self) -> Round:
        return self.job.rounds[self.number]

    def needs(self, part: Part) -> dict[str, list[tuple[int, int]]]:
        return self.round.needs(part, self.iterations)

    def scratch_bytes(self, part: Part) -> int:
        return self.round.blocks.scratch_bytes(in_space(part), self.iterations)

    def filter(self, pixels: Any, part: Part, measured: Sequence[Tallies], notes: list[str]) -> Any:
        """That part of the result, from the pixels that it needs. It has the axes of `part`."""
        result = _empty(pixels, tuple(lengths_of(part).values()), self.round.blocks.dtype)
        images = (
            _Image(number, place, blocks, result[_index(part, place)])
            for number, place, blocks in self._images(part, measured)
        )
        for _ in self._run(pixels, part, images, _layout(part), notes):
            pass
        if self.job.casts_back:
            return cast_back(kind_of(type(result)), result, self.job.dtype)  # type: ignore[arg-type]
        return result

    def count(
        self, pixels: Any, part: Part, measured: Sequence[Tallies], notes: list[str]
    ) -> Tallies:
        lengths, goal = lengths_of(part), self.round.blocks
        shape = tuple(lengths.get(axis, 1) for axis in "DHWC")
        images = (
            _Image(number, place, blocks, _empty(pixels, shape, goal.dtype))
            for number, place, blocks in self._images(part, measured)
            if blocks.tables == goal.tables  # One without samples may have its table a round early.
        )
        tallies = [b""] * math.prod(lengths[axis] for axis in self.job.batch_axes)
        for number, _, blocks, made in self._run(pixels, part, images, "DHWC", notes):
            samples = made if isinstance(made, np.ndarray) else made.get()
            tallies[number] = blocks.count(in_space(part), _core.View(samples))
        return tallies

    def _images(
        self, part: Part, measured: Sequence[Tallies]
    ) -> Iterator[tuple[int, dict[str, int], _core.Blocks]]:
        """One at a time, as the tables of each may be large."""
        axes, lengths = self.job.batch_axes, lengths_of(part)
        for number, place in enumerate(np.ndindex(*(lengths[axis] for axis in axes))):
            tallies = tuple(each[number] for each in measured if each[number])
            yield number, dict(zip(axes, place, strict=True)), self.job.after(tallies)

    def _run(
        self, pixels: Any, part: Part, images: Iterator[_Image], layout: str, notes: list[str]
    ) -> Iterator[_Image]:
        """Yields each image once its target, which has that layout, is written."""
        job, space, given = self.job, in_space(part), _layout(self.job.lengths)
        kind = kind_of(type(pixels))  # type: ignore[arg-type]
        if job.carrier:
            pixels = widened(kind, pixels, job.dtype, job.carrier, notes)
        if self.servers is None:
            stream = kind.stream(pixels)
            for image in images:
                own = pixels[_index(job.lengths, image.place)]
                source, out = kind.view(own), kind.writable_view(image.target)
                notes += image.blocks.run(
                    space, self.iterations, source, given, out, layout, stream
                )
                kind.finish(own, source, image.target, True, stream)
                yield image
            return
        if not isinstance(pixels, np.ndarray):
            cause = "chunks on a GPU are filtered there; leave client out"
            raise Error(cause, "bad_option", field="client")
        images, to_send = itertools.tee(images)
        sent = (
            (
                _as_dhwc(pixels[_index(job.lengths, place)], given),
                blocks.message(space, self.iterations),
            )
            for _, place, blocks, _ in to_send
        )
        with closing(self.servers.filter(job.recipe, sent)) as results:
            for image, result in zip(images, results, strict=True):
                _as_dhwc(image.target, layout)[...] = result.array
                notes += result.warnings
                yield image


def add_tallies(*parts: Tallies) -> Tallies:
    """For parts that hold the same images."""
    return [_core.add_tallies(each) if each[0] else b"" for each in zip(*parts, strict=True)]


def _layout(axes: Iterable[str]) -> str:
    return "".join(filter(str.isupper, axes))


def _index(axes: Iterable[str], place: dict[str, int]) -> tuple[int | slice, ...]:
    return tuple(place.get(axis, slice(None)) for axis in axes)


def _empty(like: Any, shape: tuple[int, ...], dtype: str) -> Any:
    """CuPy answers NumPy's call for its own arrays."""
    return np.empty_like(like, dtype, order="C", shape=shape)


def _as_dhwc(image: Any, layout: str) -> Any:
    lacking = [axis for axis in "DHWC" if axis not in layout]
    axes = [*layout, *lacking]
    return image[(..., *[None] * len(lacking))].transpose([axes.index(axis) for axis in "DHWC"])
