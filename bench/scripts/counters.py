"""Hardware counters of one of sluice-bench's trials, from Nsight Compute."""

import csv
import subprocess
import tempfile
from typing import Any

START_UP_LAUNCHES = 1  # The back end tries the GPU out on one pixel.
TOTALS = {
    "ns": "gpu__time_duration.sum",
    "load_sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "load_requests": "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum",
    "dram_bytes": "dram__bytes.sum",
    "warp_instructions": "smsp__inst_executed.sum",
    "shared_wavefronts": "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum",
    "bank_conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum",
    "ffma": "smsp__sass_thread_inst_executed_op_ffma_pred_on.sum",
    "fadd": "smsp__sass_thread_inst_executed_op_fadd_pred_on.sum",
    "fmul": "smsp__sass_thread_inst_executed_op_fmul_pred_on.sum",
}
STALLS = [
    *("barrier", "lg_throttle", "long_scoreboard", "math_pipe_throttle", "mio_throttle"),
    *("no_instruction", "not_selected", "short_scoreboard", "tex_throttle", "wait"),
]
MEANS = {
    "l1_hit": "l1tex__t_sector_hit_rate.pct",
    "l2_hit": "lts__t_sector_hit_rate.pct",
    "l1_busy": "l1tex__throughput.avg.pct_of_peak_sustained_active",
    "registers": "launch__registers_per_thread",
    "occupancy": "sm__warps_active.avg.pct_of_peak_sustained_active",
    "tensor_busy": "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active",
    "ipc": "sm__inst_executed.avg.per_cycle_active",
} | {name: f"smsp__average_warps_issue_stalled_{name}_per_issue_active.ratio" for name in STALLS}


def profile(*flags: str, skip: int = 0, launches: int = 1) -> dict[str, Any]:
    """Totals over `launches` kernels after the first `skip`, and means weighted by their time."""
    with tempfile.NamedTemporaryFile("r") as log:
        subprocess.run(
            [
                *("ncu", "--csv", "--page=raw", "--print-units=base", f"--log-file={log.name}"),
                *("--clock-control=none", "--cache-control=none", "--kill=yes"),
                *(
                    "--kernel-name=regex:^(?!MultiplyAddKernel)",
                    f"--launch-skip={START_UP_LAUNCHES + skip}",
                ),
                f"--launch-count={launches}",
                f"--metrics={','.join([*TOTALS.values(), *MEANS.values()])}",
                *("sluice-bench", *flags),
            ],
            check=False,
            stdout=subprocess.DEVNULL,
        )
        lines = log.readlines()
    kernels = [row for row in csv.DictReader(x for x in lines if x.startswith('"')) if row["ID"]]
    if len(kernels) != launches:
        raise SystemExit(f"{''.join(lines)}ncu could not profile sluice-bench {' '.join(flags)}")

    def values(metric: str) -> list[float]:
        return [float(kernel[metric].replace(",", "")) for kernel in kernels]

    times = values(TOTALS["ns"])
    counters: dict[str, Any] = {name: sum(values(metric)) for name, metric in TOTALS.items()}
    for name, metric in MEANS.items():
        weighted = (value * time for value, time in zip(values(metric), times, strict=True))
        counters[name] = sum(weighted) / sum(times)
    counters["stalls"] = {name: counters.pop(name) for name in STALLS}
    return counters
