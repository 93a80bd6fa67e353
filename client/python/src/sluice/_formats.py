"""The names of image formats, from the table that the server and the command use too."""

import json
from importlib import resources

from ._wire import FORMATS

_rows = json.loads(resources.files("sluice").joinpath("formats.json").read_bytes())["formats"]

# Each spelling of a format that can be written, with its number on the wire.
FORMAT_NUMBERS: dict[str, int] = {
    name: FORMATS.numbers[key]
    for key, row in _rows.items()
    if row["output"]
    for name in (key, row["name"], *row["other_names"])
}
