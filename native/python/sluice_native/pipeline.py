"""Filters arrays where they lie."""

from __future__ import annotations

import functools
import warnings
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, get_args

import numpy as np
from sluice._error import Error
from sluice._masks import is_masked, unmask
from sluice._recipe import Chain
from sluice._wire import COMPUTED_DTYPES, pb

from . import _core
from ._carriers import CARRIERS, cast_back, keeps_type, widened
from ._kinds import Kind, kind_of
from ._recipes import ArrayOptions, LoadedStep, core_steps, load_steps, options_message

if TYPE_CHECKING:
    from typing_extensions import Unpack

Array = TypeVar("Array")
Layout: TypeAlias = Literal[
    "HW", "HWC", "CHW", "NHW", "NHWC", "NCHW", "DHW", "DHWC", "CDHW", "NDHW", "NDHWC", "NCDHW"
]

_LAYOUTS = get_args(Layout)
_MOST_REMEMBERED_TAPS = 1 << 14
_MOST_COLOURS = 4


class Pipeline:
    """A chain of steps that is ready to run. Threads may share one, and it can be pickled.

    layout: the axes of its arrays: N for images, C for channels, H for rows, W for columns, and
        D for the depth of a volume. Without one, an array is HW or HWC.
    """

    def __init__(
        self, steps: Chain, *, layout: Layout | None = None, **options: Unpack[ArrayOptions]
    ) -> None:
        message = options_message(options, ArrayOptions)
        checked = checked_layout(layout)
        message.volume = "D" in (checked or "")
        self.__setstate__((load_steps(steps), message.SerializeToString(), checked))

    def __getstate__(self) -> tuple[list[tuple[Any, ...]], bytes, str | None]:
        return (
            [tuple(step) for step in self._steps],
            self._options.SerializeToString(),
            self._layout,
        )

    def __setstate__(self, state: tuple[list[Any], bytes, str | None]) -> None:
        steps, options, self._layout = state
        self._steps = [LoadedStep(*step) for step in steps]
        self._options = pb.Options.FromString(options)
        self._core = _core.Pipeline(core_steps(self._steps), _core.Options(self._options))
        self._for_masks: tuple[Any, Pipeline] | None = None

    def __repr__(self) -> str:
        return f"Pipeline({[step.text for step in self._steps]}, layout={self._layout!r})"

    @property
    def halo(self) -> tuple[int, ...] | None:
        """What a block needs from its neighbours along each axis of the layout, or else of HW.

        None where a step depends on position or on the whole image, as `resize` does.
        """
        if (reach := self._core.halo()) is None:
            return None
        by_axis = dict(zip("HWD", reach, strict=True))
        return tuple(by_axis.get(axis, 0) for axis in self._layout or "HW")

    def __call__(self, array: Array, *, out: Array | None = None) -> Array:
        """The result, as the same kind of array in the same place. `out` may overlap `array`.

        On a GPU the work is queued in the current stream, and not waited for. Raises Error.
        """
        result: Array = self._run(array, out)
        return result

    def _run(self, array: Any, out: Any) -> Any:
        """Called by a public function itself, so that a warning names that one's caller."""
        notes: list[str] = []
        result = self._filter(array, out, notes)
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return result

    def _filter(self, array: Any, out: Any, notes: list[str]) -> Any:
        kind = kind_of(type(array))  # type: ignore[arg-type]
        if type(array) is not np.ndarray and isinstance(array, np.ndarray) and is_masked(array):
            return _copied(kind, self._filter_masked(kind, array, notes), out)
        source = kind.view(array)
        if (own := source.dtype) in CARRIERS:
            return _copied(kind, self._filter_as(CARRIERS[own], kind, array, own, notes), out)

        layout = self._layout or usual_layout(source.shape, notes)
        shape, dtype, result_layout = self._core.describe(source, layout)
        if out is None:
            result, target = kind.empty(array, source, shape, dtype)
        else:
            result, target = out, _view_of_out(kind, out, shape, dtype, source.device)
        stream = kind.stream(array)
        notes += self._core.run(source, layout, target, result_layout, stream)
        return kind.finish(array, source, result, out is not None, stream)

    def _filter_as(self, carrier: str, kind: Kind, array: Any, own: str, notes: list[str]) -> Any:
        kept = keeps_type(own, self._steps, self._options)
        result = self._filter(widened(kind, array, own, carrier, notes), None, notes)
        return cast_back(kind, result, own) if kept else result

    def _filter_masked(self, kind: Kind, array: Any, notes: list[str]) -> Any:
        own = array.dtype.name
        if own not in COMPUTED_DTYPES and array.dtype.kind != "f":
            return self._filter_as(CARRIERS.get(own, "float64"), kind, array, own, notes)
        kind.view(np.asarray(array))  # It refuses a type that is not taken.
        options = pb.Options.FromString(self._options.SerializeToString())
        plain, masking = unmask(array, options, 0, self._steps)
        assert masking is not None  # The result is no file.
        key = options.SerializeToString()
        if (known := self._for_masks) is None or known[0] != key:
            known = key, Pipeline.__new__(Pipeline)
            known[1].__setstate__((self._steps, key, self._layout))
            self._for_masks = known
        return masking.restore(known[1]._filter(plain, None, notes))


