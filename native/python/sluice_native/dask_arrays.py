"""Filters Dask arrays, with a task for each chunk of the result, or for several thin ones."""

from __future__ import annotations

import bisect
import itertools
import math
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import dask
import dask.array as da
import numpy as np
from dask.core import flatten
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, DataNode, List, Task, TaskRef
from dask.tokenize import tokenize
from sluice._error import Error
from sluice._masks import is_masked
from sluice._recipe import Chain

from ._kinds import named, package_of
from ._recipes import ArrayOptions
from .blocks.graphs import Graph, add_sum
from .blocks.job import Job, Part, Round, Run, count_of
from .blocks.recipe import Recipe
from .blocks.servers import Servers
from .blocks.work import Tallies, Work
from .pipeline import Layout, checked_layout, usual_layout

if TYPE_CHECKING:
    from sluice import Client
    from typing_extensions import Unpack

Chunks: TypeAlias = dict[str, tuple[int, ...]]

# A task of several chunks may read this many samples, or twice what one chunk would.
_JOINED_SAMPLES = 1 << 25


def filter(
    array: da.Array,
    steps: Chain,
    *,
    layout: Layout | None = None,
    client: Client | str | None = None,
    **options: Unpack[ArrayOptions],
) -> da.Array:
    """The lazy equal of `sluice.filter` on the whole array, whatever its chunks.

    client: a sluice.Client or a server's address, to filter the blocks there and not in the tasks.
    """
    _check_array(array)
    notes: list[str] = []
    axes = (checked_layout(layout) or usual_layout(array.shape, notes)).replace("N", "n")
    if len(axes) != array.ndim:
        cause = f"the array has {array.ndim} axes, but the layout {axes.upper()} has {len(axes)}"
        raise Error(cause, "bad_request", field="layout")
    recipe = Recipe.of(steps, options, volume="D" in axes)
    servers = None if client is None else Servers(client)
    job = Job(recipe, dict(zip(axes, array.shape, strict=True)), array.dtype.name)
    notes += job.result.blocks.warnings((0, 0))

    at = axes.find("C")
    if at >= 0 and array.numblocks[at] > 1 and job.result.blocks.keeps_channels_apart:
        # So that a task holds one channel, and not all.
        count, planes = array.shape[at], []
        lengths = {axis.replace("C", "c"): n for axis, n in (job.lengths | {"C": 1}).items()}
        for channel in range(count):
            plane = array[(*[slice(None)] * at, slice(channel, channel + 1))]
            own = Job(recipe, lengths, job.dtype, (channel, count))
            planes.append(_filtered(plane, own, servers, notes))
        kept = [axis for axis in axes if not (axis == "D" and job.result.projected)].index("C")
        result = da.concatenate(planes, kept).rechunk({kept: array.chunks[at]})
    else:
        result = _filtered(array, job, servers, notes)
    for note in dict.fromkeys(notes):
        warnings.warn(note, stacklevel=2)
    return result


def _check_array(array: Any) -> None:
    if not isinstance(array, da.Array):
        is_zarr = package_of(type(array)) == "zarr"
        advice = "pass da.from_zarr(array)" if is_zarr else "use sluice.filter"
        cause = f"the array is {named(type(array))}, not a Dask array; {advice}"
        raise Error(cause, "bad_request")
    if any(map(math.isnan, array.shape)):
        cause = "the array's chunks have unknown sizes; call its compute_chunk_sizes() first"
        raise Error(cause, "bad_request")
    _check_chunk(array._meta)


def _check_chunk(chunk: Any) -> None:
    if isinstance(chunk, np.ndarray):
        if is_masked(chunk):
            cause = "the chunks are masked; fill them with dask.array.ma.filled, and pass nodata"
            raise Error(cause, "bad_request")
    elif package_of(type(chunk)) != "cupy":
        cause = f"a chunk is {named(type(chunk))}, but must be an array of NumPy or CuPy"
        raise Error(cause, "bad_request")


