"""The completion script, run by bash itself."""

import pytest
from programs import run

DRIVER = """
source <(sluice completion bash)
COMP_LINE=$1 COMP_POINT=${#1}
_sluice sluice
echo "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("sluice fil", ["filter", "filters"]),
        ("sluice filter in --dry", ["--dry-run"]),
        ("sluice  load --conc", ["--concurrency"]),
        ("sluice filter --border re", ["reflect", "replicate"]),
        ("sluice filter --format=j", ["jpg", "jxl", "jp2"]),
        ("sluice filter -f gau", ["gaussian"]),
        ("sluice filter -f gaussian:sig", ["sigma=", "sigma_y=", "sigma_z="]),
        ("sluice filter -f sharpen:sigma=2,am", ["2,amount="]),  # What follows the last `=`.
        ("sluice filters med", ["median"]),
        ("sluice completion ", ["bash", "zsh", "fish"]),
        ("sluice filter --quiet pho", []),  # The shell then offers files.
        ("sluice filter -o ", []),
    ],
)
def test_bash(line: str, wanted: list[str]):
    done = run("bash", "-c", DRIVER, "bash", line)
    assert (done.stdout.split(), done.stderr) == (wanted, "")


def test_another_shell_is_refused():
    done = run("sluice", "completion", "cmd")
    assert (done.returncode, done.stderr) == (2, "sluice: name a shell: bash, zsh or fish\n")
