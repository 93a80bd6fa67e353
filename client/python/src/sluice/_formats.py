"""The names of image formats, from the table that the server and the command use too."""

import json
from importlib import resources

from ._wire import FORMATS

_rows = json.loads(resources.files("sluice").joinpath("formats.json").read_bytes())["formats"]


def _names(key: str) -> tuple[str, ...]:
    return key, _rows[key]["name"], *_rows[key]["other_names"]


# Each spelling of a format that can be written, with its number on the wire.
FORMAT_NUMBERS = {
    name: FORMATS.numbers[key] for key in _rows if _rows[key]["output"] for name in _names(key)
}
# A name such as `pfm` also asks for float32 samples.
FLOAT32_NAMES = {
    row["output"]["f32_name"]: FORMATS.numbers[key]
    for key, row in _rows.items()
    if row["output"] and row["output"]["f32_name"]
}
FORMAT_NUMBERS |= FLOAT32_NAMES
ONLY_READ = {name for key in _rows if not _rows[key]["output"] for name in _names(key)}


def normal_name(name: str | None) -> str | None:
    return name.strip().lower() if isinstance(name, str) else name
