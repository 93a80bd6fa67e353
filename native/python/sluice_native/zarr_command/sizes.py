"""Cuts an array into the parts that tasks write, and those into blocks."""

import itertools
import math
from collections.abc import Iterator, Mapping

from ..blocks.job import Lengths, Part

# What a block reads, without its halo. It is the same on any machine, so any can finish a run.
_SAMPLES = 1 << 25


def block_size(
    lengths: Lengths, unit: Lengths, scales: Mapping[str, float], side: int | None, fixed: Lengths
) -> dict[str, int]:
    """A multiple of `unit`, or less where that is too large.

    scales: for each axis in space, the input's samples in one of these.
    side: the user's wish for those axes.
    fixed: the axes that have their size already.
    """
    size = {axis: min(unit.get(axis, n), n) for axis, n in lengths.items()} | dict(fixed)
    if side is not None:
        for axis in scales:
            rounded = side if side < size[axis] else round(side / size[axis]) * size[axis]
            size[axis] = min(rounded, lengths[axis])
        return size

    def read(axis: str) -> float:
        return size[axis] * max(1, abs(scales.get(axis, 1)))

    def samples() -> float:
        return math.prod(map(read, size))

    while samples() > 2 * _SAMPLES and (axes := [axis for axis in scales if size[axis] > 1]):
        longest = max(axes, key=read)
        size[longest] = -(-size[longest] // 2)
    while 2 * samples() <= _SAMPLES and (
        axes := [a for a in size if size[a] < lengths[a] and a not in fixed]
    ):
        shortest = min(axes, key=lambda axis: (axis not in scales, read(axis)))
        size[shortest] = min(2 * size[shortest], lengths[shortest])
    return size


def in_units(size: Lengths, unit: Lengths, lengths: Lengths) -> dict[str, int]:
    """Rounded up, so that no two tasks write one file."""
    return {axis: min(-(-n // unit[axis]) * unit[axis], lengths[axis]) for axis, n in size.items()}


def whole(lengths: Lengths) -> Part:
    return {axis: (0, length) for axis, length in lengths.items()}


def parts_of(part: Part, size: Lengths) -> Iterator[Part]:
    runs = (
        [(at, min(at + size[axis], end)) for at in range(first, end, size[axis])]
        for axis, (first, end) in part.items()
    )
    return (dict(zip(part, each, strict=True)) for each in itertools.product(*runs))


def middle(lengths: Lengths, size: Lengths) -> Part:
    return {axis: ((n - size[axis]) // 2, (n + size[axis]) // 2) for axis, n in lengths.items()}
