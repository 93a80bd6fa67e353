"""The README repeats measured figures, and must not drift from them."""

import re
import sys
from pathlib import Path

from programs import run

ROOT = Path(__file__).parents[2]


def test_its_tables_are_what_the_script_makes_of_the_docs(tmp_path):
    readme = (ROOT / "README.md").read_text()
    emptied, count = re.subn(r"(<!-- table: \w+ -->).*?(<!-- end -->)", r"\1\2", readme, flags=re.S)
    assert count == 2
    (copy := tmp_path / "README.md").write_text(emptied)
    done = run(sys.executable, "-B", ROOT / "bench/scripts/readme.py", copy)
    assert done.returncode == 0, done.stderr
    assert copy.read_text() == readme, "run bench/scripts/readme.py"