def filter(
    array: Array,
    steps: Chain,
    *,
    layout: Layout | None = None,
    out: Array | None = None,
    **options: Unpack[ArrayOptions],
) -> Array:
    """Calls a Pipeline once. The latest ones are remembered, so a loop pays for one."""
    try:
        call = _Call(steps, layout, options)
    except TypeError:  # It names a file, or has what cannot be hashed.
        pipeline = Pipeline(steps, layout=layout, **options)
    else:
        pipeline = _remembered(call)
    result: Array = pipeline._run(array, out)
    return result


def set_threads(count: int) -> None:
    """Sets the threads that work on the host from now on. 0, the default, is one for each core."""
    _core.set_threads(count)


class _Call:
    """The arguments of a Pipeline, which compare by what they hold at this moment."""

    __slots__ = "_hash", "_key", "arguments"

    def __init__(self, steps: Any, layout: Layout | None, options: ArrayOptions) -> None:
        if options.get("icc", "srgb") != "srgb":
            raise TypeError
        each = map(_key_of, steps) if isinstance(steps, list | tuple) else (_key_of(steps),)
        self._key = layout, *each, *options.items()
        self._hash = hash(self._key)
        self.arguments = steps, layout, options

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Call) and self._key == other._key


def _key_of(step: Any) -> object:
    if type(step) is str:
        if "calibrate" in step.lower():
            raise TypeError
        return step
    if type(step) is np.ndarray and step.size <= _MOST_REMEMBERED_TAPS:
        return step.shape, step.dtype, step.tobytes()
    if getattr(step, "taps", None) is None or step.dark is not None or step.flat is not None:
        raise TypeError
    return _key_of(step.text), _key_of(step.taps)


@functools.lru_cache(maxsize=32)
def _remembered(call: _Call) -> Pipeline:
    steps, layout, options = call.arguments
    return Pipeline(steps, layout=layout, **options)


def checked_layout(layout: str | None) -> str | None:
    if layout is None:
        return None
    if str(layout).upper() not in _LAYOUTS:
        cause = f"layout is {layout!r}, but must be one of {', '.join(_LAYOUTS)}"
        raise Error(cause, "bad_option", field="layout")
    return layout.upper()


def usual_layout(shape: tuple[int, ...], notes: list[str]) -> str:
    if len(shape) == 2:
        return "HW"
    if len(shape) != 3:
        cause = f"the array's shape is {shape}, which is neither HW nor HWC"
        advice = "; for a batch, pass layout='NHWC' or 'NCHW'" if len(shape) == 4 else ""
        raise Error(cause + advice, "bad_request", field="layout")
    if shape[0] <= _MOST_COLOURS < shape[2]:
        notes.append(f"the shape {shape} was taken for HWC; if it is not, pass layout='CHW'")
    return "HWC"


def _view_of_out(
    kind: Kind, out: Any, shape: tuple[int, ...], dtype: str, device: int | None
) -> _core.View:
    if kind_of(type(out)) is not kind:  # type: ignore[arg-type]
        cause = f"out is a {type(out).__name__}, but must be the same kind of array as the input"
        raise Error(cause, "bad_request", field="out")
    view = kind.writable_view(out)
    if (view.shape, view.dtype, view.device) != (shape, dtype, device):
        has = _described(view.shape, view.dtype, view.device)
        cause = f"out is {has}, but the result is {_described(shape, dtype, device)}"
        raise Error(cause, "bad_request", field="out")
    return view


def _described(shape: tuple[int, ...], dtype: str, device: int | None) -> str:
    return f"{dtype} {shape} on {'the host' if device is None else f'GPU {device}'}"


def _copied(kind: Kind, result: Any, out: Any) -> Any:
    """For a result that could not be written straight to `out`."""
    if out is None:
        return result
    if isinstance(result, np.ma.MaskedArray) and not is_masked(out):
        raise Error("out must be a masked array, as the input is", "bad_request", field="out")
    view = kind.view(result)
    _view_of_out(kind, out, view.shape, view.dtype, view.device)
    out[...] = result
    return out
