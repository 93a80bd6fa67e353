"""Times sluice.Pipeline beside its peers, and rewrites the tables of docs/arrays.md.

python arrays.py results.json [--cpu]
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import array_peers as peers
import numpy as np
import page
import sluice
from sluice_bench import Row, run_bench

# Title, layout, shape and type. Each side is a multiple of the resize's factor.
BATCHES = [
    ("16 x 2040² f32", "NCHW", (16, 1, 2040, 2040), "f32"),
    ("32 x 1080p u8 RGB, NCHW", "NCHW", (32, 3, 1080, 1920), "u8"),
    ("the same, NHWC", "NHWC", (32, 1080, 1920, 3), "u8"),
]
IMAGES = [("2040² f32", (2040, 2040, 1), "f32"), ("1080p u8 RGB", (1080, 1920, 3), "u8")]
DTYPES = {"f32": "float32", "u8": "uint8"}


def noise(shape: tuple[int, ...], kind: str) -> Any:
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8).astype(DTYPES[kind])


def check(name: str, peer: str, ours: Any, theirs: Any) -> None:
    """ndimage truncates integers after each axis, and edges differ by peer."""
    inner = abs(ours * 1.0 - theirs.reshape(ours.shape) * 1.0)[..., 2:-2, 2:-2, :]
    if float(inner.mean()) > 1.1:
        raise SystemExit(f"{peer}'s {name} differs by {float(inner.mean())} on average")


def host_microseconds(call: Callable[[], object], wait: Callable[[], object], calls: int) -> float:
    """The median of single calls, in bursts that cannot fill the GPU's queue."""
    times = []
    for _ in range(5):
        wait()
        for _ in range(calls):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def gpu_milliseconds(call: Callable[[], object], calls: int) -> float:
    import torch

    def timed() -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        call()
        start.record()
        for _ in range(calls):
            call()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / calls

    return statistics.median(timed() for _ in range(3))


def bench_milliseconds(name: str, lengths: dict[str, int], kind: str, planes: bool) -> float:
    count, channels = lengths["N"], lengths["C"]
    step = peers.step_of(name, lengths["W"], "linear")
    [row] = run_bench(
        *(
            f"--n={count * channels if planes else count}",
            f"--channels={1 if planes else channels}",
        ),
        *(f"--h={lengths['H']}", f"--w={lengths['W']}", f"--type={kind}"),
        *("--border=mirror", "--iters=20", "--k=11" if name == "dense" else f"--filter={step}"),
    )
    return float(row["ms"])


def on_gpu(title: str, layout: str, shape: tuple[int, ...], kind: str) -> list[Row]:
    import cupy
    import torch
    from cupyx.scipy import ndimage

    tensor, lengths = (
        torch.from_numpy(noise(shape, kind)).cuda(),
        dict(zip(layout, shape, strict=True)),
    )
    planes = tensor.permute([layout.index(axis) for axis in "NCHW"])
    others = {
        "functional": (peers.functional(), planes),
        "torchvision": (peers.torchvision(), planes),
        "CuPy": (peers.ndimage_of(ndimage, cupy.array, True), cupy.from_dlpack(planes)),
    }
    rows = []
    for name in peers.FILTERS | peers.ON_GPU_TOO:
        pipeline = sluice.Pipeline(peers.step_of(name, lengths["W"], "linear"), layout=layout)  # type: ignore[arg-type]
        row = {
            "batch": title,
            "filter": name,
            "bench": bench_milliseconds(name, lengths, kind, layout == "NCHW"),
            "Sluice": gpu_milliseconds(partial(pipeline, tensor), 20),
            "host": host_microseconds(partial(pipeline, tensor), torch.cuda.synchronize, 40),
        }
        ours = pipeline(tensor).permute([layout.index(axis) for axis in "NHWC"])
        for peer, (filters, given) in others.items():
            if name in filters:
                check(name, peer, ours, torch.from_dlpack(filters[name](given)).permute(0, 2, 3, 1))
                row[peer] = gpu_milliseconds(partial(filters[name], given), 2)
        rows.append(row)
    return rows


