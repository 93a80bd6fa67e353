"""Times every filter that OpenCV also has, from 3x3 to 101x101, for a table in docs/performance.md.

Needs sluice-cpu-bench on PATH, and takes about five minutes.
"""

import argparse
import json
import subprocess
from functools import partial
from pathlib import Path
from typing import Any

from page import DOCS, Results, measure, rewrite, table

SIZES = (*range(3, 23, 2), 25, 31, 33, 41, 51, 75, 101)
KINDS = {"u8 RGB": "3:u8", "u8 grey": "1:u8", "u16 grey": "1:u16", "f32 grey": "1:f32"}
SIZED = (
    *("dense", "disk", "motion", "gaussian", "sharpen", "box", "median", "bilateral"),
    *("dilate", "erode-disk", "open", "tophat", "resize"),
)
UNSIZED = ("sobel", "laplacian", "grey")
# On a whole frame these would take minutes at the largest sizes.
SMALLER = {"median": "1920x270", "erode-disk": "1920x270", "bilateral": "640x90"}


def sweep(name: str) -> list[dict[str, Any]]:
    kinds = ("3:u8", "3:u16", "3:f32") if name == "grey" else KINDS.values()
    images = ",".join(f"{SMALLER.get(name, '1920x1080')}x{kind}" for kind in kinds)
    flags = ["--threads=1", "--rounds=31", "--seconds=0.3", f"--image={images}", f"--filter={name}"]
    command = ["sluice-cpu-bench", *flags, f"--k={','.join(map(str, SIZES))}"]
    contents = ([], ["--smooth"]) if name == "median" else ([],)
    return [
        json.loads(line)
        for content in contents
        for line in subprocess.check_output([*command, *content], text=True).splitlines()
    ]


def cell(rows: list[dict[str, Any]]) -> str:
    if not rows:
        return ""
    least = min(rows, key=lambda row: row["ratio"])
    if "k" not in least:
        return f"{least['ratio']:.2f}"
    return f"{least['ratio']:.2f} ({least['k']}) to {max(row['ratio'] for row in rows):.1f}"


def sweep_table(results: Results) -> str:
    def of_kind(name: str, kind: str) -> list[dict[str, Any]]:
        channels, sample = kind.split(":")
        if name == "grey":  # Its column is that of its result.
            return [row for row in results[name] if channels == "1" and row["type"] == sample]
        return [row for row in results[name] if f"{row['channels']}:{row['type']}" == kind]

    return table(
        ["times OpenCV's speed", *KINDS],
        (
            [f"`{name}`", *(cell(of_kind(name, kind)) for kind in KINDS.values())]
            for name in SIZED + UNSIZED
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a JSON file; what it holds is not run again")
    experiments = {name: partial(sweep, name) for name in SIZED + UNSIZED}
    results = measure(parser.parse_args().results, experiments)
    rewrite(DOCS / "performance.md", {"cpu_sweep": sweep_table}, results)


if __name__ == "__main__":
    main()
