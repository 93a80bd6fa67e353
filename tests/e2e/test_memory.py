"""Buffers do not grow with the number or the variety of the images."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from pictures import save
from programs import Server, require_gpu, serve, skip_if_sanitized

MIB = 1 << 20
DEFAULT_DEVICE_MIB = 8192
CUDA_OWN_MIB = 3072  # The context, the lanes and the codecs' buffers.


def peak_host_bytes(server: Server, unpinned_mib: int) -> int:
    """Counts all of a pool that is not pinned, as chance decides how much of it is touched."""
    process = Path(f"/proc/{server.process.pid}")
    peak = int(re.findall(r"VmHWM:\s+(\d+)", (process / "status").read_text())[0])
    pool = rf"\nSize:\s+{unpinned_mib * 1024} kB\n(?:.*\n)*?Rss:\s+(\d+)"
    touched = re.findall(pool, (process / "smaps").read_text())
    return (peak + sum(unpinned_mib * 1024 - int(rss) for rss in touched)) * 1024


def device_bytes() -> int:
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(query)) * MIB


def fill(folder: Path, count: int, longest: int, huge_side: int) -> None:
    """JPEGs and PNGs of random sides, and a huge JPEG as every 500th."""
    sides = np.random.default_rng(30).integers(16, longest + 1, (count, 2))
    ramp = np.add.outer(np.arange(huge_side), np.arange(huge_side)).astype(np.uint8)

    def write(index: int) -> None:
        height, width = sides[index]
        suffix = "png" if index % 10 == 9 else "jpg"
        save(folder / f"{index:04}.{suffix}", ramp[:height, :width], compress_level=1)

    with ThreadPoolExecutor(os.cpu_count()) as threads:
        list(threads.map(write, (index for index in range(count) if index % 500)))
    first = save(folder / "0000.jpg", ramp)
    for index in range(500, count, 500):
        os.link(first, folder / f"{index:04}.jpg")


# The CPU gets smaller images, so that two cores finish in seconds.
@pytest.mark.parametrize(
    ("backend", "count", "longest", "huge_side", "limit_mib", "overhead_mib"),
    [("cpu", 1500, 512, 2048, 96, 100), ("cuda", 5000, 2048, 8192, 512, 1536)],
)
def test_a_second_pass_peaks_no_higher(
    source: Path,
    out: Path,
    backend: str,
    count: int,
    longest: int,
    huge_side: int,
    limit_mib: int,
    overhead_mib: int,
) -> None:
    skip_if_sanitized()
    on_gpu = backend == "cuda"
    if on_gpu:
        require_gpu()
    fill(source, count, longest, huge_side)
    budgets = [f"--{name}-mib={limit_mib}" for name in ("pool", "large", "file")]
    before = device_bytes() if on_gpu else 0
    host, device = [], []
    with serve("--backend", backend, "--codec-threads=4", *budgets) as server:
        for _ in range(2):
            samples = [0]
            with ThreadPoolExecutor(1) as background:
                run = background.submit(server.filter, source, "-o", out, "-f", "gaussian")
                while on_gpu and not run.done():
                    samples.append(device_bytes() - before)
            assert f"{count} written" in run.result().stdout
            host.append(peak_host_bytes(server, unpinned_mib=0 if on_gpu else limit_mib))
            device.append(max(samples))
    print(f"peaks in MiB: host {[n // MIB for n in host]}, device {[n // MIB for n in device]}")
    assert host[1] <= 1.05 * host[0]
    assert host[1] <= (3 * limit_mib + overhead_mib) * MIB
    assert device[1] <= 1.05 * device[0]
    assert device[1] <= (DEFAULT_DEVICE_MIB + CUDA_OWN_MIB) * MIB
