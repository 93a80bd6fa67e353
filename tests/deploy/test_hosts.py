"""What the image assumes of where it runs."""

import re
from pathlib import Path

HERE = Path(__file__).parent


def test_the_image_finds_a_driver_that_is_only_mounted():
    final_stage = (HERE.parents[1] / "docker/Dockerfile").read_text().rpartition("\nFROM ")[2]
    assert "/usr/local/nvidia/lib64" in re.search(r"LD_LIBRARY_PATH=(\S+)", final_stage)[1].split(
        ":"
    )
