"""Chains and options, as the server takes them."""

import math
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypedDict, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._error import Error
from ._formats import FLOAT32_NAMES, FORMAT_NUMBERS, ONLY_READ, normal_name
from ._references import Reference, load_references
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

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MAX_CHAIN_BYTES = MAX_MESSAGE_BYTES - 1024  # The rest is for an image's header.
_MAX_PROFILE_BYTES = 3840 << 10


@dataclass(frozen=True, eq=False)
class Step:
    """A step with its data: `Step("kernel:normalize=1", psf)`, or `Step("calibrate", dark=dark)`.

    1-D taps are a row, and 3-D ones are for a volume. A reference is an array, a file's bytes or a
    path.
    """

    text: str
    taps: ArrayLike | None = None
    _: KW_ONLY
    dark: Reference | None = None
    flat: Reference | None = None


Chain: TypeAlias = str | Step | NDArray[Any] | Sequence[str | Step | NDArray[Any]]
Format: TypeAlias = str  # "raw", or a file format such as "png".


class ResultOptions(TypedDict, total=False):
    """The keywords in which the results of one image may differ, besides `format`."""

    dtype: DTypeLike | Literal["keep"]
    quality: int
    strip: bool | Collection[Literal["exif", "xmp", "icc", "gps"]]
    subsampling: Literal["444", "422", "420"]
    progressive: bool
    png_level: int
    tiff_compression: Literal["none", "lzw", "deflate", "zstd", "packbits", "deflate_predictor"]


class ChainOptions(TypedDict, total=False):
    """The keywords that say how a chain treats any image, be it a file or an array."""

    border: Literal["mirror", "reflect", "replicate", "wrap", "constant"]
    border_value: float
    alpha: Literal["auto", "plain"]
    linear: bool
    icc: str | os.PathLike[str] | bytes
    nodata: float
    implementation: str


class Options(ResultOptions, ChainOptions, total=False):
    """The keywords of `filter` and `map`, besides `format`."""

    palette: Literal["auto", "keep", "expand"]
    frames: Literal["first", "all"]
    volume: bool
    extensions: str | Collection[str | int]


class ExtraResult:
    """One more result of each image of `map`, whose keywords are the defaults of these."""

    def __init__(
        self,
        chain: Chain = "identity",
        *,
        format: Format | None = None,
        **options: "Unpack[ResultOptions]",
    ) -> None:
        check_keywords(options, ["format", *ResultOptions.__annotations__])
        self.chain = chain
        self.format = format
        self.options = options


def recipe_message(
    chain: Chain,
    form: Format | None,
    options: Options,
    also: Sequence[ExtraResult],
    files: list[bytes],
) -> Any:
    """A stream's recipe. Each distinct file that follows it as chunks is added to `files`."""
    check_keywords(options, ["format", *Options.__annotations__])
    recipe = pb.Recipe(
        chain=chain_message(chain, files),
        options=pb.Options(
            implementation=options.get("implementation"),
            border=_choice("border", options.get("border"), BORDERS.numbers),
            border_value=options.get("border_value"),
            alpha=_choice("alpha", options.get("alpha"), ALPHA_MODES.numbers),
            palette=_choice("palette", options.get("palette"), PALETTE_MODES.numbers),
            frames=_choice("frames", options.get("frames"), FRAME_MODES.numbers),
            extensions=_extension_names(options.get("extensions", ())),
            linear=options.get("linear"),
            volume=options.get("volume"),
            profile=_profile_message(options.get("icc")),
            **_nodata_fields(options.get("nodata")),
            **_type_fields(form, options),
        ),
        encoding=_encoding_message(form, options),
    )
    for extra in also:
        if not isinstance(extra, ExtraResult):
            raise TypeError(f"also holds ExtraResults, not {type(extra).__name__}")
        merged = cast(ResultOptions, {**options, **extra.options})
        recipe.also.add(
            chain=chain_message(extra.chain, files),
            encoding=_encoding_message(extra.format or form, merged),
            **_type_fields(extra.format or form, merged),
        )
    check_message_size(recipe)
    return recipe


class NewSetting(NamedTuple):
    """What a server below that revision would ignore."""

    revision: int
    keyword: str
    meaning: str


def new_setting(recipe: Any) -> NewSetting | None:
    """The newest setting in use that some server lacks."""
    options = recipe.options
    settings = (
        (options.volume, 2, "volume", "volumes"),
        (recipe.also, 1, "also", "extra results"),
        (any(step.references for step in recipe.chain.steps), 1, "chain", "references"),
        (recipe.encoding.strip.gps, 1, "strip", "stripping the place"),
        (options.palette > PALETTE_MODES.numbers["auto"], 1, "palette", "palette modes"),
        (options.frames > FRAME_MODES.numbers["first"], 1, "frames", "frame modes"),
        (options.extensions, 1, "extensions", "FITS extensions"),
        (options.keep_type, 1, "dtype", "keeping a sample type"),
        (options.linear, 1, "linear", "linear light"),
        (options.HasField("profile"), 1, "icc", "converting to a profile"),
    )
    return next((NewSetting(*row[1:]) for row in settings if row[0]), None)


