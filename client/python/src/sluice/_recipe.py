"""Chains and options, as the server takes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._result import Error
from ._wire import ALPHA_MODES, BORDERS, FORMATS, MAX_MESSAGE_BYTES, SAMPLE_TYPE_OF_DTYPE, pb

_MAX_CHAIN_BYTES = MAX_MESSAGE_BYTES - 1024  # The rest is for the options and the header.


@dataclass(frozen=True, eq=False)
class Step:
    """A kernel with parameters: `Step("kernel:normalize=1", psf)`. 1-D taps are a row."""

    text: str
    taps: ArrayLike


Chain: TypeAlias = str | Step | NDArray[Any] | Sequence[str | Step | NDArray[Any]]
FileFormat: TypeAlias = Literal["jpeg", "png", "tiff", "webp", "bmp", "pnm"]
Format: TypeAlias = Literal["raw"] | FileFormat


class Options(TypedDict, total=False):
    """The keywords of `filter` and `map`, besides `format`."""

    border: Literal["mirror", "reflect", "replicate", "wrap", "constant"]
    border_value: float
    alpha: Literal["auto", "plain"]
    dtype: DTypeLike
    quality: int
    implementation: str


def recipe_request(chain: Chain, form: Format | None, options: Options) -> bytes:
    """The first message of a stream."""
    if unknown := options.keys() - Options.__annotations__.keys():
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unknown option {min(unknown)!r}; the options are format, {known}")
    quality = options.get("quality")
    if quality is not None and not 1 <= quality <= 100:
        raise Error(f"quality is {quality}, but must be 1 to 100", "bad_option")
    dtype = options.get("dtype")
    dtype_name = None if dtype is None else np.dtype(dtype).name
    recipe = pb.Recipe(
        chain=chain_message(chain),
        options=pb.Options(
            implementation=options.get("implementation"),
            border=_choice("border", options.get("border"), BORDERS.numbers),
            border_value=options.get("border_value"),
            alpha=_choice("alpha", options.get("alpha"), ALPHA_MODES.numbers),
            output_type=_choice("dtype", dtype_name, SAMPLE_TYPE_OF_DTYPE),
        ),
        encoding=pb.Encoding(format=_choice("format", form, FORMATS.numbers), quality=quality),
    )
    return bytes(pb.FilterRequest(recipe=recipe).SerializeToString())


def chain_message(chain: Chain) -> Any:
    steps = chain if isinstance(chain, Sequence) and not isinstance(chain, str) else [chain]
    try:
        message = pb.Chain(steps=[_step_message(step) for step in steps])
    except (TypeError, ValueError) as error:
        raise Error(f"bad step: {error}", "bad_step") from None
    if message.ByteSize() > _MAX_CHAIN_BYTES:
        raise Error("the steps and their taps are past a message's limit of 4 MiB", "bad_step")
    return message


def _step_message(step: object) -> Any:
    if isinstance(step, str):
        return pb.Step(text=step)
    if isinstance(step, np.ndarray):
        step = Step("kernel", step)
    if not isinstance(step, Step):
        raise TypeError(f"expected text, a NumPy array or a Step, not {type(step).__name__}")
    taps = np.atleast_2d(step.taps)
    if taps.ndim != 2 or taps.size == 0 or taps.dtype.kind not in "buif":
        raise ValueError(f"taps must be real numbers in 1 or 2 axes, not {taps.dtype} {taps.shape}")
    height, width = taps.shape
    values = taps.astype(float).ravel().tolist()
    return pb.Step(text=step.text, taps=pb.Taps(width=width, height=height, values=values))


def _choice(option: str, name: str | None, numbers: dict[str, int]) -> int | None:
    if name is not None and name not in numbers:
        raise Error(f"{option} is {name!r}, but must be one of {', '.join(numbers)}", "bad_option")
    return None if name is None else numbers[name]
