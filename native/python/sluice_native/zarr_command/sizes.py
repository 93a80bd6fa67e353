"""Cuts an array into the parts that tasks write, and those into blocks."""

import itertools
import math
from collections.abc import Iterator, Mapping

from ..blocks.job import Lengths, Part, Round

# What a block reads, without its halo. It is the same on any machine, so any can finish a run.
_SAMPLES = 1 << 25
# What a block may read, and a part may hold, where less would do much of the work again.
_MOST_WITH_HALO = 4 * _SAMPLES
_MOST_HELD = 8 * _SAMPLES


def block_of_round(
    round_: Round, unit: Lengths, side: int | None, fixed: Lengths
) -> dict[str, int]:
    """As `block_size`, but with regard to what the chain reads."""
    scales = {axis: source.scale for axis, source in round_.sources.items()}
    # A projection reads the whole depth, so each cut through a chunk decodes all of those again.
    most = _MOST_HELD if round_.projected else 2 * _SAMPLES
    size = block_size(round_.lengths, unit, scales, side, fixed, most)
    while side is None and (better := _with_less_halo(round_, size, unit)):
        size = better
    return size


def _with_less_halo(round_: Round, size: Lengths, unit: Lengths) -> dict[str, int] | None:
    """Twice as long where the halo outweighs it, and half as wide if it must be."""
    lengths, load = round_.lengths, round_.load(size)
    thin = max(load.excess, key=load.excess.__getitem__)
    if load.excess[thin] <= 2:
        return None
    new = {**size, thin: min(2 * size[thin], lengths[thin])}
    if round_.load(new).samples > _MOST_WITH_HALO:
        wide = min(load.excess, key=lambda axis: (size[axis] == 1, load.excess[axis]))
        half = -(-new[wide] // 2)
        new[wide] = half - half % unit[wide] if half > unit[wide] else half
    more = round_.load(new)
    fits = math.prod(in_units(new, unit, lengths).values()) <= _MOST_HELD
    fits &= more.samples <= max(load.samples, _MOST_WITH_HALO)
    saves = math.prod(more.excess.values()) < 0.9 * math.prod(load.excess.values())
    return new if fits and saves else None


def block_size(
    lengths: Lengths,
    unit: Lengths,
    scales: Mapping[str, float],
    side: int | None,
    fixed: Lengths,
    most: int = 2 * _SAMPLES,
) -> dict[str, int]:
    """A multiple of `unit`, or less where that is too large.

    scales: for each axis in space, the input's samples in one of these.
    side: the user's wish for those axes.
    fixed: the axes that have their size already.
    most: the samples that it may read before it is less than `unit`.
    """
    size = {axis: min(unit.get(axis, n), n) for axis, n in lengths.items()} | dict(fixed)
    if side is not None:
        return size | _of_side(side, {axis: size[axis] for axis in scales}, lengths)

    def read(axis: str) -> float:
        return size[axis] * max(1, abs(scales.get(axis, 1)))

    def samples() -> float:
        return math.prod(map(read, size))

    while samples() > most and (axes := [axis for axis in scales if size[axis] > 1]):
        longest = max(axes, key=read)
        size[longest] = -(-size[longest] // 2)
    while 2 * samples() <= _SAMPLES and (
        axes := [a for a in size if size[a] < lengths[a] and a not in fixed]
    ):
        shortest = min(axes, key=lambda axis: (axis not in scales, read(axis)))
        size[shortest] = min(2 * size[shortest], lengths[shortest])
    return size


def _of_side(side: int, unit: Lengths, lengths: Lengths) -> dict[str, int]:
    """A cube, or as many samples in a flatter shape where the units around a cube hold far more."""
    size = {
        axis: min(side if side < n else round(side / n) * n, lengths[axis])
        for axis, n in unit.items()
    }
    samples, cube = math.prod(size.values()), side ** sum(lengths[axis] > 1 for axis in unit)
    while math.prod(in_units(size, unit, lengths).values()) > 2 * max(cube, samples) and (
        axes := [axis for axis in size if size[axis] > unit[axis]]
    ):
        longest = max(axes, key=size.__getitem__)
        size[longest] = max(1, size[longest] // unit[longest] // 2) * unit[longest]
    while 2 * math.prod(size.values()) <= samples and (
        axes := [axis for axis in size if size[axis] < unit[axis]]
    ):
        shortest = min(axes, key=size.__getitem__)
        size[shortest] = min(2 * size[shortest], unit[shortest])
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
