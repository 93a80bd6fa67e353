"""The plots of docs/kernels.md, from the results of experiments.py."""

from pathlib import Path
from typing import Any

import numpy as np
from experiments import RUNGS
from matplotlib.figure import Figure
from page import Results
from tables import PEER_NAMES, dense_rows

SLUICE = "#0b5cad"
LIMIT = "#444444"


def ladder(axes: Any, results: Results) -> None:
    rows = {row["impl"]: row for row in results["ladder"]}
    bars = axes.barh(RUNGS, [rows[name]["ms"] for name in RUNGS], color=SLUICE)
    axes.bar_label(bars, fmt="%.3g", padding=-36, color="white")
    axes.axvline(rows["register"]["floor_ms"], color=LIMIT, linestyle="--", label="floor, dense")
    axes.invert_yaxis()
    axes.set(xscale="log", xlim=(0.1, 30), xlabel="ms", title="11x11 on 16 x 2048² f32")


def sizes(axes: Any, results: Results) -> None:
    def line(rows: list[Any], times: list[float], **style: object) -> None:
        axes.plot([row["k"] for row in rows], times, **style)

    dense, direct, large = dense_rows(results), results["grey"], results["large"]
    line(
        dense, [row["ms"] for row in dense], color=SLUICE, marker="o", markersize=3, label="Sluice"
    )
    small = [row for row in dense if row["k"] <= 33]
    line(small, [row["floor_ms"] for row in small], color=LIMIT, linestyle="--", label="FP32 floor")
    for (name, label), colour in zip(PEER_NAMES.items(), ("C2", "C3", "C4", "C5"), strict=True):
        line(direct, [row["peers"][name]["ms"] for row in direct], color=colour, label=label)
    times = [row["peers"]["torch-fft"]["ms"] for row in large]
    line(large, times, color="C3", linestyle=":", label="PyTorch through FFT")
    axes.set(xscale="log", yscale="log", xlabel="k", ylabel="ms")
    ticks = [1, 3, 5, 11, 21, 33, 65, 129, 255]
    axes.set(xticks=ticks, xticklabels=ticks, title="Dense k x k on 16 x 2048² f32")


def roofline(axes: Any, results: Results) -> None:
    """Counts the filter's own work: 2 k² operations for 8 bytes."""

    def point(row: Any, milliseconds: float) -> tuple[float, float]:
        return row["k"] ** 2 / 4, 2 * row["multiply_adds"] / milliseconds / 1e9

    gpu = results["device"]
    intensity = np.geomspace(1, 300, 200)
    roof = np.minimum(gpu["fp32_tflop_per_s"], intensity * gpu["copy_gb_per_s"] / 1e3)
    axes.plot(intensity, roof, color=LIMIT, linestyle="--", label="limits without tensor cores")
    rows = results["grey"]
    ours = [point(row, row["ms"]) for row in rows]
    axes.plot(*zip(*ours, strict=True), color=SLUICE, marker="o", label="Sluice, by k")
    for row, place in zip(rows, ours, strict=True):
        axes.annotate(row["k"], place, (0, -14), textcoords="offset points", ha="center")
    theirs = [point(row, row["peers"]["npp"]["ms"]) for row in rows]
    axes.plot(*zip(*theirs, strict=True), color="C2", marker=".", label="NPP")
    for row in results["ladder"]:
        if row["impl"] in ("naive", "coalesced", "shared"):
            axes.plot(*point(row, row["ms"]), color="C1", marker="s")
            label = f"{row['impl']}, 11"
            axes.annotate(label, point(row, row["ms"]), (8, -3), textcoords="offset points")
    axes.set(xscale="log", yscale="log", xlabel="FLOP for a byte", ylabel="TFLOP/s")
    axes.set(title="Roofline, 16 x 2048² f32")


def draw_plots(folder: Path, results: Results) -> None:
    folder.mkdir(exist_ok=True)
    for draw in (ladder, sizes, roofline):
        figure = Figure(figsize=(7.5, 4.2), layout="constrained")
        axes = figure.subplots()
        draw(axes, results)
        axes.legend(frameon=False, fontsize="small")
        axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(folder / f"{draw.__name__}.png", dpi=110)