def other_calls() -> dict[str, float]:
    """The host's time for a Gaussian on 8 x 3 x 512² f32."""
    import cupy
    import torch

    tensor, array = torch.zeros(8, 3, 512, 512, device="cuda"), cupy.zeros((8, 3, 512, 512), "f4")
    pipeline = sluice.Pipeline("gaussian:sigma=2", layout="NCHW")
    longer = sluice.Pipeline(["median", "resize:width=200", "gaussian:sigma=2"], layout="NCHW")
    store = torch.zeros(1008, 3, 512, 512, device="cuda")
    slices = (store[first : first + 8] for first in range(1000))
    unseen = iter(list(slices))
    calls: dict[str, Callable[[], object]] = {
        "`Pipeline` on a tensor": lambda: pipeline(tensor),
        "`sluice.filter`": lambda: sluice.filter(tensor, "gaussian:sigma=2", layout="NCHW"),
        "`Pipeline` on a CuPy array": lambda: pipeline(array),
        "a chain of median, resize and Gaussian": lambda: longer(tensor),
        "a tensor at an address not seen lately": lambda: pipeline(next(unseen)),
    }
    return {name: host_microseconds(run, torch.cuda.synchronize, 40) for name, run in calls.items()}


def cpu_milliseconds(call: Callable[[], object]) -> float:
    """The median of a second's calls."""
    times: list[float] = []
    while sum(times) < 1:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def on_cpu(title: str, shape: tuple[int, ...], kind: str) -> list[Row]:
    from scipy import ndimage

    image, tiny = noise(shape, kind), noise((6, 6, shape[2]), kind)
    others = {"OpenCV": peers.opencv(), "SciPy": peers.ndimage_of(ndimage, np.array, False)}
    rows = []
    for name in peers.FILTERS:
        pipeline = sluice.Pipeline(peers.step_of(name, shape[1], "area"))
        small = partial(sluice.filter, tiny, peers.step_of(name, 6, "area"))
        row = {"batch": title, "filter": name, "host": host_microseconds(small, int, 200)}
        row["Sluice"] = cpu_milliseconds(partial(pipeline, image))
        for peer, filters in others.items():
            check(name, peer, pipeline(image), filters[name](image))
            row[peer] = cpu_milliseconds(partial(filters[name], image))
        rows.append(row)
    return rows


def rows_table(key: str, columns: dict[str, str], results: page.Results) -> str:
    def cell(row: Row, column: str) -> str:
        if column == "host":
            return f"{row[column]:.0f}"
        text = page.ms(row[column]) if column in row else ""
        return f"**{text}**" if column == "Sluice" else text

    def title(row: Row) -> str:
        first = row["filter"] == "gaussian"
        return (peers.FILTERS | peers.ON_GPU_TOO)[row["filter"]] + (
            f" on {row['batch']}" if first else ""
        )

    rows = [[title(row), *(cell(row, column) for column in columns)] for row in results[key]]
    return page.table(["Work", *columns.values()], rows)


GPU_COLUMNS = {"host": "Host, µs", "bench": "`sluice-bench`", "Sluice": "Sluice"}
GPU_COLUMNS |= {"functional": "`torch.nn.functional`", "torchvision": "torchvision", "CuPy": "CuPy"}
CPU_COLUMNS = {"host": "A call on 6x6, µs", "Sluice": "Sluice", "OpenCV": "`cv2`", "SciPy": "SciPy"}
TABLES: dict[str, Callable[[page.Results], str]] = {
    "arrays-gpu": partial(rows_table, "arrays-gpu", GPU_COLUMNS),
    "arrays-cpu": partial(rows_table, "arrays-cpu", CPU_COLUMNS),
    "arrays-calls": lambda results: page.table(
        ["Call", "Host, µs"], [(name, f"{us:.0f}") for name, us in results["arrays-calls"].items()]
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--cpu", action="store_true")
    arguments = parser.parse_args()
    experiments: dict[str, Callable[[], object]] = {
        "arrays-calls": other_calls,
        "arrays-gpu": lambda: [row for batch in BATCHES for row in on_gpu(*batch)],
    }
    if arguments.cpu:
        experiments = {"arrays-cpu": lambda: [row for image in IMAGES for row in on_cpu(*image)]}
    results = page.measure(arguments.results, experiments)
    tables = {name: TABLES[name] for name in experiments}
    print(*(table(results) for table in tables.values()), sep="\n\n")
    page.rewrite(page.DOCS / "arrays.md", tables, results)


if __name__ == "__main__":
    main()
