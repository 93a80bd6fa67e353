"""A sluice-server that lives as long as its client, as in client/cli/private_server.cpp."""

import importlib.util
import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from ._error import Error

_PROGRAM = "sluice-server"
_START_SECONDS = 60
_POLL_SECONDS = 0.002
# A GPU's driver takes half a second to clear up after a server, which needs no waiting for.
_END_SECONDS = 0.05
_LONGEST_FOLDER = 76  # A socket's path has 107 bytes.

# These are meant for a service, and would lock the client out of its own server, or take a port.
_SERVICE_VARIABLES = (
    "SLUICE_TLS_CERT",
    "SLUICE_TLS_KEY",
    "SLUICE_TLS_CLIENT_CA",
    "SLUICE_TOKEN_FILE",
    "SLUICE_METRICS_LISTEN",
    "SLUICE_MAX_STREAMS",
)
# Variables, so that the user's own variables and flags override them.
_DEFAULTS = {
    "SLUICE_LOG_LEVEL": "warn",
    "SLUICE_SHARED_MIB": "8192",  # A limit, which allocates nothing.
    "SLUICE_COPY_SHARED_FILES": "false",  # The client never changes a file that it has sent.
}

# The shell becomes the server, and leaves a guard in its process group. The guard's input ends when
# this process does, however that happens. PR_SET_PDEATHSIG would fire when the starting thread
# ends, and would leave the folder.
_SCRIPT = """
exec 3<&0
(read -r _ <&3; command -p rm -rf -- "$1"; kill -s KILL 0) >&- 2>&- &
shift
exec "$@" 3<&-
"""

_lifelines: weakref.WeakSet["subprocess.Popen[bytes]"] = weakref.WeakSet()
_starting = threading.RLock()  # So that no fork copies a guard's input before it is in that set.


class PrivateServer:
    """Starts it without waiting. It ends on `stop`, on collection, or with this process."""

    def __init__(self, flags: Sequence[str | os.PathLike[str]]) -> None:
        program, flags = _find_program(), [os.fspath(flag) for flag in flags]
        inherited = {k: v for k, v in os.environ.items() if k not in _SERVICE_VARIABLES}
        folder = _make_folder()
        self._socket = f"{folder}/socket"
        self.address = f"unix:{self._socket}"
        self.listens = False
        self._owner = os.getpid()
        command = [program, "--listen", self.address, *flags]
        try:
            with _starting:
                self._process = subprocess.Popen(
                    ["/bin/sh", "-c", _SCRIPT, "sluice-guard", folder, *command],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    env={**_DEFAULTS, **inherited},
                    start_new_session=True,  # Ctrl-C is for the caller.
                )
                _lifelines.add(self._process)
        except (OSError, ValueError) as error:
            shutil.rmtree(folder)
            raise _cannot_start(str(error)) from None
        self.stop = weakref.finalize(self, _stop, self._owner, self._process, folder)
        self._last_lines: deque[str] = deque(maxlen=3)
        self._relay = threading.Thread(
            target=_relay, args=(self._process, self._last_lines), name="sluice log", daemon=True
        )
        self._relay.start()

    def await_listening(self) -> None:
        """Polls the socket itself, as gRPC would back off for longer than the start takes."""
        deadline = time.monotonic() + _START_SECONDS
        while not self.listens:
            with socket.socket(socket.AF_UNIX) as probe:
                if probe.connect_ex(self._socket) == 0:
                    self.listens = True
                    return
            if cause := self._failure(deadline):
                self.stop()
                raise _cannot_start(cause)
            time.sleep(_POLL_SECONDS)

    def _failure(self, deadline: float) -> str | None:
        if os.getpid() == self._owner and (status := self._process.poll()) is not None:
            self._relay.join(1)
            how = signal.strsignal(-status) if status < 0 else f"it exited with status {status}"
            return ": ".join(filter(None, [how, " ".join(self._last_lines)]))
        return f"no answer in {_START_SECONDS} s" if time.monotonic() > deadline else None


def _cannot_start(cause: str) -> Error:
    return Error(f"cannot start {_PROGRAM}: {cause}", "unavailable")


def _find_program() -> str:
    if sys.platform != "linux":
        raise _cannot_start("it runs only on Linux; give Client a server's address")
    package = importlib.util.find_spec("sluice_native")
    folders: Iterable[str] = (package and package.submodule_search_locations) or ()
    for candidate in (*(f"{folder}/bin/{_PROGRAM}" for folder in folders), _PROGRAM):
        if program := shutil.which(candidate):
            return program
    raise _cannot_start(
        "it is neither in the package sluice_native nor on PATH; "
        "install it, or give Client a server's address"
    )


def _make_folder() -> str:
    """In TMPDIR, unless that is too long for a socket or has characters that addresses reserve."""
    base = str(Path(tempfile.gettempdir()).absolute())
    if len(os.fsencode(base)) > _LONGEST_FOLDER or set(base) & set("%?#,"):
        base = "/tmp"
    try:
        return tempfile.mkdtemp(prefix="sluice-", dir=base)
    except OSError as error:
        raise _cannot_start(f"cannot make a folder in {base}: {error.strerror}") from None


def _relay(process: "subprocess.Popen[bytes]", last_lines: deque[str]) -> None:
    """Passes the server's log on until it ends, and then reaps it."""
    assert process.stdout
    with process.stdout:
        for line in process.stdout:
            last_lines.append(line.decode(errors="replace").strip())
            logging.getLogger("sluice").warning("%s", last_lines[-1])
    process.wait()


def _stop(owner: int, process: "subprocess.Popen[bytes]", folder: str) -> None:
    if os.getpid() != owner:
        return
    process.kill()  # It has no state to save.
    with suppress(subprocess.TimeoutExpired):
        process.wait(_END_SECONDS)
    shutil.rmtree(folder, ignore_errors=True)
    _cut_lifeline(process)


def _cut_lifeline(process: "subprocess.Popen[bytes]") -> None:
    assert process.stdin
    process.stdin.close()


def _after_fork() -> None:
    """A child that kept a guard's input open would keep the server alive."""
    global _starting
    _starting = threading.RLock()
    for process in list(_lifelines):
        _cut_lifeline(process)


if sys.platform != "win32":
    os.register_at_fork(
        before=lambda: _starting.acquire(),
        after_in_parent=lambda: _starting.release(),
        after_in_child=_after_fork,
    )