def check_keywords(given: Collection[str], known: Collection[str]) -> None:
    if unknown := set(given) - set(known):
        names = ", ".join(known)
        raise TypeError(f"unknown option {min(unknown)!r}; the options are {names}")


def _nodata_fields(nodata: float | None) -> dict[str, Any]:
    """The nearest float32, and the value itself only where that differs."""
    if nodata is None or not math.isfinite(nodata):
        return {"nodata": nodata}
    exact, most = float(nodata), float(np.finfo(np.float32).max)
    nearest = float(np.float32(min(max(exact, -most), most)))
    return {"nodata": nearest, "exact_nodata": None if nearest == exact else exact}


def _type_fields(form: Format | None, options: ResultOptions) -> dict[str, Any]:
    dtype = options.get("dtype")
    keep = isinstance(dtype, str) and dtype == "keep"
    name = None if dtype is None or keep else np.dtype(dtype).name
    if normal_name(form) in FLOAT32_NAMES:
        if name not in (None, "float32"):
            cause = f"{normal_name(form)} holds only float32 samples; leave dtype out"
            raise Error(cause, "bad_option", field="dtype")
        name = "float32"
    elif keep:
        return {"keep_type": True}
    return {"output_type": _choice("dtype", name, SAMPLE_TYPE_OF_DTYPE)}


def _encoding_message(form: Format | None, options: ResultOptions) -> Any:
    form = normal_name(form)
    if form in ONLY_READ:
        cause = f"{form!r} is read but not written; format is one of {', '.join(FORMAT_NUMBERS)}"
        raise Error(cause, "bad_option", field="format")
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


def chain_message(chain: Chain, files: list[bytes] | None = None) -> Any:
    """References are added to `files`, or without that lie in the message."""
    with naming_bad_step():
        steps = [_as_step(step) for step in steps_of(chain)]
        taps = [_taps(step) for step in steps]
        # Counted before they are copied, as a broadcast or mapped array may be vast.
        _check_bytes(sum(4 * each.size for each in taps if each is not None))
        return pb.Chain(
            steps=[_step_message(*part, files) for part in zip(steps, taps, strict=True)]
        )


def steps_of(chain: Chain) -> Sequence[object]:
    return chain if isinstance(chain, Sequence) and not isinstance(chain, str) else [chain]


@contextmanager
def naming_bad_step() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise Error(f"bad step: {error}", "bad_step", field="chain") from None


def check_message_size(recipe: Any) -> None:
    what = "the steps and their taps"
    if any(reference.file for step in recipe.chain.steps for reference in step.references):
        what = "an image's own steps and their references"
    _check_bytes(
        recipe.ByteSize(), what + (", with the profile," if recipe.options.profile.icc else "")
    )


def _check_bytes(size: int, what: str = "the steps and their taps") -> None:
    if size > _MAX_CHAIN_BYTES:
        raise Error(f"{what} are past a message's limit of 4 MiB", "bad_step", field="chain")


def _as_step(step: object) -> Step:
    if isinstance(step, str):
        return Step(step)
    if isinstance(step, np.ndarray):
        return Step("kernel", step)
    if not isinstance(step, Step):
        raise TypeError(f"expected text, a NumPy array or a Step, not {type(step).__name__}")
    return step


def _taps(step: Step) -> NDArray[Any] | None:
    if step.taps is None:
        return None
    if getattr(step.taps, "mode", None) == "P":
        raise ValueError("a palette image holds indices, not taps; use its .convert('L')")
    taps: NDArray[Any] = np.ma.array(step.taps, ndmin=2, subok=False, order="K")
    if taps.ndim > 3 or taps.size == 0 or taps.dtype.kind not in "buif":
        raise ValueError(f"taps must be real numbers in 1 to 3 axes, not {taps.dtype} {taps.shape}")
    return taps


def text_and_references(step: Step) -> tuple[str, dict[str, bytes]]:
    if not isinstance(step.text, str):
        raise TypeError(f"a Step begins with text, not {type(step.text).__name__}")
    return load_references(step.text, {"dark": step.dark, "flat": step.flat})


def _step_message(step: Step, taps: NDArray[Any] | None, files: list[bytes] | None) -> Any:
    text, references = text_and_references(step)
    message = pb.Step(text=text)
    if taps is not None:
        *slices, height, width = taps.shape
        values = np.asarray(np.ma.filled(taps, 0), float).ravel().tolist()
        message.taps.CopyFrom(pb.Taps(width=width, height=height, values=values))
        message.taps.depth = math.prod(slices) if slices else 0
    for key, file in references.items():
        if files is None:
            message.references.add(key=key, file=file)
        elif file in files:
            message.references.add(key=key, same_as=files.index(file) + 1)
        else:
            message.references.add(key=key, length=len(file))
            if file:
                files.append(file)
    return message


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
