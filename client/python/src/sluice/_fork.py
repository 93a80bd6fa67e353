"""Runs a client's work where gRPC can: here, or after a fork in a helper process.

gRPC hangs in a child that was forked after its threads began, as a data loader's workers often are.
Such a child hands its inputs to a fresh interpreter, one at a time as they are asked for.
"""

import functools
import multiprocessing
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from multiprocessing.connection import Connection as Pipe
from typing import Any, TypeVar

from ._connections import Connection, Connections
from ._error import Error

Output = TypeVar("Output")
Work = Callable[[Connections, Iterator[Any]], Generator[Output, None, None]]

_used_grpc = False
_inherited_grpc = False
_inherited_connections: list[Connection] = []  # Never dropped: closing them would hang too.
_idle_helpers: list["_HelperProcess"] = []


def run(
    work: Work[Output], connections: Connections, inputs: Iterator[Any]
) -> Generator[Output, None, None]:
    """Yields the outputs of `work`. It, its inputs and outputs must pickle; no input is None."""
    global _used_grpc
    _used_grpc = True
    if not _inherited_grpc:
        yield from work(connections, inputs)
        return
    try:
        helper = _idle_helpers.pop()
    except IndexError:
        helper = _HelperProcess()
    yield from helper.run(work, connections, inputs)


class _HelperProcess:
    def __init__(self) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        # A data loader's workers are daemons, which multiprocessing allows no children.
        code = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as m; m._serve(%d)"
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-c", code % theirs.fileno(), *sys.path],
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the caller, who then ends it.
            )

    def run(
        self, work: Work[Output], connections: Connections, inputs: Iterator[Any]
    ) -> Generator[Output, None, None]:
        try:
            self._pipe.send((work, pickle.dumps(connections)))
            while (message := self._pipe.recv())[0] != "end":
                if message[0] == "input":
                    self._pipe.send(next(inputs, None))
                else:
                    yield message[1]
        except BaseException:
            self._process.kill()
            self._process.wait()
            raise
        _idle_helpers.append(self)
        if message[1]:
            raise message[1]


def _serve(descriptor: int) -> None:
    pipe = Pipe(descriptor)
    load_once = functools.cache(pickle.loads)

    def next_input() -> Any:
        pipe.send(("input",))
        return pipe.recv()

    with suppress(EOFError, ConnectionError):  # The caller has exited.
        while True:
            work, connections = pipe.recv()
            try:
                for output in work(load_once(connections), iter(next_input, None)):
                    pipe.send(("output", output))
                pipe.send(("end", None))
            except Error as error:
                pipe.send(("end", error))


def _after_fork() -> None:
    global _inherited_grpc
    _inherited_grpc = _used_grpc
    _inherited_connections.extend(Connection.all)
    _idle_helpers.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
