"""What a server says of itself. sluice.proto explains the fields."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Info:
    version: str
    backend: str
    backend_reason: str
    devices: list[str]
    implementations: list[str]
    lanes: int
    codec_threads: int
    limits: dict[str, int]
    usage: dict[str, int]


@dataclass(frozen=True)
class Parameter:
    default: str
    summary: str


@dataclass(frozen=True)
class Filter:
    summary: str
    parameters: dict[str, Parameter]  # Its own, then those that every filter takes.


def make_info(answer: Any) -> Info:
    return Info(
        version=answer.version,
        backend=answer.backend,
        backend_reason=answer.backend_reason,
        devices=list(answer.devices),
        implementations=list(answer.implementations),
        lanes=answer.lanes,
        codec_threads=answer.codec_threads,
        limits={quantity.name: quantity.value for quantity in answer.limits},
        usage={quantity.name: quantity.value for quantity in answer.usage},
    )


def make_filters(answer: Any) -> dict[str, Filter]:
    common = _parameters(answer.common_parameters)
    return {f.name: Filter(f.summary, _parameters(f.parameters) | common) for f in answer.filters}


def _parameters(parameters: Iterable[Any]) -> dict[str, Parameter]:
    return {p.name: Parameter(p.default_value, p.summary) for p in parameters}
