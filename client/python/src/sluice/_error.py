"""Failures, with the server's settings and values spelled as this package's arguments."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from google.protobuf.message import DecodeError

from ._wire import DTYPES, REASONS, Names, pb

# The argument of `filter` and `map` for each setting of the proto's Recipe.
KEYWORDS = {
    "chain.steps": "chain",
    "options.implementation": "implementation",
    "options.border": "border",
    "options.border_value": "border_value",
    "options.alpha": "alpha",
    "options.output_type": "dtype",
    "options.nodata": "nodata",
    "options.exact_nodata": "nodata",
    "options.palette": "palette",
    "options.frames": "frames",
    "options.extensions": "extensions",
    "options.keep_type": "dtype",
    "options.linear": "linear",
    "options.volume": "volume",
    "options.profile": "icc",
    "encoding.format": "format",
    "encoding.quality": "quality",
    "encoding.strip": "strip",
    "encoding.subsampling": "subsampling",
    "encoding.progressive": "progressive",
    "encoding.png_level": "png_level",
    "encoding.tiff_compression": "tiff_compression",
    "also": "also",
}

_DETAILS_KEY = "grpc-status-details-bin"
_FAILURE_TYPE_URL = "type.googleapis.com/sluice.v1.Failure"


class Error(Exception):
    """The message is for people, and the attributes are for programs.

    reason: a Reason of the proto in lower case, such as `bad_step`, or `unauthenticated`.
    retryable: whether the same image may succeed later.
    field: the argument at fault, such as `dtype`, or None.
    suggestions: arguments to change, any one of which would help, each with the values to try.
    """

    def __init__(
        self,
        message: str,
        reason: str = "unknown",
        retryable: bool = False,
        *,
        field: str | None = None,
        suggestions: Mapping[str, tuple[Any, ...]] | None = None,
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.retryable = retryable
        self.field = field
        self.suggestions = dict(suggestions or {})


def check_positive(**numbers: float) -> None:
    for name, number in numbers.items():
        if not number > 0:
            raise Error(f"{name} is {number}, but must be positive", "bad_option", field=name)


def needing_floats(cause: str) -> Error:
    """For a result that can only be had as floats."""
    suggestions = {"dtype": ("float32",)}
    return Error(
        f"{cause}; {_advice(suggestions)}", "bad_option", field="dtype", suggestions=suggestions
    )


def cause_of(error: Error) -> str:
    """Its message without the advice, for a caller that spells the settings otherwise."""
    return str(error).removesuffix(f"; {_advice(error.suggestions)}")


def error_of_failure(failure: Any) -> Error:
    """The Error for the proto's Failure. One without suggestions keeps the server's words."""
    suggestions = {
        _keyword(one.field): tuple(_argument(one.field, value) for value in one.values)
        for one in failure.suggestions
    }
    if "volume" in suggestions:  # The server names no value for a switch.
        suggestions["volume"] = (True,)
    return Error(
        f"{failure.cause}; {_advice(suggestions)}" if suggestions else failure.message,
        REASONS.of(failure.reason),
        failure.retryable,
        field=_keyword(failure.field) or None,
        suggestions=suggestions,
    )


def error_of_refusal(status: Any) -> Error:
    """The Error for a call that ended with INVALID_ARGUMENT. Its reason is always `bad_request`."""
    details = dict(status.trailing_metadata() or ()).get(_DETAILS_KEY, b"")
    with suppress(DecodeError):  # A proxy may have written them, and the message still serves.
        for detail in pb.CallStatus.FromString(details).details:
            if detail.type_url == _FAILURE_TYPE_URL:
                error = error_of_failure(pb.Failure.FromString(detail.value))
                error.reason = "bad_request"
                return error
    return Error(status.details() or "the server refused the request", "bad_request")


def _advice(suggestions: Mapping[str, tuple[Any, ...]]) -> str:
    """Such as "use dtype='uint8', or format='png' or 'tiff'"."""
    alternatives = []
    last_verb = None
    for keyword, values in suggestions.items():
        verb = "use" if values else "choose another"
        words = f"{keyword}={' or '.join(map(repr, values))}" if values else keyword
        alternatives.append(words if verb == last_verb else f"{verb} {words}")
        last_verb = verb
    return ", or ".join(alternatives)


def _keyword(field: str) -> str:
    return KEYWORDS.get(field, field)  # A newer server may have more settings.


def _argument(field: str, value: str) -> Any:
    """A suggested value as `filter` takes it. One that this release cannot read stays text."""
    if field not in KEYWORDS or "." not in field:
        return value
    part, name = field.split(".")
    setting = pb.Recipe.DESCRIPTOR.fields_by_name[part].message_type.fields_by_name[name]
    if enum := setting.enum_type:
        if value not in enum.values_by_name:
            return value
        short_name = Names(enum.name).of(enum.values_by_name[value].number)
        return DTYPES.get(short_name, short_name)
    try:
        return value if setting.type == setting.TYPE_STRING else json.loads(value)
    except ValueError:
        return value
