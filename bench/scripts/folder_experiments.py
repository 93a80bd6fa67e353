"""Whole `sluice filter` commands on each common kind of folder, with OpenCV beside them.

To time some kinds alone: python folder_experiments.py PHOTO [KIND[=FILES]...]
"""

import argparse
import io
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from folders import DISTINCT, QUALITY, encode, folder_of, frames, in_parallel, rate_of
from PIL import Image
from service_programs import time_filter
from sluice_bench import Array, Row

GAUSSIAN = ("-f", "gaussian:sigma=2")


def blur(image: Array) -> Array:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), 2))


def shrink(image: Array) -> Array:
    return np.asarray(cv2.resize(image, (1600, 1200), interpolation=cv2.INTER_AREA))


@cache
def micrographs(photo: Path) -> list[Array]:
    """2048 x 2048, of 12 bits with shot noise."""
    grey = cv2.resize(cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE), (2048, 2048))

    def exposure(index: int) -> Array:
        photons = np.random.default_rng(index).poisson(np.roll(grey, 53 * index, 1) * 12.0 + 100)
        return np.asarray(photons.clip(0, 4095), np.uint16)

    return in_parallel(exposure, DISTINCT)


def by_pillow(images: list[Array], kind: str, **options: Any) -> list[Array]:
    def save(index: int) -> Array:
        image = images[index]
        file = io.BytesIO()
        Image.fromarray(image if image.ndim == 2 else image[..., ::-1]).save(file, kind, **options)
        return np.frombuffer(file.getvalue(), np.uint8)

    return in_parallel(save, len(images))


def tiffs(compression: str, photo: Path) -> list[Array]:
    tags = {} if compression == "raw" else {317: 2}  # The horizontal predictor.
    return by_pillow(micrographs(photo), "TIFF", compression=compression, tiffinfo=tags)


def arrays(photo: Path) -> list[Array]:
    def save(image: Array) -> Array:
        np.save(file := io.BytesIO(), image)
        return np.frombuffer(file.getvalue(), np.uint8)

    return [save(image) for image in micrographs(photo)]


def fits_files(photo: Path) -> list[Array]:
    cards = {
        "SIMPLE": "T",
        "BITPIX": 16,
        "NAXIS": 2,
        "NAXIS1": 2048,
        "NAXIS2": 2048,
        "BZERO": 32768,
    }
    header = "".join(f"{key:8}= {value:>20}".ljust(80) for key, value in cards.items()) + "END"

    def save(image: Array) -> Array:
        file = header.ljust(2880).encode() + (image ^ 0x8000).astype(">u2").tobytes()
        return np.frombuffer(file + bytes(-len(file) % 2880), np.uint8)

    return [save(image) for image in micrographs(photo)]


def jpegs(size: tuple[int, int], photo: Path) -> list[Array]:
    images = frames(photo)
    method = cv2.INTER_AREA if size[0] < 1920 else cv2.INTER_CUBIC
    resized = in_parallel(lambda i: cv2.resize(images[i], size, interpolation=method), DISTINCT)
    return encode(resized, ".jpg")


def small_jpegs(photo: Path) -> list[Array]:
    """With the grain that gives them the 70 KB of a training set's."""
    base = cv2.resize(cv2.imread(str(photo)), (500, 375), interpolation=cv2.INTER_AREA)
    grain = 3 * np.random.default_rng(1).standard_normal((375, 500, 1))
    image = np.asarray((base + grain).clip(0, 255), np.uint8)
    return encode([np.roll(image, 13 * index, 1) for index in range(DISTINCT)], ".jpg")


@dataclass(frozen=True)
class Kind:
    title: str
    make: Callable[[Path], list[Array]]
    suffix: str
    files: int  # Enough for five seconds.
    peer_files: int  # Zero: OpenCV does not read the format.
    peer_settings: Sequence[int] = ()
    flags: Sequence[str] = GAUSSIAN
    peer_filter: Callable[[Array], Array] = blur


KINDS = {
    "png": Kind("1080p RGB PNG", lambda photo: by_pillow(frames(photo), "PNG"), ".png", 9000, 160),
    "deflate": Kind(
        "2048² u16 TIFF, Deflate",
        partial(tiffs, "tiff_adobe_deflate"),
        ".tif",
        6000,
        80,
        (cv2.IMWRITE_TIFF_COMPRESSION, 8),
    ),
    "lzw": Kind("the same, from LZW", partial(tiffs, "tiff_lzw"), ".tif", 6000, 160),
    "plain": Kind(
        "the same, uncompressed both ways",
        partial(tiffs, "raw"),
        ".tif",
        5500,
        800,
        (cv2.IMWRITE_TIFF_COMPRESSION, 1),
        (*GAUSSIAN, "--tiff-compression", "none"),
    ),
    "predictor": Kind(
        "the same, from Deflate to `deflate_predictor`",
        partial(tiffs, "tiff_adobe_deflate"),
        ".tif",
        6500,
        80,
        (cv2.IMWRITE_TIFF_COMPRESSION, 8),
        (*GAUSSIAN, "--tiff-compression", "deflate_predictor"),
    ),
    "npy": Kind("the same as `.npy`", arrays, ".npy", 4000, 0),
    "fits": Kind("the same as FITS", fits_files, ".fits", 4000, 0),
    "small": Kind("500x375 JPEG", small_jpegs, ".jpg", 110_000, 6000, QUALITY),
    "jpeg": Kind(
        "1080p JPEG", lambda photo: encode(frames(photo), ".jpg"), ".jpg", 40_000, 800, QUALITY
    ),
    "large": Kind(
        "12 MP JPEG, resized to 1600",
        partial(jpegs, (4000, 3000)),
        ".jpg",
        6000,
        160,
        QUALITY,
        ("-f", "resize:width=1600"),
        shrink,
    ),
}


def opencv_rate(kind: Kind, folder: Path, files: int) -> float:
    with tempfile.TemporaryDirectory(dir=folder.parent) as out:

        def one(index: int) -> None:
            image = cv2.imread(str(folder / f"{index % files}{kind.suffix}"), cv2.IMREAD_UNCHANGED)
            cv2.imwrite(f"{out}/{index}{kind.suffix}", kind.peer_filter(image), kind.peer_settings)

        return rate_of(one, min(kind.peer_files, files))


def time_folder(kind: Kind, photo: Path, count: int = 0) -> Row:
    files = kind.make(photo)
    count = count or kind.files
    with folder_of(files, kind.suffix, count) as folder:
        return {
            "file_bytes": np.mean([len(file) for file in files]),
            "opencv": opencv_rate(kind, folder, count) if kind.peer_files else 0,
            "private": time_filter(folder, *kind.flags),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="a photograph to make the folders from")
    parser.add_argument("kinds", nargs="*", default=KINDS, help=", ".join(KINDS))
    arguments = parser.parse_args()
    for name, _, count in (kind.partition("=") for kind in arguments.kinds):
        row = time_folder(KINDS[name], arguments.photo, int(count or 0))
        run = row["private"]
        print(
            f"{run['summary']}{name}: {row['file_bytes'] / 1024:.0f} KiB, {run['seconds']:.1f} s, "
            f"{run['rate']:.1f} images/s, OpenCV {row['opencv']:.1f}\n",
            flush=True,
        )


if __name__ == "__main__":
    main()
