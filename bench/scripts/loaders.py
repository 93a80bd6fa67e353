"""Times sluice.batches beside PyTorch's DataLoader, and rewrites the table of docs/batches.md.

python loaders.py PHOTO results.json
"""

import argparse
import random
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import page
import sluice
import torch
from folder_experiments import small_jpegs
from folders import CORES, encode, folder_of, frames
from PIL import Image, ImageFilter
from sluice_bench import Array, Row

BATCH = 256
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
RESIZE = ["resize:width=256,height=256,fit=outside,method=linear", "gaussian:sigma=2"]
NORMALIZE = "normalize:mean=0.485 0.456 0.406,std=0.229 0.224 0.225"
CENTRED = [*RESIZE, "crop:width=224,height=224", NORMALIZE]


def at_random(index: int, size: tuple[int, int]) -> list[str]:
    x, y = random.randrange(33), random.randrange(33)
    flip = ["flip:direction=horizontal"] * random.randrange(2)
    return [*RESIZE, f"crop:width=224,height=224,x={x},y={y}", *flip, NORMALIZE]


def resized(path: Path) -> Image.Image:
    image = Image.open(path)
    width, height = (side * 256 // min(image.size) for side in image.size)
    return image.resize((width, height), Image.Resampling.BILINEAR)


def centre(pixels: Array) -> Array:
    top, left = (round((side - 224) / 2) for side in pixels.shape[:2])
    return pixels[top : top + 224, left : left + 224]


class WithPillow:
    """Its workers give bytes, and the GPU normalises them, which is the quicker way."""

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> Array:
        blurred = resized(self.paths[index]).filter(ImageFilter.GaussianBlur(2))
        return centre(np.asarray(blurred)).copy()


def second_epoch_rate(epoch: Callable[[], Iterable[Any]]) -> float:
    for _ in range(2):
        start = time.monotonic()
        count = sum(len(images) for images in epoch())
        torch.cuda.synchronize()
    return count / (time.monotonic() - start)


def data_loader_rate(paths: list[Path]) -> float:
    loader = torch.utils.data.DataLoader(
        WithPillow(paths), 64, num_workers=CORES, pin_memory=True, persistent_workers=True
    )
    mean, std = (torch.tensor(255 * each).half().cuda()[:, None, None] for each in (MEAN, STD))

    def normalized(batch: Any) -> Any:
        planes = batch.cuda(non_blocking=True).permute(0, 3, 1, 2).contiguous()
        return (planes.half() - mean) / std

    return second_epoch_rate(lambda: map(normalized, loader))


def sluice_epoch(paths: list[Path], steps: Any) -> Iterable[Any]:
    for batch in sluice.batches(paths, steps, batch_size=BATCH, dtype="float16"):
        if batch.errors:
            raise SystemExit(batch.errors)
        yield torch.from_dlpack(batch.images)


def most_from_pillow(paths: list[Path]) -> float:
    """In levels of 255. Pillow's blur is only near a Gaussian, so this takes OpenCV's."""
    (images,) = sluice_epoch(paths, CENTRED)
    levels = (images.permute(0, 2, 3, 1).cpu().numpy() * STD + MEAN) * 255
    exact = [cv2.GaussianBlur(np.asarray(resized(path), float), (17, 17), 2) for path in paths]
    return float(abs(levels - [centre(each) for each in exact]).max())


def measure(title: str, files: list[Array], count: int) -> Row:
    with folder_of(files, ".jpg", count) as folder:
        paths = [folder / f"{index}.jpg" for index in range(count)]
        return {
            "files": title,
            "centred": second_epoch_rate(partial(sluice_epoch, paths, CENTRED)),
            "random": second_epoch_rate(partial(sluice_epoch, paths[: count // 2], at_random)),
            "DataLoader": data_loader_rate(paths[: count // 8]),
            "difference": most_from_pillow(paths[:32]),
        }


def of_many_sizes(photo: Path) -> list[Array]:
    sides = np.random.default_rng(0).integers(330, 540, (512, 2)).tolist()
    small = cv2.imdecode(small_jpegs(photo)[0], cv2.IMREAD_COLOR)
    return encode([cv2.resize(np.asarray(small), size) for size in sides], ".jpg")


def table(results: page.Results) -> str:
    headings = [
        "JPEGs",
        "Sluice",
        "With a random crop and flip",
        "`DataLoader`",
        "Most from Pillow",
    ]
    rates = "centred", "random", "DataLoader"
    return page.table(
        headings,
        [
            (row["files"], *(f"{row[rate]:,.0f}" for rate in rates), f"{row['difference']:.2f}")
            for row in results["loaders"]
        ],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("results", type=Path)
    arguments = parser.parse_args()

    def rows() -> list[Row]:
        return [
            measure("500x375", small_jpegs(arguments.photo), 200 * BATCH),
            measure("330 to 540 a side", of_many_sizes(arguments.photo), 200 * BATCH),
            measure("1080p", encode(frames(arguments.photo), ".jpg"), 64 * BATCH),
        ]

    results = page.measure(arguments.results, {"loaders": rows})
    print(table(results))
    page.rewrite(page.DOCS / "batches.md", {"loaders": table}, results)


if __name__ == "__main__":
    main()
