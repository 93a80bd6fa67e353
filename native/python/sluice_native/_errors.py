"""The library's failures, with their settings spelled as Python's arguments."""

from sluice._error import Error, _advice, _keyword, cause_of
from sluice._wire import DTYPES


def error_of_status(
    message: bytes, reason: str, retryable: bool, field: str, suggested: list[tuple[str, list[str]]]
) -> Error:
    suggestions = {
        _keyword(setting): tuple(DTYPES.get(value, value) for value in values)
        for setting, values in suggested
        if not setting.startswith("encoding.")  # No file is written.
    }
    if suggestions.pop("volume", None) is not None:
        suggestions["layout"] = ("DHW", "DHWC", "CDHW")
    cause = message.decode(errors="replace")
    return Error(
        f"{cause}; {_advice(suggestions)}" if suggestions else cause,
        reason,
        retryable,
        field=_keyword(field) or None,
        suggestions=suggestions,
    )


def for_loader(error: Error) -> Error:
    """The same error, without the advice to name a volume's layout."""
    if "layout" in error.suggestions:
        error.args = (f"{cause_of(error)}, and batches loads only images",)
        del error.suggestions["layout"]
    return error
