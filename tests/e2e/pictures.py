"""Makes and reads the tests' image files, with Pillow and tifffile alone."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[Any]


def noise(*shape: int, seed: int = 0) -> Pixels:
    return np.random.default_rng(seed).integers(0, 256, shape or (24, 32, 3), dtype=np.uint8)


def save(path: Path, pixels: Pixels, **options: Any) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def load(path: Path) -> Pixels:
    if path.suffix == ".tif":
        return tifffile.imread(path)
    with Image.open(path) as image:
        return np.asarray(image)


def repeat(path: Path, count: int) -> None:
    """Fills the file's folder up to `count` names for it, which take no room."""
    for number in range(1, count):
        os.link(path, path.with_stem(str(number)))


def files_in(folder: Path) -> list[str]:
    """Hidden ones too."""
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir())
