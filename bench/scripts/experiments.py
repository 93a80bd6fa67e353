"""Every measurement behind docs/kernels.md."""

from collections.abc import Callable
from functools import partial
from typing import Any

from counters import profile
from peers import run_beside
from sluice_bench import run_bench

GREY = ("--n=16", "--h=2048", "--w=2048", "--iters=10")
RGB = ("--n=32", "--h=1080", "--w=1920", "--type=u8", "--channels=3", "--iters=10")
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
)
STUDIES = (
    *("shared:taps=cached", "texture:1d", "register:general"),
    *(f"register:outputs=4x{rows}" for rows in (1, 2, 4, 8)),
)


def sizes(*values: int) -> str:
    return "--k=" + ",".join(map(str, values))


def profile_rungs() -> dict[str, Any]:
    # `fft` is many launches: three for the taps' spectrum, then seven for each group of tiles.
    window = {"fft": {"skip": 3, "launches": 7}}
    return {
        name: profile(*GREY, "--k=11", f"--impl={name}", **window.get(name, {}))
        for name in (*RUNGS, *STUDIES)
    }


def chains() -> list[Any]:
    both = "--impl=auto,register"
    sharpened = ("--filter", "gaussian:sigma=1.5,size=13", "--filter", "sharpen:size=7")
    return [
        *run_beside(["npp"], *GREY, both, "--chain=2", sizes(3, 5)),
        *run_bench(*GREY, "--impl=auto,separable", *sharpened),
        *run_bench(*RGB, "--impl=auto,separable", *sharpened),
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
    "grey": partial(run_beside, DIRECT_PEERS, *GREY, sizes(*range(3, 22, 2))),
    "rgb": partial(run_beside, DIRECT_PEERS, *RGB, sizes(*range(3, 22, 2))),
    "every size": partial(
        run_bench, *GREY, sizes(1, *range(2, 22, 2), *range(22, 25), *range(26, 31))
    ),
    "large": partial(
        run_beside, ["torch-fft"], *GREY, sizes(25, 31, 33, 64, 65, 95, 128, 129, 191, 255)
    ),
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
    "fft": partial(run_bench, *GREY, "--impl=register,fft", sizes(23, 25, 27, 29)),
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
