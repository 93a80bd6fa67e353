"""Times steps on a volume beside CuPy, or with --cpu beside SciPy, and rewrites docs/volumes.md.

python volumes.py results.json [--cpu]
"""

import argparse
import importlib
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import page
import sluice

GPU_SHAPE = 256, 1024, 1024
CPU_SHAPE = 64, 256, 256
ITERATIONS = 20


def widefield_psf(side: int) -> Any:
    """A double cone, which is not separable."""
    z, y, x = np.ogrid[(slice(-(side // 2), side // 2 + 1),) * 3]
    variance = 2 + (z / 3) ** 2
    psf = np.exp(-(x * x + y * y) / (2 * variance)) / variance
    return (psf / psf.sum()).astype(np.float32)


def richardson_lucy(xp: Any, signal: Any, psf: Any, volume: Any) -> Any:
    """As scikit-image and cuCIM have it."""
    psf = xp.asarray(psf)
    estimate = xp.full_like(volume, 0.5)
    for _ in range(ITERATIONS):
        ratio = volume / (signal.fftconvolve(estimate, psf, "same") + 1e-12)
        estimate *= signal.fftconvolve(ratio, psf[::-1, ::-1, ::-1], "same")
    return estimate


def cases(xp: Any, scipy: str) -> dict[str, tuple[Any, Callable[[Any], Any]]]:
    ndi, signal = (importlib.import_module(f"{scipy}.{name}") for name in ("ndimage", "signal"))
    psf, small = widefield_psf(31), widefield_psf(5)
    deconvolve = sluice.Step(f"deconvolve:iterations={ITERATIONS},border=constant", psf)
    how = {"mode": "mirror"}
    return {
        "Gaussian, sigma 2": ("gaussian:sigma=2", partial(ndi.gaussian_filter, sigma=2, **how)),
        "Gaussian, sigma 1": ("gaussian:sigma=1", partial(ndi.gaussian_filter, sigma=1, **how)),
        "Gaussian, sigma 2 and 0.7 in depth": (
            "gaussian:sigma=2,sigma_z=0.7",
            partial(ndi.gaussian_filter, sigma=(0.7, 2, 2), **how),
        ),
        "Gaussian, sigma 5": ("gaussian:sigma=5", partial(ndi.gaussian_filter, sigma=5, **how)),
        "Sobel along the depth": ("sobel:axis=z", partial(ndi.sobel, axis=0, **how)),
        "Dense 5³": (small, partial(ndi.correlate, weights=xp.asarray(small), **how)),
        "Median 3³": ("median", partial(ndi.median_filter, size=3, **how)),
        "Median 5³": ("median:size=5", partial(ndi.median_filter, size=5, **how)),
        "Dilation 9³": ("dilate:size=9", partial(ndi.maximum_filter, size=9, **how)),
        "Maximum projection": ("project", lambda volume: volume.max(0)),
        f"Richardson-Lucy, {ITERATIONS} iterations, 31³ PSF": (
            deconvolve,
            partial(richardson_lucy, xp, signal, psf),
        ),
    }


def timed(call: Callable[[], Any], wait: Callable[[], object]) -> tuple[float, Any]:
    """Milliseconds for a call, and its result. Brief calls are timed in bursts."""

    def burst(calls: int) -> float:
        wait()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return 1e3 * (time.perf_counter() - start) / calls

    result = call()
    if (once := burst(1)) > 2000:
        return once, result
    return statistics.median(burst(max(1, int(40 / once))) for _ in range(3)), result


def measure(gpu: bool) -> list[tuple[str, float, float | None]]:
    xp = importlib.import_module("cupy" if gpu else "numpy")
    wait = xp.cuda.Device().synchronize if gpu else lambda: None
    volume = xp.random.default_rng(0).random(GPU_SHAPE if gpu else CPU_SHAPE, np.float32) + 0.1
    copy = partial(xp.copyto, xp.empty_like(volume), volume)
    rows: list[tuple[str, float, float | None]] = [("A copy", timed(copy, wait)[0], None)]
    for name, (step, peer) in cases(xp, "cupyx.scipy" if gpu else "scipy").items():
        ours, result = timed(partial(sluice.Pipeline(step, layout="DHW"), volume), wait)
        theirs, expected = timed(partial(peer, volume), wait)
        if (error := float(abs(result - expected).max() / abs(expected).max())) > 1e-4:
            raise SystemExit(f"{name} differs from the peer's by {error} of its largest sample")
        rows.append((name, ours, theirs))
    return rows


def table_of(name: str, peer: str, results: page.Results) -> str:
    return page.table(
        ["Step", "Sluice, ms", f"{peer}, ms", "Times as quick"],
        [
            (step, page.ms(ours), *((page.ms(theirs), f"{theirs / ours:.1f}") if theirs else "  "))
            for step, ours, theirs in results[name]
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--cpu", action="store_true")
    arguments = parser.parse_args()
    name, peer = ("volumes-cpu", "SciPy") if arguments.cpu else ("volumes-gpu", "CuPy")
    results = page.measure(arguments.results, {name: partial(measure, not arguments.cpu)})
    table = partial(table_of, name, peer)
    print(table(results))
    page.rewrite(page.DOCS / "volumes.md", {name: table}, results)


if __name__ == "__main__":
    main()