def _filtered(array: da.Array, job: Job, servers: Servers | None, notes: list[str]) -> da.Array:
    token = tokenize(array.name, job.recipe.digest, job.arguments[1:], servers and servers.state)
    given: Chunks = dict(zip(job.lengths, array.chunks, strict=True))
    edges = {axis: [0, *itertools.accumulate(sizes)] for axis, sizes in given.items()}
    graph: Graph = {}
    # Each of these is one value in the graph, to which the tasks refer.
    recipe_key = f"sluice-job-{token}"
    shared = job, servers, frozenset(job.result.blocks.warnings((0, 0)))
    graph[recipe_key] = DataNode(recipe_key, _Shared(*shared))
    measured: dict[tuple[int, ...], list[TaskRef]] = {}  # For each chunk of the batch.

    for number, round_ in enumerate(job.rounds):
        last = round_ is job.result
        wanted = _chunks_of(round_, job, given)
        chunks = _joined(round_, wanted)
        size = {axis: max(sizes) for axis, sizes in chunks.items()}
        iterations = round_.iterations(size, "larger chunks get more of it", notes)
        name = f"sluice-filter-{token}" if last else f"sluice-count-{number}-{token}"
        source = array.name if last else _add_copy(graph, array, name)
        counted: dict[tuple[int, ...], list[Any]] = {}
        for index, part in _parts(chunks):
            batch = tuple(index[axis] for axis in job.batch_axes)
            key = (name, *(n for axis, n in index.items() if axis != "D" or not round_.projected))
            needs = round_.needs(part, iterations)
            cuts = [_cuts(runs, edges[axis]) for axis, runs in needs.items()]
            inputs = itertools.product(*([cut[0] for cut in along] for along in cuts))
            shape = tuple(map(count_of, needs.values()))
            graph[key] = Task(
                key,
                _run_block,
                TaskRef(recipe_key),
                _Block(number, iterations, part, shape, cuts),
                List(*measured.get(batch, ())),
                *(TaskRef((source, *chunk)) for chunk in inputs),
            )
            counted.setdefault(batch, []).append(key)
        for batch, keys in {} if last else counted.items():
            total = add_sum(graph, (f"sluice-sum-{number}-{token}", *batch), keys)
            measured.setdefault(batch, []).append(total)

    if job.result.projected:
        del chunks["D"], wanted["D"]
    meta = np.empty_like(array._meta, job.result.dtype, shape=(0,) * len(chunks))
    layers = HighLevelGraph.from_collections(name, graph, dependencies=[array])
    result = da.Array(layers, name, tuple(chunks.values()), meta=meta)
    if "C" in given and job.lengths["C"] == job.result.lengths["C"]:
        wanted["C"] = given["C"]
    return result if wanted == chunks else result.rechunk(tuple(wanted.values()), method="tasks")


def _chunks_of(round_: Round, job: Job, given: Chunks) -> Chunks:
    """The input's where a side stays. Otherwise even ones, which read and write no more."""
    chunks: Chunks = {}
    for axis, length in round_.lengths.items():
        source, scale, _ = round_.sources.get(axis, (axis, 1, 0))
        if axis == "C":
            chunks[axis] = (length,)
        elif length == job.lengths[source]:
            chunks[axis] = tuple(size for size in given[source] if size) or (0,)
        else:
            size = max(1, round(max(given[source]) / max(1, abs(scale))))
            chunks[axis] = tuple(min(size, length - first) for first in range(0, length, size))
    return chunks


def _joined(round_: Round, chunks: Chunks) -> Chunks:
    """Those of the tasks, which cover several along an axis where the halo would outweigh one."""
    size = {axis: max(sizes) for axis, sizes in chunks.items()}
    load = round_.load(size)
    most = max(_JOINED_SAMPLES, 2 * load.samples)
    thin = {axis for axis, excess in load.excess.items() if excess > 2}
    while axes := sorted(axis for axis in thin if load.excess[axis] > 1.5):
        axis = max(axes, key=load.excess.__getitem__)
        larger = size | {axis: min(2 * size[axis], round_.lengths[axis])}
        if larger != size and (more := round_.load(larger)).samples <= most:
            size, load = larger, more
        else:
            thin.remove(axis)
    return {axis: _grouped(sizes, size[axis]) for axis, sizes in chunks.items()}


