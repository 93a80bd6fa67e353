"""Measures the kernels on this machine's GPU, and rewrites the tables and plots of docs/kernels.md.

Needs sluice-bench and ncu on PATH, NPP, and the Python packages that docs/benchmarks.md lists.
"""

import argparse
import json
import re
import time
from pathlib import Path
from typing import Any

from experiments import EXPERIMENTS
from plots import draw_plots
from tables import TABLES

DOCS = Path(__file__).resolve().parents[2] / "docs"


def measure(path: Path) -> dict[str, Any]:
    """Runs the experiments that the file lacks, and saves each as it ends."""
    results: dict[str, Any] = json.loads(path.read_text()) if path.exists() else {}
    for name, run in EXPERIMENTS.items():
        if name not in results:
            start = time.monotonic()
            results[name] = run()
            path.write_text(json.dumps(results))
            print(f"{name}: {time.monotonic() - start:.0f} s", flush=True)
    return results


def rewrite(page: Path, results: dict[str, Any]) -> None:
    """Replaces what stands between `<!-- table: NAME -->` and `<!-- end -->`."""

    def table(match: re.Match[str]) -> str:
        return f"<!-- table: {match[1]} -->\n{TABLES[match[1]](results)}\n<!-- end -->"

    pattern = re.compile(r"<!-- table: (\w+) -->.*?<!-- end -->", re.DOTALL)
    page.write_text(pattern.sub(table, page.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a JSON file; what it holds is not run again")
    results = measure(parser.parse_args().results)
    rewrite(DOCS / "kernels.md", results)
    draw_plots(DOCS / "plots", results)


if __name__ == "__main__":
    main()
