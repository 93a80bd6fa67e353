"""Chains and options, as the server takes them."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._error import Error
from ._formats import FORMAT_NUMBERS, ONLY_READ
from ._wire import (
    ALPHA_MODES,
    BORDERS,
    FRAME_MODES,
    MAX_MESSAGE_BYTES,
    PALETTE_MODES,
    SAMPLE_TYPE_OF_DTYPE,
    SUBSAMPLINGS,
    TIFF_COMPRESSIONS,
    pb,
)

_MAX_CHAIN_BYTES = MAX_MESSAGE_BYTES - 1024  # The rest is for the options and the header.
_MAX_PROFILE_BYTES = 3840 << 10


@dataclass(frozen=True, eq=False)
class Step:
    """A kernel with parameters: `Step("kernel:normalize=1", psf)`. 1-D taps are a row."""

    text: str
    taps: ArrayLike


Chain: TypeAlias = str | Step | NDArray[Any] | Sequence[str | Step | NDArray[Any]]
Format: TypeAlias = str  # "raw", or a file format such as "png".


class Options(TypedDict, total=False):
    """The keywords of `filter` and `map`, besides `format`."""

    border: Literal["mirror", "reflect", "replicate", "wrap", "constant"]
    border_value: float
    alpha: Literal["auto", "plain"]
    dtype: DTypeLike | Literal["keep"]
    linear: bool
    icc: str | os.PathLike[str] | bytes
    nodata: float
    palette: Literal["auto", "keep", "expand"]
    frames: Literal["first", "all"]
    extensions: str | Collection[str | int]
    quality: int
    strip: bool | Collection[Literal["exif", "xmp", "icc", "gps"]]
    subsampling: Literal["444", "422", "420"]
    progressive: bool
    png_level: int
    tiff_compression: Literal["none", "lzw", "deflate", "zstd", "packbits", "deflate_predictor"]
    implementation: str


def recipe_message(chain: Chain, form: Format | None, options: Options) -> Any:
    if unknown := options.keys() - Options.__annotations__.keys():
        known = ", ".join(Options.__annotations__)
        raise TypeError(f"unknown option {min(unknown)!r}; the options are format, {known}")
    dtype = options.get("dtype")
    keep_type = isinstance(dtype, str) and dtype == "keep"
    dtype_name = None if dtype is None or keep_type else np.dtype(dtype).name
    return pb.Recipe(
        chain=chain_message(chain),
        options=pb.Options(
            implementation=options.get("implementation"),
            border=_choice("border", options.get("border"), BORDERS.numbers),
            border_value=options.get("border_value"),
            alpha=_choice("alpha", options.get("alpha"), ALPHA_MODES.numbers),
            output_type=_choice("dtype", dtype_name, SAMPLE_TYPE_OF_DTYPE),
            nodata=options.get("nodata"),
            palette=_choice("palette", options.get("palette"), PALETTE_MODES.numbers),
            frames=_choice("frames", options.get("frames"), FRAME_MODES.numbers),
            extensions=_extension_names(options.get("extensions", ())),
            keep_type=keep_type,
            linear=options.get("linear"),
            profile=_profile_message(options.get("icc")),
        ),
        encoding=_encoding_message(form, options),
    )


def _encoding_message(form: Format | None, options: Options) -> Any:
    if form in ONLY_READ:
        written = ", ".join(FORMAT_NUMBERS)
        raise Error(f"{form!r} is read but not written; format is one of {written}", "bad_option")
    return pb.Encoding(
        format=_choice("format", form, FORMAT_NUMBERS),
        quality=_within("quality", options.get("quality"), 1, 100),
        strip=_strip_message(options.get("strip") or False),
        subsampling=_choice("subsampling", options.get("subsampling"), SUBSAMPLINGS.numbers),
        progressive=options.get("progressive"),
        png_level=_within("png_level", options.get("png_level"), 0, 9),
        tiff_compression=_choice(
            "tiff_compression", options.get("tiff_compression"), TIFF_COMPRESSIONS.numbers
        ),
    )


def _profile_message(icc: str | os.PathLike[str] | bytes | None) -> Any:
    if icc is None:
        return None
    if isinstance(icc, str) and icc.strip().lower() == "srgb":
        return pb.Profile()
    if isinstance(icc, str | os.PathLike):
        try:
            with Path(icc).open("rb") as file:
                data = file.read(_MAX_PROFILE_BYTES + 1)
        except OSError as error:
            cause = f"icc is {os.fspath(icc)!r}, which cannot be read: {error.strerror}"
            raise Error(cause, "bad_option", field="icc") from None
    else:
        data = bytes(memoryview(icc))
    if data[36:40] != b"acsp":
        raise Error("icc is neither 'srgb' nor an ICC profile", "bad_option", field="icc")
    if len(data) > _MAX_PROFILE_BYTES:
        raise Error("icc is past a profile's limit of 3.75 MiB", "bad_option", field="icc")
    return pb.Profile(icc=data)


def _extension_names(extensions: str | Collection[str | int]) -> list[str]:
    if isinstance(extensions, str | int):
        return str(extensions).split(",")
    return [str(name) for name in extensions]


def _strip_message(strip: bool | Collection[str]) -> Any:
    if isinstance(strip, bool):
        return pb.Strip(exif=strip, xmp=strip)
    names = [strip] if isinstance(strip, str) else strip
    for name in names:
        _choice("strip", name, dict.fromkeys(pb.Strip.DESCRIPTOR.fields_by_name, 1))
    return pb.Strip(**dict.fromkeys(names, True))


def chain_message(chain: Chain) -> Any:
    steps = chain if isinstance(chain, Sequence) and not isinstance(chain, str) else [chain]
    try:
        parts = [_text_and_taps(step) for step in steps]
        # Counted before they are copied, as a broadcast or mapped array may be vast.
        _check_chain_bytes(sum(4 * taps.size for _, taps in parts if taps is not None))
        message = pb.Chain(steps=[_step_message(*part) for part in parts])
    except (TypeError, ValueError) as error:
        raise Error(f"bad step: {error}", "bad_step", field="chain") from None
    _check_chain_bytes(message.ByteSize())
    return message


def _check_chain_bytes(size: int) -> None:
    if size > _MAX_CHAIN_BYTES:
        cause = "the steps and their taps are past a message's limit of 4 MiB"
        raise Error(cause, "bad_step", field="chain")


def _text_and_taps(step: object) -> tuple[str, NDArray[Any] | None]:
    if isinstance(step, str):
        return step, None
    if isinstance(step, np.ndarray):
        step = Step("kernel", step)
    if not isinstance(step, Step):
        raise TypeError(f"expected text, a NumPy array or a Step, not {type(step).__name__}")
    if getattr(step.taps, "mode", None) == "P":
        raise ValueError("a palette image holds indices, not taps; use its .convert('L')")
    taps = np.ma.array(step.taps, ndmin=2, subok=False, order="K")
    if taps.ndim != 2 or taps.size == 0 or taps.dtype.kind not in "buif":
        raise ValueError(f"taps must be real numbers in 1 or 2 axes, not {taps.dtype} {taps.shape}")
    return step.text, taps


def _step_message(text: str, taps: NDArray[Any] | None) -> Any:
    if taps is None:
        return pb.Step(text=text)
    height, width = taps.shape
    values = np.asarray(np.ma.filled(taps, 0), float).ravel().tolist()
    return pb.Step(text=text, taps=pb.Taps(width=width, height=height, values=values))


def _within(option: str, number: int | None, least: int, most: int) -> int | None:
    if number is not None and not least <= number <= most:
        cause = f"{option} is {number}, but must be {least} to {most}"
        raise Error(cause, "bad_option", field=option)
    return number


def _choice(option: str, name: str | None, numbers: dict[str, int]) -> int | None:
    if name is not None and name not in numbers:
        cause = f"{option} is {name!r}, but must be one of {', '.join(numbers)}"
        raise Error(cause, "bad_option", field=option)
    return None if name is None else numbers[name]
