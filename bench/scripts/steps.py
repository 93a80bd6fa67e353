"""Times the steps of whole jobs on a GPU, and rewrites their table: python steps.py results.json"""

import sys
from pathlib import Path

import page
from sluice_bench import SHORTS, Row, frames, run_bench

# Each is steps and flags.
WORK = [
    *(
        [step]
        for step in (
            "flip:direction=horizontal",
            "rotate:cw=90",
            "pad:width=1920,height=1920",
            "bin",
        )
    ),
    *(
        [step]
        for step in (
            "gamma:power=2",
            "grey",
            "resize:width=640",
            "resize:width=224,height=224,fit=cover",
        )
    ),
    ["resize:width=640", "gamma:power=2"],
    ["resize:width=640", "--linear"],
    ["gaussian:sigma=2", "--linear"],
    ["gaussian:sigma=2", "--linear", "--impl=separable"],
    ["gaussian:sigma=2", "gamma:power=2"],
    *(
        [step]
        for step in (
            "contrast",
            "threshold",
            "clahe",
            "median:size=5,shape=disk",
            "guided",
            "nlmeans",
        )
    ),
    ["contrast", "--type=u16"],
    ["clahe", "--type=u16"],
]


def measure_steps() -> list[Row]:
    def flags_of(work: list[str]) -> list[str]:
        images = SHORTS if "--type=u16" in work else frames()
        return [
            *images,
            "--border=mirror",
            *(
                word if word.startswith("-") else f"--filter={word}"
                for word in work
                if word not in images
            ),
        ]

    rows = [run_bench(*flags_of(work))[0] | {"work": work} for work in WORK]
    if wrong := [row["work"] for row in rows if not row["pass"]]:
        raise SystemExit(f"wrong results: {wrong}")
    return rows


def steps_table(results: page.Results) -> str:
    def title(work: list[str]) -> str:
        return ", ".join("on 16 x 2048² u16" if word in SHORTS else f"`{word}`" for word in work)

    return page.table(
        ["work", "copy", "Sluice"],
        [
            (title(row["work"]), page.ms(row["copy_ms"]), page.ms(row["ms"]))
            for row in results["steps"]
        ],
    )


if __name__ == "__main__":
    measured = page.measure(Path(sys.argv[1]), {"steps": measure_steps})
    page.rewrite(page.DOCS / "kernels.md", {"steps": steps_table}, measured)
    print(steps_table(measured))
