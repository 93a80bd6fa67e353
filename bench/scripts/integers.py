"""Blurs, chains and resizes of integer images, beside the libraries that can do the like.

The peers import their libraries when called, as those of libraries.py do.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from libraries import Outcome, cupy_milliseconds, torch_milliseconds
from peers import run_beside
from sluice_bench import SHORTS, Array, Row, frames, run_bench, with_first_image

Peer = Callable[[Row, Array], Outcome]
MARGIN = 40  # Within this of an edge, the peers' borders differ.


def bells(row: Row) -> list[Array]:
    """The taps of each step: a Gaussian of its sigma and size."""
    taps = []
    for step, size in zip(row["filters"], row["kernels"], strict=True):
        sigma, side = float(step.split("sigma=")[1]), int(size.split("x")[0])
        bell = np.exp(-0.5 * ((np.arange(side) - side // 2) / sigma) ** 2)
        taps.append((bell / bell.sum()).astype(np.float32))
    return taps


def npp_gaussian(row: Row, image: Array) -> Outcome:
    import cupy
    from npp import Npp

    with cupy.cuda.Stream(non_blocking=True):
        library, taps = Npp(), cupy.asarray(bells(row)[0])
        source = cupy.tile(cupy.asarray(image), (row["n"], 1, 1))
        result = cupy.zeros_like(source)
        time = cupy_milliseconds(lambda: library.gaussian(source, taps, result))
        return time, result[: len(image)].get()


def cupy_blurs(row: Row, image: Array) -> Outcome:
    """In floats, with the weighting by alpha and the sharpening as array arithmetic."""
    import cupy
    from cupyx.scipy import ndimage

    source = cupy.tile(cupy.asarray(image), (row["n"], 1, 1))
    steps = [cupy.asarray(taps) for taps in bells(row)]

    def run() -> Any:
        values = source.astype(np.float32)
        if row["alpha"]:
            values[..., :3] *= values[..., 3:]
        for index, taps in enumerate(steps):
            blurred = ndimage.correlate1d(ndimage.correlate1d(values, taps, 0), taps, 1)
            values = blurred if index == 0 else 2 * values - blurred
        if row["alpha"]:
            values[..., :3] /= values[..., 3:]
        return cupy.rint(values).clip(0, np.iinfo(image.dtype).max).astype(image.dtype)

    return cupy_milliseconds(run), run()[: len(image)].get()


def torch_resize(row: Row, image: Array) -> Outcome:
    """Bicubic with antialiasing, its nearest to Lanczos, which has half as many weights again."""
    import torch

    source = torch.from_numpy(image).cuda().permute(2, 0, 1).repeat(row["n"], 1, 1, 1)

    def run() -> Any:
        small = torch.nn.functional.interpolate(
            source.float(), (360, 640), mode="bicubic", antialias=True
        )
        return small.round().clamp_(0, 255).byte()

    return torch_milliseconds(run), run()[0].permute(1, 2, 0).cpu().numpy()


def narrower(flags: tuple[str, ...]) -> list[str]:
    return [f"--w={int(flag[4:]) - 1}" if flag.startswith("--w=") else flag for flag in flags]


def beside(peers: dict[str, Peer], levels: int, *flags: str) -> Row:
    """A peer's result may be so many levels from Sluice's."""
    row, image, ours = with_first_image(*flags)
    row["peers"] = {}
    for name, peer in peers.items():
        time, theirs = peer(row, image)
        gaps = abs(theirs.astype(int) - ours.reshape(theirs.shape))
        if (gap := gaps[MARGIN:-MARGIN, MARGIN:-MARGIN].max()) > levels:
            raise SystemExit(f"{name} differs by {gap} on {' '.join(flags)}")
        row["peers"][name] = {"ms": time}
    return row | {"narrower_ms": run_bench(*narrower(flags))[0]["ms"]}


def measure_integers() -> dict[str, Row]:
    blur = "--filter=gaussian:sigma=2"
    dense = (*frames(), "--k=3,7,11,21,31")
    both: dict[str, Peer] = {"npp": npp_gaussian, "cupy": cupy_blurs}
    rows = zip(run_beside(["npp"], *dense), run_bench(*narrower(dense)), strict=True)
    return {
        **{f"u8 RGB, dense {row['k']}": row | {"narrower_ms": other["ms"]} for row, other in rows},
        "u8 RGB, Gaussian sigma 2": beside(both, 2, *frames(), blur),
        "the same, then `sharpen`": beside(
            {"cupy": cupy_blurs}, 1, *frames(), blur, "--filter=sharpen:sigma=1"
        ),
        "u8 RGBA, Gaussian sigma 2 weighted by alpha": beside(
            {"cupy": cupy_blurs}, 1, *frames(channels=4), "--alpha", blur
        ),
        "u8 RGB, Lanczos to 640 wide": beside(
            {"torch": torch_resize}, 20, *frames(), "--filter=resize:width=640"
        ),
        "u16, Gaussian sigma 2": beside(both, 2, *SHORTS, blur),
        "u16, Gaussian sigma 8": beside(both, 2, *SHORTS, "--filter=gaussian:sigma=8"),
    }
