"""Measures the CPU back end beside its peers, and rewrites its tables in docs/performance.md.

Needs Sluice's programs on PATH, and cv2. It leaves out `vips` and `mogrify` where they are missing.
"""

import argparse
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import cv2
import numpy as np
import readme
from folders import CORES, QUALITY, encode, folder_of, frames, in_parallel
from page import DOCS, Results, measure, rewrite, table
from service_programs import output_of
from sluice_bench import Row

FILES_FOR_A_CORE = 150
ROUNDS = 5


def processor() -> Row:
    name = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return {"name": name, "cores": CORES}


def filters() -> list[Row]:
    lines = output_of("sluice-cpu-bench", f"--threads={CORES}").splitlines()
    return [json.loads(line) for line in lines]


def by_sluice(source: Path, out: Path) -> None:
    output_of("sluice", "filter", source, "-o", out, "-f", "gaussian:sigma=2")


def by_opencv(source: Path, out: Path) -> None:
    def blur(file: Path) -> None:
        image = cv2.GaussianBlur(cv2.imread(str(file)), (0, 0), 2)
        cv2.imwrite(str(out / file.name), image, QUALITY)

    files = list(source.iterdir())
    in_parallel(lambda index: blur(files[index]), len(files))


def by_vips(source: Path, out: Path) -> None:
    def blur(file: Path) -> None:
        result = f"{out / file.name}[Q=90,subsample_mode=on]"
        output_of("vips", "gaussblur", file, result, "2", "--min-ampl=0.05", "--vips-concurrency=1")

    files = list(source.iterdir())
    in_parallel(lambda index: blur(files[index]), len(files))


def by_mogrify(source: Path, out: Path) -> None:
    flags = ["-limit", "thread", "1", "-blur", "6x2", "-quality", "90", "-sampling-factor", "4:2:0"]
    files = list(source.iterdir())
    in_parallel(lambda core: output_of("mogrify", "-path", out, *flags, *files[core::CORES]), CORES)


def seconds_of(run: Callable[[Path, Path], None], source: Path, expected: Path) -> float:
    """Checks that every file has a result, and that one is like `expected`."""
    with tempfile.TemporaryDirectory(dir=source.parent) as folder:
        start = time.monotonic()
        run(source, Path(folder))
        seconds = time.monotonic() - start
        got, wanted = (cv2.imread(str(file)) for file in (Path(folder, expected.name), expected))
        missing = len(list(source.iterdir())) - len(list(Path(folder).iterdir()))
        if missing or cv2.absdiff(got, wanted).mean() > 1:
            raise SystemExit(f"{run.__name__} does not agree with OpenCV")
    return seconds


def expectation(source: Path, name: str) -> Path:
    expected = source.parent / name
    image = cv2.GaussianBlur(cv2.imread(str(source / name)), (0, 0), 2)
    cv2.imwrite(str(expected), image, QUALITY)
    return expected


def jpeg_folder(photo: Path) -> Row:
    count = FILES_FOR_A_CORE * CORES
    with folder_of(encode(frames(photo), ".jpg"), ".jpg", count) as source:
        seconds = partial(seconds_of, source=source, expected=expectation(source, "0.jpg"))
        turns = [(seconds(by_sluice), seconds(by_opencv)) for _ in range(ROUNDS)]
        ours, opencv = np.median(turns, axis=0)
        rates = {"Sluice": count / ours, "OpenCV": count / opencv}
        for name, run in (("vips", by_vips), ("mogrify", by_mogrify)):
            if shutil.which(name):
                rates[name] = count / seconds(run)
    return rates


def small_image(photo: Path) -> float:
    small = cv2.resize(cv2.imread(str(photo)), (512, 384), interpolation=cv2.INTER_AREA)
    with folder_of(encode([small], ".jpg"), ".jpg", 1) as source:
        expected = expectation(source, "0.jpg")
        return median(seconds_of(by_sluice, source, expected) for _ in range(21))


def label(results: Results) -> str:
    instructions = re.findall(r"(\S+)\)", results["filters"][0]["device"])[0]
    return f"{results['processor']['cores']} cores, {instructions}"


def filters_table(machines: list[Results], _: Results) -> str:
    kinds = {"f32": "f32 grey", "u8": "u8 RGB"}
    cells: dict[str, list[str]] = {}
    for results in machines:
        for row in results["filters"]:
            cells.setdefault(row["filter"], []).append(f"**{row['ratio']:.2f}** ({row['ms']:.1f})")
    headings = [f"{label(results)}: {kind}" for results in machines for kind in kinds.values()]
    return table(["times OpenCV's speed (our ms)", *headings], ([k, *v] for k, v in cells.items()))


def commands_table(machines: list[Results], _: Results) -> str:
    def rate(name: str, results: Results) -> str:
        rates = results["jpeg_folder"]
        if name not in rates:
            return "not run"
        ratio = "" if name == "Sluice" else f" (Sluice is {rates['Sluice'] / rates[name]:.2f} x)"
        return f"{rates[name]:.0f}{ratio}"

    rows = [
        [f"1080p JPEGs a second: {name}", *(rate(name, results) for results in machines)]
        for name in ("Sluice", "OpenCV", "vips", "mogrify")
    ]
    rows.append(["one 512x384 JPEG, seconds", *(f"{it['small_image']:.2f}" for it in machines)])
    return table(["whole command", *map(label, machines)], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="the folders are made from this")
    parser.add_argument("results", type=Path, help="a JSON file; what it holds is not run again")
    parser.add_argument("others", type=Path, nargs="*", help="such files from other machines")
    arguments = parser.parse_args()
    os.environ["SLUICE_BACKEND"] = "cpu"
    experiments: dict[str, Callable[[], object]] = {
        "processor": processor,
        "filters": filters,
        "jpeg_folder": partial(jpeg_folder, arguments.photo),
        "small_image": partial(small_image, arguments.photo),
    }
    results = measure(arguments.results, experiments)
    machines = [results, *(json.loads(path.read_text()) for path in arguments.others)]
    tables = {"cpu_filters": filters_table, "cpu_commands": commands_table}
    rewrite(DOCS / "performance.md", {k: partial(v, machines) for k, v in tables.items()}, results)
    readme.update()


if __name__ == "__main__":
    main()
