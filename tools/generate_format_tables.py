"""Turns the table of formats into C++ headers, and prints the folder of each format's codec.

common/formats/format_info.h explains each fact. Every row must state them all.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

Row = dict[str, Any]

PREAMBLE = "// Generated from common/formats/formats.json.\n#pragma once\n\n#include <array>\n\n"


def constant(identifier: str) -> str:
    return "k" + identifier.capitalize()


def literal(fact: str, value: Any) -> str:
    if isinstance(value, list):
        return "{" + ", ".join(literal(fact, item) for item in value) + "}"
    if fact == "types":
        return f"SampleType::{constant(value)}"
    if fact == "default_output":
        return f"Format::{constant(value)}"
    return "kUnlimited" if value == "unlimited" else json.dumps(value)


def definition(declaration: str, fields: dict[str, str]) -> str:
    lines = "".join(f"    .{name} = {value},\n" for name, value in fields.items())
    return f"inline constexpr {declaration}{{\n{lines}}};\n"


def row_definition(identifier: str, row: Row) -> str:
    name = constant(identifier)
    fields = {fact: literal(fact, value) for fact, value in row.items() if fact != "output"}
    if row["output"] is None:
        return definition(f"FormatInfo {name}", fields | {"output": "nullptr"})
    output = {fact: literal(fact, value) for fact, value in row["output"].items()}
    return definition(
        f"OutputInfo {name}Output", {"format": f"Format::{name}"} | output
    ) + definition(f"FormatInfo {name}", fields | {"output": f"&{name}Output"})


def format_table(rows: dict[str, Row], unread: dict[str, list[str]]) -> str:
    definitions = "\n".join(row_definition(*item) for item in rows.items())
    addresses = ", ".join(f"&{constant(identifier)}" for identifier in rows)
    extensions = "".join(
        f"    UnreadExtension{{{json.dumps(extension)}, {json.dumps(title)}}},\n"
        for title, extensions in unread.items()
        for extension in extensions
    )
    return (
        f'{PREAMBLE}#include "common/formats/format_info.h"\n\n'
        f"namespace sluice::formats {{\n\n{definitions}\n"
        f"inline constexpr std::array kAll{{{addresses}}};\n\n"
        f"inline constexpr std::array kUnread{{\n{extensions}}};\n\n"
        "}  // namespace sluice::formats\n"
    )


def codec_table(rows: dict[str, Row]) -> str:
    """Only declares each reader and writer, so the linker reports one that is not defined."""
    declarations = entries = ""
    for identifier, row in rows.items():
        name = constant(identifier)
        declarations += f"extern const FormatReader {name}Reader;\n"
        if row["output"] is not None:
            declarations += f"extern const FormatWriter {name}Writer;\n"
        writer = "nullptr" if row["output"] is None else f"&{name}Writer"
        entries += f"    Codec{{&formats::{name}, &{name}Reader, {writer}}},\n"
    return (
        f'{PREAMBLE}#include "codecs/codec.h"\n#include "common/formats/format_table.h"\n\n'
        f"namespace sluice::codecs {{\n\n{declarations}\n"
        f"inline constexpr std::array kCodecs{{\n{entries}}};\n\n"
        "}  // namespace sluice::codecs\n"
    )


def outline_table(rows: dict[str, Row]) -> str:
    functions = {constant(key): f"Outline{key.capitalize()}" for key in rows}
    declarations = "".join(
        f"void {function}(std::string_view file, Outline& outline);\n"
        for function in functions.values()
    )
    entries = "".join(f"    std::pair{{&formats::{k}, {f}}},\n" for k, f in functions.items())
    return (
        f'{PREAMBLE}#include "codecs/outline.h"\n#include "common/formats/format_table.h"\n\n'
        f"namespace sluice::codecs {{\n\n{declarations}\n"
        f"inline constexpr std::array kOutliners{{\n{entries}}};\n\n"
        "}  // namespace sluice::codecs\n"
    )


def require_the_same_facts(rows: dict[str, Row]) -> None:
    """C++ would take a fact that is left out as zero."""
    facts = set().union(*rows.values())
    for identifier, row in rows.items():
        if missing := sorted(facts - row.keys()):
            sys.exit(f"the format {identifier} does not state: {', '.join(missing)}")


def write_if_changed(path: Path, text: str) -> None:
    """So that configuring again rebuilds nothing."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="formats.json")
    parser.add_argument("codecs", type=Path, help="the folder that has a folder for each format")
    parser.add_argument("headers", type=Path, help="the include folder to write into")
    arguments = parser.parse_args()

    table = json.loads(arguments.table.read_bytes())
    rows: dict[str, Row] = table["formats"]
    require_the_same_facts(rows)
    require_the_same_facts({key: row["output"] for key, row in rows.items() if row["output"]})
    files = {identifier: row for identifier, row in rows.items() if identifier != "raw"}
    for identifier in files:
        if not (arguments.codecs / identifier).is_dir():
            sys.exit(f"the format {identifier} has no codec in {arguments.codecs / identifier}")

    headers = arguments.headers
    write_if_changed(headers / "common/formats/format_table.h", format_table(rows, table["unread"]))
    write_if_changed(headers / "codecs/codec_table.h", codec_table(files))
    write_if_changed(headers / "codecs/outline_table.h", outline_table(files))
    print(";".join(files), end="")


if __name__ == "__main__":
    main()
