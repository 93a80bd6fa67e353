"""Measures the service on this machine's GPU, and rewrites the figures of docs/performance.md.

Needs Sluice's programs on PATH, cv2 and matplotlib, and 100 GB in /dev/shm.
"""

import argparse
from pathlib import Path

import readme
from folder_experiments import KINDS
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from page import DOCS, Results, measure, rewrite, table
from service_experiments import experiments
from sluice_bench import Row

FRAME_BYTES = 1920 * 1080 * 3
STAGE_COLOURS = {"upload": "#0b5cad", "kernel": "#d9822b", "download": "#3d9970"}


def folders(results: Results) -> str:
    def line(name: str, row: Row, run: Row, peer: float) -> list[str]:
        return [
            name,
            f"{row['file_bytes'] / 1024:,.0f}",
            f"{run['images']:,}",
            f"{run['seconds']:.1f}",
            f"**{run['rate']:,.0f}**",
            *([f"{peer:,.0f}", f"{run['rate'] / peer:.1f}"] if peer else ["", ""]),
        ]

    rows = {kind.title: results[f"folder_{name}"] for name, kind in KINDS.items()}
    jpeg, more = results["folder_jpeg"], results["jpeg_folder"]
    return table(
        ["folder", "KiB a file", "files", "seconds", "images/s", "OpenCV", "ratio"],
        [
            *(line(title, row, row["private"], row["opencv"]) for title, row in rows.items()),
            line("1080p JPEG, dense 11x11", jpeg, more["dense"], more["opencv_dense"]),
            line("1080p JPEG, standing server over TCP", jpeg, more["tcp"], jpeg["opencv"]),
        ],
    )


def start(results: Results) -> str:
    return table(
        ["1080p JPEGs", "seconds", "with `--impl cpu`"],
        ([f"{int(n):,}", *(f"{s:.2f}" for s in both)] for n, both in results["start"].items()),
    )


def pixels(results: Results) -> str:
    raw = results["raw"]
    link, echo = raw["device"]["pcie_both_ways_gb_per_s"], raw["echo_tcp"]["gb_per_s"]["8"]
    rows = [
        ("1080p frames in shared memory, GB/s", raw["peak"]["input_gb_per_s"], "PCIe", link),
        ("1080p frames over loopback TCP, GB/s", raw["tcp"]["input_gb_per_s"], "bare echo", echo),
    ]
    return table(
        ["work", "Sluice", "baseline", "", "ratio"],
        ([name, f"**{a:.2f}**", peer, f"{b:.2f}", f"{a / b:.2f}"] for name, a, peer, b in rows),
    )


def variant4(results: Results) -> str:
    def line(lanes: int) -> list[object]:
        runs = sorted(
            (row["ms"] / row["copy_ms"], row["ms"], row["copy_ms"])
            for row in results["host_to_host"]
            if row["lanes"] == lanes
        )
        ratio, ms, copies = runs[len(runs) // 2]
        return [
            lanes,
            f"**{ms:.2f}**",
            f"{copies:.2f}",
            f"{ratio:.2f}",
            f"{runs[0][0]:.2f} to {runs[-1][0]:.2f}",
        ]

    return table(["lanes", "host to host, ms", "copies alone", "ratio", "range"], map(line, (1, 4)))


def latency(results: Results) -> str:
    raw, jpeg = results["raw"], results["jpeg"]
    rows = {
        "raw, one at a time": raw["alone"],
        "raw, open loop at 70% of the peak": raw["open"],
        "raw, 24 at a time: the peak": raw["peak"],
        "JPEG, one at a time": jpeg["alone"],
        "JPEG, one at a time, over TCP": jpeg["alone_tcp"],
        "JPEG, open loop at 70% of the peak": jpeg["open"],
        "JPEG, 192 at a time: the peak": jpeg["peak"],
        "PNG, one at a time": results["png_alone"]["gpu"],
        "PNG, one at a time, with `--codec cpu`": results["png_alone"]["cpu"],
    }
    copies = (
        sum(FRAME_BYTES / raw["device"][f"pcie_{way}_gb_per_s"] for way in ("up", "down")) / 1e6
    )
    trip = raw["echo_unix"]["round_trip_p50_ms"]
    return table(
        ["1080p, Gaussian", "images/s", "p50, ms", "p99, ms"],
        ([name, *rate_and_latency(row)] for name, row in rows.items()),
    ) + (
        f"\n\nA frame's two copies take {copies:.2f} ms and a bare round trip {trip:.2f} ms. A lone"
        f" frame takes {raw['alone']['latency_ms']['p50'] / (copies + trip):.2f} times their sum."
    )


def rate_and_latency(row: Row) -> list[str]:
    return [f"{row['images_per_s']:,.0f}", *(f"{row['latency_ms'][p]:.2f}" for p in ("p50", "p99"))]


def fairness(results: Results) -> str:
    return table(
        ["flood of 1080p", "its images/s", "its p50, ms", "small JPEG p99", "small PNG p99"],
        (
            [name, *rate_and_latency(runs["flood"])[:2]]
            + [f"{runs[small]['latency_ms']['p99']:.1f}" for small in ("jpg", "png")]
            for name, runs in results["fairness"].items()
        ),
    )


def memory(results: Results) -> str:
    return table(
        ["512x512 JPEGs", "client's peak, MiB", "server's peak, MiB"],
        (
            [f"{int(count):,}", f"{peaks['client']:,.0f}", f"{peaks['server']:,.0f}"]
            for count, peaks in results["memory"].items()
        ),
    )


def busy(results: Results) -> str:
    return table(
        ["lanes", "frames/s", "upload busy", "GPU busy", "download busy"],
        (
            [lanes, f"{run['figures']['images_per_s']:,.0f}"]
            + [f"{run['figures']['busy'][stage]:.0%}" for stage in STAGE_COLOURS]
            for lanes, run in results["timeline"].items()
        ),
    )


def draw_timeline(path: Path, results: Results) -> None:
    runs = results["timeline"]
    figure = Figure(figsize=(7.5, 3.6), layout="constrained")
    heights = [int(lanes) + 0.4 for lanes in runs]
    panels = figure.subplots(len(runs), sharex=True, height_ratios=heights)
    for axes, (lanes, run) in zip(panels, runs.items(), strict=True):
        for start, duration, stage, lane in run["slices"]:
            axes.barh(lane, duration, 0.7, start, color=STAGE_COLOURS[stage], edgecolor="white")
        places = range(int(lanes))
        axes.set(xlim=(0, 6), yticks=places, yticklabels=[f"lane {lane}" for lane in places])
        axes.set_title(
            f"--lanes {lanes}: {run['figures']['images_per_s']:,.0f} frames/s", loc="left"
        )
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel("ms")
    keys = [Patch(color=colour, label=stage) for stage, colour in STAGE_COLOURS.items()]
    figure.legend(handles=keys, loc="outside upper right", ncols=len(keys), frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="a photograph to make the folders from")
    parser.add_argument("results", type=Path, help="a JSON file; what it holds is not run again")
    arguments = parser.parse_args()
    results = measure(arguments.results, experiments(arguments.photo))
    fills = folders, start, pixels, variant4, latency, fairness, memory, busy
    tables = {fill.__name__: fill for fill in fills}
    rewrite(DOCS / "performance.md", tables, results)
    draw_timeline(DOCS / "plots" / "timeline.png", results)
    readme.update()


if __name__ == "__main__":
    main()