def _grouped(sizes: tuple[int, ...], most: int) -> tuple[int, ...]:
    if most == max(sizes):
        return sizes
    groups = [0]
    for size in sizes:
        if groups[-1] + size > most:
            groups.append(0)
        groups[-1] += size
    return tuple(groups)


def _parts(chunks: Chunks) -> Iterator[tuple[dict[str, int], Part]]:
    runs = [
        list(enumerate(itertools.pairwise([0, *itertools.accumulate(sizes)])))
        for sizes in chunks.values()
    ]
    for each in itertools.product(*runs):
        index, part = zip(*each, strict=True)
        yield dict(zip(chunks, index, strict=True)), dict(zip(chunks, part, strict=True))


def _cuts(runs: list[Run], edges: list[int]) -> list[tuple[int, int, int, int]]:
    """Along one axis: a chunk, its first place that is needed, how many are, and where they go."""
    cuts, place = [], 0
    for first, end in runs:
        while first < end:
            chunk = bisect.bisect_right(edges, first) - 1
            count = min(end, edges[chunk + 1]) - first
            cuts.append((chunk, first - edges[chunk], count, place))
            first, place = first + count, place + count
    return cuts or [(0, 0, 0, 0)]  # An empty batch.


def _add_copy(graph: Graph, array: da.Array, name: str) -> str:
    """Adds the array's tasks under other keys, and gives its new name.

    Dask would otherwise hold every chunk from one round to the next. Its own `clone` leaves out
    tasks that are objects.
    """
    with dask.config.set({"optimization.fuse.active": True}):
        tasks = array.__dask_optimize__(array.dask, array.__dask_keys__())
    suffix = tokenize(name)

    def renamed(key: Any) -> Any:
        return (f"{key[0]}-{suffix}", *key[1:]) if isinstance(key, tuple) else f"{key}-{suffix}"

    # Data is in memory anyway, be it in the graph or on a cluster.
    copied = {
        key
        for key, task in tasks.items()
        if isinstance(task, Task | Alias) and key not in task.dependencies
    }
    for key, task in tasks.items():
        if key in copied:
            new_keys = {each: renamed(each) for each in task.dependencies if each in copied}
            graph[renamed(key)] = task.substitute(new_keys, key=renamed(key))
        elif isinstance(task, DataNode):
            graph[key] = task
    for key in set(flatten(array.__dask_keys__())) - copied:
        graph[renamed(key)] = Alias(renamed(key), key)
    return str(renamed(array.name))


class _Shared(NamedTuple):
    job: Job
    servers: Servers | None
    warned: frozenset[str]


class _Block(NamedTuple):
    round: int
    iterations: int
    part: Part
    shape: tuple[int, ...]  # Of its input.
    cuts: list[list[tuple[int, int, int, int]]]


def _run_block(shared: _Shared, block: _Block, measured: Sequence[Tallies], *chunks: Any) -> Any:
    work = Work(shared.job, block.round, block.iterations, shared.servers)
    pixels = _gathered(block, chunks, shared.job.dtype)
    notes: list[str] = []
    if work.round is shared.job.result:
        result = work.filter(pixels, block.part, measured, notes)
        if work.round.projected:
            result = result.squeeze(list(block.part).index("D"))
    else:
        result = work.count(pixels, block.part, measured, notes)
    for note in set(notes) - shared.warned:
        warnings.warn(note, stacklevel=1)
    return result


def _gathered(block: _Block, chunks: Sequence[Any], dtype: str) -> Any:
    for chunk in chunks:
        _check_chunk(chunk)
        if chunk.dtype.name != dtype:
            raise Error(f"a chunk is {chunk.dtype}, but its array says {dtype}", "bad_request")
    pixels = np.empty_like(chunks[0], dtype, order="C", shape=block.shape)
    for chunk, cuts in zip(chunks, itertools.product(*block.cuts), strict=True):
        piece = chunk[tuple(slice(first, first + count) for _, first, count, _ in cuts)]
        if len(chunks) == 1 and piece.shape == block.shape:
            return piece
        place = tuple(slice(at, at + count) for _, _, count, at in cuts)
        if piece.shape != pixels[place].shape:
            raise Error("a chunk is smaller than its array says", "bad_request")
        pixels[place] = piece
    return pixels
