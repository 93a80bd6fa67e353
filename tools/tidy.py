"""Runs clang-tidy on C++ and CUDA sources in parallel, with the flags that the build gives them.

Most of its time goes on headers, so the sources of one unity build are checked as one text.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# clang's CUDA prelude includes this. An empty one spares installing cuRAND.
CURAND_HEADER = "curand_mtgp32_kernel.h"
CONFIG = Path(__file__).resolve().parents[1] / ".clang-tidy"


@dataclass
class Unit:
    """Sources to check in one run."""

    sources: list[Path]
    flags: list[str]


def preprocessor_flags(command: list[str]) -> list[str]:
    """The flags that decide what the compiler reads. The rest are gcc's or nvcc's own."""
    flags = []
    words = iter(command)
    for word in words:
        if word == "-isystem":
            flags += [word, next(words)]
        elif word.startswith(("-I", "-D", "-std=")):
            flags.append(word)
    return flags


def toolchain_flags(prefix: Path) -> list[str]:
    """Has clang read the environment's C and C++ libraries, not the system's."""
    (sysroot,) = prefix.glob("*-conda-linux-gnu/sysroot")
    return [f"--target={sysroot.parent.name}", f"--sysroot={sysroot}", f"--gcc-toolchain={prefix}"]


def cuda_flags(prefix: Path, empty_headers: Path) -> list[str]:
    """The host pass alone, which parses and checks device code too."""
    (toolkit,) = prefix.glob("targets/*-linux")
    return [
        "-xcuda",
        "--cuda-host-only",
        f"--cuda-path={toolkit}",
        "-nocudalib",
        "-Wno-unknown-cuda-version",
        f"-isystem{toolkit}/include",
        f"-isystem{toolkit}/include/cccl",
        f"-idirafter{empty_headers}",
    ]


def built_units(build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        names = [entry["file"]]
        if file.parent.name == "Unity":
            names = re.findall(r'^#include "(.+)"$', file.read_text(), re.MULTILINE)
        flags = preprocessor_flags(shlex.split(entry["command"]))
        units.append(Unit([Path(name).resolve() for name in names], flags))
    return units


def may_have_unused_name(source: Path) -> bool:
    """In a joined text, a neighbour's use would hide an unused `using` or namespace alias."""
    code = re.sub(r"//.*", "", source.read_text())
    declared = re.findall(r"\busing [\w:]*::(\w+);|\bnamespace (\w+) =", code)
    words = re.findall(r"(?<![\w.])(?<!::)\w+", re.sub(r"\bnamespace \w+ =", "", code))
    return any((name or alias) not in words for name, alias in declared)


def plan(built: list[Unit], wanted: set[Path]) -> list[Unit]:
    """The runs that cover the wanted sources, largest first so that the cores end together."""
    units = []
    for unit in built:
        sources = [source for source in unit.sources if source in wanted]
        alone = [source for source in sources if may_have_unused_name(source)]
        units += [Unit([source], unit.flags) for source in alone]
        if joined := [source for source in sources if source not in alone]:
            units.append(Unit(joined, unit.flags))
    return sorted(units, key=lambda unit: -len(unit.sources))


def join(sources: list[Path], joined: Path) -> list[str]:
    """Returns each line's origin. Copies, since some checks ignore an included file."""
    lines, origins = [], []
    for source in sources:
        for number, line in enumerate(source.read_bytes().splitlines(), 1):
            lines.append(line + b"\n")
            origins.append(f"{source}:{number}")
    joined.write_bytes(b"".join(lines))
    return origins


def clang_tidy(source: Path, flags: list[str]) -> str:
    command = ["clang-tidy", "--quiet", f"--config-file={CONFIG}", str(source), "--", *flags]
    run = subprocess.run(command, capture_output=True, text=True)
    return f"{run.stdout}{run.stderr}{source}: failed\n" if run.returncode else ""


def complaints(unit: Unit) -> str:
    prefix = Path(os.environ["CONDA_PREFIX"])
    flags = toolchain_flags(prefix) + unit.flags
    first = unit.sources[0]
    with tempfile.TemporaryDirectory() as scratch:
        if first.suffix == ".cu":
            Path(scratch, CURAND_HEADER).touch()
            flags += cuda_flags(prefix, Path(scratch))
        if len(unit.sources) == 1:
            return clang_tidy(first, flags)
        joined = Path(scratch, "joined" + first.suffix)
        origins = join(unit.sources, joined)
        text = clang_tidy(joined, flags)
    text = re.sub(rf"{re.escape(str(joined))}:(\d+)", lambda at: origins[int(at[1]) - 1], text)
    # The margins of the excerpts count the joined text's lines.
    text = re.sub(r"^ *\d+(?= \|)", lambda margin: " " * len(margin[0]), text, flags=re.MULTILINE)
    return text.replace(str(joined), f"{first} and the sources joined to it")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()
    built = built_units(arguments.build)
    wanted = {source.resolve() for source in arguments.sources}

    strays = wanted.difference(*(unit.sources for unit in built))
    for source in sorted(strays):
        print(f"{source}: no CMake target builds this file", flush=True)
    passed = not strays

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for text in pool.map(complaints, plan(built, wanted)):
            print(text, end="", flush=True)
            passed = passed and not text
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
