"""What the image and the alerts assume of where they run."""

import re
import shutil
from pathlib import Path

import pytest
from programs import succeed

HERE = Path(__file__).parent


def test_the_image_finds_a_driver_that_is_only_mounted():
    final_stage = (HERE.parents[1] / "docker/Dockerfile").read_text().rpartition("\nFROM ")[2]
    assert "/usr/local/nvidia/lib64" in re.search(r"LD_LIBRARY_PATH=(\S+)", final_stage)[1].split(
        ":"
    )


def test_the_alert_for_a_server_that_is_down():
    if shutil.which("promtool") is None:
        pytest.skip("Prometheus's promtool is not on PATH")
    succeed("promtool", "test", "rules", HERE / "alerts_test.yml")
