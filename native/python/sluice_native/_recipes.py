"""Steps and options, checked as the client checks them, in a form that can be pickled."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from sluice._error import Error
from sluice._recipe import (
    Chain,
    ChainOptions,
    Options,
    _as_step,
    _taps,
    check_keywords,
    naming_bad_step,
    recipe_message,
    steps_of,
    text_and_references,
)

from . import _core

_LONGEST_KERNEL_SIDE = 1 << 14  # Far past any limit. A broadcast array is refused before its copy.


class ArrayOptions(ChainOptions, total=False):
    """The keywords of `Client.filter` that are not for files."""

    dtype: Any  # A name, or a dtype of NumPy or PyTorch.


class LoaderOptions(ArrayOptions, total=False):
    """The keywords of `batches`, besides its own."""

    palette: Literal["auto", "keep", "expand"]


class LoadedStep(NamedTuple):
    """A step with its own copy of all that it names."""

    text: str
    taps: NDArray[np.float32] | None
    references: dict[str, bytes]


def load_steps(chain: Chain) -> list[LoadedStep]:
    with naming_bad_step():
        return [_load_step(step) for step in steps_of(chain)]


def core_steps(steps: Sequence[LoadedStep]) -> list[_core.Step]:
    return [_core.Step(*step) for step in steps]


def options_message(options: LoaderOptions | ArrayOptions, known: type) -> Any:
    """The proto's Options."""
    check_keywords(options, known.__annotations__)
    given = cast(Options, dict(options))
    if (name := str(options.get("dtype"))).startswith("torch."):
        given["dtype"] = name.removeprefix("torch.")
    if name.endswith("bfloat16"):  # NumPy would not know the name.
        cause = "dtype is 'bfloat16', which no step writes; use dtype='float32', and convert that"
        raise Error(cause, "bad_option", field="dtype", suggestions={"dtype": ("float32",)})
    try:
        return recipe_message("identity", None, given, (), []).options
    except TypeError as error:
        raise Error(f"bad option: {error}", "bad_option") from None


def _load_step(given: object) -> LoadedStep:
    if type(given) is str and given.isascii() and "calibrate" not in given.lower():
        return LoadedStep(given, None, {})  # A loader may have several for each image.
    step = _as_step(given)
    text, references = text_and_references(step)
    text.encode()  # Raises for a lone surrogate.
    if (taps := _taps(step)) is not None:
        if max(taps.shape) > _LONGEST_KERNEL_SIDE:
            raise ValueError(f"taps of the shape {taps.shape} are too many")
        with np.errstate(over="ignore"):  # The library refuses an infinite tap.
            taps = np.array(np.ma.filled(taps, 0), np.float32, order="C", ndmin=3)
    return LoadedStep(text, taps, references)
