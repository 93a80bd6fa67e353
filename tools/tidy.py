"""Runs clang-tidy on C++ and CUDA sources in parallel, with the flags that the build gives them."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# clang's CUDA prelude includes this. An empty one spares installing cuRAND.
CURAND_HEADER = "curand_mtgp32_kernel.h"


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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with compile_commands.json")
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()
    prefix = Path(os.environ["CONDA_PREFIX"])
    entries = json.loads((arguments.build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): shlex.split(entry["command"]) for entry in entries}

    with tempfile.TemporaryDirectory() as empty_headers:
        Path(empty_headers, CURAND_HEADER).touch()

        def complaints(source: Path) -> str:
            if source.resolve() not in commands:
                return f"{source}: no CMake target builds this file\n"
            flags = toolchain_flags(prefix) + preprocessor_flags(commands[source.resolve()])
            if source.suffix == ".cu":
                flags += cuda_flags(prefix, Path(empty_headers))
            run = subprocess.run(
                ["clang-tidy", "--quiet", str(source), "--", *flags], capture_output=True, text=True
            )
            return f"{run.stdout}{run.stderr}{source}: failed\n" if run.returncode else ""

        passed = True
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            for text in pool.map(complaints, arguments.sources):
                print(text, end="", flush=True)
                passed = passed and not text
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
