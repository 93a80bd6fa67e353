"""Measures the kernels on this machine's GPU, and rewrites the tables and plots of the docs.

Those are in docs/kernels.md and docs/tensor.md. It needs sluice-bench and ncu on PATH, NPP, and the
Python packages that docs/benchmarks.md lists.
"""

import argparse
from pathlib import Path

import readme
from experiments import EXPERIMENTS
from page import DOCS, measure, rewrite
from plots import draw_plots
from tables import TABLES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a JSON file; what it holds is not run again")
    results = measure(parser.parse_args().results, EXPERIMENTS)
    for page in ("kernels.md", "tensor.md"):
        rewrite(DOCS / page, TABLES, results)
    draw_plots(DOCS / "plots", results)
    readme.update()


if __name__ == "__main__":
    main()
