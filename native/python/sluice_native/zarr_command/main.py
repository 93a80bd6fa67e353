"""Flags, messages and the exit status."""

import argparse
import os
import signal
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import sluice
from sluice._error import Error, cause_of
from sluice._wire import BORDERS, DTYPES

from .. import _core
from ..blocks.recipe import Recipe
from ..blocks.servers import Servers
from .run import Settings, run

_ACCESS = ("tls_ca", "tls_client_cert", "tls_client_key", "tls_name", "token_file")
_STATUS_OF_REASON = {"bad_step": 2, "bad_option": 2, "unavailable": 3, "unauthenticated": 3}


def main() -> int:
    flags = _parser().parse_args()
    began, warned = time.monotonic(), set()

    def warn(note: str) -> None:
        if note not in warned:
            warned.add(note)
            _say(f"warning: {note}")

    warnings.showwarning = lambda message, *_, **__: warn(str(message))  # Zarr's and Dask's.
    try:
        recipe = Recipe.of(
            [_step(text, flags.volume, warn) for text in flags.filter or ["identity"]],
            _options(flags),
            flags.volume,
        )
        settings = Settings(
            flags.input,
            flags.output,
            flags.axes,
            flags.block,
            flags.overwrite,
            flags.scheduler,
            shows_progress=sys.stderr.isatty() and not flags.quiet,
        )
        summary = run(settings, recipe, _servers(flags), warn)
    except Error as error:
        _say(_spelled(error))
        return _STATUS_OF_REASON.get(error.reason, 1)
    except (OSError, MemoryError) as error:
        _say(str(error) or "memory ran out; use a smaller --block")
        return 1
    except KeyboardInterrupt:
        _say("interrupted; the same command finishes the run")
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.kill(os.getpid(), signal.SIGINT)
        return 1
    if not flags.quiet:
        _say(f"{summary}, in {time.monotonic() - began:.1f} s")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "sluice-zarr",
        description="Filters a Zarr array or an OME-Zarr image of any size. The same command "
        "finishes a run that was stopped.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("input", metavar="IN.zarr", type=_local_path)
    add("-o", "--output", metavar="OUT.zarr", type=_local_path, required=True)
    add("-f", "--filter", metavar="STEP", action="append", help="a step; it may be repeated")
    add("--volume", action="store_true", help="take z for the depth of a volume")
    add("--axes", help="a letter for each axis of a plain array, such as czyx or yxc")
    add("--border", choices=BORDERS.numbers, help="what lies outside the image (mirror)")
    add("--border-value", metavar="V", type=float, help="the value of a constant border (0)")
    add("--type", choices=[*DTYPES, "keep"], help="the result's samples (the input's)")
    add("--nodata", metavar="V", type=float, help="the value of a missing sample, or nan")
    add("--block", metavar="N", type=_positive, help="work in blocks of about N a side")
    add("--overwrite", action="store_true", help="replace a result, or another run's half-done one")
    add("--scheduler", metavar="ADDR", help="run on this Dask cluster")
    add("--server", metavar="ADDR", help="send the blocks to these Sluice servers")
    add("--tls", action="store_true", help="reach the servers by TLS")
    for name in _ACCESS:
        metavar = "NAME" if name == "tls_name" else "FILE"
        add(f"--{name.replace('_', '-')}", metavar=metavar, help="as for sluice filter")
    add("-q", "--quiet", action="store_true", help="no progress and no summary")
    return parser


def _local_path(text: str) -> Path:
    if "://" in text:
        raise argparse.ArgumentTypeError(f"{text} is a URL, and only folders are read and written")
    return Path(text)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def _step(text: str, volume: bool, warn: Callable[[str], None]) -> sluice.Step:
    if not text.isprintable():
        raise Error(f"the step {text!a} is not plain text", "bad_step")
    taps, shape, notes = _core.read_kernel_file(text, volume)
    for note in notes:
        warn(note.replace(": warning:", ":"))
    return sluice.Step(text, np.array(taps, np.float32).reshape(shape) if taps else None)


def _options(flags: argparse.Namespace) -> Any:
    return {
        "border": flags.border,
        "border_value": flags.border_value,
        "nodata": flags.nodata,
        "dtype": DTYPES.get(flags.type, flags.type),
    }


def _servers(flags: argparse.Namespace) -> Servers | None:
    if flags.server is None:
        return None
    client = sluice.Client(flags.server, tls=flags.tls, **{n: getattr(flags, n) for n in _ACCESS})
    if flags.scheduler is None:  # A cluster's workers may reach what this host cannot.
        client.info()
    return Servers(client)


def _spelled(error: Error) -> str:
    """Its message, with flags in place of Python's arguments."""
    types = {dtype: name for name, dtype in DTYPES.items()}
    advice = []
    for keyword, values in error.suggestions.items():
        if keyword == "layout":
            advice.append("use --volume")
        elif keyword in ("dtype", "border", "border_value", "nodata"):
            flag = "--type" if keyword == "dtype" else f"--{keyword.replace('_', '-')}"
            choices = " or ".join(types.get(value, str(value)) for value in values)
            advice.append(f"use {flag} {choices}" if values else f"choose another {flag}")
    cause = cause_of(error).replace("token_file", "--token-file")
    return f"{cause}; {', or '.join(advice)}" if advice else cause


def _say(text: str) -> None:
    print(f"sluice-zarr: {text}", file=sys.stderr)
