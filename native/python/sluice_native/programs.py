"""The commands that pip installs. Two become the program of that name in this package."""

import importlib.util
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn


def sluice() -> NoReturn:
    _become("sluice")


def server() -> NoReturn:
    _become("sluice-server")


def zarr() -> NoReturn:
    if lacking := [n for n in ("zarr", "dask", "distributed") if not importlib.util.find_spec(n)]:
        advice = "install sluice-native[zarr]"
        print(f"sluice-zarr: it needs {', '.join(lacking)}; {advice}", file=sys.stderr)
        sys.exit(2)
    from .zarr_command.main import main

    sys.exit(main())


def _become(name: str) -> NoReturn:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("bin") / name, [name, *sys.argv[1:]])
