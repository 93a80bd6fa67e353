"""Filters the batches of Ray Data.

Each actor has a private server. Unlike a Pipeline or the loader, that takes host arrays to a GPU,
mixes sizes in a batch, and writes files.
"""

from __future__ import annotations

import sys
import warnings
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from sluice._client import Client
from sluice._error import Error
from sluice._recipe import Chain, Format, Options, check_keywords, recipe_message
from sluice._result import Result

from . import _core
from ._kinds import named
from ._recipes import core_steps, load_steps

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Filter:
    """For `dataset.map_batches(Filter, fn_constructor_args=[steps])`.

    column: that of the arrays or the files' bytes. By default it is `image`, or else `bytes`.
    output_column: that of the results. By default they replace their inputs.
    error_column: with it, a bad image gives None, and its message there. Other rows have "".
    device: by default "cuda" if Ray gave the actor a GPU, and otherwise "cpu".
    format and the other options: as for `Client.filter`.
    """

    def __init__(
        self,
        steps: Chain,
        *,
        column: str | None = None,
        output_column: str | None = None,
        error_column: str | None = None,
        device: Literal["cuda", "cpu"] | None = None,
        format: Format | None = None,
        **options: Unpack[Options],
    ) -> None:
        if device not in (None, "cuda", "cpu"):
            cause = f"device is {device!r}, but must be 'cuda' or 'cpu'"
            raise Error(cause, "bad_option", field="device")
        own = "column", "output_column", "error_column", "device", "format"
        check_keywords(options, [*own, *Options.__annotations__])
        # Checked here, so that a wrong step is never put down to an image.
        recipe = recipe_message("identity", format, options, (), [])
        _core.Chain(core_steps(load_steps(steps)), _core.Options(recipe.options))
        self._steps, self._format, self._options = steps, format, options
        self._column, self._output_column, self._error_column = column, output_column, error_column
        self._device = device
        self._warned: set[str] = set()

    def __getstate__(self) -> dict[str, Any]:
        """A copy may be on another machine, so it starts a server of its own."""
        return {name: value for name, value in vars(self).items() if name != "_client"}

    def __call__(self, batch: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        """The same rows in the same order. Raises Error, which names the row at fault."""
        column = self._column_of(batch)
        images: list[Any] = []
        errors: list[str] = []
        for row, result in enumerate(self._results(batch[column])):
            name = _name_of(batch, row)
            for note in result.warnings:
                if note not in self._warned:  # Every row may have the same.
                    self._warned.add(note)
                    warnings.warn(f"{name}: {note}", stacklevel=2)
            if error := result.error:
                error.args = (f"{name}: {error}",)
                if error.retryable:  # The image is not at fault.
                    self._forget_server()
                if error.retryable or self._error_column is None:
                    raise error
            images.append(None if error else result.image)
            errors.append(str(error or ""))

        filtered = {**batch, self._output_column or column: _as_column(images)}
        if self._error_column is not None:
            # An earlier Filter's message says why this one had no image.
            earlier = batch.get(self._error_column, errors)
            messages = [old or new for old, new in zip(earlier, errors, strict=True)]
            filtered[self._error_column] = np.array(messages, object)
        return filtered

    @cached_property
    def _client(self) -> Client:
        resources = _actor_resources()
        given = "cuda" if resources and resources.get("GPU") else "cpu"
        flags = ["--backend", self._device or given]
        if resources is not None:
            flags += ["--threads", str(max(1, int(resources.get("CPU", 1))))]
        return Client.private(*flags)

    def _results(self, images: NDArray[Any]) -> list[Result]:
        try:
            return list(self._client.map(images, self._steps, format=self._format, **self._options))
        except Error:
            self._forget_server()
            raise

    def _forget_server(self) -> None:
        """It may be lost, so Ray's retry gets a new one."""
        vars(self).pop("_client", None)

    def _column_of(self, batch: Mapping[str, NDArray[Any]]) -> str:
        if not isinstance(batch, Mapping):
            cause = f"the batch is {named(type(batch))}; use batch_format='numpy'"
            raise Error(cause, "bad_request")
        wanted = ["image", "bytes"] if self._column is None else [self._column]
        column = next((name for name in wanted if name in batch), None)
        if column is None:
            lacking = " or ".join(map(repr, wanted))
            cause = f"the batch has no column {lacking}; choose a column from {list(batch)}"
            raise Error(cause, "bad_option", field="column")
        if self._error_column in (column, self._output_column or column):
            cause = f"error_column is {self._error_column!r}, which holds the images"
            raise Error(cause, "bad_option", field="error_column")
        return column


def _actor_resources() -> dict[str, float] | None:
    """What Ray gave this process, or None if it is not one of Ray's workers."""
    ray = sys.modules.get("ray")
    if ray is None or not ray.is_initialized():
        return None
    context = ray.get_runtime_context()
    return context.get_assigned_resources() if context.worker.mode == ray.WORKER_MODE else None


def _name_of(batch: Mapping[str, NDArray[Any]], row: int) -> str:
    return repr(str(batch["path"][row])) if "path" in batch else f"row {row} of its batch"


def _as_column(images: Sequence[Any]) -> NDArray[Any]:
    """Stacked if all are alike, as Ray's own are."""
    arrays = all(isinstance(image, np.ndarray) for image in images)
    if arrays and len({(image.shape, image.dtype) for image in images}) == 1:
        return np.stack(images)
    return np.fromiter(images, object, len(images))
