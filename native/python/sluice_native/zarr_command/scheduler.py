"""Runs stages on this machine's threads, or on a Dask cluster."""

import importlib.util
import logging
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

import dask.threaded
import distributed
from dask.diagnostics import ProgressBar
from dask.system import CPU_COUNT
from dask.utils import format_bytes
from distributed.comm import CommClosedError
from distributed.diagnostics.progressbar import TextProgressBar
from distributed.system import MEMORY_LIMIT
from sluice._error import Error

from .stages import Stage

_CONNECT_SECONDS = 5


class Threads:
    def __init__(self, task_bytes: int) -> None:
        _check_memory(task_bytes, MEMORY_LIMIT, "this machine has")
        self._count = max(1, min(CPU_COUNT, MEMORY_LIMIT // 2 // task_bytes))

    def check_reaches(self, paths: list[Path]) -> None:
        """This process has opened them already."""

    def run(self, stage: Stage, shows_progress: bool) -> None:
        with ProgressBar(out=sys.stderr) if shows_progress else nullcontext():
            dask.threaded.get(stage.graph, stage.keys, num_workers=self._count)


class Cluster:
    def __init__(self, client: Any, task_bytes: int, warn: Callable[[str], None]) -> None:
        self._client = client
        workers = client.scheduler_info(n_workers=-1)["workers"]
        if not workers:
            warn("the cluster has no workers yet, so the run waits for one")
        for address, worker in workers.items():
            if limit := worker["memory_limit"]:
                share = limit // worker["nthreads"]
                _check_memory(task_bytes, share, f"each thread of the worker {address} has")

    def check_reaches(self, paths: list[Path]) -> None:
        # Defined here, so that it is sent whole to a worker that may lack this package.
        def lacking(names: list[str]) -> list[str]:
            packages = [n for n in ("sluice_native", "zarr") if not importlib.util.find_spec(n)]
            return packages + [name for name in names if not Path(name).exists()]

        for address, names in self._client.run(lacking, list(map(str, paths))).items():
            if names:
                cause = f"the worker {address} lacks {', '.join(names)}"
                raise Error(f"{cause}; each needs the packages and the same paths", "bad_option")

    def run(self, stage: Stage, shows_progress: bool) -> None:
        futures = self._client.get(stage.graph, stage.keys, sync=False)
        if shows_progress:
            with redirect_stdout(sys.stderr):
                TextProgressBar(futures, self._client.scheduler.address)
                print()
        self._client.gather(futures)


@contextmanager
def scheduler_at(
    address: str | None, task_bytes: int, warn: Callable[[str], None]
) -> Iterator[Threads | Cluster]:
    if address is None:
        yield Threads(task_bytes)
        return
    logging.disable()  # Dask logs tracebacks for the failures that it also raises.
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise Error(f"no answer from the scheduler at {address}", "unavailable") from None
    except (ValueError, TypeError) as error:
        raise Error(f"--scheduler is {address!r}: {error}", "bad_option") from None
    with client:
        try:
            yield Cluster(client, task_bytes, warn)
        except distributed.KilledWorker:
            cause = "several workers died on one block, perhaps for memory; try a smaller --block"
            raise Error(cause, "out_of_memory") from None
        except (CancelledError, CommClosedError):
            cause = f"the scheduler at {address} was lost; the same command finishes the run"
            raise Error(cause, "unavailable") from None


def _check_memory(needed: int, limit: int, owner: str) -> None:
    if needed > limit:
        raise Error(
            f"a task needs about {format_bytes(needed)} of memory, and {owner} "
            f"{format_bytes(limit)}; use a smaller --block, or smaller chunks or shards",
            "out_of_memory",
        )
