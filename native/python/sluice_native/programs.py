"""The commands that pip installs. Each becomes the program of that name in this package."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def sluice() -> NoReturn:
    _become("sluice")


def server() -> NoReturn:
    _become("sluice-server")


def _become(name: str) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("bin") / name, [name, *sys.argv[1:]])
