"""Draws the README's picture with `sluice`, from PATH. Its caption names the steps."""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from draw_samples import sunset
from PIL import Image

ROOT = Path(__file__).resolve().parents[1]
GAP = 8


def main() -> None:
    page = (ROOT / "README.md").read_text()
    steps, path = re.findall(r"!\[Before and after ([^]]+)\]\((\S+)\)", page)[0]
    random = np.random.default_rng(7)
    pixels = np.array(sunset(random).crop((640, 220, 1060, 500)))
    pixels[random.random(pixels.shape[:2]) < 0.01] = 255
    before = Image.fromarray(pixels)
    both = Image.new("RGB", (2 * before.width + GAP, before.height), "white")
    both.paste(before)
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "before.png"), Path(folder, "after.png")
        before.save(source)
        command = ["sluice", "filter", str(source), "-o", str(result), "--quiet", *steps.split()]
        subprocess.run(command, check=True)
        both.paste(Image.open(result), (before.width + GAP, 0))
    both.save(ROOT / path, quality=92, subsampling=0)


if __name__ == "__main__":
    main()
