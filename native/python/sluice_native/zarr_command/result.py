"""What is to be written: the arrays, their metadata, and the tasks that fill them."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import zarr
from sluice._error import Error
from sluice._masks import filters_of

from ..blocks.job import Job, Lengths, Round
from ..blocks.recipe import Recipe
from ..blocks.servers import Servers
from ..blocks.work import Work
from . import storage
from .folder import Progress
from .ome import Level
from .sizes import block_of_round, block_size, in_units
from .source import Source
from .stages import Filtering, Shrinking, Sweep

_NAMES_OF_NODATA = {"_FillValue", "missing_value", "nodata"}
_PAST_FLOAT32 = ("float64", "int32", "uint32")
_FOLLOWED = {"_ARRAY_DIMENSIONS", "multiscales", "ome", "omero", "_creator"}


class Result:
    """Raises Error where the chain cannot take the source."""

    def __init__(
        self, source: Source, recipe: Recipe, side: int | None, warn: Callable[[str], None]
    ) -> None:
        self._source, self._side, self._warn = source, side, warn
        count = source.lengths.get("c", 1)
        dtype = source.array.dtype.name
        self._jobs = [Job(recipe, source.lengths, dtype, (c, count)) for c in range(count)]
        job, multiscale = self._jobs[0], source.multiscale
        self.dtype, self.lengths = job.result.dtype, job.result.lengths
        if (multiscale or count > 1) and "C" in self.lengths:
            raise Error("the chain makes colours, but this image's channels stay apart", "bad_step")
        drops_depth = job.result.projected and not multiscale
        self.stored = "".join(axis for axis in self.lengths if not (axis == "D" and drops_depth))
        self.levels = [Level("", tuple(self.lengths.values()), ())]
        if multiscale:
            self.levels = multiscale.levels_of(job)
            self._attributes = multiscale.attributes_of(self._jobs, self.levels)
        options = recipe.options
        given = options.exact_nodata or options.nodata
        self._given_nodata = given if options.HasField("nodata") else None
        self._nodata = job.result.blocks.nodata
        if self._nodata == options.nodata and job.result.blocks.dtype in _PAST_FLOAT32:
            self._nodata = self._given_nodata
        self._warn_of_chain()

    def bytes(self) -> int:
        """Without compression."""
        return sum(math.prod(level.shape) for level in self.levels) * np.dtype(self.dtype).itemsize

    def create(self, path: Path) -> None:
        source = self._source
        if source.multiscale:
            version = source.array.metadata.zarr_format
            group = zarr.create_group(path, zarr_format=version, attributes=self._attributes)
            for parent in {level.path.rpartition("/")[0] for level in self.levels} - {""}:
                group.require_group(parent)
        for model, level in zip(source.levels, self.levels, strict=True):
            lengths = {axis: self._lengths(level)[axis] for axis in self.stored}
            fill = storage.fill_value_of(model, self.dtype, self._given_nodata, self._nodata)
            storage.create_like(
                model, source.axes, path / level.path, lengths, self.dtype, fill, self._warn
            )

    def filtering(self, progress: Progress, servers: Servers | None) -> Filtering:
        unit, one = self._unit(0), {"c": 1} if "c" in self.lengths else {}
        last = self._block(self._jobs[0].result, unit, one)
        size = in_units(last, unit, self.lengths)
        images = {axis: length for axis, length in size.items() if axis.islower()} | one
        channels = []
        for job in self._jobs:
            sweeps = []
            for number, round_ in enumerate(job.rounds):
                block = last | images if round_ is job.result else self._block(round_, unit, images)
                notes: list[str] = []
                iterations = round_.iterations(block, "a larger --block gets more of it", notes)
                for note in notes:
                    self._warn(note)
                sweeps.append(Sweep(Work(job, number, iterations, servers), block))
            channels.append(sweeps)
        path = progress.result / self.levels[0].path
        return Filtering(
            progress,
            0,
            path,
            self.lengths,
            self.stored,
            self.dtype,
            size,
            self._source.path,
            channels,
        )

    def shrinkings(self, progress: Progress) -> list[Shrinking]:
        found = []
        for number, level in enumerate(self.levels[1:], 1):
            lengths, unit = self._lengths(level), self._unit(number)
            factors = dict(zip(lengths, level.factors, strict=True))
            scales = {axis: n for axis, n in factors.items() if axis.isupper() or n > 1}
            block = block_size(lengths, unit, scales, self._side, {})
            path, larger = (progress.result / self.levels[n].path for n in (number, number - 1))
            size = in_units(block, unit, lengths)
            found.append(
                Shrinking(
                    progress,
                    number,
                    path,
                    lengths,
                    self.stored,
                    self.dtype,
                    size,
                    larger,
                    factors,
                    block,
                    self._nodata,
                )
            )
        return found

    def _lengths(self, level: Level) -> dict[str, int]:
        return dict(zip(self.lengths, level.shape, strict=True))

    def _unit(self, number: int) -> dict[str, int]:
        unit = zip(self._source.axes, storage.unit_of(self._source.levels[number]), strict=True)
        return self.lengths | dict(unit)

    def _block(self, round_: Round, unit: Lengths, fixed: Lengths) -> dict[str, int]:
        colours = {"C": round_.lengths["C"]} if "C" in round_.lengths else {}
        return block_of_round(round_, unit, self._side, {**fixed, **colours})

    def _warn_of_chain(self) -> None:
        source, job = self._source, self._jobs[0]
        for each in self._jobs:
            voxel = source.multiscale.voxel if source.multiscale else (0, 0)
            for note in each.result.blocks.warnings(voxel):
                self._warn(note)
        if len(self._jobs) > 1 and filters_of(job.recipe.steps) & {"grey", "gray"}:
            self._warn("this image's channels stay apart, so grey leaves them as they are")
        names = set(source.array.attrs)
        if (said := names & _NAMES_OF_NODATA) and self._given_nodata is None:
            self._warn(f"the attribute {min(said)} marks no sample as missing; use --nodata")
        names |= set(source.multiscale.attributes if source.multiscale else ())
        moves = any(found != (axis, 1, 0) for axis, found in job.result.sources.items())
        moves |= any(self.lengths[axis] != length for axis, length in job.lengths.items())
        levels = [each.result.blocks.levels or (0, 0) for each in self._jobs]
        if (copied := sorted(names - _FOLLOWED)) and (moves or not np.allclose(levels, (1, 0))):
            self._warn(
                f"the chain changes {'positions' if moves else 'values'}, and these attributes "
                f"were copied as they are: {', '.join(copied)}"
            )
