"""Rewrites the README's tables from those in docs/, which the other scripts here measure."""

import argparse
import re
from pathlib import Path

from page import DOCS, Results, rewrite, table

FOLDERS = (
    "1080p JPEG",
    "500x375 JPEG",
    "1080p RGB PNG",
    "2048² u16 TIFF, Deflate",
    "the same, uncompressed both ways",
)
KERNELS = (
    ("3x3 on 16 x 2048² f32", "grey", "3"),
    ("11x11 on the same", "grey", "11"),
    ("17x17 Gaussian on the same", "rank_one", "f32, gaussian 17x17"),
    ("5x5 on 32 x 1080p u8 RGB", "rgb", "5"),
    ("21x21 on the same", "rgb", "21"),
    ("Gaussian of sigma 2 on the same", "integers", "u8 RGB, Gaussian sigma 2"),
)


def tables_of(page: Path) -> Results:
    """Each cell, by its table's name, its row's first cell and its column's heading."""
    tables = {}
    for name, text in re.findall(r"<!-- table: (\w+) -->(.*?)<!-- end -->", page.read_text(), re.S):
        lines = [line.strip("|").split("|") for line in text.splitlines() if line.startswith("|")]
        rows = [[cell.strip(" *") for cell in line] for line in lines]
        tables[name] = {row[0]: dict(zip(rows[0], row, strict=True)) for row in rows[2:]}
    return tables


def folders(tables: Results) -> str:
    rows = [
        (
            name,
            "H100, 16 cores",
            tables["folders"][name]["images/s"],
            tables["folders"][name]["OpenCV"],
        )
        for name in FOLDERS
    ]
    ours, theirs = (
        tables["cpu_commands"][f"1080p JPEGs a second: {name}"] for name in ("Sluice", "OpenCV")
    )
    for machine in list(ours)[1:]:
        cores = machine.split(",")[0]
        rows.append(("1080p JPEG", f"{cores}, no GPU", ours[machine], theirs[machine].split()[0]))
    return table(
        ["Folder", "Machine", "Sluice", "OpenCV on all cores"],
        ((name, machine, f"**{rate}**", peer) for name, machine, rate, peer in rows),
    )


def npp(row: dict[str, str]) -> str:
    return row["NPP"] if "NPP" in row else row["best peer"].removesuffix(" (NPP)")


def kernels(tables: Results) -> str:
    rows = ((title, tables[name][key]) for title, name, key in KERNELS)
    return table(
        ["Work", "Floor", "Sluice", "NPP", "PyTorch"],
        (
            (title, row["floor"], f"**{row['Sluice']}**", npp(row), row.get("PyTorch", ""))
            for title, row in rows
        ),
    )


def update(readme: Path = DOCS.parent / "README.md") -> None:
    tables: Results = {}
    for page in ("performance.md", "kernels.md", "tensor.md"):
        tables |= tables_of(DOCS / page)
    rewrite(readme, {"folders": folders, "kernels": kernels}, tables)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readme", type=Path, nargs="?", default=DOCS.parent / "README.md")
    update(parser.parse_args().readme)
