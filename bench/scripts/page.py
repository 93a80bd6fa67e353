"""Keeps the results of experiments, and writes them into the tables of a page of the docs."""

import json
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

DOCS = Path(__file__).resolve().parents[2] / "docs"

Results = dict[str, Any]


def measure(path: Path, experiments: Mapping[str, Callable[[], object]]) -> Results:
    """Runs the experiments that the file lacks, and saves each as it ends."""
    results: Results = json.loads(path.read_text()) if path.exists() else {}
    for name, run in experiments.items():
        if name not in results:
            start = time.monotonic()
            results[name] = run()
            path.write_text(json.dumps(results))
            print(f"{name}: {time.monotonic() - start:.0f} s", flush=True)
    return results


def ms(value: float) -> str:
    return f"{value:.{4 if value < 0.1 else 3 if value < 10 else 1}f}"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    rule = ["---", *("--:" for _ in headings[1:])]
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in (headings, rule, *rows))


def rewrite(page: Path, tables: Mapping[str, Callable[[Results], str]], results: Results) -> None:
    """Replaces what stands between `<!-- table: NAME -->` and `<!-- end -->`, for these names."""

    def fill(match: re.Match[str]) -> str:
        return f"<!-- table: {match[1]} -->\n{tables[match[1]](results)}\n<!-- end -->"

    pattern = re.compile(rf"<!-- table: ({'|'.join(tables)}) -->.*?<!-- end -->", re.DOTALL)
    page.write_text(pattern.sub(fill, page.read_text()))
