"""Draws the pictures of docs/filters.md with `sluice`, from PATH. Their captions are the steps."""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from draw_samples import as_image, sunflower, sunset
from PIL import Image

DOCS = Path(__file__).resolve().parents[1] / "docs"
SIZE = (112, 84)


def scene() -> Image.Image:
    """Edges, dots of several sizes, grain and speckles: something for each filter to work on."""
    random = np.random.default_rng(7)
    picture = sunset(random).crop((320, 0, 1280, 720)).resize(SIZE)
    seeds = sunflower().crop((400, 400, 700, 700)).resize((60, 60))
    picture.paste(seeds, (0, 0), seeds)
    pixels = np.asarray(picture) + random.normal(0, 5, (*SIZE[::-1], 1))
    pixels[random.random(SIZE[::-1]) < 0.004] = 255
    return as_image(pixels)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "scene.png"
        scene().save(source)
        page = (DOCS / "filters.md").read_text()
        for steps, path in re.findall(r"!\[([^]]+)\]\((pictures/[\w-]+\.png)\)", page):
            chain = [word for step in steps.split(", then ") for word in ("-f", step)]
            subprocess.run(
                ["sluice", "filter", source, "-o", DOCS / path, "--quiet", *chain], check=True
            )


if __name__ == "__main__":
    main()
