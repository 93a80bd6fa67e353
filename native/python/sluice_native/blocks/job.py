"""The geometry of one array's way through a chain.

An axis is a letter. D, H, W and C are those of an image, and each in lower case counts images.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from .. import _core
from .._carriers import CARRIERS, keeps_type
from .recipe import Recipe

SPACE = "DHW"

Lengths: TypeAlias = Mapping[str, int]
Run: TypeAlias = tuple[int, int]  # The first place along an axis, and the end.
Part: TypeAlias = Mapping[str, Run]


class Source(NamedTuple):
    """Position p along an axis, from its outer edge, is p * scale + offset along the input's."""

    axis: str
    scale: float
    offset: float


class Load(NamedTuple):
    """What a block reads, with its halo."""

    samples: int
    excess: dict[str, float]  # Along each of its axes in space, how many times its own length.


class Job:
    """A recipe for an array, whose `lengths` are in the order of its axes.

    stack_channel: which channel of a hyperstack its images are, and how many that has.
    """

    def __init__(
        self, recipe: Recipe, lengths: Lengths, dtype: str, stack_channel: tuple[int, int] = (0, 1)
    ) -> None:
        self.arguments = recipe, tuple(lengths.items()), dtype, stack_channel
        self.recipe = recipe
        self.lengths = dict(lengths)
        self.dtype = dtype
        self.carrier = CARRIERS.get(dtype)
        self.casts_back = bool(self.carrier) and keeps_type(dtype, recipe.steps, recipe.options)
        self.batch_axes = [axis for axis in lengths if axis.islower()]
        # An image after the rounds that gave these tallies.
        self.after = functools.lru_cache(maxsize=4)(
            functools.partial(
                _core.Blocks,
                recipe.chain,
                [lengths.get(axis, 1) for axis in "DHWC"],
                self.carrier or dtype,
                stack_channel,
            )
        )
        # No geometry depends on what is measured, so any samples show the rounds.
        self.rounds = [Round(self, self.after(()))]
        while not self.rounds[-1].blocks.measured:
            tallies = (_core.tally_of_one_sample(),) * len(self.rounds)
            self.rounds.append(Round(self, self.after(tallies)))

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, self.arguments

    @property
    def result(self) -> Round:
        return self.rounds[-1]


class Round:
    """One pass over all blocks. The last makes the result, and any other an image to measure."""

    def __init__(self, job: Job, blocks: _core.Blocks) -> None:
        self.blocks = blocks
        made = dict(zip("DHWC", blocks.shape, strict=True))
        self.lengths = {axis: made.get(axis, length) for axis, length in job.lengths.items()}
        if made["C"] > 1:
            self.lengths["C"] = made["C"]
        self.projected = blocks.measured and blocks.projects and made["D"] == 1
        self.dtype = job.dtype if blocks.measured and job.casts_back else blocks.dtype
        self.sources = {
            axis: Source(SPACE[source], scale, offset)
            for axis, (source, scale, offset) in zip(SPACE, blocks.sources(), strict=True)
            if axis in job.lengths
        }
        self._input = job.lengths

    def needs(self, part: Part, iterations: int) -> dict[str, list[Run]]:
        """The places of the input that a part is made from. Under `wrap` an axis has two runs."""
        runs = dict(zip(SPACE, self.blocks.needs(in_space(part), iterations), strict=True))
        runs["C"] = [(0, self._input.get("C", 1))]
        return {axis: runs.get(axis) or [part[axis]] for axis in self._input}

    def load(self, size: Lengths) -> Load:
        """That of a block of this size, away from the edges."""
        needs = self.needs(middle(self.lengths, size), self.iterations(size, "", []))
        excess = {
            axis: count_of(needs[source]) / (size[axis] * abs(scale))
            for axis, (source, scale, _) in self.sources.items()
        }
        return Load(math.prod(map(count_of, needs.values())), excess)

    def iterations(self, size: Lengths, advice: str, notes: list[str]) -> int:
        """Those of a step that get their whole reach in blocks of this size. Zero is all."""
        count = self.blocks.practical_iterations([(0, size.get(axis, 1)) for axis in SPACE])
        if count:
            notes.append(
                f"an exact result needs a halo of {self._halo(0)} around each block, and gets one "
                f"of {self._halo(count)}, so it is inexact near the seams; {advice}"
            )
        return count

    def _halo(self, iterations: int) -> str:
        """As a size is written in a step. An edge cuts the halo of a middle pixel first."""
        pixel = {axis: (length // 2, length // 2 + 1) for axis, length in self.lengths.items()}
        around = self.needs(pixel, iterations)
        beside = self.needs(dict.fromkeys(pixel, (0, 1)), iterations)
        sides = []
        for axis in reversed(self.sources):
            held = count_of(around[axis])
            sides.append(held // 2 if held < self._input[axis] else count_of(beside[axis]) - 1)
        return "x".join(map(str, sides))


def in_space(part: Part) -> list[Run]:
    return [part.get(axis, (0, 1)) for axis in SPACE]


def middle(lengths: Lengths, size: Lengths) -> Part:
    return {axis: ((n - size[axis]) // 2, (n + size[axis]) // 2) for axis, n in lengths.items()}


def count_of(runs: list[Run]) -> int:
    return sum(end - first for first, end in runs)


def lengths_of(part: Part) -> dict[str, int]:
    return {axis: end - first for axis, (first, end) in part.items()}


@functools.lru_cache(maxsize=16)
def _unpickled(
    recipe: Recipe, lengths: tuple[tuple[str, int], ...], dtype: str, stack_channel: tuple[int, int]
) -> Job:
    return Job(recipe, dict(lengths), dtype, stack_channel)
