"""What the task graphs for Dask arrays and for Zarr have in common."""

from typing import Any, TypeAlias

from dask.task_spec import Task, TaskRef

from .work import add_tallies

Graph: TypeAlias = dict[Any, Any]

_ADDED_AT_ONCE = 16


def add_sum(graph: Graph, name: tuple[Any, ...], keys: list[Any]) -> TaskRef:
    """Adds a tree that sums the tallies under these keys. Its own keys begin as `name`."""
    while len(keys) > 1:
        groups = [keys[at : at + _ADDED_AT_ONCE] for at in range(0, len(keys), _ADDED_AT_ONCE)]
        keys = [(*name, len(groups), number) for number in range(len(groups))]
        for key, group in zip(keys, groups, strict=True):
            graph[key] = Task(key, add_tallies, *map(TaskRef, group))
    return TaskRef(keys[0])
