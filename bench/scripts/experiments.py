"""Every measurement behind docs/kernels.md."""

from collections.abc import Callable
from functools import partial
from typing import Any

from counters import profile
from integers import measure_integers
from peers import run_beside
from sluice_bench import GREY, frames, run_bench

RGB = frames()
SMALL = ("--n=1024", "--h=256", "--w=256", "--k=21", "--iters=10")
TINY = ("--n=4096", "--h=224", "--w=224", "--k=5", "--iters=10")
GAUSSIAN = ("--filter", "gaussian:sigma=4,size={k}")
BORDERS = "--border=constant,mirror,reflect,replicate,wrap"
DIRECT_PEERS = ("npp", "torch", "cupy", "opencv")

RUNGS = (
    "naive",
    "coalesced",
    "texture",
    "shared",
    "register:planes",
    "register",
    "separable",
    "fft",
    "tensor",
)
STUDIES = (
    *("shared:taps=cached", "texture:1d", "register:general"),
    *(f"register:outputs=4x{rows}" for rows in (1, 2, 4, 8)),
)

FRAME_SAMPLES = 32 * 1080 * 1920 * 3
BLUR = "--filter=gaussian:sigma=2"
# The samples of each, and its work.
TENSOR_KERNELS = {
    "f32, dense 21": (1 << 26, [*GREY, "--k=21"]),
    "u8 RGB, dense 21": (FRAME_SAMPLES, [*RGB, "--k=21"]),
    "u8 RGB, Gaussian": (FRAME_SAMPLES, [*RGB, BLUR]),
    "the same, sharpened": (FRAME_SAMPLES, [*RGB, BLUR, "--filter=sharpen"]),
}


def sizes(*values: int) -> str:
    return "--k=" + ",".join(map(str, values))


def profile_rungs() -> dict[str, Any]:
    # `fft` is many launches: three for the taps' spectrum, then seven for each group of tiles.
    window = {"fft": {"skip": 3, "launches": 7}}
    return {
        name: profile(*GREY, "--k=11", f"--impl={name}", **window.get(name, {}))
        for name in (*RUNGS, *STUDIES)
    } | {
        name: profile(*flags) | {"outputs": samples}
        for name, (samples, flags) in TENSOR_KERNELS.items()
    }


def chains() -> list[Any]:
    both = "--impl=auto,register"
    sharpened = ("--filter", "gaussian:sigma=1.5,size=13", "--filter", "sharpen:size=7")
    return [
        *run_beside(["npp"], *GREY, both, "--chain=2", sizes(3, 5)),
        *run_bench(*GREY, "--impl=auto,separable", *sharpened),
        *run_bench(*RGB, both, "--chain=2", sizes(3)),
    ]


def batches() -> dict[str, Any]:
    return {
        "one kernel": run_bench(*SMALL)[0],
        "own kernels": run_beside(["npp"], *SMALL, "--own-taps")[0],
        "large": run_beside(["npp"], "--n=49", "--h=2048", "--w=2048", "--k=5", "--iters=10")[0],
        "mixed": run_bench(*TINY, "--mixed")[0],
        "tiny": run_beside(["npp"], *TINY, "--own-taps")[0],
    }


EXPERIMENTS: dict[str, Callable[[], Any]] = {
    "device": partial(run_bench, "--device-query"),
    "grey": partial(run_beside, DIRECT_PEERS, *GREY, sizes(*range(3, 22, 2), 25, 33)),
    "rgb": partial(run_beside, DIRECT_PEERS, *RGB, sizes(*range(3, 22, 2), 31)),
    "every size": partial(
        run_bench, *GREY, sizes(1, *range(2, 22, 2), *range(22, 25), *range(26, 33), 34, 35)
    ),
    "every rgb size": partial(run_bench, *RGB, sizes(1, *range(2, 36, 2), 25, 33, 41, 49, 57, 65)),
    "large": partial(run_beside, ["torch-fft"], *GREY, sizes(41, 64, 65, 95, 128, 129, 191, 255)),
    "gaussian": partial(run_beside, ["npp"], *GREY, *GAUSSIAN, sizes(*range(5, 34, 4), 35, 63)),
    "lines": lambda: [
        row
        for shape in ("{k}x1", "1x{k}")
        for row in run_beside(["npp"], *GREY, f"--filter=box:size={shape}", sizes(9, 21, 63))
    ],
    "boxes": partial(
        run_bench,
        *GREY,
        "--filter=box:size={k}",
        "--impl=separable,running-sum",
        sizes(63, 95, 127, 191, 255),
    ),
    "tensor": partial(
        run_bench, *GREY, "--impl=register,tensor,fft", sizes(11, 13, 15, 21, 27, 33, 35)
    ),
    "integers": measure_integers,
    "chains": chains,
    "borders": lambda: [
        *run_bench(*GREY, BORDERS, sizes(3, 9, 11)),
        *run_bench(*GREY, BORDERS, *GAUSSIAN, sizes(17)),
        *run_bench(*RGB, BORDERS, sizes(3, 5, 11)),
    ],
    "batches": batches,
    "ladder": partial(
        run_bench, *GREY, "--k=11", "--verify", f"--impl={','.join((*RUNGS, *STUDIES))}"
    ),
    "tiles": partial(
        run_bench,
        "--n=1",
        "--k=3",
        "--iters=50",
        "--impl=scalar,shared,register",
        "--tile=4,8,16,32",
    ),
    "counters": profile_rungs,
}
