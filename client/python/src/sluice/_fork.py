"""Runs a client's work where gRPC can: here, or after a fork in a helper process.

gRPC hangs in a child that was forked after its threads began, as a data loader's workers often are.
Such a child hands all its work to one fresh interpreter. Work, inputs and reports must pickle.
"""

import functools
import itertools
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection as Pipe
from queue import Empty, SimpleQueue
from typing import Any, Protocol, TypeAlias, TypeVar, cast

from ._connections import Connection, Connections
from ._error import Error

Output = TypeVar("Output")


class Worker(Protocol):
    """None of these blocks."""

    def start(self) -> None: ...
    def submit(self, item: Any, /) -> None: ...
    def close(self) -> None: ...


Report: TypeAlias = Callable[[Any], None]  # Takes a worker's outputs, or an exception.
Work: TypeAlias = Callable[[Connections, Report], Worker]

_SIGNAL_SECONDS = 0.1

_used_grpc = False
_inherited_grpc = False
_inherited_connections: list[Connection] = []  # Never dropped: closing them would hang too.
_helper: "_HelperProcess | None" = None
_helper_lock = threading.Lock()


def start(work: Work, connections: Connections, report: Report) -> Worker:
    worker = _Proxy(work, connections, report) if _needs_helper() else work(connections, report)
    try:
        worker.start()
    except BaseException:  # Such as Ctrl-C, after which nobody else could close it.
        worker.close()
        raise
    return worker


def call(function: Callable[[Connections], Output], connections: Connections) -> Output:
    if not _needs_helper():
        return function(connections)
    inbox = Inbox()
    with closing(start(_Caller, connections, inbox.put)) as caller:
        caller.submit(function)
        answer = inbox.get()
    if isinstance(answer, Exception):
        raise answer
    return cast(Output, answer)


class Inbox:
    """A worker's reports, for a caller that blocks."""

    def __init__(self) -> None:
        self._process = os.getpid()
        self._queue: SimpleQueue[Any] = SimpleQueue()
        self.put = self._queue.put
        self.empty = self._queue.empty

    def get(self) -> Any:
        while os.getpid() == self._process:
            with suppress(Empty):  # A signal that reaches another thread would not end the wait.
                return self._queue.get(timeout=_SIGNAL_SECONDS)
        raise RuntimeError("a map that began before a fork cannot go on in the child")


def _needs_helper() -> bool:
    global _used_grpc
    _used_grpc = True
    return _inherited_grpc


class _Caller:
    """The Worker that calls each function that it is given."""

    def __init__(self, connections: Connections, report: Report) -> None:
        self._connections = connections
        self._report = report

    def start(self) -> None:
        pass

    def submit(self, function: Callable[[Connections], Any]) -> None:
        threading.Thread(target=self._call, args=(function,), daemon=True).start()

    def close(self) -> None:
        pass

    def _call(self, function: Callable[[Connections], Any]) -> None:
        try:
            self._report(function(self._connections))
        except Exception as error:
            self._report(error)


class _Proxy:
    """Stands for a Worker in the helper process."""

    _numbers = itertools.count()

    def __init__(self, work: Work, connections: Connections, report: Report) -> None:
        global _helper
        self._number = next(self._numbers)
        self._arguments = work, pickle.dumps(connections)
        with _helper_lock:
            self._helper = _helper = _helper or _HelperProcess()
            self._helper.reports[self._number] = report

    def start(self) -> None:
        self._helper.outbox.put((self._number, "start", self._arguments))

    def submit(self, item: Any) -> None:
        self._helper.outbox.put((self._number, "submit", item))

    def close(self) -> None:
        self._helper.reports.pop(self._number, None)
        self._helper.outbox.put((self._number, "close", None))


class _HelperProcess:
    """A thread serves each direction of its pipe, so that no caller blocks."""

    def __init__(self) -> None:
        self.reports: dict[int, Report] = {}
        self.outbox: SimpleQueue[tuple[int, str, Any] | None] = SimpleQueue()
        self._pipe, theirs = multiprocessing.Pipe()
        threading.Thread(target=self._run, args=(theirs,), name="sluice fork", daemon=True).start()

    def _run(self, theirs: Pipe) -> None:
        global _helper
        # A data loader's workers are daemons, which multiprocessing allows no children.
        code = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as m; m._serve(%d)"
        try:
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-c", code % theirs.fileno(), *sys.path],
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,  # Ctrl-C is for the caller.
                )
            try:
                threading.Thread(target=self._write, name="sluice fork", daemon=True).start()
                while True:
                    self._deliver(*self._pipe.recv())
            finally:
                process.kill()
                process.wait()
        except Exception as error:
            cause = f"the helper process of this forked one has ended: {error!r}"
        with _helper_lock:
            _helper = None
        self.outbox.put(None)
        for number in list(self.reports):
            self._deliver(number, Error(cause, "unavailable", retryable=True))

    def _deliver(self, number: int, message: Any) -> None:
        if report := self.reports.get(number):
            report(message)

    def _write(self) -> None:
        with suppress(OSError):  # The reader reports that.
            for message in iter(self.outbox.get, None):
                self._pipe.send(message)


def _serve(descriptor: int) -> None:
    pipe = Pipe(descriptor)
    sending = threading.Lock()
    load_once = functools.cache(pickle.loads)
    workers: dict[int, Worker] = {}

    def report(number: int, message: Any) -> None:
        with sending, suppress(OSError):
            pipe.send((number, message))

    with suppress(EOFError, OSError):  # The caller has exited.
        while True:
            number, verb, argument = pipe.recv()
            if verb == "start":
                work, connections = argument
                workers[number] = work(load_once(connections), functools.partial(report, number))
                workers[number].start()
            elif verb == "submit":
                workers[number].submit(argument)
            elif number in workers:
                workers.pop(number).close()


def _after_fork() -> None:
    global _inherited_grpc, _helper, _helper_lock
    _inherited_grpc = _used_grpc
    _inherited_connections.extend(Connection.all)
    _helper, _helper_lock = None, threading.Lock()


# A fork before this module is loaded needs no hook, as no client can have used gRPC by then.
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
