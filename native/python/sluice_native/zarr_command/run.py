"""One run, from the checks before it to the result under its name."""

import hashlib
import itertools
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dask.utils import format_bytes
from sluice._error import Error

from ..blocks.recipe import Recipe
from ..blocks.servers import Servers
from .folder import Destination
from .result import Result
from .scheduler import scheduler_at
from .source import Source


@dataclass(frozen=True)
class Settings:
    input: Path
    output: Path
    axes: str | None
    block: int | None
    overwrite: bool
    scheduler: str | None
    shows_progress: bool


def run(
    settings: Settings, recipe: Recipe, servers: Servers | None, warn: Callable[[str], None]
) -> str:
    """Returns a summary. Raises Error or OSError."""
    source = Source(settings.input, settings.axes, recipe.options.volume, warn)
    result = Result(source, recipe, settings.block, warn)
    files, stored = source.survey()
    identity = repr((files, source.axes, recipe.digest, settings.block))
    fingerprint = hashlib.sha256(identity.encode()).hexdigest()[:32]
    destination = Destination(settings.output, source.places(), fingerprint, settings.overwrite)
    progress = destination.progress
    filtering = result.filtering(progress, servers)
    writers = [filtering, *result.shrinkings(progress)]
    if not destination.is_named:
        _check_disk(source, stored, result, destination.room(), warn)
    # A chunk is decoded whole, however little of it is needed.
    chunk = math.prod(source.chunk) * source.array.dtype.itemsize
    task_bytes = max(writer.bytes() for writer in writers) + 2 * chunk

    parts = left = 0
    with (
        scheduler_at(settings.scheduler, task_bytes, warn) as scheduler,
        destination.making(result.create),
    ):
        scheduler.check_reaches([source.path, progress.path])
        levels = (w.stage(f"level {w.number}" if w.number else "filtering") for w in writers)
        for stage in itertools.chain(filtering.measuring_stages(), levels):
            parts, left = parts + stage.parts, left + len(stage.keys)
            if stage.keys:
                if settings.shows_progress:
                    print(stage.title, file=sys.stderr)
                scheduler.run(stage, settings.shows_progress)
        if source.survey()[0] != files:
            raise Error(f"{settings.input} changed while it was read", "corrupt_file")
        for note in progress.notes():
            warn(note)
    shape = "x".join(str(result.lengths[axis]) for axis in result.stored)
    earlier = f" ({parts - left} of {parts} parts were done already)" if left < parts else ""
    return f"wrote {settings.output}, {shape} {result.dtype}{earlier}"


def _check_disk(
    source: Source, stored: int, result: Result, room: int, warn: Callable[[str], None]
) -> None:
    """The result is likely to be as sparse as the input, and to compress as well."""
    needed = int(result.bytes() * stored / source.array.nbytes)
    if needed <= room:
        if result.bytes() > room:
            warn(
                f"the result is {format_bytes(result.bytes())} in full, and its disk has "
                f"{format_bytes(room)}; it fits only if it compresses, or is mostly its fill value"
            )
        return
    cause = f"the result needs about {format_bytes(needed)}, and its disk has {format_bytes(room)}"
    if not source.array.compressors:
        raise Error(cause, "bad_option")
    warn(f"{cause}; it fits only if it compresses better than the input")
