"""Runs sluice-bench, then the same work in other libraries, and checks that the results agree.

Flags that this script does not know go to sluice-bench. The work must be bare kernels with a zero
border, on images of one size.
"""

import argparse
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from libraries import PEERS
from sluice_bench import Array, Row, Work, run_bench


def difference(peer: str, work: Work, result: Array) -> float:
    gap = np.abs(result.astype(np.float64) - work.result)
    if peer == "npp":  # It has no zero border.
        gap = gap[work.reach : len(gap) - work.reach, work.reach : gap.shape[1] - work.reach]
    return float(gap.max())


def run_beside(peers: Sequence[str], *flags: str) -> list[Row]:
    """sluice-bench's rows, each with `peers`: the time of each, and its largest difference."""
    with tempfile.TemporaryDirectory() as folder:
        rows: list[Row] = run_bench("--dump", folder, *flags)
        for index, row in enumerate(rows):
            if row["mixed"] or row["border"] != "constant":
                raise SystemExit("peers take images of one size, and the constant border")
            work = Work.from_dump(Path(folder), index, row)
            row["peers"] = {}
            for peer in peers:
                time, result = PEERS[peer](work)
                gap = difference(peer, work, result)
                # Both may be off by the tolerance: for integers, one level between them.
                if not gap <= 2 * row["tolerance"]:
                    raise SystemExit(f"{peer} differs by {gap} on {', '.join(row['kernels'])}")
                row["peers"][peer] = {"ms": time, "max_difference": gap}
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--peers", default=",".join(PEERS), help="default: %(default)s")
    parser.add_argument("--json", type=Path, help="write the rows to this file")
    arguments, flags = parser.parse_known_args()
    peers = arguments.peers.split(",")
    if unknown := set(peers) - set(PEERS):
        parser.error(f"unknown peer {unknown.pop()!r}; choose from {', '.join(PEERS)}")

    rows = run_beside(peers, *flags)
    print(f"{'ms':24}", *(f"{name:>10}" for name in ("floor", "sluice", *peers)))
    for row in rows:
        times = [
            row["floor_ms"] or np.nan,
            row["ms"],
            *(row["peers"][name]["ms"] for name in peers),
        ]
        label = f"{row['impl']} {' '.join(row['kernels'])}"
        print(f"{label:24}", *(f"{time:10.3f}" for time in times))
    print("Every peer's result agrees with Sluice's.")
    if arguments.json:
        arguments.json.write_text(json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    main()
