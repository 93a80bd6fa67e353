"""The tables of docs/kernels.md, from the results of experiments.py."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from experiments import RUNGS, STUDIES, TENSOR_KERNELS
from page import Results, ms, table
from sluice_bench import Row

PEER_NAMES = {"npp": "NPP", "torch": "PyTorch", "cupy": "CuPy", "opencv": "OpenCV (CPU)"}


def over(row: Row, base: str = "floor_ms") -> str:
    return f"{row['ms'] / row[base]:.2f}"


def peer(row: Row, name: str) -> str:
    return ms(row["peers"][name]["ms"]) if "peers" in row else ""


def work(row: Row) -> str:
    pixels = "u8 RGB" if row["channels"] == 3 else "f32"
    names = [text.split(":")[0] for text in row["filters"]] or ["dense"] * len(row["kernels"])
    return f"{pixels}, " + " + ".join(map(" ".join, zip(names, row["kernels"], strict=True)))


def device(results: Results) -> str:
    gpu = results["device"]
    pcie = (gpu[f"pcie_{way}_gb_per_s"] for way in ("up", "down", "both_ways"))
    return table(
        [gpu["name"], "theoretical", "measured"],
        [
            [name, f"{gpu[theoretical]:.1f}", f"{gpu[measured]:.1f}"]
            for name, theoretical, measured in (
                ("memory, read + written, GB/s", "theoretical_gb_per_s", "copy_gb_per_s"),
                ("FP32, TFLOP/s", "theoretical_fp32_tflop_per_s", "fp32_tflop_per_s"),
            )
        ]
        + [["PCIe up / down / each way at once, GB/s", "", " / ".join(f"{x:.1f}" for x in pcie)]],
    )


def beside_peers(rows: list[Row]) -> str:
    return table(
        ["k", "ran", "floor", "Sluice", "over floor", *PEER_NAMES.values()],
        (
            [row["k"], row["ran"][0], ms(row["floor_ms"]), f"**{ms(row['ms'])}**", over(row)]
            + [peer(row, name) for name in PEER_NAMES]
            for row in rows
        ),
    )


def large(results: Results) -> str:
    return table(
        ["k", "ran", "Sluice", "PyTorch through FFT", "ratio"],
        (
            [row["k"], row["ran"][0], ms(row["ms"]), ms(other), f"{row['ms'] / other:.2f}"]
            for row in results["large"]
            for other in [row["peers"]["torch-fft"]["ms"]]
        ),
    )


def dense_rows(results: Results) -> list[Row]:
    rows = [*results["grey"], *results["every size"], *results["large"]]
    return sorted(rows, key=lambda row: row["k"])


def inversion(rows: list[Row]) -> str:
    pairs = [(one, other) for one in rows for other in rows if one["k"] < other["k"]]
    smaller, larger = max(pairs, key=lambda pair: pair[0]["ms"] / pair[1]["ms"])
    return (
        f"Among the {len(rows)} sizes measured, the most by which one is slower than a larger one "
        f"is {smaller['ms'] / larger['ms'] - 1:.0%} (k = {smaller['k']} against {larger['k']})."
    )


def rank_one(results: Results) -> str:
    return table(
        ["work", "copy", "floor", "Sluice", "over copy", "NPP"],
        (
            [
                work(row),
                *(ms(row[key]) for key in ("copy_ms", "floor_ms", "ms")),
                over(row, "copy_ms"),
                peer(row, "npp"),
            ]
            for row in (*results["gaussian"], *results["lines"])
        ),
    )


def integers(results: Results) -> str:
    def cells(name: str, row: Row) -> list[str]:
        best = min(row["peers"], key=lambda peer: row["peers"][peer]["ms"])
        times = [ms(row[key]) for key in ("copy_ms", "floor_ms", "ms")]
        narrower = f"{row['narrower_ms'] / row['ms']:.2f}"
        return [
            name,
            *times[:2],
            f"**{times[2]}**",
            narrower,
            f"{peer(row, best)} ({PEER_NAMES[best]})",
        ]

    return table(
        ["work", "copy", "floor", "Sluice", "one pixel narrower, over that", "best peer"],
        (cells(name, row) for name, row in results["integers"].items()),
    )


def cross_over(rows: list[Row]) -> str:
    names = list(dict.fromkeys(row["impl"] for row in rows))
    return table(
        ["k", *(row["k"] for row in rows if row["impl"] == names[0])],
        ([f"`{name}`", *(ms(row["ms"]) for row in rows if row["impl"] == name)] for name in names),
    )


def chains(results: Results) -> str:
    rows = results["chains"]
    return table(
        ["work", "copy", "fused", "over copy", "step by step", "NPP"],
        (
            [
                work(one),
                ms(one["copy_ms"]),
                ms(one["ms"]),
                over(one, "copy_ms"),
                ms(apart["ms"]),
                peer(one, "npp"),
            ]
            for one, apart in zip(rows[::2], rows[1::2], strict=True)
        ),
    )


def borders(results: Results) -> str:
    groups = [list(rows) for _, rows in groupby(results["borders"], work)]
    return table(
        ["work", "zero, ms", *(row["border"] for row in groups[0][1:])],
        (
            [work(zero), ms(zero["ms"]), *(f"{row['ms'] / zero['ms'] - 1:+.1%}" for row in others)]
            for zero, *others in groups
        ),
    )


def batches(results: Results) -> str:
    rows = results["batches"]

    def line(label: str, name: str, base: str) -> list[str]:
        row = rows[name]
        ratio = row["ms"] / row["pixels"] / (rows[base]["ms"] / rows[base]["pixels"])
        return [label, ms(row["floor_ms"]), ms(row["ms"]), f"{ratio:.2f}", peer(row, "npp")]

    return table(
        ["work", "floor", "Sluice", "time a pixel, over the group's first", "NPP"],
        [
            line("1,024 x 256², one 21x21 kernel", "one kernel", "one kernel"),
            line("the same, a kernel each", "own kernels", "one kernel"),
            line("49 x 2048², one 5x5 kernel", "large", "large"),
            line("4,096 of 150 to 298 a side, one 5x5 kernel", "mixed", "large"),
            line("4,096 x 224², a 5x5 kernel each", "tiny", "large"),
        ],
    )


def speed_ups(rows: Iterable[Row], base: Row, decimals: int) -> str:
    return table(
        ["`--impl`", "ms", "MPix/s", f"times `{base['impl']}`"],
        (
            [
                f"`{row['impl']}`",
                ms(row["ms"]),
                f"{row['mpix_per_s']:,.0f}",
                f"{base['ms'] / row['ms']:,.{decimals}f}",
            ]
            for row in rows
        ),
    )


def times(results: Results, names: Sequence[str]) -> str:
    rows = {row["impl"]: row for row in results["ladder"]}
    return speed_ups((rows[name] for name in names), rows["naive"], decimals=1)


def counters(results: Results, names: Sequence[str]) -> str:
    def share(part: float, whole: float, form: str) -> str:
        return format(part / whole, form) if whole else "-"

    def column(name: str) -> dict[str, str]:
        c = results["counters"][name]
        stalls = sorted(c["stalls"], key=c["stalls"].get, reverse=True)[:2]
        # The counters of `fft` cover one group of tiles, not the whole batch.
        outputs = 0 if name == "fft" else c.get("outputs", results["ladder"][0]["pixels"])
        return {
            "instructions an output": share(32 * c["warp_instructions"], outputs, ".0f"),
            "sectors a load request": share(c["load_sectors"], c["load_requests"], ".1f"),
            "DRAM, GB/s": f"{c['dram_bytes'] / c['ns']:.0f}",
            "L1 hits, %": f"{c['l1_hit']:.0f}",
            "L2 hits, %": f"{c['l2_hit']:.0f}",
            "L1 and shared busy, %": f"{c['l1_busy']:.0f}",
            "registers": f"{c['registers']:.0f}",
            "occupancy, %": f"{c['occupancy']:.0f}",
            "IPC (at most 4)": f"{c['ipc']:.2f}",
            "bank conflicts, % of passes": share(
                100 * c["bank_conflicts"], c["shared_wavefronts"], ".0f"
            ),
            "tensor cores busy, %": f"{c['tensor_busy']:.0f}",
            "TFLOP/s": f"{(2 * c['ffma'] + c['fadd'] + c['fmul']) / c['ns'] / 1e3:.1f}",
            "top stalls, cycles an issue": ", ".join(
                f"{stall.replace('_', ' ')} {c['stalls'][stall]:.1f}" for stall in stalls
            ),
        }

    columns = [column(name) for name in names]
    return table(
        ["", *(name if " " in name else f"`{name}`" for name in names)],
        (
            [key, *(values[key] for values in columns)]
            for key in columns[0]
            if any(values[key] != "0" for values in columns)
        ),
    )


TABLES: dict[str, Callable[[Results], str]] = {
    "device": device,
    "grey": lambda results: beside_peers(results["grey"]),
    "rgb": lambda results: beside_peers(results["rgb"]),
    "large": large,
    "inversion": lambda results: inversion(dense_rows(results)),
    "rgb_inversion": lambda results: inversion([*results["rgb"], *results["every rgb size"]]),
    "rank_one": rank_one,
    "boxes": lambda results: cross_over(results["boxes"]),
    "tensor": lambda results: cross_over(results["tensor"]),
    "tensor_counters": lambda results: counters(results, list(TENSOR_KERNELS)),
    "integers": integers,
    "chains": chains,
    "borders": borders,
    "batches": batches,
    "rungs": lambda results: times(results, RUNGS),
    "rung_counters": lambda results: counters(results, RUNGS),
    "studies": lambda results: times(results, STUDIES),
    "study_counters": lambda results: counters(results, STUDIES),
    "tiles": lambda results: speed_ups(results["tiles"], results["tiles"][0], decimals=0),
}
