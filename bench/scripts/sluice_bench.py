"""Runs sluice-bench, found on PATH, and reads what it writes."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Row = dict[str, Any]
Array = NDArray[Any]

GREY = ("--n=16", "--h=2048", "--w=2048", "--iters=10")
SHORTS = (*GREY, "--type=u16")


def frames(width: int = 1920, channels: int = 3) -> tuple[str, ...]:
    return (
        "--n=32",
        "--h=1080",
        f"--w={width}",
        "--type=u8",
        f"--channels={channels}",
        "--iters=10",
    )


DTYPES = {"u8": np.uint8, "u16": np.uint16, "i16": np.int16, "f32": np.float32}


def run_bench(*flags: str) -> Any:
    """Its JSON. Stops the script where a result is wrong."""
    with tempfile.NamedTemporaryFile() as results:
        command = ["sluice-bench", "--json", results.name, *flags]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0 or "\nFAIL" in done.stdout:
            raise SystemExit(f"{done.stdout}{done.stderr}failed: sluice-bench {' '.join(flags)}")
        return json.load(results)


def with_first_image(*flags: str) -> tuple[Row, Array, Array]:
    """One verified row, with its first input and that image's result."""
    with tempfile.TemporaryDirectory() as folder:
        [row] = run_bench(*flags, "--verify", "--dump", folder)
        image, result = (
            np.fromfile(Path(folder) / name, DTYPES[row["type"]])
            for name in ("input.raw", "output-0.raw")
        )
    return row, image.reshape(row["h"], row["w"], row["channels"]), result


@dataclass
class Work:
    """A benchmark's row, for another library to repeat on `count` copies of its first image."""

    count: int
    image: Array  # Rows, columns, channels.
    kernels: list[Array]  # One for each step.
    result: Array  # Sluice's.
    own_taps: bool

    @staticmethod
    def from_dump(folder: Path, index: int, row: Row) -> "Work":
        def image(name: str) -> Array:
            samples = np.fromfile(folder / name, DTYPES[row["type"]])
            return samples.reshape(row["h"], row["w"], row["channels"])

        kernels = [
            np.fromfile(folder / f"taps-{index}-{step}.raw", np.float32).reshape(
                -1, int(size.split("x")[0])
            )
            for step, size in enumerate(row["kernels"])
        ]
        result = image(f"output-{index}.raw")
        return Work(row["n"], image("input.raw"), kernels, result, row["own_taps"])

    @property
    def reach(self) -> int:
        """How far from an edge the border has a say."""
        return sum(int(max(kernel.shape)) // 2 for kernel in self.kernels)


def factors(kernel: Array) -> tuple[Array, Array] | None:
    """The column and the row of a kernel of rank one."""
    y, x = np.unravel_index(np.abs(kernel).argmax(), kernel.shape)
    column, row = kernel[:, x] / kernel[y, x], kernel[y]
    return (column, row) if np.allclose(np.outer(column, row), kernel, 1e-5, 0) else None
