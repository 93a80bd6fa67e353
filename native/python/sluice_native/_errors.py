"""The library's failures, with their settings spelled as Python's arguments."""

from sluice._error import Error, _advice, _keyword
from sluice._wire import DTYPES


def error_of_status(
    message: bytes, reason: str, retryable: bool, field: str, suggested: list[tuple[str, list[str]]]
) -> Error:
    suggestions = {
        _keyword(setting): tuple(DTYPES.get(value, value) for value in values)
        for setting, values in suggested
        if not setting.startswith("encoding.")  # No file is written.
    }
    cause = message.decode(errors="replace")
    return Error(
        f"{cause}; {_advice(suggestions)}" if suggestions else cause,
        reason,
        retryable,
        field=_keyword(field) or None,
        suggestions=suggestions,
    )
